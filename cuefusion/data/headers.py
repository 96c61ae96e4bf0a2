"""Tells a table's header from a title above it and from a first row of data."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from math import isfinite
from pathlib import Path
from typing import TypeAlias

from cuefusion.data.dataset import names_a_role
from cuefusion.errors import DataError
from cuefusion.samples.view import UNKNOWN

Row: TypeAlias = Sequence[str]

LINES_SAMPLED = 200
# Chance seldom puts this many measurements in order.
_LONG_RUN = 6


def find_header(sample: Sequence[Row], path: Path) -> tuple[int, list[str]]:
    """Which of a table's first rows is its header, and a heading for each column."""
    rows = {at: [cell.strip() for cell in row[:extent]] for at, row in enumerate(sample) if (extent := _extent(row))}
    if len(rows) < 2:
        raise DataError(f"{path} needs a header and at least one row below it.")
    # A title reaches less far across than the rows do.
    usual = Counter(map(len, reversed(rows.values()))).most_common(1)[0][0]
    start = next(at for at, row in rows.items() if len(row) >= usual)
    first, *below = (row for at, row in rows.items() if at >= start)
    if (above := rows.get(start - 1)) and len(sample[start - 1]) == usual - 1 and _has_row_names(above, first, below):
        return start - 1, ["", *above]
    if _looks_like_data(first, below):
        raise DataError(
            f"{path} needs a header that names its columns, but starts with {', '.join(first[:4])}. If that is its "
            "header, put a letter before each number."
        )
    return start, first


def _has_row_names(above: Row, first: Row, below: Sequence[Row]) -> bool:
    """Whether the short row `above` is no title, but a header as R writes it, with no cell for the row names."""
    names = [row[0] for row in (first, *below)]
    if len(set(names)) < len(names) or any(number % 1 for number in _numbers(names).values()):
        return False
    return not _has_headings(first, below) and bool(_numbers(first) or any(map(names_a_role, above)))


def _looks_like_data(first: Row, below: Sequence[Row]) -> bool:
    """Numbers can name columns, as positions and wavelengths do, but then they are unlike the numbers below."""
    numbers = _numbers(first)
    if not numbers or not first[0] or _has_headings(first, below):
        return False
    if any(first[at] in _column(below, at) for at in _words(first)):
        return True
    if len(numbers) > 1 and first[-1] == "0":
        del numbers[len(first) - 1]  # pandas gives this heading to labels that have no name.
    run = list(numbers.values())
    if run[0] in (0, 1) and all(after == before + 1 for before, after in pairwise(run)):
        return False
    if 0 in numbers and not _in_order(run):
        return True
    if len(run) >= _LONG_RUN and _in_order(run) and _is_unlike(run, below):
        return False
    largest = {at: max(map(abs, _numbers(_column(below, at)).values()), default=0) for at in numbers}
    return 2 * sum(abs(numbers[at]) <= 2 * largest[at] for at in numbers) >= len(numbers)


def _has_headings(first: Row, below: Sequence[Row]) -> bool:
    """Whether a word stands above numbers, or is a name such as "label" and not one of its column's values."""
    columns = ((first[at], _column(below, at)) for at in _words(first))
    return any(word not in cells and (names_a_role(word) or _numbers(cells)) for word, cells in columns)


def _is_unlike(run: Sequence[float], below: Sequence[Row]) -> bool:
    """Whether ordered numbers are evenly spaced, or stand above rows that are in no order."""
    steps = [abs(after - before) for before, after in pairwise(run)]
    return max(steps) < 1.1 * min(steps) or not all(_in_order(list(_numbers(row[1:-1]).values())) for row in below)


def _in_order(run: Sequence[float]) -> bool:
    return all(a < b for a, b in pairwise(run)) or all(a > b for a, b in pairwise(run))


def _numbers(cells: Row) -> dict[int, float]:
    numbers = {}
    for at, cell in enumerate(cells):
        with suppress(ValueError):
            if isfinite(number := float(cell.replace(",", "."))):
                numbers[at] = number
    return numbers


def _words(row: Row) -> list[int]:
    numbers = _numbers(row)
    return [at for at, cell in enumerate(row) if at not in numbers and cell not in UNKNOWN]


def _column(rows: Sequence[Row], at: int) -> list[str]:
    return [row[at] for row in rows if at < len(row)]


def _extent(row: Row) -> int:
    return next((at for at in range(len(row), 0, -1) if row[at - 1].strip()), 0)
