"""Refuses images that differ from the training ones in their masks or their colour."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from cuefusion import Masked
from cuefusion.api import DataError, Source, listing
from cuefusion_builtin.inputs.decoding import read_image
from cuefusion_builtin.inputs.ranges import Ranges
from cuefusion_builtin.inputs.recognising import evenly

_IMAGES_SEEN, _SIDE = 32, 32
# In grey levels. A frame with less contrast would show no colour anyway.
_LEAST_CONTRAST = 32


def had_masks(samples: list[Any]) -> bool | None:
    """None if some had a mask and some came bare."""
    if not any(map(_has_mask, samples)):
        return False
    return all(isinstance(sample, Masked) for sample in samples) or None


def check_masks(source: Source, masked: bool | None, title: str) -> None:
    if masked is None:
        return
    rows = np.flatnonzero(source.present)
    if masked and (bare := [row for row in rows if not isinstance(source.data[row], Masked)]):
        raise DataError(
            f"{title} has no masks in rows {listing(bare)}, but the model was trained with masks. Give "
            "Masked(image, mask) or a mask column. Where all pixels count, give Masked(image, None) or a white mask."
        )
    if not masked and (extra := [row for row in rows if _has_mask(source.data[row])]):
        raise DataError(
            f"{title} has masks in rows {listing(extra)}, but the model was trained without masks. "
            "Give the images alone, or train with masks."
        )


def all_in_color(samples: list[Any], ranges: Ranges | None) -> bool:
    return set(_in_color(samples, ranges)) == {True}


def check_color(samples: list[Any], ranges: Ranges | None, title: str) -> None:
    """One image in colour is enough, so this seldom decodes a second."""
    found = _in_color(samples, ranges)
    if next(found, True) or any(found):
        return
    raise DataError(
        f"{title} holds grey images, but the model was trained on colour and its cues use it. "
        "Give them in colour, or train with grey images too."
    )


def _has_mask(sample: Any) -> bool:
    return isinstance(sample, Masked) and sample.mask is not None


def _in_color(samples: list[Any], ranges: Ranges | None) -> Iterator[bool]:
    """For some of the images that are neither unreadable nor nearly blank, whether their channels differ."""
    for sample in evenly(samples, _IMAGES_SEEN):
        with suppress(DataError):
            pixels = read_image(sample.image if isinstance(sample, Masked) else sample, _SIDE, ranges).rgb8
            pixels = pixels[:: len(pixels) // 128 + 1, :: pixels.shape[1] // 128 + 1]
            if (colored := bool((pixels[..., 1:] != pixels[..., :1]).any())) or np.ptp(pixels) >= _LEAST_CONTRAST:
                yield colored
