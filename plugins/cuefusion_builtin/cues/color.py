"""Colour histograms (Swain and Ballard 1991)."""

import attrs
import cv2
import numpy as np

from cuefusion.api import Array, Batch, Cue, Image, compiled
from cuefusion_builtin.cues.histograms import histogram
from cuefusion_builtin.validators import lower_case, one_of, optional, whole


@attrs.frozen
class ColorHistogram(Cue):
    """Joint histogram of pixel colours.

    Parameters
    ----------
    space : {"rg", "rgb", "hsv"}
        rg is (R, G) / (R + G + B), which ignores brightness; black counts as grey.
    bins : int
        For each axis.
    use_mask : bool
        Count only the pixels inside the image's mask, where it has one.
    max_side : int, optional
        Shrink larger images to this many pixels a side first.

    Examples
    --------
    >>> red = Image(np.full((4, 4, 3), (255, 0, 0), dtype=np.uint8))
    >>> ColorHistogram(space="rg", bins=2).extract(red)
    array([0., 0., 1., 0.], dtype=float32)
    """

    space: str = attrs.field(default="rg", converter=lower_case, validator=one_of("rg", "rgb", "hsv"))
    bins: int = attrs.field(default=8, validator=whole(2, 256))
    use_mask: bool = attrs.field(default=True, validator=attrs.validators.instance_of(bool))
    max_side: int | None = attrs.field(default=None, validator=optional(whole(1)))

    gives, use_color = "histogram", True

    def extract(self, sample: Image) -> Batch:
        pixels = cv2.cvtColor(sample.rgb8, cv2.COLOR_RGB2HSV_FULL) if self.space == "hsv" else sample.rgb8
        cells = (_chromaticity_cells if self.space == "rg" else _cube_cells)(pixels.ravel(), self.bins)
        mask = sample.mask.ravel() if self.use_mask and sample.mask is not None else None
        return histogram(cells, mask, self.bins ** len(self.space))


@compiled
def _chromaticity_cells(values: Array, bins: int) -> Array:
    cells = np.empty(len(values) // 3, np.uint32)
    scale, last = np.float32(bins), np.float32(bins - 1)
    # Small enough to move no other colour across an edge, and it puts black at (1/3, 1/3).
    nudge = np.float32(1e-4 / bins)
    for pixel in range(len(cells)):
        red, green = np.float32(values[3 * pixel]) + nudge, np.float32(values[3 * pixel + 1]) + nudge
        factor = scale / (red + green + np.float32(values[3 * pixel + 2]) + nudge)
        # Exact ratios such as 1/2 belong to the upper bin, whichever way the division rounds.
        first, second = red * factor + np.float32(5e-4), green * factor + np.float32(5e-4)
        cells[pixel] = np.int32(min(np.floor(first), last) * scale + min(np.floor(second), last))
    return cells


@compiled
def _cube_cells(values: Array, bins: int) -> Array:
    cells = np.empty(len(values) // 3, np.uint32)
    for pixel in range(len(cells)):
        first, second, third = values[3 * pixel] * bins, values[3 * pixel + 1] * bins, values[3 * pixel + 2] * bins
        cells[pixel] = ((first >> 8) * bins + (second >> 8)) * bins + (third >> 8)
    return cells
