"""What a table holds: counts or measurements, and which of its columns are skewed."""

import numpy as np
from scipy import sparse

from cuefusion.api import Array, Batch, stored_values
from cuefusion_builtin.cues.table_arithmetic import count_by_row, filled

_LEAST_COUNTS_WIDTH, _MOST_MASS_IN_A_COLUMN = 30, 0.2
_NARROW, _LEAST_FILLED, _LEAST_CORRELATION = 0.1, 0.05, 0.3
_LEAST_CUT_IN_SKEW = 0.2
_FEWEST_SUMS = 5


def holds_counts(table: Batch, unknown: Array) -> bool:
    """Whether a table holds counts or shares, going by the cells that are not marked."""
    values, complete = stored_values(table), count_by_row(table, unknown) == 0
    whole = ((values == np.round(values)) | unknown).all()
    table = filled(table, unknown)[0]
    masses = abs(table).sum(axis=0)
    evenly_spread = table.shape[1] >= _LEAST_COUNTS_WIDTH and masses.max() < _MOST_MASS_IN_A_COLUMN * masses.sum()
    if sparse.issparse(table):
        return bool(evenly_spread)
    sums = table.sum(axis=1)[complete if complete.sum() >= _FEWEST_SUMS else slice(None)]
    constant_sum = sums.var() < 0.01 * table.var(axis=0).sum()
    return bool(table.min() >= 0 and (constant_sum or (whole and evenly_spread and not _mixes_units(table))))


def _mixes_units(table: Array) -> bool:
    """Whether some well-filled columns of whole numbers are far narrower than the rest, and not just rarer counts."""
    ranges = np.ptp(table, axis=0)
    narrow = (ranges > 0) & (ranges < _NARROW * ranges.max()) & ((table > 0).mean(axis=0) > _LEAST_FILLED)
    if not narrow.any():
        return False
    # A count that is 1 this often would have been 2 about this many times.
    twos = len(table) * table.mean(axis=0) ** 2 / 2
    if (narrow & (table.max(axis=0) == 1) & (twos > 10)).any():
        return True
    # Rare and common counts vary together, with the size of the sample.
    rare, common = (totals - totals.mean() for totals in (table @ narrow, table @ ~narrow))
    return bool(abs(rare @ common) < _LEAST_CORRELATION * np.sqrt((rare @ rare) * (common @ common)))


def eased_by_root(table: Batch) -> Array:
    """Which columns are non-negative, and clearly less skewed after a square root."""
    eased = np.zeros(table.shape[1], dtype=bool)
    if not sparse.issparse(table):
        candidates = (table.min(axis=0) >= 0) & (np.ptp(table, axis=0) > 0)
        columns = table[:, candidates]
        eased[candidates] = _skew(np.sqrt(columns)) < _skew(columns) - _LEAST_CUT_IN_SKEW
    return eased


def _skew(columns: Array) -> Array:
    centred = columns - columns.mean(axis=0)
    centred /= np.maximum(centred.std(axis=0), np.finfo(float).tiny)
    return np.abs((centred * centred * centred).mean(axis=0))
