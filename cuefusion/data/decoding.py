"""Turns a path, a PIL image or an array into an `Image`."""

from os import PathLike
from typing import Any

import cv2
import numpy as np

from cuefusion.arrays import Array
from cuefusion.data.image import Image, Masked
from cuefusion.errors import DataError


def read_image(sample: Any, max_side: int | None = None) -> Image:
    """Decode one sample. `max_side` is the most that any cue needs, and allows a smaller result."""
    if not isinstance(sample, Masked):
        return Image(_pixels(sample))
    image, mask = Image(_pixels(sample.image)), Image(_pixels(sample.mask))
    if mask.shape != image.shape:
        raise DataError(f"its mask has shape {mask.shape}, but the image has {image.shape}")
    return Image(image.pixels, mask.grey > mask.grey.max() / 2)


def _pixels(sample: Any) -> Array:
    if isinstance(sample, str | PathLike):
        pixels = _decode(sample)
    else:
        pixels = np.asarray(sample.convert("RGB") if hasattr(sample, "getbands") else sample)
    if pixels.ndim == 3:
        pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
    if pixels.ndim not in (2, 3) or not pixels.size:
        raise DataError(f"an image needs a height and a width, but this has shape {pixels.shape}")
    if pixels.dtype == np.uint16:
        pixels = pixels / 65535
    return np.ascontiguousarray(pixels, dtype=np.uint8 if pixels.dtype == np.uint8 else np.float32)


def _decode(path: str | PathLike[str]) -> Array:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123  (a Path costs more than the read)
            content = np.frombuffer(file.read(), np.uint8)
    except OSError as error:
        raise DataError(error.strerror) from error
    pixels = cv2.imdecode(content, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH) if content.size else None
    if pixels is None:
        raise DataError("not an image, or a damaged one")
    return pixels
