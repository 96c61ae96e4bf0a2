"""Finds columns that only record the order in which the rows were collected, where that also sorts the labels."""

import re
from collections.abc import Container, Iterator, Sequence

import numpy as np
from scipy.special import gammaln

from cuefusion.arrays import Array

# Examples that are typed by hand are short, and often in order.
_TINY = 20
_SHORTEST_BLOCK = 5
_FURTHER = 10
_CLOCK = re.compile(r"(?i)(.*[\W_])?(time_?stamp|date(_?time)?)([\W_].*)?|.+_at")
_UNIX_TIMES = (1e9, 2.2e9)
"""From 2001 to 2039."""


def clocks(matrix: Array, names: Sequence[str] | None) -> list[int]:
    """The columns that hold times, going by their names or their values."""
    lowered = enumerate(map(str.lower, names or ()))
    named = [at for at, name in lowered if ("at" in name or "time" in name) and _CLOCK.fullmatch(name)]
    large = np.flatnonzero(~(matrix[:_TINY] < _UNIX_TIMES[0]).any(axis=0)).tolist()
    return sorted({*named, *(at for at in large if _are_unix_times(matrix[:, at]))})


def comes_in_blocks(labels: Array, column: Array) -> bool:
    """Whether the labels, sorted by the column, fall into clean blocks.

    Along a real but imperfect predictor they keep changing, and as often from one row to the next as ten rows on.
    """
    labels, column = labels[~np.isnan(column)], column[~np.isnan(column)]
    if len(labels) <= _TINY:
        return False
    labels = _by_value(labels, column)
    shares = np.bincount(labels) / len(labels)
    next_row, further = (np.count_nonzero(labels[lag:] != labels[:-lag]) for lag in (1, _FURTHER))
    fewest, by_chance = np.count_nonzero(shares) - 1, len(labels) * (1 - shares @ shares)
    if by_chance - fewest < 10:
        return False
    return bool(10 * (next_row - fewest) <= by_chance - fewest or 3 * next_row <= further)


def in_order_with_labels(
    matrix: Array, classes: Array, rows: Array, parts: Array | None, times: Container[int]
) -> Iterator[int]:
    """Each column that is in order down these rows while they are sorted by label."""
    if len(rows) <= _TINY or not _clumped(classes[rows]):
        return
    suspects = np.flatnonzero(np.minimum(*_ups_and_downs(np.ascontiguousarray(matrix[rows[:10]]))) <= 2)
    for some, share in ((rows[:40], 4), (rows, 9)):
        up, down = _ups_and_downs(values := matrix[np.ix_(some, suspects)])
        in_order = share * np.minimum(up, down) <= np.maximum(up, down)
        suspects = suspects[in_order]
    for at in suspects[np.fmax.reduce(values[:, in_order]) > np.fmin.reduce(values[:, in_order])].tolist():
        known = rows[~np.isnan(matrix[rows, at])]
        column, labels = matrix[known, at], classes[known]
        if (restarts := _restarts(column)) is None or not _parts_the_labels(column, labels):
            continue
        if _sorted_labels(labels) and (
            at in times or not _sorted_within_labels(column, labels, restarts, None if parts is None else parts[known])
        ):
            yield at


def _ups_and_downs(values: Array) -> tuple[Array, Array]:
    later, earlier = values[1:], values[:-1]
    return (later > earlier).sum(axis=0, dtype=np.int32), (later < earlier).sum(axis=0, dtype=np.int32)


def _restarts(column: Array) -> Array | None:
    """The steps against the column's direction. None if those are over a tenth, or if chance could have ordered it."""
    steps = np.diff(column)
    back, forward = sorted((steps < 0, steps > 0), key=np.sum)
    ties = np.unique(column, return_counts=True)[1]
    log_arrangements = gammaln(len(column) + 1) - gammaln(ties + 1).sum()
    return back if 9 * back.sum() <= forward.sum() and len(ties) > 2 and log_arrangements > gammaln(_TINY + 1) else None


def _parts_the_labels(column: Array, labels: Array) -> bool:
    """Whether the column moves within a label, unlike a trait of the class, and its ties seldom span two labels."""
    moves, changes = np.diff(column) != 0, np.diff(labels) != 0
    ties = np.append(0, np.cumsum(moves))
    return bool((moves & ~changes).any() and np.isin(ties, ties[1:][changes & ~moves]).mean() <= 0.5)


def _clumped(labels: Array) -> bool:
    """Whether the label changes clearly less often than it would among shuffled rows."""
    shares = np.bincount(labels) / len(labels)
    return bool(np.count_nonzero(np.diff(labels)) < 0.75 * len(labels) * (1 - shares @ shares))


def _sorted_labels(labels: Array) -> bool:
    """Whether each label comes in one block, or in long ones, but for one stray row in 50."""
    starts = np.flatnonzero(np.diff(labels, prepend=-1))
    lengths, own, counts = np.diff(starts, append=len(labels)), labels[starts], np.bincount(labels)
    strays = np.bincount(own, lengths * (lengths < np.minimum(counts[own], _SHORTEST_BLOCK)))
    return len(starts) > 1 and bool((50 * strays <= counts).all())


def _sorted_within_labels(column: Array, labels: Array, restarts: Array, parts: Array | None) -> bool:
    """Whether the column merely starts again with each label, over values that the labels share."""
    changes = np.diff(labels) != 0
    if not (restarts if parts is None else restarts & (np.diff(parts) == 0)).any():
        return False
    one_label_a_run = not (changes & ~restarts).any()
    one_run_a_label = not (restarts & ~changes).any() and changes.sum() < len(np.unique(labels))
    return bool(one_label_a_run or one_run_a_label) and not _sorted_labels(_by_value(labels, column))


def _by_value(labels: Array, column: Array) -> Array:
    """Ties are shuffled, so that the order of the rows has no say."""
    return labels[np.lexsort((np.random.default_rng(0).random(len(column)), column))]


def _are_unix_times(column: Array) -> bool:
    """In seconds, or thousandths, millionths or billionths of one."""
    (low, high), least, most = _UNIX_TIMES, np.fmin.reduce(column), np.fmax.reduce(column)
    return any(low * unit <= least and most <= high * unit for unit in (1, 1e3, 1e6, 1e9))
