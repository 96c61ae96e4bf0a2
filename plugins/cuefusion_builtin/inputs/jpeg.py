"""Decodes JPEG files, at reduced size where that will do. Most images come this way, so it is kept short."""

import struct

import cv2
import numpy as np

from cuefusion.api import Array, DataError, Image
from cuefusion_builtin.inputs.limits import check_size
from cuefusion_builtin.inputs.raster import upright

SIGNATURE = b"\xff\xd8\xff"

_FRAME_MARKERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_FRAME = struct.Struct(">HHB")
_REDUCED = {
    1: 0,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
}


def decode_jpeg(content: bytes, max_side: int | None, format_1: bool = False) -> tuple[Array, tuple[int, int]]:
    """The upright pixels, and the height and width that they have at full size."""
    header_size = _frame_start(content)
    height, width, channels = _FRAME.unpack_from(content, header_size + 5)
    check_size(height, width)
    factor = min(Image.reduction(max(height, width), max_side), 8)
    if height != width and -(-height // factor) == -(-width // factor):
        factor = 1  # A square result would not show whether EXIF turned the picture.
    colors = cv2.IMREAD_GRAYSCALE if channels == 1 else cv2.IMREAD_COLOR_RGB
    # OpenCV applies EXIF's orientation but not XMP's, and models of format 1 were trained so.
    in_xmp = not format_1 and content.find(b"tiff:Orientation", 0, header_size) >= 0
    flags = colors | _REDUCED[factor] | in_xmp * cv2.IMREAD_IGNORE_ORIENTATION
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    if pixels is None:
        raise DataError("a damaged or truncated JPEG file")
    if in_xmp:
        from cuefusion_builtin.inputs.formats import orientation_of

        pixels = upright(pixels, orientation_of(content))
    turned = pixels.shape[0] != -(-height // factor)
    return pixels, (width, height) if turned else (height, width)


def _frame_start(content: bytes) -> int:
    """Where the size is stated. OpenCV cannot give it before decoding, and Pillow takes a fifth as long as that."""
    at = 2
    while 0 <= (at := content.find(0xFF, at)) < len(content) - 10:
        marker = content[at + 1]
        if marker in _FRAME_MARKERS:
            return at
        at += 1 if marker in (0x00, 0xFF) else 2 + (content[at + 2] << 8 | content[at + 3])
    raise DataError("a damaged or truncated JPEG file")
