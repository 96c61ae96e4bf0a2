"""Tells copies from twins, which are equal samples, that chance would give.

Chance draws each column, or each word, on its own from those of the distinct samples, so copying cannot sway it.
Twins are copies where it accounts for few of them, as in Benjamini and Hochberg's control of false discoveries.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.special import exprel, pdtrc

from cuefusion.arrays import Array, Batch
from cuefusion.engine.free_columns import free_columns, hashed, log_chances, underived

# A value is rich if chance would give it fewer twins than this.
_RICH = 1e-7
_MOST_BY_CHANCE, _SIGNIFICANCE = 1 / 3, 0.01
# A handful of distinct values may be categories, such as sites, unless they are rich.
_FEW_VALUES = 20
# Grouping so small a share of the samples does no harm, so no time is spent on clearing them.
_FEW_TWINS = 0.02
# Further cells could not change the verdict. A table that is wide even so is mostly zeros, and is read as words are.
_ENOUGH_CELLS, _MOST_COLUMNS = 64, 256


def beyond_chance(tables: list[Batch], sizes: Array, labels: Array, only_rich: bool = False) -> Array:
    """Which distinct samples were copied. Each has a row in every table, occurs `sizes` times, and has a label."""
    count, is_thorough = len(sizes), sizes[sizes > 1].sum() >= _FEW_TWINS * sizes.sum()
    tables = [_thinned(table, _ENOUGH_CELLS if is_thorough else _ENOUGH_CELLS // 4) for table in tables]
    bags = [table for table in tables if sparse.issparse(table)]
    columns = free_columns(table for table in tables if not sparse.issparse(table))
    columns = underived(columns, sizes) if is_thorough else columns
    chances = np.exp(sum(map(_log_chances_of_cells, bags), log_chances(columns, count)))
    # A row of nothing but zeros and blanks says nothing of whose it is.
    chances[sum((table != 0).sum(axis=1) for table in tables) == 0] = 1
    rates = sizes.sum() * chances
    copied = (sizes > 1) & (rates < _RICH if only_rich or count < _FEW_VALUES else _in_excess(rates, sizes))
    if is_thorough and copied.any():
        codes = [sparse.csr_array(np.column_stack([column.codes + 1 for column in columns]))] if columns else []
        near_by_chance = count * chances * sum(1 / column.chances - 1 for column in columns)
        copied &= ~_typical(sparse.hstack(codes + bags, format="coo"), sizes, labels, copied, near_by_chance)
    return np.asarray(copied)


def _typical(cells: Batch, sizes: Array, labels: Array, twins: Array, near_by_chance: Array) -> Array:
    """The rows with near twins, if most twins are typical cases that recur among variants. Copying makes no variants.

    A disease's usual symptoms are such a case. Oversampling goes by class, so commonness is compared within one.
    """
    near, uneven = _near_twins(cells, sizes, labels)
    # A class that has many variants and no twins shows that the one does not bring the other.
    is_refuted = np.any((np.bincount(labels, near > 0) >= _FEW_VALUES) & (np.bincount(labels, sizes > 1) == 0))
    if is_refuted or sizes[twins & uneven].sum() <= sizes[twins].sum() / 2:
        return np.zeros_like(twins)
    near = _near_twins(cells, sizes, np.zeros_like(labels))[0]
    return np.asarray((near > 0) & (near[twins].sum() > 1.5 * near_by_chance[twins].sum()))


def _in_excess(rates: Array, sizes: Array) -> Array:
    """The most rows, from the least likely up, among which chance accounts for few of the twins."""
    order = np.argsort(rates, kind="stable")
    # The mean of a Poisson count, given that it is not 0, less the first.
    expected, seen = np.cumsum(1 / exprel(-rates[order]) - 1).clip(0), np.cumsum(sizes[order] - 1)
    passed = (expected < _MOST_BY_CHANCE * seen) & (pdtrc(seen - 1, expected) < _SIGNIFICANCE)
    return np.asarray(rates <= rates[order][passed].max(initial=-1))


def _thinned(table: Batch, cells: int) -> Batch:
    """Columns enough for so many cells a row, with 0 for NaN: an array if they are few, and otherwise sparse."""
    filled = table.nnz if sparse.issparse(table) else np.count_nonzero(table)
    table = table[:, :: max(1, filled // table.shape[0] // cells)]
    if table.shape[1] > _MOST_COLUMNS:
        return sparse.csr_array(table)
    return np.nan_to_num(table.toarray() if sparse.issparse(table) else table)


def _log_chances_of_cells(table: Batch) -> Array:
    """Zeros are left out, or the columns of a one-hot code would each count as more evidence."""
    cells, count = sparse.coo_array(table), table.shape[0]
    _, kinds, repeats = np.unique(_cell_hashes(cells), return_inverse=True, return_counts=True)
    return np.bincount(cells.row, np.log(repeats[kinds] / count), count)


def _near_twins(cells: Batch, sizes: Array, labels: Array) -> tuple[Array, Array]:
    """How many rows of its class are one cell from each row, and whether one is twice as common or as rare."""
    hashes, whole = _cell_hashes(cells), hashed(-1 - labels)
    np.add.at(whole, cells.row, hashes)
    rows = np.concatenate([np.arange(len(sizes)), cells.row])
    keys = np.concatenate([whole, whole[cells.row] - hashes])
    order = np.argsort(keys)
    rows, keys = rows[order], keys[order]
    starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
    counts, own = np.diff(starts, append=len(keys)), sizes[rows]
    least, most = (np.repeat(extreme.reduceat(own, starts), counts) for extreme in (np.minimum, np.maximum))
    uneven = (own >= 2 * least) | (most >= 2 * own)
    return np.bincount(rows, np.repeat(counts - 1, counts)), np.bincount(rows, uneven) > 0


def _cell_hashes(cells: Batch) -> Array:
    return hashed(hashed(cells.data.astype(np.float64).view(np.uint64)) + cells.col.astype(np.uint64))
