"""Decodes JPEG files, at reduced size where that will do. Most images come this way, so it is kept short."""

import struct

import cv2
import numpy as np

from cuefusion.api import Array, DataError, Image
from cuefusion_builtin.inputs.limits import check_size

SIGNATURE = b"\xff\xd8\xff"

_FRAME_MARKERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_FRAME = struct.Struct(">HHB")
_REDUCED = {
    1: 0,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
}


def decode_jpeg(content: bytes, max_side: int | None) -> tuple[Array, tuple[int, int]]:
    """The upright pixels, and the height and width that they have at full size."""
    height, width, channels = _frame(content)
    check_size(height, width)
    factor = min(Image.reduction(max(height, width), max_side), 8)
    if height != width and -(-height // factor) == -(-width // factor):
        factor = 1  # A square result would not show whether EXIF turned the picture.
    colors = cv2.IMREAD_GRAYSCALE if channels == 1 else cv2.IMREAD_COLOR_RGB
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), colors | _REDUCED[factor])
    if pixels is None:
        raise DataError("a damaged or truncated JPEG file")
    turned = pixels.shape[0] != -(-height // factor)
    return pixels, (width, height) if turned else (height, width)


def _frame(content: bytes) -> tuple[int, int, int]:
    """Height, width and channels. OpenCV cannot give them before decoding, and Pillow takes a fifth as long as that."""
    at = 2
    while 0 <= (at := content.find(0xFF, at)) < len(content) - 10:
        marker = content[at + 1]
        if marker in _FRAME_MARKERS:
            return _FRAME.unpack_from(content, at + 5)
        at += 1 if marker in (0x00, 0xFF) else 2 + (content[at + 2] << 8 | content[at + 3])
    raise DataError("a damaged or truncated JPEG file")
