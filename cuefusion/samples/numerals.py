"""How numbers are written as text, in files and in DataFrames alike."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping

_POINT_CURRENCIES = "$£¥₹"
_CURRENCY = "[$¢£¥฿\u20a0-\u20c0]"
_UNIT = rf"(?:(?:[A-Z]{{1,2}}(?=\$))?{_CURRENCY})"
_TRUTHS = {"true": 1.0, "false": 0.0}
# Leading zeros mark a code, such as a postcode.
PADDED = re.compile(r"0\d+")
_SLIPS, _FEW_VALUES = 0.1, 20


def _grammar(mark: str, other: str) -> re.Pattern[str]:
    thousands = rf"[1-9]\d{{0,2}}(?P<gap>[{other}'\u2019\s])\d{{3}}(?:(?P=gap)\d{{3}})*"
    # India groups by hundreds above the first thousand.
    whole = rf"{thousands}|[1-9]\d?(?:,\d\d)+,\d{{3}}|\d+" if mark == "." else rf"{thousands}|\d+"
    return re.compile(
        rf"(?:{_UNIT}\s?(?=\())?(?P<debit>\()?(?P<sign>[-+]\s?(?={_UNIT}))?(?:{_UNIT}\s?)?(?(sign)|(?P<late>[-+])?)"
        rf"(?=[{mark}]?\d)(?P<whole>{whole})?(?:[{mark}](?P<fraction>\d{'*' if mark == '.' else '+'}))?"
        rf"(?P<power>[eE][-+]?\d+)?(?:\s?(?:%|{_UNIT}))?(?(debit)\))"
    )


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


def parse_number(text: str, mark: str) -> float:
    """The value of a cell whose decimal mark is `mark`, or NaN if it is no number."""
    if not (match := _GRAMMARS[mark].fullmatch(text.replace("\N{MINUS SIGN}", "-"))):
        return _TRUTHS.get(text.lower(), math.nan)
    whole = (match["whole"] or "0").replace(match["gap"] or ",", "")
    # To a spreadsheet 12% is 0.12, which is what its workbook holds.
    power = int((match["power"] or "e0")[1:]) - 2 * ("%" in text)
    value = float(f"{whole}.{match['fraction'] or 0}e{power}")
    return -value if match["debit"] or "-" in (match["sign"] or match["late"] or "") else value


def is_number(text: str) -> bool:
    """Whether a cell is a number with either decimal mark."""
    return not (math.isnan(parse_number(text, ".")) and math.isnan(parse_number(text, ",")))


def are_numbers(counts: Mapping[str, int]) -> bool:
    """Whether a column with so many of each filled cell is numbers, perhaps with a few slips.

    A word that recurs among few values, as "3+", is no slip.
    """
    if not (slips := [count for cell, count in counts.items() if not is_number(cell)]):
        return True
    are_few = sum(slips) <= max(1, _SLIPS * sum(counts.values())) and len(slips) < len(counts)
    return are_few and (len(counts) > _FEW_VALUES or max(slips) == 1)


def decimal_mark(cells: Iterable[str]) -> tuple[str | None, str | None]:
    """The mark that most of a column's cells show, if any does, and the first cell that has two values, as 1,250."""
    shown: Counter[str] = Counter()
    doubtful = None
    for cell in (cell for cell in cells if "." in cell or "," in cell):
        marks = [mark for mark in _GRAMMARS if not math.isnan(parse_number(cell, mark))]
        if len(marks) == 1:
            shown[marks[0]] += 1
        elif marks:
            doubtful = doubtful or cell
    return shown.most_common(1)[0][0] if shown else None, doubtful


def customary_mark(cell: str) -> str | None:
    """The mark of a doubtful cell where nothing else tells: a point in 1.250 and $1,250, but none in 1.250 €."""
    if cell.lstrip("(-+\N{MINUS SIGN}")[0] in _POINT_CURRENCIES:
        return "."
    return "." if "." in cell and not re.search(_CURRENCY, cell) else None
