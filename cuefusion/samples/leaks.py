"""Finds the columns of a table that would give the answer away: ids, copies of the labels, and the order of the rows.

Each test first rules out nearly every column from a few rows, so that wide and long tables cost little.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from enum import Enum
from itertools import chain, pairwise

import numpy as np

from cuefusion.arrays import Array
from cuefusion.errors import DataError, listing, warn
from cuefusion.samples.ordering import clocks, comes_in_blocks, in_order_with_labels

_ROWS_SCREENED = 32
# Ages or percentages may all differ in a table of up to this many rows.
_MOST_LEVELS = 101
# A measurement has about one tie for each two values that follow one another.
_FEWEST_SUCCESSORS = 10
_KEY = re.compile(
    r"(?i:(.*[\W_])?(id|label)|index|row|unnamed: \d+|subject|patient|participant|fold|class|target|)|.*[a-z]I[Dd]"
)
_LAST_LETTERS_OF_KEYS = frozenset("dlxwtsDLXWTS")
"""Looking at these first spares most names the slow pattern."""


class Leak(Enum):
    KEY = "look like ids or labels"
    COPY = "repeat the labels"
    CLOCK = "are times that follow the order of the labels"
    ORDER = "rise or fall down rows that are sorted by label"
    """This could as well be a measurement that the table was sorted by."""


def names_a_key(name: str) -> bool:
    """Whether a column of this name probably holds ids, groups or labels."""
    return bool(_KEY.fullmatch(name))


def find_leaks(
    matrix: Array,
    names: Sequence[str] | None,
    classes: Array | None,
    parts: Array | None = None,
    orders: Sequence[Array] = (),
    stated: Collection[int] = (),
) -> dict[int, Leak]:
    """The leaking columns, by position.

    `classes` are numbered from 0, with -1 for a row without a label. `parts` numbers the tables that were stacked to
    make this one, and `orders` are other orders that the rows once had. A column whose kind was `stated` is not
    guessed to be an id, and is judged only by how it goes with the labels.

    >>> find_leaks(np.column_stack([np.arange(20), np.arange(20) % 2]), None, np.arange(20) % 2)
    {0: <Leak.KEY: 'look like ids or labels'>, 1: <Leak.COPY: 'repeat the labels'>}
    """
    likely = [at for at, name in enumerate(names or ()) if not name or name[-1] in _LAST_LETTERS_OF_KEYS or ":" in name]
    keys = [at for at in likely if names and names_a_key(names[at])]
    orders, unique = (np.arange(len(matrix)), *orders), _unique_whole_numbers(matrix)
    counters = [at for at in unique if _counts_rows(matrix[:, at], orders)]
    serials = [at for at in unique if _are_serial_numbers(matrix[:, at])]
    found = {at: Leak.KEY for at in (*keys, *counters) if at not in stated}
    if classes is None or not (labelled := classes >= 0).any():
        return found | {at: Leak.KEY for at in serials if at not in stated}
    for at in _copies(matrix, classes, np.flatnonzero(labelled)):
        found.setdefault(at, Leak.COPY)
    times = clocks(matrix, names)
    for order in orders:
        for at in in_order_with_labels(matrix, classes, order[labelled[order]], parts, times):
            found.setdefault(at, Leak.CLOCK if at in times else Leak.ORDER)
    for at in (*times, *serials):
        if comes_in_blocks(classes[labelled], matrix[labelled, at]):
            found.setdefault(at, Leak.CLOCK if at in times else Leak.KEY)
    return found


def report_leaks(
    leaks: Mapping[int, Leak], names: Sequence[str] | None, place: str, to_keep: str, to_drop: str
) -> None:
    """Name the columns that are to be left out, or refuse those that only the user can judge."""

    def named(leak: Leak) -> str:
        return listing(repr(names[at]) if names else at for at in sorted(leaks) if leaks[at] is leak)

    if in_doubt := named(Leak.ORDER):
        raise DataError(
            f"These columns of {place} {Leak.ORDER.value}, as a timestamp or a counter would, and so give the answer "
            f"away: {in_doubt}. {to_drop} or, if they are real measurements, give {to_keep}."
        )
    for leak in Leak:
        if columns := named(leak):
            warn(
                f"These columns of {place} {leak.value}, and are not features: {columns}. To use them, give {to_keep}."
            )


def _unique_whole_numbers(matrix: Array) -> list[int]:
    suspects = np.flatnonzero(~(matrix[0] > np.floor(matrix[0])))
    for rows in (_ROWS_SCREENED // 4, _ROWS_SCREENED, len(matrix)):
        if not len(suspects):
            return []
        steps = np.diff(values := np.sort(matrix[:rows, suspects], axis=0), axis=0)
        suspects = suspects[~((steps == 0).any(axis=0) | (values > np.floor(values)).any(axis=0))]
    return suspects.tolist()


def _counts_rows(column: Array, orders: Sequence[Array]) -> bool:
    """Whether unique whole numbers mostly follow one another down the rows, or are 0 or 1 to n in any order."""
    known = np.sort(column[~np.isnan(column)])
    if len(known) < 8 or 2 * np.count_nonzero(np.diff(known) > 1) > len(known) - 6:
        return False
    if known[0] in (0, 1) and known[-1] - known[0] < len(column):
        return True
    rising = (np.mean(np.diff(column[order][~np.isnan(column[order])]) > 0) for order in orders)
    return any(not 0.1 < share < 0.9 for share in rising)


def _are_serial_numbers(column: Array) -> bool:
    """Whether unique whole numbers lie so close that a measurement would have repeated."""
    known = np.sort(column[~np.isnan(column)])
    return len(known) > _MOST_LEVELS and int(np.sum(np.diff(known) == 1)) >= _FEWEST_SUCCESSORS


def _copies(matrix: Array, classes: Array, rows: Array) -> list[int]:
    """The columns in which each class has one value, and no two have the same."""
    suspects = np.arange(matrix.shape[1])
    some = np.random.default_rng(0).choice(rows, min(len(rows), _ROWS_SCREENED), replace=False)
    # Two rows of a class differ in nearly every measurement, so such pairs go first.
    for one, other in chain(pairwise(some[np.argsort(classes[some])]), pairwise(some)):
        if not len(suspects):
            break
        gap = np.abs(matrix[one, suspects] - matrix[other, suspects])
        suspects = suspects[~(gap > 0 if classes[one] == classes[other] else gap == 0)]
    return [at for at in suspects.tolist() if _renames(matrix[rows, at], classes[rows])]


def _renames(values: Array, classes: Array) -> bool:
    """Whether the values are codes for the classes, in enough known rows to rule chance out."""
    known = ~np.isnan(values)
    values, classes = values[known], classes[known]
    codes = np.full(classes.max(initial=0) + 1, np.nan)
    codes[classes] = values
    if (values != codes[classes]).any():
        return False
    codes = codes[~np.isnan(codes)]
    return len(values) >= 2 * len(codes) + 8 and len(set(codes)) == len(codes) > 1
