"""Refuses a batch of rows that is on another scale than the training table."""

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np
from scipy import sparse

from cuefusion.api import Array, Batch, DataError, listing, stored_values
from cuefusion_builtin.cues.table_arithmetic import cells, count_by_column, count_by_row, extremes

# Fewer than these may be outliers, which deserve an answer.
_FEWEST_ROWS, _FEWEST_CELLS = 5, 20
_ROWS_SEEN, _CELLS_SEEN = 200, 10**6


@attrs.frozen(eq=False)
class Units:
    """The sizes of a training table's values. Zero is the same in any unit, so it has no say."""

    ranges: Array
    """The least and the greatest value of each column."""
    log_sizes: Array
    """The mean logarithm of each column's magnitudes. NaN for a column that is not judged."""
    least_row: float
    """The least of the rows' mean logarithms, with each column in units of its size."""

    saved_as = "units"

    @classmethod
    def of(cls, table: Batch) -> Self:
        ranges, some = extremes(table).astype(float), _evenly(table, max(_ROWS_SEEN, _CELLS_SEEN // table.shape[1]))
        logs = _logs(some)
        sizes = np.where(ranges[0] < ranges[1], _means(some, logs, 0), np.nan)
        return cls(ranges, sizes, float(np.fmin.reduce(_means(some, logs - sizes[cells(some)[1]], 1), initial=0)))

    def check(self, table: Batch, names: Sequence[object], title: str) -> None:
        """Most columns must be unlike training, and some so far off that no class and no drift would explain it."""
        if table.shape[0] < _FEWEST_ROWS:
            return
        values, columns = cells(table := _evenly(table, _ROWS_SEEN))
        logs = _logs(table) - self.log_sizes[columns]
        known = ~np.isnan(logs)
        if np.count_nonzero(count_by_row(table, known)) < _FEWEST_ROWS or np.count_nonzero(known) < _FEWEST_CELLS:
            return
        counts = count_by_column(table, known)
        low, high = self.ranges[:, columns] if sparse.issparse(table) else self.ranges
        beyond = np.maximum(low - values, values - high)
        unlike = 2 * count_by_column(table, known & ((beyond > 0) | (logs < -np.log(4)))) > counts
        if 2 * np.count_nonzero(unlike) <= np.count_nonzero(counts):
            return
        far = 2 * count_by_column(table, known & (beyond > high - low)) > counts
        shrunk = np.nanmedian(_means(table, logs, 1)) < self.least_row - np.log(2)
        if shrunk or 5 * np.count_nonzero(far) >= np.count_nonzero(counts):
            first, *_ = worst = sorted(np.flatnonzero(unlike).tolist(), key=lambda at: not far[at])
            (least, most), (lowest, highest) = extremes(table)[:, first], self.ranges[:, first]
            raise DataError(
                f"{title} is on another scale than training in most columns: {listing(names[at] for at in worst)}. "
                f"The first has values from {least:.3g} to {most:.3g}, and had {lowest:.3g} to {highest:.3g}. "
                "Give the same units and scaling as in training."
            )


def _evenly(table: Batch, count: int) -> Batch:
    return table[:: -(-table.shape[0] // count)]


def _logs(table: Batch) -> Array:
    """Of the stored values' magnitudes, with NaN for zeros."""
    values = stored_values(table)
    return np.log(np.where(values == 0, np.nan, abs(values)))


def _means(table: Batch, logs: Array, axis: int) -> Array:
    """Over the known ones, or NaN if there are none."""
    known = ~np.isnan(logs)
    counts, logs = (count_by_row if axis else count_by_column)(table, known), np.where(known, logs, 0)
    spread = sparse.csr_array((logs, table.indices, table.indptr), table.shape) if sparse.issparse(table) else logs
    return spread.sum(axis=axis, dtype=float) / np.where(counts, counts, np.nan)
