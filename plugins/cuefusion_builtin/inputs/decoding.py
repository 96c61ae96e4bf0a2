"""Turns a path, a PIL image or an array into an `Image`, the same one whichever it was."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from os import PathLike
from typing import Any, TypeVar

import attrs
import cv2
import numpy as np

from cuefusion import Masked
from cuefusion.api import Array, DataError, Image, blocks, has_bands_first, parallel_map, stage
from cuefusion_builtin.inputs import jpeg
from cuefusion_builtin.inputs.limits import check_size
from cuefusion_builtin.inputs.ranges import (
    FAMILIES,
    Extent,
    Ranges,
    check_like_training,
    family,
    has_alpha,
    opaque_level,
    over_white,
    scaled,
    without_alpha,
)
from cuefusion_builtin.inputs.raster import JPEG_2000, TIFF, Channels, Raster

Measure = TypeVar("Measure")

_ALWAYS_8_BITS = (".jpg", ".jpeg", ".gif", ".bmp", ".webp")
# In a mask whose values stay below this, they number regions. Above it they are shades, which compression blurs.
_MOST_REGIONS = 64


def read_image(
    sample: Any,
    max_side: int | None = None,
    ranges: Ranges | None = None,
    peaks: Ranges | None = None,
    format_1: bool = False,
) -> Image:
    """Decode one sample as grey or colour. `max_side` is the most that any cue needs, and allows a smaller result.

    Models of `format_1` read what they were trained on: first pages, and any second or fourth channel as alpha.
    """
    if isinstance(sample, Masked):
        return with_mask(read_image(sample.image, max_side, ranges, peaks, format_1), sample.mask, format_1)
    source = _source(sample)
    if isinstance(source, bytes) and source.startswith(jpeg.SIGNATURE):
        pixels, original_shape = jpeg.decode_jpeg(source, max_side, format_1)
        return Image(pixels, None, original_shape)
    pixels, white, _ = raster = _raster(source, format_1)
    if not (_is_picture(raster) or (format_1 and raster.depth <= 4)):
        check_bands_last(pixels)
        hint = ". If the last is alpha, give it as a PIL image" if raster.channels == "unstated" else ""
        raise DataError(f"it has {raster.depth} bands, but most training images were grey or in colour{hint}")
    if pixels.dtype != np.uint8:
        if peaks is not None and not white:
            check_like_training(pixels, ranges or {}, peaks)
        pixels = scaled(pixels, ranges or {}, white)
    if has_alpha(pixels):
        pixels = over_white(pixels)
    return Image(np.ascontiguousarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels))


def read_raster(picture: Any) -> Raster:
    """One picture's values, as they are stored."""
    return _raster(_source(picture))


def raster_if_any_bands(picture: Any) -> Raster | None:
    """The same, but None for a file whose format has only grey and colour, which is then not decoded."""
    source = _source(picture) if not _is_named_8_bits(picture) else b""
    return None if isinstance(source, bytes) and not source.startswith(TIFF + JPEG_2000) else _raster(source)


def check_bands_last(values: Array) -> None:
    """Refuse what is shaped like (bands, height, width)."""
    if has_bands_first(np.atleast_3d(values).shape):
        raise DataError(
            f"an image's shape is (height, width, bands), and {values.shape} seems to have its bands first. Move them "
            "last, as np.moveaxis(image, 0, -1) does"
        )


def measure_each(pictures: dict[int, Any], measure: Callable[[Any], Measure | None]) -> dict[str, Measure]:
    """What `measure` finds in the picture of each row, by name. Unreadable ones are reported later."""
    rows, found = list(pictures), {}

    def work(block: slice) -> None:
        for row in rows[block]:
            with suppress(DataError):
                if (result := measure(pictures[row])) is not None:
                    found[str(pictures[row]) if isinstance(pictures[row], str | PathLike) else f"row {row}"] = result
        advance(block.stop - block.start)

    if rows:
        with stage("Finding the value range", len(rows)) as advance:
            parallel_map(work, blocks(len(rows), 32))
    return found


def pictures_of(samples: Sequence[Any]) -> dict[int, Any]:
    """By row, without masks, and without the missing ones."""
    pictures = (sample.image if isinstance(sample, Masked) else sample for sample in samples)
    return {row: picture for row, picture in enumerate(pictures) if picture is not None}


def measure_extents(samples: Sequence[Any]) -> dict[str, dict[str, Extent]]:
    """For each family of types, its images' extents by name."""

    def measure(picture: Any) -> tuple[str, Extent] | None:
        values = _open_ranged(picture)
        return (family(values), Extent.of(values)) if values is not None and np.isfinite(values).all() else None

    found = measure_each({row: each for row, each in pictures_of(samples).items() if _may_be_deep(each)}, measure)
    extents = {own: {name: extent for name, (kind, extent) in found.items() if kind == own} for own in FAMILIES}
    return {name: extents[name] for name in sorted(extents) if extents[name]}


def _is_named_8_bits(picture: Any) -> bool:
    return isinstance(picture, str | PathLike) and os.fspath(picture).lower().endswith(_ALWAYS_8_BITS)


def _may_be_deep(picture: Any) -> bool:
    return not _is_named_8_bits(picture) and getattr(picture, "dtype", None) != np.uint8


def _open_ranged(picture: Any) -> Array | None:
    """A picture's colour values, if neither their type nor their file says which is white."""
    source = _source(picture)
    if isinstance(source, bytes) and (
        source.startswith(jpeg.SIGNATURE) or not _decoder(source.startswith(TIFF)).is_deep(source)
    ):
        return None
    values, white, _ = raster = _raster(source)
    return None if white or values.dtype == np.uint8 or not _is_picture(raster) else without_alpha(values)


def _is_picture(raster: Raster) -> bool:
    """Whether it can be taken for grey or colour. A fourth channel that is nowhere near opaque is no alpha."""
    if raster.channels != "unstated":
        return raster.channels != "bands" or raster.depth == 3
    least, most = raster.values[..., 3].min(), raster.values[..., 3].max()
    is_even = least == most and (most > 0 or raster.values[..., :3].min() == raster.values[..., :3].max())
    return bool(is_even or most >= 0.95 * opaque_level(raster.values))


def _source(sample: Any) -> bytes | Raster:
    """A file's content, or values that need no decoding."""
    if isinstance(sample, str | PathLike):
        try:
            with open(sample, "rb", buffering=0) as file:  # noqa: PTH123  (a Path costs more than the read)
                return file.read()
        except (OSError, ValueError) as error:
            raise DataError(getattr(error, "strerror", error)) from error
    if hasattr(sample, "getbands"):
        from cuefusion_builtin.inputs.formats import unpack

        return unpack(sample)
    try:
        values = np.asarray(sample)
    except ValueError as error:
        raise DataError("not an image, since its rows differ in length") from error
    depth = values.shape[2] if values.ndim == 3 else 1
    channels: Channels = "colors" if depth in (1, 3) else "unstated" if depth == 4 else "bands"
    return Raster(values, 1 if values.dtype == bool else None, channels)


@cache
def _decoder(is_tiff: bool) -> Any:
    """The module for files other than JPEG. Each is imported only once it is needed."""
    return import_module(f"{__package__}.{'tiff' if is_tiff else 'formats'}")


def _raster(source: bytes | Raster, format_1: bool = False) -> Raster:
    if not isinstance(source, bytes):
        raster = source
    elif source.startswith(jpeg.SIGNATURE):
        raster = Raster(jpeg.decode_jpeg(source, None, format_1)[0])
    else:
        raster = _decoder(source.startswith(TIFF)).decode(source, format_1)
    if (values := raster.values).dtype.kind not in "biuf":
        raise DataError(f"an image is a path, a PIL image or an array of numbers, not of {values.dtype.name}")
    if values.ndim not in (2, 3) or not values.size:
        raise DataError(f"an image's shape is (height, width) or (height, width, bands), not {values.shape}")
    check_size(*values.shape)
    return raster


def with_mask(image: Image, mask: Any, format_1: bool = False) -> Image:
    if mask is None:
        return image
    try:
        values, _, channels = _raster(_source(mask), format_1)
    except DataError as error:
        raise DataError(f"its mask: {error}") from error
    if values.shape[:2] != image.original_shape:
        raise DataError(f"its mask has shape {values.shape[:2]}, but the image has {image.original_shape}")
    if values.ndim == 3:
        colors = values if channels == "bands" and not format_1 else without_alpha(values)
        cut_out = colors is not values and values[..., -1].min() < values[..., -1].max()
        values = values[..., -1] if cut_out else colors.max(axis=2)
    top = values.max()
    counts = values > (0 if values.dtype.kind != "f" and top < _MOST_REGIONS else top / 2)
    if counts.shape != image.shape:
        counts = cv2.resize(counts * np.uint8(255), image.shape[::-1], interpolation=cv2.INTER_AREA) > 127
    return attrs.evolve(image, mask=counts)
