"""Tells pictures from other arrays, and paths from texts, where nothing says which they are."""

import os
from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np

from cuefusion import Masked
from cuefusion.api import View, is_missing
from cuefusion_builtin.inputs.cells import Claim

_SAMPLES_SEEN = 32
_PIXEL_TYPES = ("uint8", "uint16", "bool")


def evenly(samples: Sequence[Any], count: int) -> list[Any]:
    """Up to `count` samples, from the first to the last."""
    return [samples[row] for row in np.linspace(0, len(samples) - 1, min(count, len(samples))).astype(int)]


def spread_over(view: View) -> list[Any]:
    """Some of a view's samples, if they may be images."""
    first = view.first
    if not (isinstance(first, str | PathLike | Masked) or hasattr(first, "getbands") or getattr(first, "ndim", 0) > 1):
        return []
    if view.cells is not None:
        return evenly(view.cells.dropna().array, _SAMPLES_SEEN)
    return evenly([sample for sample in view.values if not is_missing(sample)], _SAMPLES_SEEN)


def claim_on_files(samples: list[Any], suffixes: tuple[str, ...]) -> float:
    """1 if most are named as such files, a little if they are files at all, and 0 for texts."""
    named = [not isinstance(each, str | PathLike) or str(each).lower().endswith(suffixes) for each in samples]
    if np.mean(named) > 0.5:
        return 1
    # Unlike `Path.is_file`, this does not raise for a text that is too long to be a name.
    files = [not isinstance(each, str) or os.path.isfile(each) for each in samples]  # noqa: PTH113
    return Claim.FILES * (np.mean(np.logical_or(named, files)) >= 0.5)


def are_pictures(samples: list[Any], have_range: bool) -> bool:
    """A 2-D array may as well be a set of rows or a series of several channels, so its type or shape must say."""
    if any(hasattr(sample, "columns") for sample in samples):
        return False
    if have_range or any(getattr(sample, "ndim", None) != 2 for sample in samples):
        return True
    arrays = [np.asarray(sample) for sample in samples]
    if any(array.dtype.kind not in "biuf" for array in arrays):
        return False
    heights, widths = map(set, zip(*(array.shape for array in arrays), strict=True))
    of_pixels = arrays[0].dtype.name in _PIXEL_TYPES
    if (len(heights) == 1) != (len(widths) == 1):
        return of_pixels and min(heights if len(heights) == 1 else widths) >= 16
    shaped = np.mean([_is_shaped_like_a_picture(array) for array in arrays]) > 0.5
    return of_pixels or bool(shaped and (not any((array < 0).any() for array in arrays) or _are_smooth(arrays)))


def _are_smooth(arrays: list[Any]) -> bool:
    """Whether neighbours differ less than any two values do, both down and across. In a set of rows they do not."""
    for axis in (0, 1):
        long_enough = [array.astype(float) for array in arrays if array.shape[axis] > 1]
        neighbours = sum(np.mean(np.diff(array, axis=axis) ** 2) for array in long_enough)
        if not neighbours < 0.8 * sum(2 * array.var(axis=axis, ddof=1).mean() for array in long_enough):
            return False
    return True


def _is_shaped_like_a_picture(array: Any) -> bool:
    short, long = sorted(array.shape)
    return (
        short == long
        or (short >= 8 and long <= 1.5 * short)
        or (short >= 16 and long <= 3 * short and array.min() >= 0)
    )
