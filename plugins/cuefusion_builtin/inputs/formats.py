"""Decodes PIL images, and every file format but JPEG and TIFF, into upright values that are not yet scaled.

Pillow knows palettes, transparency and colour spaces best. OpenCV is quicker on plain PNG files, and alone keeps more
than 8 bits of colour.
"""

import io
import struct
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cv2
import numpy as np
import PIL.Image
from PIL import ExifTags, ImageOps

from cuefusion.api import Array, DataError
from cuefusion_builtin.inputs.limits import MAX_PIXELS, check_size
from cuefusion_builtin.inputs.raster import JPEG_2000, Raster, explaining_failure, upright

# Pillow opens more, but hands some of them to other programs.
_FORMATS = ("PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000")
_DEEP_MODES = ("I", "F")
_ANIMATED = ("PNG", "GIF", "WEBP", "AVIF")
_CODESTREAM = JPEG_2000[0]
_SIZES = struct.Struct(">IIII16xHB")

_shared_file = threading.Lock()

# Each failure is reported as an error that names its file, which OpenCV's own log lines do not.
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
warnings.filterwarnings("ignore", category=PIL.Image.DecompressionBombWarning, append=True)


def decode(content: bytes, format_1: bool = False) -> Raster:
    """A file's one picture. Models of `format_1` were trained on the first frames of animations."""
    with _explaining_failure():
        if _is_beyond_pillow(content):
            return _jpeg_2000(content)
        picture: Any = PIL.Image.open(io.BytesIO(content), formats=_FORMATS)
        check_size(picture.height, picture.width)
        if not format_1:
            _check_still(picture)
        if (white := _deep_white(picture)) is not None:
            flags = cv2.IMREAD_UNCHANGED if picture.has_transparency_data else cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
            return Raster(_by_opencv(content, flags, picture, format_1), None if white == 65535 else white)
        # libpng complains on standard error of the colour profiles that many editors write.
        plain = not picture.info.keys() & {"transparency", "icc_profile", "default_image"}
        if picture.format == "PNG" and picture.mode in ("RGB", "L") and plain:
            return Raster(_by_opencv(content, cv2.IMREAD_ANYCOLOR, picture, format_1))
        return Raster(_by_pillow(picture))


def is_deep(content: bytes) -> bool:
    """Whether a file may have more than 8 bits a value, going by its header."""
    with _explaining_failure():
        if _is_beyond_pillow(content):
            return True
        picture = PIL.Image.open(io.BytesIO(content), formats=_FORMATS)
        return picture.mode.startswith(_DEEP_MODES) or _deep_white(picture) is not None


def orientation_of(content: bytes) -> object:
    """What a JPEG file states in EXIF, or else in XMP."""
    with _explaining_failure():
        return PIL.Image.open(io.BytesIO(content), formats=["JPEG"]).getexif().get(ExifTags.Base.Orientation)


def unpack(picture: Any) -> bytes | Raster:
    """A PIL image's values or, if it is not loaded yet, its file, which then decodes exactly as its path would."""
    with _explaining_failure(), _shared_file:
        # A WebP file has no tiles until it is loaded.
        is_lazy = getattr(picture, "tile", None) or (picture.format == "WEBP" and picture.fp and picture.is_animated)
        if is_lazy and picture.format in ("JPEG", "MPO", *_FORMATS) and not picture.tell():
            if picture.fp is None:
                raise DataError("a PIL image whose file was closed before it was loaded")
            picture.fp.seek(0)
            return picture.fp.read()
        picture.load()
    with _explaining_failure():
        return Raster(_by_pillow(picture))


def _check_still(picture: Any) -> None:
    # An animated PNG file may name a picture to show in its place.
    if picture.format in _ANIMATED and picture.is_animated and not picture.info.get("default_image"):
        raise DataError(f"an animation of {picture.n_frames} frames. Save the one that is meant as a file")


def _by_pillow(picture: Any) -> Array:
    if picture.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith(_DEEP_MODES):
        values = np.asarray(picture)
        if "transparency" in picture.info:
            return np.dstack([values, (values != picture.info["transparency"]) * np.uint16(65535)])
        return values
    mode = "L" if picture.mode in ("1", "L", "LA", "La") else "RGB"
    mode += "A" if picture.has_transparency_data else ""
    return np.asarray(picture if picture.mode == mode else picture.convert(mode))


def _by_opencv(content: bytes, flags: int, picture: Any, format_1: bool) -> Array:
    # OpenCV knows nothing of XMP, and does not turn a picture whose alpha it keeps.
    is_tagged = picture.info.keys() & {"exif", "Raw profile type exif"} or b"XML:com.adobe.xmp" in content
    if is_tagged and not format_1:
        orientation = picture.getexif().get(ExifTags.Base.Orientation)
        return upright(_in_rgb_order(content, flags | cv2.IMREAD_IGNORE_ORIENTATION), orientation)
    return _in_rgb_order(content, flags)


def _in_rgb_order(content: bytes, flags: int) -> Array:
    values = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    if values is None:
        raise DataError("a damaged or truncated image, or a kind that cannot be read")
    if values.ndim == 2:
        return values
    if values.dtype == np.uint8 and values.shape[2] == 3:
        return cv2.cvtColor(values, cv2.COLOR_BGR2RGB, dst=values)
    return values[..., [2, 1, 0, 3][: values.shape[2]]]


def _deep_white(picture: Any) -> int | None:
    """For a PNG or PNM file that Pillow would cut down to 8 bits or decode slowly, the most that a value can be."""
    layout: Any = picture.tile[0].args if picture.tile else None
    if (
        picture.format == "PNG"
        and ";16B" in str(layout)  # The raw mode, which newer Pillows put in a tuple.
        and (picture.mode, picture.has_transparency_data) != ("I;16", True)
    ):
        return 65535
    if picture.format == "PPM" and picture.tile[0].codec_name == "ppm" and layout[-1] > 255:
        return layout[-1]
    return None


def _jpeg_2000_header(content: bytes) -> tuple[int, int, int, int]:
    """Height, width, channels and bits. Pillow does not tell the bits of a colour picture."""
    right, bottom, left, top, channels, bits = _SIZES.unpack_from(content, content.index(_CODESTREAM) + 8)
    return bottom - top, right - left, channels, bits % 128 + 1


def _is_beyond_pillow(content: bytes) -> bool:
    """Whether it is JPEG 2000 of many bands, or of deep colour, whose white Pillow rounds up to black."""
    if not content.startswith(JPEG_2000):
        return False
    *_, channels, bits = _jpeg_2000_header(content)
    return channels > 4 or (channels > 1 and bits > 8)


def _jpeg_2000(content: bytes) -> Raster:
    from imagecodecs import jpeg2k_decode

    height, width, channels, bits = _jpeg_2000_header(content)
    check_size(height, width, channels)
    values = jpeg2k_decode(content, planar=False)
    white = 2**bits - 1 if bits not in (8, 16) and values.dtype.kind == "u" else None
    return Raster(values, white, "bands" if channels > 4 else "doubtful" if channels == 4 else "colors")


@contextmanager
def _explaining_failure() -> Iterator[None]:
    with explaining_failure():
        try:
            yield
        except PIL.UnidentifiedImageError as error:
            raise DataError(
                "not an image, or one in a format that cannot be read; convert it to PNG or JPEG"
            ) from error
        except PIL.Image.DecompressionBombError as error:
            raise DataError(f"more than the limit of {MAX_PIXELS:,} pixels") from error
