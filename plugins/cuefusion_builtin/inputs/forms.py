"""Refuses images that differ from the training ones in their masks, their colour or their brightness."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from cuefusion import Masked
from cuefusion.api import Array, DataError, Source, blocks, listing, parallel_map
from cuefusion_builtin.inputs.decoding import raster_if_any_bands, read_image
from cuefusion_builtin.inputs.ranges import Ranges
from cuefusion_builtin.inputs.recognising import evenly

_IMAGES_SEEN, _SIDE = 32, 32
# In grey levels. A frame with less contrast would show no colour anyway.
_LEAST_CONTRAST = 32
_BRIGHTER = 4
_DIM = 255 // _BRIGHTER
# Fewer than these may be dead frames, which deserve an answer.
_FEWEST_DIM = 5
_IF_MEANT = "or state value_range=(0, 255) on Views or --value-range 0 255 if that is meant"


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
    return not _any(samples, ranges, _SIDE, lambda pixels: _is_grey(pixels, 1))


def all_grey(samples: list[Any], ranges: Ranges | None) -> bool:
    return not _any(evenly(samples, _IMAGES_SEEN), ranges, _SIDE, lambda pixels: not _is_grey(pixels, 0))


def check_no_bands(sample: Any) -> None:
    """Three bands can stand for colours, but not for grey."""
    raster = raster_if_any_bands(sample.image if isinstance(sample, Masked) else sample)
    if raster is not None and raster.channels == "bands":
        raise DataError(f"it has {raster.depth} bands, but most training images were grey")


def check_color(pixels: Array) -> None:
    if _is_grey(pixels, _LEAST_CONTRAST):
        raise DataError(
            "it is grey, but every training image was in colour and the cues use it. Give it in colour, or train with "
            "grey images too"
        )


def peak_levels(samples: list[Any], ranges: Ranges | None) -> tuple[int, int]:
    """From 0 to 255: the least peak of some images that are not black, and the greatest of all, or 255 if not dim."""
    peaks = []

    def passes(limit: int) -> Callable[[Array], bool]:
        def test(pixels: Array) -> bool:
            peaks.append(peak := int(pixels.max()))
            return peak > limit

        return test

    _any(evenly(samples, _IMAGES_SEEN), ranges, _SIDE, passes(255))
    least = min(filter(None, peaks), default=0)
    is_bright = max(peaks, default=255) > _DIM or _any(samples, ranges, None, passes(_DIM))
    return least, 255 if is_bright else max(peaks)


def check_not_brighter(pixels: Array, brightest: int) -> None:
    if np.count_nonzero(pixels > _BRIGHTER * max(brightest, 1)) > pixels.size / 100:
        raise DataError(
            f"its values reach {pixels.max()} of 255, and no training image passed {brightest}. Scale it as they "
            f"were, {_IF_MEANT}"
        )


def check_not_dimmer(samples: list[Any], ranges: Ranges, dimmest: int, title: str) -> None:
    """Refuse images that all stay within 0 and 1, or within a small range that training floats had.

    Any others may be dark photographs.
    """
    white = int(max([1, *(high for _, high in ranges.values() if high <= _DIM)]))
    if len(samples) < _FEWEST_DIM or dimmest < _BRIGHTER * white:
        return
    some = evenly(samples, _IMAGES_SEEN)
    if not _any(some, ranges, None, lambda pixels: pixels.max() > white) and _any(some, ranges, None, np.any):
        raise DataError(
            f"{title} holds images whose values stay within {white} of 255, unlike the training images. Scale them as "
            f"those were, {_IF_MEANT}."
        )


def _has_mask(sample: Any) -> bool:
    return isinstance(sample, Masked) and sample.mask is not None


def _is_grey(pixels: Array, least_contrast: int) -> bool:
    # A few pixels settle it for nearly every image in colour.
    sampled = pixels[:: len(pixels) // 16 + 1, :: pixels.shape[1] // 16 + 1]
    return not any((some[..., 1:] != some[..., :1]).any() for some in (sampled, pixels)) and bool(
        np.ptp(pixels) >= least_contrast
    )


def _any(samples: list[Any], ranges: Ranges | None, side: int | None, test: Callable[[Array], Any]) -> bool:
    """Whether the 8-bit pixels of some readable image pass the test. It decodes no more than it must."""
    found: list[bool] = []

    def look(block: slice) -> None:
        for sample in samples[block]:
            with suppress(DataError):
                if found or test(read_image(sample.image if isinstance(sample, Masked) else sample, side, ranges).rgb8):
                    found.append(True)
                    return

    parallel_map(look, blocks(len(samples), _IMAGES_SEEN))
    return bool(found)
