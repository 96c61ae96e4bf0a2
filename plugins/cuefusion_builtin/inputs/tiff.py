"""Decodes TIFF files. tifffile finds the picture among the pages and reads it, and Pillow converts colour spaces."""

import io
import logging
import math
import re
import struct
from typing import Any

import cv2
import imagecodecs
import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile

from cuefusion.api import Array, DataError
from cuefusion_builtin.inputs import formats
from cuefusion_builtin.inputs.limits import check_size
from cuefusion_builtin.inputs.raster import Channels, Raster, explaining_failure, upright

_BAND_AXES = "CES"  # Channel, wavelength and sample, in tifffile's letters.
_NARROWEST_PAGE = 16
_GREYS = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
_ONE_SAMPLE = (*_GREYS, PHOTOMETRIC.PALETTE)
_AS_STORED = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)
_BESIDE_A_SLIDE = ("label", "macro", "overview", "thumbnail")
_XMP_ORIENTATION = re.compile(r"""tiff:Orientation(?:=\\?["']|>)(\d)""")

# Each failure is reported as an error that names its file, which tifffile's own log lines do not.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def decode(content: bytes, format_1: bool = False) -> Raster:
    """The file's one picture. Models of `format_1` were trained on first pages, and knew no bands."""
    with explaining_failure():
        page, series = _picture(content, format_1)
        if series is not None and _has_a_page_for_each_row(series):
            check_size(*series.shape)
            _check_whole(series, content)
            return Raster(series.asarray(maxworkers=1), None, "bands")
        depth = (series or page).size // (page.imagelength * page.imagewidth)
        check_size(page.imagelength, page.imagewidth, depth)
        if series is None and _is_for_pillow(page):
            return formats.decode(_starting_at(page, content), format_1)
        values = _as_shown(_samples(page, series, content), page)
        channels = _channels(page, depth)
        if format_1 and page.photometric == PHOTOMETRIC.RGB and channels == "bands":
            is_opaque = values.itemsize == 1 and not any(page.extrasamples[:1])
            values, channels = values[..., : 3 if is_opaque else 4], "colors"
        if channels == "colors" and EXTRASAMPLE.ASSOCALPHA in page.extrasamples:
            values = _straight(values)
        return Raster(upright(values, _orientation(page)), 1 if values.dtype == bool else None, channels)


def is_deep(content: bytes) -> bool:
    """Whether its values may be other than bytes, going by its header."""
    with explaining_failure():
        return _picture(content)[0].dtype not in (np.uint8, bool)


def _picture(content: bytes, first_page: bool = False, **flags: Any) -> tuple[Any, Any]:
    """The page of the picture at full size and, if its channels are on several pages, their series."""
    file = TiffFile(io.BytesIO(content), _multifile=False, **flags)
    first = file.pages.first
    is_alone = not (file.pages.is_multipage or first.subifds or first.is_imagej or first.is_stk or first.is_volumetric)
    if first_page or (is_alone and "truncated" not in first.description):
        return first, None
    shown = [each for each in file.series if not each.keyframe.is_mask]
    main = max(shown, key=lambda each: (not each.keyframe.is_reduced, _sides(each).prod()))
    if file.is_ome and any(page is None for each in shown for page in each):
        return _picture(content, is_ome=False)  # It describes a set of files, of which this is one.
    pictures = [each for each in shown if each is main or not _is_preview(each, main)]
    count = sum(math.prod(n for axis, n in _axes(each) if axis not in "YX" + _BAND_AXES) for each in pictures)
    if count > 1 and not (len(pictures) == 1 and _has_a_page_for_each_row(main)):
        raise DataError(
            f"a stack of {count} pages that are not marked as channels. Save each page as a file, or mark them as the "
            "channels of an ImageJ or OME file"
        )
    return main.keyframe, main if main.size > main.keyframe.size else None


def _has_a_page_for_each_row(series: Any) -> bool:
    """So tifffile saves an array of (height, width, bands) by default. Such pages are too narrow to be pictures."""
    *sides, last = series.shape
    return series.kind == "shaped" and series.axes == "QYX" and last < _NARROWEST_PAGE and 2 * last <= min(sides)


def _axes(series: Any) -> list[tuple[str, int]]:
    return list(zip(series.axes, series.shape, strict=True))


def _sides(series: Any) -> Array:
    return np.array([series.keyframe.imagelength, series.keyframe.imagewidth])


def _is_preview(series: Any, main: Any) -> bool:
    """Whether it is said to be a thumbnail or a level of a pyramid, or has the proportions of one."""
    if series.keyframe.is_reduced or series.name.lower() in _BESIDE_A_SLIDE:
        return True
    own, full = _sides(series), _sides(main)
    return bool((2 * own <= full + 1).all() and (abs(own - full * own.max() / full.max()) <= 2).all())


def _is_for_pillow(page: Any) -> bool:
    """Whether it is a picture of up to 8 bits that needs converting, or has a compression of faxes or old scanners."""
    if page.photometric == PHOTOMETRIC.YCBCR:
        return page.bitspersample == 8 and page.compression != COMPRESSION.NONE
    if page.photometric in (*_GREYS, PHOTOMETRIC.RGB):
        is_packed = page.samplesperpixel == 1 and page.bitspersample < 8
        return is_packed or page.compression == COMPRESSION.OJPEG
    is_plain_cmyk = page.photometric == PHOTOMETRIC.SEPARATED and page.samplesperpixel == 4
    return page.bitspersample <= 8 and (page.photometric != PHOTOMETRIC.SEPARATED or is_plain_cmyk)


def _starting_at(page: Any, content: bytes) -> bytes:
    """The file with this page as its first, since other decoders cannot seek to a page that is nested in another."""
    offset = struct.pack(page.parent.tiff.offsetformat, page.offset)
    start, end = len(offset), 2 * len(offset)
    return content if content[start:end] == offset else content[:start] + offset + content[end:]


def _check_whole(pages: Any, content: bytes) -> None:
    if any(max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > len(content) for page in pages):
        raise DataError("a truncated TIFF file")


def _samples(page: Any, series: Any, content: bytes) -> Array:
    """(height, width, channels), as stored."""
    _check_whole(series or [page], content)
    source = series or page
    is_plain = series is None and page.bitspersample in (8, 16) and page.photometric in _AS_STORED
    # libtiff undoes LZW half as fast again as tifffile does.
    if is_plain and page.compression == COMPRESSION.LZW:
        values = imagecodecs.tiff_decode(_starting_at(page, content)).reshape(page.shape)
    else:
        values = source.asarray(maxworkers=1)
    values = np.moveaxis(values, [source.axes.index(axis) for axis in "YX"], (0, 1))
    return values.reshape(*values.shape[:2], -1)


def _as_shown(values: Array, page: Any) -> Array:
    """Samples as grey, RGB or bands, in which more is brighter."""
    if page.photometric == PHOTOMETRIC.PALETTE and values.shape[2] == 1:
        return page.colormap.T[values[..., 0]]
    if values.dtype == np.uint16 and page.bitspersample < 16:
        values = values << 16 - page.bitspersample
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        greys = values[..., : -1 if any(page.extrasamples) else None]
        greys[:] = _inverted(greys)
    elif page.photometric == PHOTOMETRIC.SEPARATED and values.shape[2] - len(page.extrasamples) == 4:
        paper = _inverted(values[..., :4])
        colors = paper[..., :3] * (paper[..., 3:] / _white(values))
        return np.dstack([colors.astype(values.dtype), values[..., 4:]])
    elif page.photometric == PHOTOMETRIC.YCBCR and page.compression != COMPRESSION.JPEG:
        return cv2.cvtColor(values[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB)
    elif page.photometric not in (*_ONE_SAMPLE, PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR):
        raise DataError(f"a TIFF file in the colour space {PHOTOMETRIC(page.photometric).name}; convert it to RGB")
    return values


def _channels(page: Any, depth: int) -> Channels:
    colors = 4 if page.photometric == PHOTOMETRIC.SEPARATED else 1 if page.photometric in _ONE_SAMPLE else 3
    if depth == colors:
        return "colors"
    if depth > colors + 1 or page.samplesperpixel < depth or page.extrasamples == (EXTRASAMPLE.UNSPECIFIED,):
        return "bands"
    if not page.extrasamples:
        return "unstated" if depth == 4 else "bands"
    # Writers mark any fourth sample as alpha unless they are told otherwise.
    is_doubtful = depth == 4 and page.extrasamples == (EXTRASAMPLE.UNASSALPHA,)
    return "doubtful" if is_doubtful else "colors"


def _straight(values: Array) -> Array:
    """Undo the multiplication of colours by alpha."""
    white, alpha = _white(values), values[..., -1:].astype(np.float64)
    colors = values[..., :-1] * float(white) / np.where(alpha > 0, alpha, np.inf)
    values[..., :-1] = colors if values.dtype.kind == "f" else np.minimum(colors, white)
    return values


def _white(values: Array) -> int:
    return np.iinfo(values.dtype).max if values.dtype.kind in "iu" else 1


def _inverted(values: Array) -> Array:
    return 1 - values if values.dtype.kind == "f" else ~values


def _orientation(page: Any) -> object:
    if (stated := page.tags.valueof("Orientation")) is not None:
        return stated
    found = _XMP_ORIENTATION.search(str(page.tags.valueof("XMP")))
    return found and int(found[1])
