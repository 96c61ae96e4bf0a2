"""Finds the cells of a table, such as -999 or 1e9, that a wide gap parts from all the others.

A column's ordinary range starts as its middle nine tenths, and takes in each next value that is within twice its width.
So a heavy tail, which thins out by degrees, is ordinary to its end, and so is the rare 1 among zeros.
A code can fill much of a column, so the same is first done with each value counted once.
"""

import re
from functools import cached_property

import numpy as np
from scipy import sparse

from cuefusion.api import Array, Batch, compiled, stored_values
from cuefusion_builtin.cues.table_arithmetic import cells, count_by_column

BELOW_ZERO = -0.5
"""The lower fence of values that cannot be negative. It lets rounding errors pass, and stops the code -1."""

_FEW = 0.05
_GAP = 2
# A range that rests on m values may be this much wider, over m squared, than it looks.
_DOUBT = 200
# Counts come in bursts, far beyond what their own column has had so far.
_BURST = 20
_MOST_CODES = 4
_TYPED = re.compile(r"-?(99+(\.9*)?|1e\+\d+)")
"""Nines, and powers of ten from ten million up."""


def beyond(table: Batch, fences: Array | None) -> Array:
    """Which stored values lie outside their column's fences."""
    values = stored_values(table)
    if fences is None:
        return np.zeros(values.shape, dtype=bool)
    low, high = fences[:, table.indices] if sparse.issparse(table) else fences
    return (values < low) | (values > high)


def codes_among(wild: Array) -> Array:
    """The wild values that stand for "unknown": those that come three times or look typed. The rest may be real."""
    values, counts = np.unique(wild, return_counts=True)
    return values[(counts >= 3) | np.array([bool(_TYPED.fullmatch(f"{value:.7g}")) for value in values], dtype=bool)]


class Survey:
    """The ordinary range of each column of a training table."""

    def __init__(self, table: Batch) -> None:
        self.table, self.few = table, _few(table.shape[0])
        if sparse.issparse(table):
            by_column = table.tocsc()
            self.ranges = _sparse_ranges(by_column.data, by_column.indptr.astype(np.int64), table.shape[0], self.few)
        else:
            ordered = table.T.copy()
            ordered.sort()
            self.ranges = _dense_ranges(ordered)

    def fences(self, widening: float = 1) -> Array:
        """The least and the greatest value that is not wild, for each column."""
        low, high, gap = self.ranges.T
        return np.array([low - widening * gap, high + widening * gap])

    @cached_property
    def fences_of_counts(self) -> Array:
        """Counts share a unit, so the whole table tells what is wild, except in a column that often exceeds it."""
        values = stored_values(self.table)
        low, high, gap = _dense_ranges(np.sort(values[values != 0])[None])[0]
        shared = np.repeat([[min(low - gap, 0)], [max(high + gap, 0)]], self.table.shape[1], axis=1)
        apart = count_by_column(self.table, beyond(self.table, shared)) > self.few
        own = self.fences(_BURST)
        fences = np.where(apart, self.fences(), [np.maximum(shared[0], own[0]), np.minimum(shared[1], own[1])])
        if (negative := values < 0).any():
            negative &= ~beyond(self.table, fences)
        if not (negative & ~self.negative_codes).any() and negative.sum() <= _FEW * np.count_nonzero(values):
            fences[0] = np.maximum(fences[0], BELOW_ZERO)
        return fences

    def doubtful_as_counts(self) -> Array:
        return beyond(self.table, self.fences_of_counts) | beyond(self.table, self.fences())

    @cached_property
    def negative_codes(self) -> Array:
        """Whole negative numbers in columns that have only a few negative values. Among incomes, -999 is not far."""
        values, columns = cells(self.table)
        if not (negative := values < 0).any():
            return negative
        rare = count_by_column(self.table, negative) <= self.few
        negative &= rare[columns]
        negative[negative] = values[negative] % 1 == 0
        return negative


@compiled
def _few(count: int) -> int:
    return min(max(int(_FEW * count), 3), max(count - 1, 0) // 4)


@compiled
def _dense_ranges(ordered: Array) -> Array:
    ranges = np.empty((len(ordered), 3))
    for column in range(len(ordered)):
        known = ordered[column, : np.searchsorted(ordered[column], np.inf)]
        known = _without_common_codes(known, _few(len(known)))
        ranges[column] = _ordinary_range(known, _few(len(known)))
    return ranges


@compiled
def _sparse_ranges(values: Array, starts: Array, count: int, few: int) -> Array:
    ranges = np.empty((len(starts) - 1, 3))
    for column in range(len(ranges)):
        stored = values[starts[column] : starts[column + 1]]
        known = np.sort(stored[~np.isnan(stored)])
        # More zeros than these would change nothing.
        zeros, negative = np.zeros(min(count - len(stored), 2 * len(known) + 1)), np.searchsorted(known, 0)
        known = _without_common_codes(np.concatenate((known[:negative], zeros, known[negative:])), few)
        ranges[column] = _ordinary_range(known, min(few, (len(known) - 1) // 2))
    return ranges


@compiled
def _without_common_codes(ordered: Array, few: int) -> Array:
    """Less the few values at either end that lie far out, but fill too many cells to be found as rare."""
    if len(ordered) < 3:
        return ordered
    distinct = np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])
    count = len(distinct)
    if count < 3:
        return ordered
    size = max(count - max(_MOST_CODES, int(_FEW * count)), count // 2 + 1)
    first = int(np.argmin(distinct[size - 1 :] - distinct[: count - size + 1]))
    low, high, _ = _grown(distinct, first, first + size - 1, np.inf)
    start, stop = np.searchsorted(ordered, low), np.searchsorted(ordered, high, side="right")
    mostly_zero = ordered[len(ordered) // 2] == 0
    if stop - start <= few or (mostly_zero and not low <= 0 <= high):
        return ordered
    return ordered[start if start > few else 0 : stop if len(ordered) - stop > few else len(ordered)]


@compiled
def _ordinary_range(ordered: Array, few: int) -> tuple[float, float, float]:
    """The least and the greatest ordinary value, and the gap beyond which one is wild."""
    if not len(ordered):
        return 0.0, 0.0, np.inf
    return _grown(ordered, few, len(ordered) - 1 - few, ordered[len(ordered) // 2])


@compiled
def _grown(ordered: Array, first: int, last: int, filler: float) -> tuple[float, float, float]:
    """The range from `first` to `last`, grown up to a wide gap on each side. Cells equal to `filler` are no support."""
    support = np.count_nonzero(ordered[first : last + 1] != filler)
    while True:
        width = ordered[last] - ordered[first]
        gap = width * (_GAP + _DOUBT / support**2) if width > 1e-12 * abs(ordered[first]) else np.inf
        below = ordered[first] - ordered[first - 1] if first else np.inf
        above = ordered[last + 1] - ordered[last] if last + 1 < len(ordered) else np.inf
        if min(below, above) >= gap:
            return ordered[first], ordered[last], gap
        if below < above:
            first -= 1
        else:
            last += 1
        support += ordered[first if below < above else last] != filler
