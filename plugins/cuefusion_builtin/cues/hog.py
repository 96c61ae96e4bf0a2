"""Pyramids of histograms of oriented gradients."""

import attrs
import numpy as np

from cuefusion.api import Array, Cue, Image
from cuefusion_builtin.cues.grids import WORKING_SIDE, masked, pooled, shares
from cuefusion_builtin.cues.orientations import mirrored, orientation_maps
from cuefusion_builtin.validators import as_tuple, whole

_flag = attrs.validators.instance_of(bool)


@attrs.frozen
class PyramidHOG(Cue):
    """Which way the edges run in each part of the image (Bosch, Zisserman and Munoz 2007).

    For each grid, h(cell, bin) is the gradient length in that cell and direction, over the grid's total. Pixels are
    divided linearly between neighbouring cells and bins. The grids count equally.

    Parameters
    ----------
    side : int
        The image is resized to this height and width.
    grids : sequence of int
        Cells along each side, for each level of the pyramid.
    bins : int
        Directions in a whole turn if `signed`, and otherwise in half a turn.
    signed : bool
        Tell dark-to-light edges from light-to-dark ones.
    mirror : bool
        Give an image and its left-right reflection the same features.
    use_mask : bool
        Count only the pixels inside the image's mask, where it has one.

    Examples
    --------
    >>> brighter_below = Image(np.repeat(np.float32([[0], [1]]), 2, axis=1))
    >>> PyramidHOG(grids=1, bins=4).extract(brighter_below).round(2)
    array([0., 1., 0., 0.], dtype=float32)
    """

    side: int = attrs.field(default=64, validator=whole(2, 1024))
    grids: tuple[int, ...] = attrs.field(
        default=(1, 2, 4, 8),
        converter=as_tuple,
        validator=attrs.validators.deep_iterable(whole(1, 64), attrs.validators.min_len(1)),
    )
    bins: int = attrs.field(default=12, validator=whole(2, 64))
    signed: bool = attrs.field(default=True, validator=_flag)
    mirror: bool = attrs.field(default=False, validator=_flag)
    use_mask: bool = attrs.field(default=True, validator=_flag)

    gives = "histogram"

    def __attrs_post_init__(self) -> None:
        if self.mirror and self.signed and self.bins % 2:
            raise ValueError(f"mirroring signed directions needs an even number of bins, not {self.bins}")

    @property
    def max_side(self) -> int:
        return max(WORKING_SIDE, self.side)

    def extract(self, sample: Image) -> Array:
        image = sample.resized(self.side, self.side)
        maps = orientation_maps(image, self.bins if self.signed else 2 * self.bins)
        maps = masked(maps, image) if self.use_mask else maps
        return np.concatenate([self._level(pooled(maps, grid, grid)) for grid in self.grids]) / len(self.grids)

    def _level(self, cells: Array) -> Array:
        if not self.signed:
            cells = cells[..., : self.bins] + cells[..., self.bins :]
        return shares(cells + mirrored(cells, self.signed) if self.mirror else cells)
