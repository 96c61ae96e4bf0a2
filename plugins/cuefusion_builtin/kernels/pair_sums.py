"""Sums of a term over the cells of every pair of rows, vectorised across samples or through an inverted index."""

from typing import Any

import attrs
import numpy as np
from scipy import sparse

from cuefusion.api import Array, Batch, compiled

# Terms that vanish where either value is 0, so that empty cells can be skipped.
HARMONIC, MINIMUM, PRODUCT, POWER_OVERLAP = range(4)
# Terms that do not, for dense columns only.
CHI_SQUARE, ABSOLUTE, ROOT, POWER = range(4, 8)

_CROWD = 16


@attrs.frozen(eq=False)
class DenseColumns:
    by_cell: Array
    """(cells, samples), so that the innermost loop runs over samples."""

    def sums(self, rows: Batch, term: int, power: float = 1, dtype: type = np.float32) -> Array:
        rows = np.ascontiguousarray(rows.toarray() if sparse.issparse(rows) else rows, dtype=np.float32)
        sums: Array = np.zeros((len(rows), self.by_cell.shape[1]), dtype)
        _dense_sums(sums, rows, self.by_cell, term, np.float32(power))
        return sums


@attrs.frozen(eq=False)
class SparseColumns:
    """An inverted index: for each occupied cell, the samples that occupy it and their values."""

    postings: tuple[Array, Array, Array, Array]
    """The cells, where each one's postings start, and the postings' samples and values."""
    count: int

    @classmethod
    def of(cls, matrix: Batch) -> "SparseColumns":
        matrix = sparse.csr_array(matrix)
        if not (matrix.has_canonical_format and matrix.data.all()):
            matrix = matrix.copy()
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
        # Sorting cell and position as one number is several times quicker than argsort.
        keys = np.sort(matrix.indices.astype(np.int64) << 32 | np.arange(matrix.nnz))
        cells, order = (keys >> 32).astype(np.int32), keys & 0xFFFFFFFF
        starts = np.flatnonzero(np.diff(cells, prepend=np.int32(-1), append=np.int32(-2)))
        samples = np.repeat(np.arange(matrix.shape[0], dtype=np.uint32), np.diff(matrix.indptr))
        return cls((cells[starts[:-1]], starts, samples[order], matrix.data.astype(np.float32)[order]), matrix.shape[0])

    def sums(self, rows: Batch, term: int, power: float = 1, dtype: type = np.float32) -> Array:
        indexed = SparseColumns.of(rows)
        sums: Array = np.zeros((indexed.count, self.count), dtype)
        _sparse_sums(sums, indexed.postings, self.postings, term, np.float32(power))
        return sums


def arrange(columns: Batch) -> DenseColumns | SparseColumns:
    if sparse.issparse(columns):
        return SparseColumns.of(columns)
    return DenseColumns(np.ascontiguousarray(columns.T, dtype=np.float32))


def row_sums(matrix: Batch) -> Array:
    return np.asarray(matrix.astype(np.float64, copy=False).sum(axis=1)).ravel()


@compiled
def _term(term: int, x: Any, y: Any, power: np.float32) -> Any:
    if term == HARMONIC:
        return x * y / (x + y)
    if term == MINIMUM:
        return x if x < y else y
    if term == PRODUCT:
        return x * y
    if term == POWER_OVERLAP:
        return x**power + y**power - abs(x - y) ** power
    if term == CHI_SQUARE:
        return (x - y) * (x - y) / (x + y + np.float32(1e-30))
    if term == ABSOLUTE:
        return abs(x - y)
    return np.sqrt(abs(x - y)) if term == ROOT else abs(x - y) ** power


@compiled
def _add_terms(sums: Array, x: Any, values: Array, term: int, power: np.float32) -> None:
    """Add one cell's term to a row's sums. Each loop names its term as a constant, which lets it vectorise."""
    if term == HARMONIC:
        for j in range(len(sums)):
            sums[j] += _term(HARMONIC, x, values[j], power)
    elif term == MINIMUM:
        for j in range(len(sums)):
            sums[j] += _term(MINIMUM, x, values[j], power)
    elif term == PRODUCT:
        for j in range(len(sums)):
            sums[j] += _term(PRODUCT, x, values[j], power)
    elif term == CHI_SQUARE:
        for j in range(len(sums)):
            sums[j] += _term(CHI_SQUARE, x, values[j], power)
    elif term == ABSOLUTE:
        for j in range(len(sums)):
            sums[j] += _term(ABSOLUTE, x, values[j], power)
    elif term == ROOT:
        for j in range(len(sums)):
            sums[j] += _term(ROOT, x, values[j], power)
    else:
        for j in range(len(sums)):
            sums[j] += _term(term, x, values[j], power)


@compiled
def _dense_sums(sums: Array, rows: Array, by_cell: Array, term: int, power: np.float32) -> None:
    # Eight rows at a time use each cell's values while they are in the nearest cache.
    for first in range(0, len(rows), 8):
        for cell in range(len(by_cell)):
            for row in range(first, min(first + 8, len(rows))):
                if rows[row, cell] != 0 or term >= CHI_SQUARE:
                    _add_terms(sums[row], rows[row, cell], by_cell[cell], term, power)


@compiled
def _sparse_sums(sums: Array, rows: Any, columns: Any, term: int, power: np.float32) -> None:
    row_cells, row_starts, row_samples, row_values = rows
    cells, starts, samples, values = columns
    spread_out, precise, at = np.zeros(sums.shape[1], sums.dtype), sums.dtype.type, 0
    for own in range(len(row_cells)):
        at = _first_at_least(cells, row_cells[own], at)
        if at == len(cells) or cells[at] != row_cells[own]:
            continue
        postings = range(np.uint64(starts[at]), np.uint64(starts[at + 1]))
        # Where many samples share the cell, a vector pass over all of them beats visiting those few.
        crowded = term != POWER_OVERLAP and (starts[at + 1] - starts[at]) * _CROWD > len(spread_out)
        if crowded:
            for posting in postings:
                spread_out[samples[posting]] = values[posting]
        for entry in range(row_starts[own], row_starts[own + 1]):
            x, row = precise(row_values[entry]), row_samples[entry]
            if crowded:
                _add_terms(sums[row], x, spread_out, term, power)
            else:
                for posting in postings:
                    sums[row, samples[posting]] += _term(term, x, precise(values[posting]), power)
        if crowded:
            for posting in postings:
                spread_out[samples[posting]] = 0


@compiled
def _first_at_least(ascending: Array, value: int, low: int) -> int:
    """Galloping search from `low`: each of a row's cells is usually found a little after the last."""
    step = 1
    while low + step < len(ascending) and ascending[low + step] < value:
        low += step
        step *= 2
    high = min(low + step, len(ascending))
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ascending[middle] < value else (low, middle)
    return low
