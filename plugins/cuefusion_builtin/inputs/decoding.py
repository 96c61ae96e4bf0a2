"""Turns a path, a PIL image or an array into an `Image`, the same one whichever it was."""

import os
from collections.abc import Sequence
from contextlib import suppress
from os import PathLike
from typing import Any

import cv2
import numpy as np

from cuefusion import Masked
from cuefusion.api import Array, DataError, Image, blocks, parallel_map, stage
from cuefusion_builtin.inputs import jpeg
from cuefusion_builtin.inputs.limits import check_size
from cuefusion_builtin.inputs.ranges import (
    FAMILIES,
    Extent,
    Ranges,
    check_like_training,
    family,
    has_alpha,
    over_white,
    scaled,
    without_alpha,
)

_ALWAYS_8_BITS = (".jpg", ".jpeg", ".gif", ".bmp", ".webp")
# In a mask whose values stay below this, they number regions. Above it they are shades, which compression blurs.
_MOST_REGIONS = 64


def read_image(
    sample: Any, max_side: int | None = None, ranges: Ranges | None = None, peaks: Ranges | None = None
) -> Image:
    """Decode one sample. `max_side` is the most that any cue needs, and allows a smaller result."""
    if isinstance(sample, Masked):
        return _masked(read_image(sample.image, max_side, ranges, peaks), sample.mask)
    source = _source(sample)
    if isinstance(source, bytes) and source.startswith(jpeg.SIGNATURE):
        pixels, original_shape = jpeg.decode_jpeg(source, max_side)
        return Image(pixels, None, original_shape)
    pixels, white = _values(source)
    if pixels.dtype != np.uint8:
        if peaks is not None and not white:
            check_like_training(pixels, ranges or {}, peaks)
        pixels = scaled(pixels, ranges or {}, white)
    if has_alpha(pixels):
        pixels = over_white(pixels)
    return Image(np.ascontiguousarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels))


def measure_extents(samples: Sequence[Any]) -> dict[str, dict[str, Extent]]:
    """For each family of types, its images' extents by name. Unreadable ones are reported later."""
    pictures = [sample.image if isinstance(sample, Masked) else sample for sample in samples]
    in_doubt = [row for row, picture in enumerate(pictures) if picture is not None and _may_be_deep(picture)]
    extremes: dict[str, dict[str, Extent]] = {name: {} for name in FAMILIES}

    def measure(block: slice) -> None:
        for row in in_doubt[block]:
            with suppress(DataError):
                if (values := _open_ranged(pictures[row])) is not None and np.isfinite(values).all():
                    name = str(pictures[row]) if isinstance(pictures[row], str | PathLike) else f"row {row}"
                    extremes[family(values)][name] = Extent.of(values)
        advance(block.stop - block.start)

    if in_doubt:
        with stage("Finding the value range", len(in_doubt)) as advance:
            parallel_map(measure, blocks(len(in_doubt), 32))
    return {name: extremes[name] for name in sorted(extremes) if extremes[name]}


def _may_be_deep(picture: Any) -> bool:
    if isinstance(picture, str | PathLike):
        return not os.fspath(picture).lower().endswith(_ALWAYS_8_BITS)
    return getattr(picture, "dtype", None) != np.uint8


def _open_ranged(picture: Any) -> Array | None:
    """A picture's colour values, if neither their type nor their file says which is white."""
    from cuefusion_builtin.inputs.formats import is_deep

    if isinstance(source := _source(picture), bytes) and (source.startswith(jpeg.SIGNATURE) or not is_deep(source)):
        return None
    values, white = _values(source)
    return None if white or values.dtype == np.uint8 else without_alpha(values)


def _source(sample: Any) -> bytes | Array:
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
        return np.asarray(sample)
    except ValueError as error:
        raise DataError("not an image, since its rows differ in length") from error


def _values(source: bytes | Array) -> tuple[Array, int | None]:
    """Upright values with their channels last, and the value of white if it is known."""
    if not isinstance(source, bytes):
        values, white = source, 1 if source.dtype == bool else None
    elif source.startswith(jpeg.SIGNATURE):
        values, white = jpeg.decode_jpeg(source, None)[0], None
    else:
        from cuefusion_builtin.inputs.formats import decode

        values, white = decode(source)
    if values.dtype.kind not in "biuf":
        raise DataError(f"an image is a path, a PIL image or an array of numbers, not of {values.dtype.name}")
    if values.ndim not in (2, 3) or not values.size or values.shape[2:] > (4,):
        raise DataError(f"an image's shape is (height, width) or (height, width, up to 4 channels), not {values.shape}")
    check_size(*values.shape[:2])
    return values, white


def _masked(image: Image, mask: Any) -> Image:
    if mask is None:
        return image
    try:
        values = _values(_source(mask))[0]
    except DataError as error:
        raise DataError(f"its mask: {error}") from error
    if values.shape[:2] != image.original_shape:
        raise DataError(f"its mask has shape {values.shape[:2]}, but the image has {image.original_shape}")
    if values.ndim == 3:
        cut_out = has_alpha(values) and values[..., -1].min() < values[..., -1].max()
        values = values[..., -1] if cut_out else without_alpha(values).max(axis=2)
    top = values.max()
    counts = values > (0 if values.dtype.kind != "f" and top < _MOST_REGIONS else top / 2)
    if counts.shape != image.shape:
        counts = cv2.resize(counts * np.uint8(255), image.shape[::-1], interpolation=cv2.INTER_AREA) > 127
    return Image(image.pixels, counts, image.original_shape)
