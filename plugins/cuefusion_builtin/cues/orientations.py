"""Maps of gradient direction, which the gradient cues share."""

import cv2
import numpy as np

from cuefusion.api import Array, Image, compiled


def orientation_maps(image: Image, bins: int) -> Array:
    """(height, width, bins): each pixel's gradient length, divided between the two nearest of `bins` directions.

    The gradient is that of the colour channel in which it is longest. Bin 0 points right, and bins turn downwards.
    """
    lengths, angles = image.shared("polar gradients", lambda: _polar_gradients(image))
    maps = np.zeros((*image.shape, bins), np.float32)
    _spread(lengths, angles, maps.reshape(-1, bins))
    return maps


def mirrored(cells: Array, signed: bool = True) -> Array:
    """What (rows, columns, bins) cells would hold if left and right were swapped. Signed bins must be even."""
    bins = cells.shape[2]
    half_turn = bins // 2 if signed else bins
    return cells[:, ::-1, (half_turn - np.arange(bins)) % bins]


def _polar_gradients(image: Image) -> tuple[Array, Array]:
    """(pixels, channels) lengths and angles."""
    smooth = cv2.GaussianBlur(image.grey if image.pixels.ndim == 2 else image.rgb, (3, 3), 0.6)
    dx, dy = (cv2.Sobel(smooth, -1, order, 1 - order, ksize=1, scale=0.5).reshape(1, -1) for order in (1, 0))
    lengths, angles = cv2.cartToPolar(dx, dy)
    count = image.shape[0] * image.shape[1]
    return lengths.reshape(count, -1), angles.reshape(count, -1)


@compiled
def _spread(lengths: Array, angles: Array, maps: Array) -> None:
    bins = maps.shape[1]
    for pixel in range(len(maps)):
        length, angle = lengths[pixel, 0], angles[pixel, 0]
        for channel in range(1, lengths.shape[1]):
            if lengths[pixel, channel] > length:
                length, angle = lengths[pixel, channel], angles[pixel, channel]
        position = angle * np.float32(bins / (2 * np.pi))
        lower = min(max(int(position), 0), bins - 1)
        upper_share = min(position - np.float32(lower), np.float32(1)) * length
        maps[pixel, lower] = max(length - upper_share, np.float32(0))
        maps[pixel, lower + 1 if lower + 1 < bins else 0] = max(upper_share, np.float32(0))
