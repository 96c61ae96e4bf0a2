"""How people and programs spell the cells of a delimited file."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

from cuefusion.samples.numerals import is_number
from cuefusion.samples.view import UNKNOWN

BLANKS = frozenset(UNKNOWN)
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


def are_swallowed_rows(lines: Sequence[Sequence[str]], column: int, cells: Any) -> bool:
    """Whether the lines of one cell in `column` are rows that two stray quotation marks enclose, and not a text.

    Then its first line ends, and its last begins, with what belongs in the other columns of `cells`.
    """
    width = cells.shape[1]
    if sum(len(line) - 1 for line in lines) < max(len(lines) - 2, 1) * (width - 1):
        return False
    spilled = [*enumerate(lines[0][1:], column + 1), *enumerate(lines[-1][:-1])]
    return any(
        is_number(cell.strip()) if cells[at].dtype.kind in "iuf" else cells[at].eq(cell.strip()).any()
        for at, cell in spilled
        if at < width and at != column
    )


def ends_in_totals(cells: Any) -> bool:
    """Whether the last row's first text is a word such as "Total", which is nowhere above, and the rest are numbers."""
    row = cells.iloc[-1].items() if len(cells) > 2 else ()
    texts = [(at, cell.strip()) for at, cell in row if isinstance(cell, str) and cell.strip() not in BLANKS]
    if not texts or not _TOTAL.fullmatch(texts[0][1]) or not all(is_number(text) for _, text in texts[1:]):
        return False
    column = cells[texts[0][0]]
    return bool(column.eq(column.iloc[-1]).sum() == 1)


def split_lines(lines: list[str]) -> tuple[str, list[list[str]]]:
    """The delimiter that cuts most lines into equally many cells, and those cells.

    `csv.Sniffer` will not do: a title defeats it, and it takes decimal commas for delimiters.
    """

    def agreement(rows: list[list[str]]) -> int:
        width, count = Counter(len(row) for row in rows if row).most_common(1)[0] if any(rows) else (0, 0)
        return count if width > 1 else 0

    splits = {mark: list(csv.reader(lines, delimiter=mark, skipinitialspace=True)) for mark in "\t;,|"}
    return max(splits.items(), key=lambda split: agreement(split[1]))


def tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())


def made_unique(names: Sequence[str]) -> list[str]:
    """Repeats are numbered as pandas numbers them, so that a model trained on its DataFrame finds its columns."""
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        unique.append(f"{name}.{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return unique
