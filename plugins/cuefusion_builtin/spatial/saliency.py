"""Salient regions (Kadir and Brady 2001; Kadir, Zisserman and Brady 2004)."""

from functools import cache

import attrs
import numpy as np

from cuefusion.api import Array, Cue, Image, compiled
from cuefusion_builtin.validators import whole

_SHAPES = [(1.0, 0.0)] + [(ratio, turn * np.pi / 12) for ratio in (0.8, 0.6, 0.45, 0.33) for turn in range(12)]
_MOST_ROUNDS = 10


@attrs.frozen
class SalientRegions(Cue):
    """Regions whose grey levels are unpredictable, at the size where they are most so (Kadir and Brady 2001).

    With p the histogram in the disc of radius s, the entropy is H = -sum p log p, and W = s^2 / (2 s - 1) sum
    |p(s) - p(s - 1)| is how fast p changes. A region's saliency is H W, where H peaks over s. Regions are taken by
    falling saliency, but for those whose centre lies in an earlier one.

    It gives a row for each region: x, y, radius, the ratio of its axes, the angle of the longer one, and saliency.
    The semi-axes are radius / sqrt(ratio) and radius * sqrt(ratio).

    Parameters
    ----------
    count : int
        The most regions to give.
    min_radius, max_radius : int
    bins : int
    stride : int
        Centres are tried this many pixels apart.
    affine : bool
        Adapt each circle to an ellipse, by choosing in turn the shape with the largest W and the nearest peak of H.
    """

    count: int = attrs.field(default=30, validator=whole(1))
    min_radius: int = attrs.field(default=5, validator=whole(3))
    max_radius: int = attrs.field(default=20, validator=whole(3, 200))
    bins: int = attrs.field(default=16, validator=whole(2, 256))
    stride: int = attrs.field(default=4, validator=whole(1))
    affine: bool = attrs.field(default=False, validator=attrs.validators.instance_of(bool))

    gives = "points"

    def __attrs_post_init__(self) -> None:
        if self.max_radius < self.min_radius:
            raise ValueError(f"'max_radius' must be at least min_radius, {self.min_radius}, not {self.max_radius}")

    def extract(self, sample: Image) -> Array:
        height, width = sample.shape
        y, x = np.mgrid[0 : height : self.stride, 0 : width : self.stride].reshape(2, -1)
        room = np.minimum(np.minimum(x, width - 1 - x), np.minimum(y, height - 1 - y))
        usable = (room >= self.min_radius) & (True if sample.mask is None else sample.mask[y, x])
        x, y, room = x[usable], y[usable], room[usable]
        entropy, change = self.profiles(sample, x, y)
        saliency = entropy * change * self._peaks(entropy) * (np.arange(entropy.shape[1]) <= room[:, None])
        radii, best = saliency.argmax(axis=1), saliency.max(axis=1)
        order = np.argsort(-best, kind="stable")[: np.count_nonzero(best)]
        kept = order[_apart(x[order], y[order], radii[order], self.count)]
        regions = np.column_stack([x, y, radii, np.ones_like(x), np.zeros_like(x), best])[kept]
        if self.affine:
            regions[:, 2:] = self._ellipses(sample, x[kept], y[kept], radii[kept])
        return regions.astype(np.float32)

    def profiles(self, image: Image, x: Array, y: Array, ratio: float = 1.0, angle: float = 0.0) -> tuple[Array, Array]:
        """H and W about each centre, with a column for each radius from 0. W is averaged over three radii."""
        margin = int((self.max_radius + 1) / np.sqrt(_SHAPES[-1][0])) + 1

        def quantise() -> Array:
            levels = np.clip(image.grey * self.bins, 0, self.bins - 1).astype(np.uint8)
            return np.pad(levels, margin, mode="reflect")

        levels = image.shared(("grey levels", self.bins, margin), quantise)
        dx, dy, ends = _rings(self.max_radius + 1, ratio, angle)
        width = levels.shape[1]
        centres = (y + margin) * width + x + margin
        entropy, change = _profiles(levels.ravel(), centres, dy * width + dx, ends, self.bins)
        change[:, 1:-1] = (change[:, :-2] + change[:, 1:-1] + change[:, 2:]) / 3
        return entropy, change

    def _peaks(self, entropy: Array) -> Array:
        peaks = np.zeros(entropy.shape, dtype=bool)
        peaks[..., 1:-1] = entropy[..., 1:-1] > np.maximum(entropy[..., :-2], entropy[..., 2:]) + 1e-9
        peaks[..., : self.min_radius] = False
        return peaks

    def _ellipses(self, image: Image, x: Array, y: Array, radii: Array) -> Array:
        entropy, change = np.stack([self.profiles(image, x, y, *shape) for shape in _SHAPES], axis=2)
        peaks, regions = self._peaks(entropy), np.arange(len(x))
        # The circle always has a peak, since that is how it was found.
        change = np.where(peaks.any(axis=2, keepdims=True), change, -1)
        for _ in range(_MOST_ROUNDS):
            shapes = change[regions, :, radii].argmax(axis=1)
            distances = np.abs(np.arange(peaks.shape[2]) - radii[:, None])
            radii = np.where(peaks[regions, shapes], distances, np.inf).argmin(axis=1)
        return np.column_stack([radii, np.array(_SHAPES)[shapes], (entropy * change)[regions, shapes, radii]])


@cache
def _rings(radius: int, ratio: float, angle: float) -> tuple[Array, Array, Array]:
    """The pixels of an ellipse from the centre outwards, and how many lie within each radius."""
    reach = int(radius / np.sqrt(ratio))
    dy, dx = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1)
    along, across = dx * np.cos(angle) + dy * np.sin(angle), dy * np.cos(angle) - dx * np.sin(angle)
    distances = np.sqrt(along**2 * ratio + across**2 / ratio)
    order = np.argsort(distances, kind="stable")
    ends = np.searchsorted(distances[order], np.arange(radius + 1), side="right")
    return dx[order[: ends[-1]]], dy[order[: ends[-1]]], ends


@compiled
def _profiles(levels: Array, centres: Array, offsets: Array, ends: Array, bins: int) -> tuple[Array, Array]:
    entropy, change = np.zeros((len(centres), len(ends))), np.zeros((len(centres), len(ends)))
    n_log_n = np.zeros(ends[-1] + 1)
    for n in range(1, len(n_log_n)):
        n_log_n[n] = n * np.log(n)
    inside, ring = np.empty(bins, np.uint32), np.zeros(bins, np.uint32)
    for centre in range(len(centres)):
        inside[:] = 0
        inside[levels[centres[centre]]] = 1
        for radius in range(1, len(ends)):
            before, now = ends[radius - 1], ends[radius]
            for pixel in range(np.uint64(before), np.uint64(now)):
                ring[levels[np.uint64(centres[centre] + offsets[pixel])]] += 1
            total, moved = 0.0, 0.0
            for level in range(bins):
                # The areas are counted in pixels, where s^2 / (2 s - 1) would take them for perfect discs.
                moved += abs(ring[level] / max(now - before, 1) - inside[level] / before)
                inside[level] += ring[level]
                ring[level] = 0
                total += n_log_n[inside[level]]
            entropy[centre, radius], change[centre, radius] = (n_log_n[now] - total) / now, moved
    return entropy, change


@compiled
def _apart(x: Array, y: Array, radii: Array, count: int) -> Array:
    """The first `count` regions whose centres lie in no earlier one."""
    kept, found = np.empty(min(count, len(x)), np.int64), 0
    for region in range(len(x)):
        free = found < count
        for other in kept[:found]:
            free &= (x[region] - x[other]) ** 2 + (y[region] - y[other]) ** 2 > radii[other] ** 2
        if free:
            kept[found] = region
            found += 1
    return kept[:found]
