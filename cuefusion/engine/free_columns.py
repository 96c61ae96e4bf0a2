"""The columns of a table that vary freely, and how likely each of their values is."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

import attrs
import numpy as np

from cuefusion.arrays import Array

RICH_COLUMNS = 5
"""So many measurements identify a subject. Fewer may be facts about a category, such as where a town lies."""
# A code that recurs less often than this is a name.
_TYPICAL_CATEGORY = 5
_SURPRISE = 2.5


@attrs.frozen(eq=False)
class Column:
    codes: Array
    """From 0, which is the commonest value."""
    chances: Array
    """Of each row's value."""

    @classmethod
    def of(cls, ranks: Array, levels: float = 0) -> Column:
        """A value that only one row has is one of `levels`, so precision is evidence."""
        counts = np.bincount(ranks)
        chances = (counts + 1) / (len(ranks) + len(counts))
        chances[counts == 1] /= max(1, levels / len(counts))
        return cls((ranks - counts.argmax()) % len(counts), chances[ranks])


def free_columns(tables: Iterable[Array]) -> list[Column]:
    """The columns of tables whose rows are distinct, with each one-hot code as one."""
    return list(_joined_indicators(_varying(tables)))


def _varying(tables: Iterable[Array]) -> list[Column]:
    """Those that vary. Columns that put the rows in the same order, as x and its logarithm do, are one."""
    found: dict[bytes, tuple[Array, float]] = {}
    for column in (column for table in tables for column in table.T):
        values, ranks = np.unique(column.astype(np.float64), return_inverse=True)
        if len(gaps := np.sort(np.diff(values))):
            key, levels = ranks.tobytes(), len(values) * float(gaps[(len(gaps) - 1) // 2]) / float(gaps[0])
            found[key] = ranks, min(levels, found.get(key, (ranks, 1e16))[1])
    # One column alone may be a code however precise it looks, as the logarithm of a price does.
    return [Column.of(ranks, levels * (len(found) > 1)) for ranks, levels in found.values()]


def _joined_indicators(columns: list[Column]) -> Iterator[Column]:
    """Adjacent two-valued columns that exclude each other are a one-hot code, and so one column."""
    run = None
    for column in columns:
        is_indicator = column.codes.max() == 1
        if run is not None and is_indicator and not run[column.codes > 0].any():
            run = run + column.codes * (run.max() + 1)
            continue
        if run is not None:
            yield Column.of(run)
        run = column.codes if is_indicator else None
        if not is_indicator:
            yield column
    if run is not None:
        yield Column.of(run)


def underived(columns: list[Column], sizes: Array) -> list[Column]:
    """Some columns that tell the rows apart far better than chance would let them, or else all.

    The rows then fill the grid of those columns, as codes do, and the other columns are derived from them.
    Each row occurs `sizes` times.
    """
    if len(columns) < 2:
        return columns
    count, values = len(sizes), np.array([column.codes.max() + 1 for column in columns])
    coarseness, measured = [column.chances.sum() for column in columns], np.count_nonzero(values >= 0.9 * count)
    best, most = columns, _SURPRISE
    for sign in (-1, 1):
        key = _key([columns[at] for at in np.lexsort((coarseness, sign * values))])
        # A name or a subject's number tells the rows apart too, but is not the source of what was measured.
        is_category = len(columns) <= 1 + RICH_COLUMNS and sizes.mean() >= _TYPICAL_CATEGORY
        is_source = is_category if len(key) == 1 else measured <= RICH_COLUMNS ** len(key)
        # The log-odds against no two rows colliding, in any choice of so many columns.
        surprise = count / 2 * np.exp(log_chances(key, count)).sum() - math.log(math.comb(len(columns), len(key)))
        if is_source and surprise >= most:
            best, most = key, surprise
    return best


def _key(columns: list[Column]) -> list[Column]:
    """What is left when each column in turn is dropped if the rest tell as many rows apart."""
    hashes = [hashed(column.codes * len(columns) + at) for at, column in enumerate(columns)]
    whole, kept = np.sum(hashes, axis=0), []
    distinct = np.count_nonzero(np.diff(np.sort(whole)))
    for column, own in zip(columns, hashes, strict=True):
        if np.count_nonzero(np.diff(np.sort(whole - own))) == distinct:
            whole = whole - own
        else:
            kept.append(column)
    return kept


def log_chances(columns: list[Column], count: int) -> Array:
    return sum((np.log(column.chances) for column in columns), np.zeros(count))


def hashed(numbers: Array) -> Array:
    """SplitMix64, so that a sum of hashes stands for a set."""
    mixed = numbers.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed
