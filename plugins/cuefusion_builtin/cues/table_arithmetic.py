"""Operations that work alike on dense and sparse tables."""

from zlib import crc32

import numpy as np
from scipy import sparse

from cuefusion.api import Array, Batch, dense, stored_values


def working_copy(table: Batch, is_sparse: bool) -> Batch:
    if not is_sparse:
        return np.array(table.toarray() if sparse.issparse(table) else table, dtype=np.float64, order="C")
    if sparse.issparse(table):
        copy = sparse.csr_array(table, dtype=np.float64, copy=True)
        copy.sum_duplicates()
        copy.eliminate_zeros()
        return copy
    # Finding the cells in a mask is several times quicker than scipy's own conversion.
    rows, columns = np.divmod(np.flatnonzero(table != 0), table.shape[1])
    return sparse.csr_array((table[rows, columns], (rows, columns)), shape=table.shape, dtype=np.float64)


def cells(table: Batch) -> tuple[Array, Array]:
    """The stored values, to change in place, and the column of each."""
    if sparse.issparse(table):
        return table.data, table.indices
    return table, np.broadcast_to(np.arange(table.shape[1]), table.shape)


def with_columns(table: Batch, *columns: Array) -> Batch:
    parts = [table, np.column_stack(columns)]
    return sparse.hstack(parts, format="csr") if sparse.issparse(table) else np.hstack(parts)


def lengths(table: Batch) -> Array:
    return np.sqrt((table * table).sum(axis=1))


def unit_rows(table: Batch) -> Batch:
    divisors = lengths(table)
    divisors[divisors == 0] = 1
    stored_values(table)[...] /= for_each_cell(table, divisors)
    return table


def for_each_cell(table: Batch, by_row: Array) -> Array:
    """A value for each row, in a shape that fits the stored values."""
    return np.repeat(by_row, np.diff(table.indptr)) if sparse.issparse(table) else by_row[:, None]


def count_by_row(table: Batch, marked: Array) -> Array:
    if not marked.any():
        return np.zeros(table.shape[0], dtype=int)
    return np.diff(np.append(0, marked.cumsum())[table.indptr]) if sparse.issparse(table) else marked.sum(axis=1)


def count_by_column(table: Batch, marked: Array) -> Array:
    if not marked.any():
        return np.zeros(table.shape[1], dtype=int)
    return (
        np.bincount(table.indices[marked], minlength=table.shape[1]) if sparse.issparse(table) else marked.sum(axis=0)
    )


def extremes(table: Batch) -> Array:
    """The least value of each column, and the greatest. Unknown ones are passed over."""
    if sparse.issparse(table):
        return np.array([table.nanmin(axis=0).toarray().ravel(), table.nanmax(axis=0).toarray().ravel()])
    return np.array([np.fmin.reduce(table), np.fmax.reduce(table)])


def checksums(table: Batch, rows: Array) -> Array:
    return np.array([crc32((dense(table[row : row + 1]) + 0.0).tobytes()) for row in rows], dtype=np.int64)


def filled(table: Batch, unknown: Array) -> tuple[Batch, Array]:
    """The table with its marked cells at the mean of the rest of their column, copied if need be, and those means."""
    if not unknown.any():
        return table, table.sum(axis=0) / table.shape[0]
    values, columns = cells(table := table.copy())
    values[unknown] = 0
    means = table.sum(axis=0) / np.maximum(table.shape[0] - count_by_column(table, unknown), 1)
    values[unknown] = means[columns[unknown]]
    return table, means


def centre_and_spread(table: Batch) -> tuple[Array, Array]:
    """Each column's mean and standard deviation. A sparse column keeps its zeros, and its other values are measured."""
    if not sparse.issparse(table):
        centre, spread = table.mean(axis=0), table.std(axis=0)
        # Rounding gives a constant column a spread that is tiny but not zero.
        return centre, spread * (np.ptp(table, axis=0) > 1e-12 * np.abs(centre))
    stored = np.bincount(table.indices, minlength=table.shape[1])
    centre, spread = np.zeros(len(stored)), np.sqrt((table * table).sum(axis=0) / np.maximum(stored, 1))
    full = np.flatnonzero(stored > table.shape[0] / 2)
    centre[full], spread[full] = centre_and_spread(table[:, full].toarray())
    return centre, spread
