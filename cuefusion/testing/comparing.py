"""Compares batches of any form: matrices, sparse matrices, or lists of arrays or images."""

from typing import Any

import numpy as np
from scipy import sparse

from cuefusion.arrays import Array
from cuefusion.contracts.walk import parts_of
from cuefusion.samples.image import Image


def identical(first: Any, second: Any) -> bool:
    return _agree(first, second, 0)


def close(first: Any, second: Any) -> bool:
    """Equal but for the rounding that a different order of single-precision sums can cause."""
    return _agree(first, second, 1e-3)


def numbers_in(value: Any) -> list[Array]:
    """Every array of numbers that a value holds."""
    if isinstance(value, Image):
        return [value.pixels, value.rgb8, value.rgb, value.grey, *numbers_in(value.mask)]
    if sparse.issparse(value):
        return [value.data]
    if parts := parts_of(value):
        return [array for item in parts for array in numbers_in(item)]
    return [np.asarray(value)] if isinstance(value, np.ndarray | np.number | float | int) else []


def _agree(first: Any, second: Any, tolerance: float) -> bool:
    if sparse.issparse(first) and sparse.issparse(second):
        return first.shape == second.shape and abs(first - second).max() <= tolerance * abs(first).max()
    ours, theirs = numbers_in(first), numbers_in(second)
    return [array.shape for array in ours] == [array.shape for array in theirs] and all(
        np.allclose(one, other, rtol=0, atol=tolerance * _scale(one), equal_nan=True)
        for one, other in zip(ours, theirs, strict=True)
    )


def _scale(array: Array) -> float:
    return float(np.abs(array[np.isfinite(array)]).max(initial=1e-3 if array.dtype.kind == "f" else 0))
