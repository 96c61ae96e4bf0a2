"""What the cues for tables of numbers and categories share."""

from typing import Self

import attrs
import numpy as np

from cuefusion.api import Array, Batch, DataError, dense
from cuefusion_builtin.cues.wild_cells import Survey, beyond, codes_among

WIDE = 500
"""Past this many columns, modelling each one's shape costs more than it gives."""

_MOST_ROWS, _MOST_KNOTS = 20_000, 128
_FEWEST_BLANKS = 3


@attrs.frozen(eq=False)
class Quantiles:
    """Each column's distribution, as the ranks from 0 to 1 of some of its values. Tied values share their mean rank."""

    knots: list[Array]
    ranks: list[Array]
    medians: Array
    gappy: Array
    """The columns that were blank often enough for that to be evidence."""
    fences: Array
    """(2, columns). A value beyond these is wild, and is clipped to them."""
    codes: Array = attrs.field(factory=lambda: np.zeros(0))
    """The wild values that count as blank instead."""

    saved_as = "quantiles"

    @classmethod
    def of(cls, table: Array) -> Self:
        fences = Survey(table).fences() if table.size else np.zeros((2, table.shape[1]))
        table = _tamed(table, fences, codes := codes_among(table[beyond(table, fences)]))
        knots, ranks, medians, blank = [], [], [], np.isnan(table)
        for column, unknown in zip(np.sort(table.T), blank.sum(axis=0), strict=True):
            known = column[: len(column) - unknown] if unknown < len(column) else np.zeros(1)
            knots.append(np.unique(known[np.linspace(0, len(known) - 1, _MOST_KNOTS).round().astype(int)]))
            ranks.append((known.searchsorted(knots[-1]) + known.searchsorted(knots[-1], "right")) / (2 * len(known)))
            medians.append(known[len(known) // 2])
        gappy = np.flatnonzero(blank.sum(axis=0) >= _FEWEST_BLANKS)
        return cls(knots, ranks, np.array(medians), gappy, fences, codes)

    def filled(self, table: Array) -> Array:
        table = _tamed(table, self.fences, self.codes)
        return np.where(np.isnan(table), self.medians, table)

    def ranked(self, table: Array) -> Array:
        ranked = self.filled(table)
        for column, knots, ranks in zip(ranked.T, self.knots, self.ranks, strict=True):
            column[:] = np.interp(column, knots, ranks)
        return ranked

    def blanks(self, table: Array) -> Array:
        return np.isnan(_tamed(table, self.fences, self.codes)[:, self.gappy])


def _tamed(table: Array, fences: Array, codes: Array) -> Array:
    if not (wild := beyond(table, fences)).any():
        return table
    return np.where(wild & np.isin(table, codes), np.nan, table.clip(*fences))


def number_columns(table: Batch, categorical: tuple[int, ...]) -> Array:
    if max(categorical, default=-1) >= table.shape[1]:
        raise DataError(f"`categorical` names column {max(categorical)}, but the table has only {table.shape[1]}.")
    return np.setdiff1d(np.arange(table.shape[1]), categorical)


def columns_of(table: Batch, columns: Array | tuple[int, ...]) -> Array:
    return np.asarray(dense(table[:, np.array(columns, dtype=np.intp)]), dtype=np.float64)


def some_rows(table: Batch, seed: int) -> Batch:
    """Enough rows to know the columns' distributions by."""
    return table[np.sort(np.random.default_rng(seed).permutation(table.shape[0])[:_MOST_ROWS])]
