"""Array types, and the few operations that every kind of feature batch supports."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from cuefusion.errors import DataError

_WIDEST_DENSE_ROW = 100_000

Array: TypeAlias = NDArray[Any]

Batch: TypeAlias = Any
"""One cue's features for several samples: a 2-D array, a CSR array, or a list with an item for each sample."""


def stack(values: Sequence[Any]) -> Batch:
    """Gather single samples' features: vectors of one length become a matrix, and anything else a list."""
    if all(sparse.issparse(value) for value in values):
        return concatenate([sparse.csr_array(value.reshape(1, -1)) for value in values])
    if all(isinstance(value, np.ndarray) and value.ndim == 1 and len(value) == len(values[0]) for value in values):
        return np.array(values)
    return list(values)


def concatenate(batches: Sequence[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    if all(isinstance(batch, np.ndarray) and batch.shape[1:] == batches[0].shape[1:] for batch in batches):
        return np.concatenate(batches)
    if sparse.issparse(batches[0]):
        return sparse.vstack(batches, format="csr")
    return [item for batch in batches for item in batch]


def take(batch: Batch, rows: Array | slice) -> Batch:
    if isinstance(batch, list) and not isinstance(rows, slice):
        return [batch[row] for row in rows]
    return batch[rows]


def length(batch: Batch) -> int:
    return len(batch) if isinstance(batch, list) else batch.shape[0]


def dense(batch: Batch) -> Array:
    """Vectors or histograms as a plain matrix, for a component that has no use for sparse ones."""
    if not sparse.issparse(batch):
        return batch
    if batch.shape[1] > _WIDEST_DENSE_ROW:
        raise DataError(f"Sparse features with {batch.shape[1]:,} columns are too wide to be made dense.")
    return batch.toarray()


def stored_values(matrix: Batch) -> Array:
    """The numbers that a dense or sparse matrix holds."""
    return matrix.data if sparse.issparse(matrix) else matrix


def blocks(count: int, size: int) -> list[slice]:
    """Slices of at most `size` rows, as even as can be, that cover `count` rows."""
    pieces = -(-count // max(size, 1))
    return [slice(count * piece // pieces, count * (piece + 1) // pieces) for piece in range(pieces)]


def evenly_by_weight(weights: Array, count: int) -> Array:
    """Systematic resampling: `count` positions, in which each occurs within one of its share by weight."""
    return np.searchsorted(np.cumsum(weights), (np.arange(count) + 0.5) / count * weights.sum())


def earlier_equals(values: Array) -> Array:
    """For each value, how many before it are equal to it."""
    order, counts = np.argsort(values, kind="stable"), np.empty(len(values), dtype=np.intp)
    counts[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return counts


def has_bands_first(shape: Sequence[int]) -> bool:
    """Whether an image is shaped like (bands, height, width), and not like (height, width, bands)."""
    first, second, third = shape
    return third > 4 and (first != second == third or 2 * first <= min(second, third))
