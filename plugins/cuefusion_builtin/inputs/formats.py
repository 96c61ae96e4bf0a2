"""Decodes PIL images, and every file format but JPEG, into upright values that are not yet scaled.

Pillow knows palettes, transparency and colour spaces best. OpenCV is quicker on plain PNG files, and alone keeps more
than 8 bits of colour.
"""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cv2
import numpy as np
import PIL.Image
from PIL import ExifTags, ImageOps, TiffImagePlugin

from cuefusion.api import Array, DataError
from cuefusion_builtin.inputs.limits import MAX_PIXELS, check_size

# Pillow opens more, but hands some of them to other programs.
_FORMATS = ("PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000")
_DEEP_MODES = ("I", "F")

_shared_file = threading.Lock()

# Each failure is reported as an error that names its file, which OpenCV's own log lines do not.
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
warnings.filterwarnings("ignore", category=PIL.Image.DecompressionBombWarning, append=True)


def decode(content: bytes) -> tuple[Array, int | None]:
    """The values of a file's first picture, and the value of white if the file states it."""
    with _explaining_failure():
        if _is_deep_tiff(content):
            return _deep_tiff(content), None
        picture: Any = PIL.Image.open(io.BytesIO(content), formats=_FORMATS)
        check_size(picture.height, picture.width)
        if (white := _deep_white(picture)) is not None:
            flags = cv2.IMREAD_UNCHANGED if picture.has_transparency_data else cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
            return _by_opencv(content, flags), None if white == 65535 else white
        # libpng complains on standard error of the colour profiles that many editors write.
        plain = not picture.info.keys() & {"transparency", "icc_profile", "default_image"}
        if picture.format == "PNG" and picture.mode in ("RGB", "L") and plain:
            return _by_opencv(content, cv2.IMREAD_ANYCOLOR), None
        return _by_pillow(picture), None


def is_deep(content: bytes) -> bool:
    """Whether a file has more than 8 bits a value, going by its header."""
    with _explaining_failure():
        if _is_deep_tiff(content):
            return True
        picture = PIL.Image.open(io.BytesIO(content), formats=_FORMATS)
        return picture.mode.startswith(_DEEP_MODES) or _deep_white(picture) is not None


def unpack(picture: Any) -> bytes | Array:
    """A PIL image's values or, if it is not loaded yet, its file, which then decodes exactly as its path would."""
    with _explaining_failure(), _shared_file:
        if getattr(picture, "tile", None) and picture.format in ("JPEG", "MPO", *_FORMATS) and not picture.tell():
            if picture.fp is None:
                raise DataError("a PIL image whose file was closed before it was loaded")
            picture.fp.seek(0)
            return picture.fp.read()
        picture.load()
    with _explaining_failure():
        return _by_pillow(picture)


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


def _by_opencv(content: bytes, flags: int) -> Array:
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


def _tiff_tags(content: bytes) -> Any:
    """Read apart from the picture, since Pillow will not open every kind that OpenCV decodes."""
    file = io.BytesIO(content)
    tags = TiffImagePlugin.ImageFileDirectory_v2(content[: 16 if content[2] == 43 else 8])
    file.seek(tags.next)
    tags.load(file)
    return tags


def _is_deep_tiff(content: bytes) -> bool:
    is_tiff = content[:4] in TiffImagePlugin.PREFIXES
    return is_tiff and max(_tiff_tags(content).get(TiffImagePlugin.BITSPERSAMPLE, (1,))) > 8


def _deep_tiff(content: bytes) -> Array:
    tags = _tiff_tags(content)
    check_size(tags[TiffImagePlugin.IMAGELENGTH], tags[TiffImagePlugin.IMAGEWIDTH])
    channels, colors = (
        tags.get(TiffImagePlugin.SAMPLESPERPIXEL, 1),
        tags.get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION),
    )
    # OpenCV would return wrong values for these, without a word.
    in_planes = channels > 1 and tags.get(TiffImagePlugin.PLANAR_CONFIGURATION) == 2
    if in_planes or (colors, channels) not in ((1, 1), (2, 3), (2, 4)):
        raise DataError("a TIFF file of more than 8 bits can be read only as grey or as interleaved RGB")
    return _by_opencv(content, cv2.IMREAD_UNCHANGED)


@contextmanager
def _explaining_failure() -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except PIL.UnidentifiedImageError as error:
        raise DataError("not an image, or one in a format that cannot be read; convert it to PNG or JPEG") from error
    except PIL.Image.DecompressionBombError as error:
        raise DataError(f"more than the limit of {MAX_PIXELS:,} pixels") from error
    except Exception as error:  # Each of Pillow's formats fails in its own way.
        raise DataError(f"a damaged or truncated image ({error})") from error
