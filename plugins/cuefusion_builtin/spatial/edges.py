"""Canny edge maps."""

import attrs
import cv2
import numpy as np

from cuefusion.api import Array, Cue, Image, compiled
from cuefusion_builtin.validators import positive, whole

# OpenCV's Canny takes 16-bit derivatives. Sobel's filter has a gain of 8, and a slope is at most 1/2.
_UNITS = 4096


@attrs.frozen
class EdgeMap(Cue):
    """Canny's edges (1986), with a channel for each orientation.

    An edge pixel is shared between the two nearest orientations, whichever of its sides is the brighter.

    Parameters
    ----------
    sigma : float
        The width of the Gaussian that smooths the image first, in pixels.
    threshold : float
        The slope, in grey levels from 0 to 1 a pixel, that starts an edge. It is followed down to 0.4 of that.
    orientations : int
    graded : bool
        An edge pixel counts the square root of its slope, and not 1. Without this, and with one orientation, the map
        is that of Filipovych and Ribeiro.
    """

    sigma: float = attrs.field(default=0.8, validator=positive)
    threshold: float = attrs.field(default=0.02, validator=positive)
    orientations: int = attrs.field(default=6, validator=whole(1, 16))
    graded: bool = attrs.field(default=True, validator=attrs.validators.instance_of(bool))

    gives, use_mask = "map", False

    def extract(self, sample: Image) -> Array:
        smooth = sample.smoothed(self.sigma)
        dx, dy = (cv2.Sobel(smooth, cv2.CV_32F, *order, scale=_UNITS / 8) for order in ((1, 0), (0, 1)))
        high = self.threshold * _UNITS
        edges = cv2.Canny(dx.astype(np.int16), dy.astype(np.int16), 0.4 * high, high, L2gradient=True)
        weights = (edges > 0) * (np.sqrt(np.sqrt(dx * dx + dy * dy) / _UNITS) if self.graded else np.float32(1))
        return _by_orientation(weights, np.arctan2(dy, dx), self.orientations)


@compiled
def _by_orientation(edges: Array, angles: Array, count: int) -> Array:
    channels = np.zeros((edges.shape[0], edges.shape[1], count), np.float32)
    for y in range(edges.shape[0]):
        for x in range(edges.shape[1]):
            if edges[y, x]:
                position = (angles[y, x] / np.pi + 2) * count
                lower = int(position)
                channels[y, x, lower % count] += (lower + 1 - position) * edges[y, x]
                channels[y, x, (lower + 1) % count] += (position - lower) * edges[y, x]
    return channels
