"""Puts the samples of an array along its first axis, and gives labels one value each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from cuefusion.arrays import Array, has_bands_first
from cuefusion.errors import DataError

_CHANNELS = (1, 3, 4)
Shape = tuple[int, ...]


def as_column(array: Any, title: str) -> Array:
    """Labels, groups or ids, from a row, a column, a cell array or a one-hot matrix."""
    if array.dtype == object:
        cells = [np.ravel(cell if np.size(cell) else _blank_among(array)) for cell in array.flat]
        # Some collections repeat the labels once for each view.
        repeated = cells[0].size > 1 and all(np.array_equal(cell, cells[0]) for cell in cells)
        array = cells[0] if repeated else np.concatenate(cells)
    array = array.toarray() if sparse.issparse(array) else array
    if array.size != max(array.shape, default=1):
        for hot in (array, array.T) if array.ndim == 2 and array.dtype.kind in "biuf" else ():
            if ((hot == 1).sum(axis=1) == 1).all() and np.isin(hot, (-1, 0, 1)).all():
                return hot.argmax(axis=1)
        raise DataError(f"{title} should have one value for each sample, or be one-hot, but has shape {array.shape}.")
    values = array.ravel()
    if values.dtype.kind == "S":
        values = np.strings.decode(values, "utf-8", "backslashreplace")
    if values.dtype.kind == "U":
        return np.strings.strip(values)
    return values.astype(np.int64) if values.dtype.kind == "f" and (values % 1 == 0).all() else values


def _blank_among(cells: Array) -> str | float:
    return "" if any(np.asarray(cell).dtype.kind == "U" for cell in cells.flat) else np.nan


def sample_axes(shape: Shape, like: Shape | None, matlab: bool) -> Sequence[int]:
    """The first and the last axis, with the likelier before the other. `like` is the shape in the other part."""
    if like and (shape[1:] == like[1:]) != (shape[:-1] == like[:-1]):
        return (0, -1) if shape[1:] == like[1:] else (-1, 0)
    if len(shape) == 4:
        is_last = shape[2] in _CHANNELS and (shape[3] not in _CHANNELS or shape[0] == shape[1] != shape[2])
    else:
        is_last = matlab and len(shape) == 3 and shape[0] == shape[1] != shape[2] and shape[0] > max(_CHANNELS)
    return (-1, 0) if is_last else (0, -1)


def sample_count(shapes: Sequence[Shape], axes: Sequence[Sequence[int]]) -> int:
    """Without labels, the likeliest count on which all the views agree."""
    counts = [shapes[0][axis] for axis in axes[0]]
    return next((count for count in counts if all(count in (shape[0], shape[-1]) for shape in shapes)), counts[0])


def by_sample(matrix: Any, count: int, axes: Sequence[int], title: str) -> Any:
    """The samples first and, for images, the channels last."""
    if (axis := next((axis for axis in axes if matrix.shape[axis] == count), None)) is None:
        raise DataError(f"{title} has shape {matrix.shape}, but there are {count} samples. Leave it out with --ignore.")
    if matrix.ndim < 3:
        return matrix.reshape(count, 1) if matrix.ndim == 1 else matrix.T if axis else matrix
    matrix = np.moveaxis(matrix, axis, 0)
    return np.moveaxis(matrix, 1, -1) if matrix.ndim == 4 and has_bands_first(matrix.shape[1:]) else matrix
