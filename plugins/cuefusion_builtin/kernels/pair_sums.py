"""Sums of a term over the cells of every pair of rows, vectorised across samples or through an inverted index."""

import attrs
import numpy as np
from scipy import sparse

from cuefusion.api import Array, Batch, compiled

# Terms that vanish where either value is 0, so that empty cells can be skipped.
HARMONIC, MINIMUM, PRODUCT, POWER_OVERLAP = range(4)
# Terms that do not, for dense columns only.
CHI_SQUARE, ABSOLUTE, ROOT, POWER = range(4, 8)


@attrs.frozen(eq=False)
class DenseColumns:
    by_cell: Array
    """(cells, samples), so that the innermost loop runs over samples."""

    def sums(self, rows: Batch, term: int, power: float = 1) -> Array:
        rows = np.ascontiguousarray(rows.toarray() if sparse.issparse(rows) else rows, dtype=np.float32)
        return _dense_sums(rows, self.by_cell, term, np.float32(power))


@attrs.frozen(eq=False)
class SparseColumns:
    """For each occupied cell, the samples that occupy it."""

    cells: Array
    starts: Array
    samples: Array
    values: Array
    count: int

    def sums(self, rows: Batch, term: int, power: float = 1) -> Array:
        rows = _canonical(rows)
        index = (self.cells, self.starts, self.samples, self.values)
        arrays = (rows.indptr.astype(np.int64), rows.indices.astype(np.int64), rows.data.astype(np.float32))
        return _sparse_sums(*arrays, *index, self.count, term, power)


def arrange(columns: Batch) -> DenseColumns | SparseColumns:
    if not sparse.issparse(columns):
        return DenseColumns(np.ascontiguousarray(columns.T, dtype=np.float32))
    columns = _canonical(columns)
    # Sorting cell and position as one number is several times quicker than argsort.
    keys = np.sort(columns.indices.astype(np.int64) << 32 | np.arange(columns.nnz))
    cells, order = keys >> 32, keys & 0xFFFFFFFF
    starts = np.flatnonzero(np.diff(cells, prepend=-1, append=-2))
    samples = np.repeat(np.arange(columns.shape[0], dtype=np.uint32), np.diff(columns.indptr))
    values = columns.data.astype(np.float32)
    return SparseColumns(cells[starts[:-1]], starts, samples[order], values[order], columns.shape[0])


def row_sums(matrix: Batch) -> Array:
    return np.asarray(matrix.sum(axis=1, dtype=np.float64)).ravel()


def _canonical(matrix: Batch) -> sparse.csr_array:
    matrix = sparse.csr_array(matrix)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


@compiled
def _dense_sums(rows: Array, by_cell: Array, term: int, power: np.float32) -> Array:
    count = by_cell.shape[1]
    sums = np.zeros((len(rows), count), np.float32)
    # Eight rows at a time use each cell's values while they are in the nearest cache.
    for first in range(0, len(rows), 8):
        for cell in range(len(by_cell)):
            y = by_cell[cell]
            for row in range(first, min(first + 8, len(rows))):
                x, out = rows[row, cell], sums[row]
                if x == 0 and term < CHI_SQUARE:
                    continue
                if term == HARMONIC:
                    for j in range(count):
                        out[j] += x * y[j] / (x + y[j])
                elif term == MINIMUM:
                    for j in range(count):
                        out[j] += x if x < y[j] else y[j]
                elif term == CHI_SQUARE:
                    for j in range(count):
                        out[j] += (x - y[j]) * (x - y[j]) / (x + y[j] + np.float32(1e-30))
                elif term == ABSOLUTE:
                    for j in range(count):
                        out[j] += abs(x - y[j])
                elif term == ROOT:
                    for j in range(count):
                        out[j] += np.sqrt(abs(x - y[j]))
                else:
                    for j in range(count):
                        out[j] += abs(x - y[j]) ** power
    return sums


@compiled
def _sparse_sums(
    row_starts: Array,
    row_cells: Array,
    row_values: Array,
    cells: Array,
    starts: Array,
    samples: Array,
    values: Array,
    count: int,
    term: int,
    power: float,
) -> Array:
    sums = np.zeros((len(row_starts) - 1, count))
    for row in range(len(sums)):
        out, at = sums[row], 0
        for entry in range(row_starts[row], row_starts[row + 1]):
            at = _first_at_least(cells, row_cells[entry], at)
            x = np.float64(row_values[entry])
            if at == len(cells) or cells[at] != row_cells[entry] or x == 0:
                continue
            for posting in range(np.uint64(starts[at]), np.uint64(starts[at + 1])):
                y = np.float64(values[posting])
                if term == HARMONIC:
                    out[samples[posting]] += x * y / (x + y)
                elif term == MINIMUM:
                    out[samples[posting]] += min(x, y)
                elif term == PRODUCT:
                    out[samples[posting]] += x * y
                else:
                    out[samples[posting]] += x**power + y**power - abs(x - y) ** power
    return sums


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
