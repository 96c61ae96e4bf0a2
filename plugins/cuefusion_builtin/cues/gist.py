"""Gabor energy over a coarse grid."""

from functools import lru_cache

import attrs
import cv2
import numpy as np

from cuefusion.api import Array, Cue, Image
from cuefusion_builtin.cues.grids import WORKING_SIDE, masked, pooled, shares
from cuefusion_builtin.validators import whole

_HIGHEST_FREQUENCY = 0.3
_LEAST_CONTRAST = 0.05


@attrs.frozen
class Gist(Cue):
    """The layout of a scene: Gabor energy by scale, direction and place (Oliva and Torralba 2001).

    The grey image is normalised for local contrast, then filtered by exp(-ln(f / f0)^2 / 0.32 - (a - a0)^2 / 2 s^2)
    for frequency f and angle a. f0 halves from 0.3 cycles a pixel, and s is 0.6 of the step between the angles a0.
    The features are the square roots of each cell's and filter's share of the response.

    Parameters
    ----------
    side : int
        The image is resized to this height and width.
    scales : int
    orientations : int
        In half a turn.
    grid : int
        Cells along each side. With 1 this is a plain Gabor texture descriptor.
    use_mask : bool
        Count only the pixels inside the image's mask, where it has one. The whole image is filtered first.
    """

    side: int = attrs.field(default=48, validator=whole(8, 512))
    scales: int = attrs.field(default=3, validator=whole(1, 8))
    orientations: int = attrs.field(default=6, validator=whole(2, 16))
    grid: int = attrs.field(default=4, validator=whole(1, 16))
    use_mask: bool = attrs.field(default=True, validator=attrs.validators.instance_of(bool))

    @property
    def max_side(self) -> int:
        return max(WORKING_SIDE, self.side)

    def extract(self, sample: Image) -> Array:
        image, reach, margin = sample.resized(self.side, self.side), self.side / 8, self.side // 6
        detail = image.grey - image.smoothed(reach)
        detail /= _LEAST_CONTRAST + np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), reach))
        # The margin keeps the transform from wrapping one edge of the image on to the other.
        spectrum = np.fft.fft2(np.pad(detail, margin, mode="symmetric"))
        responses = np.fft.ifft2(spectrum * _filters(len(spectrum), self.scales, self.orientations))
        energy = np.abs(responses[:, margin:-margin, margin:-margin]).transpose(1, 2, 0)
        return np.sqrt(shares(pooled(masked(energy, image) if self.use_mask else energy, self.grid, self.grid)))


@lru_cache(maxsize=8)
def _filters(side: int, scales: int, orientations: int) -> Array:
    """(scales x orientations, side, side) gains over the frequency plane."""
    plane = np.fft.fftfreq(side) + 1j * np.fft.fftfreq(side)[:, None]
    centres = _HIGHEST_FREQUENCY / 2.0 ** np.arange(scales)[:, None, None, None]
    step = np.pi / orientations
    turns = np.angle(plane * np.exp(-1j * step * np.arange(orientations))[:, None, None])
    gains = np.exp(-(np.log((np.abs(plane) + 1e-9) / centres) ** 2) / 0.32 - (turns / (0.6 * step)) ** 2 / 2)
    # Subnormal gains would make the transform many times slower.
    return np.where(gains > 1e-9, gains, 0).reshape(-1, side, side).astype(np.float32)
