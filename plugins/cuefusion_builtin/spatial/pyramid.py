"""An image's maps as grids of cells, at every scale and facing either way.

A position is a corner between cells, so a grid of h x w cells has (h + 1) x (w + 1) of them.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs
import cv2
import numpy as np

from cuefusion.api import Array, DataError, compiled

PATCH = 8
"""The side of a part, in cells."""
CELL = 2
"""The side of a cell at scale 1, in the pixels of a working map."""
LEVELS_PER_OCTAVE = 4
NEAR_LEVELS = (-1, 0, 1)
"""The levels at which most training objects lie."""

_SURROUND = 9
_LEAST_CONTRAST = 0.01
_BLUR = 0.5


class Pose(NamedTuple):
    level: int
    mirrored: bool

    @property
    def scale(self) -> float:
        return 2 ** (self.level / LEVELS_PER_OCTAVE)


@attrs.frozen(eq=False)
class View:
    """A scene in one pose."""

    pose: Pose
    cells: list[Array]
    """For each cue, (channels, h + PATCH, w + PATCH) values, of which half a patch all round is padding."""
    step: Array
    """From a position's (x, y) to the working map's. x is negative if mirrored."""
    origin: Array

    @property
    def shape(self) -> tuple[int, int]:
        """How many rows and columns of positions there are."""
        return self.cells[0].shape[1] - PATCH + 1, self.cells[0].shape[2] - PATCH + 1

    def to_map(self, positions: Array) -> Array:
        return positions * self.step + self.origin

    def from_map(self, points: Array) -> Array:
        return (points - self.origin) / self.step

    def nearest(self, points: Array) -> Array:
        return np.rint(self.from_map(points)).astype(np.int64)

    def patches(self, cue: int, positions: Array) -> Array:
        """(positions, channels * PATCH * PATCH) values. They are zero beyond the image."""
        return _patches(self.cells[cue], positions).reshape(len(positions), len(self.cells[cue]) * PATCH**2)

    def beside(self, points: Array) -> Array:
        """Which positions are a corner of a cell that holds one of these points of the map."""
        marked = np.zeros(self.shape, dtype=bool)
        x, y = np.clip(self.from_map(points), 0, np.array(self.shape[::-1]) - 2).astype(np.int64).T
        marked[y, x] = marked[y + 1, x] = marked[y, x + 1] = marked[y + 1, x + 1] = True
        return marked


@attrs.frozen(eq=False)
class Scene:
    """One image, as each cue's working map and, where they are needed, its regions."""

    maps: Sequence[Array]
    regions: Sequence[Array]
    _near: dict[int, tuple[View, View]] = attrs.field(factory=dict, init=False)

    def __attrs_post_init__(self) -> None:
        if len({values.shape[:2] for values in self.maps}) > 1:
            raise DataError("The branches of a spatial fusion must see each sample at one size, but its views differ.")

    @property
    def size(self) -> Array:
        """The width and height of the maps."""
        return np.array(self.maps[0].shape[1::-1])

    def view(self, pose: Pose) -> View:
        return self._level(pose.level)[pose.mirrored]

    def views(self, levels: Sequence[int], mirror: bool) -> Iterator[View]:
        for level in levels:
            yield from self._level(level)[: 1 + mirror]

    def _level(self, level: int) -> tuple[View, View]:
        if level in self._near:
            return self._near[level]
        cell = CELL * Pose(level, False).scale
        width, height = np.maximum(np.rint(self.size / cell), 1).astype(int).tolist()
        pairs = [_cells(values, width, height, cell) for values in self.maps]
        step = self.size / (width, height)
        views = (
            View(Pose(level, False), [pair[0] for pair in pairs], step, np.zeros(2)),
            View(Pose(level, True), [pair[1] for pair in pairs], step * (-1, 1), self.size * (1.0, 0)),
        )
        if level in NEAR_LEVELS:
            self._near[level] = views
        return views


def _cells(values: Array, width: int, height: int, cell: float) -> list[Array]:
    """Both halves of a working map, less their local mean and over their local contrast."""
    sigma = _BLUR * cell
    size = 2 * int(2 * sigma + 0.5) + 1
    sampled: Array = cv2.resize(cv2.GaussianBlur(values, (size, size), sigma), (width, height))
    sampled -= cv2.blur(sampled, (_SURROUND, _SURROUND))
    channels = sampled.shape[2] // 2
    halves = np.kron(np.eye(2, dtype=np.float32), np.full((channels, 1), 1 / channels, np.float32))
    contrast = cv2.blur(np.square(sampled) @ halves, (_SURROUND, _SURROUND))
    planes = _padded_planes(sampled, 1 / np.sqrt(contrast + np.float32(_LEAST_CONTRAST)))
    # Squashing brings the values nearer to the Gaussian that appearance assumes.
    np.tanh(planes, out=planes)
    return [planes[:channels], planes[channels:]]


@compiled
def _padded_planes(values: Array, factors: Array) -> Array:
    height, width, channels = values.shape
    planes = np.zeros((channels, height + PATCH, width + PATCH), np.float32)
    for channel in range(channels):
        half = 2 * channel // channels
        for y in range(height):
            for x in range(width):
                planes[channel, y + PATCH // 2, x + PATCH // 2] = values[y, x, channel] * factors[y, x, half]
    return planes


@compiled
def _patches(cells: Array, positions: Array) -> Array:
    channels, height, width = cells.shape
    patches = np.zeros((len(positions), channels, PATCH, PATCH), np.float32)
    for patch in range(len(positions)):
        left, top = positions[patch, 0], positions[patch, 1]
        for channel in range(channels):
            for y in range(max(top, 0), min(top + PATCH, height)):
                for x in range(max(left, 0), min(left + PATCH, width)):
                    patches[patch, channel, y - top, x - left] = cells[channel, y, x]
    return patches
