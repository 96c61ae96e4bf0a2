"""Columns of dates and times."""

import re
import warnings
from collections.abc import Callable, Iterable
from functools import cache
from itertools import product
from typing import Any, Self

import attrs
import numpy as np

from cuefusion.api import Array, Example, InputKind, Source, View, learned
from cuefusion_builtin.inputs.cells import Claim, as_column, check_parsed, is_scalar_column, some_levels
from cuefusion_builtin.inputs.numeric import Numbers

# Of formats that read a column equally well, the earlier is taken.
_DAYS = ("%m/%d/%y", "%d/%m/%y", "%d.%m.%y", "%m-%d-%y", "%d-%m-%y", "%d-%b-%y", "%d %b %y", "%d/%b/%y", "%b %d, %y")
_DAYS_IN_FULL = (*(day.replace("%y", "%Y") for day in _DAYS), "%Y-%m-%d", "%Y/%m/%d", "%B %d, %Y", "%d %B %Y")
_MONTHS = ("%b-%y", "%b %y", "%b-%Y", "%b %Y", "%B %Y", "%m/%Y", "%m-%Y")
_TIMES = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p", "%I:%M%p", "%I:%M:%S%p")
_FORMATS = (
    *_DAYS,
    *_DAYS_IN_FULL,
    *_MONTHS,
    *_TIMES,
    *map("".join, product((*_DAYS, *_DAYS_IN_FULL), (" ", ", "), _TIMES)),
)
# Two numbers with a mark between them, or a number beside a word. Plain numbers and plain words are no dates.
_DATE_LIKE = re.compile(r"\d[-/:]\d|\d\.\d+\.\d|\d[- ][^\W\d]{3}|[^\W\d]{3}[- .]+\d")
_MOSTLY = 0.95
_PARTS: dict[str, Callable[[Any], Any]] = {
    "seconds": lambda times: (times - np.datetime64(0, "s")).total_seconds(),
    "day-of-year": lambda times: times.day_of_year,
    "day": lambda times: times.day,
    "weekday": lambda times: times.day_of_week,
    "hour": lambda times: times.hour + times.minute / 60,
}


@attrs.frozen
class Dates(InputKind):
    """Dates or times, as the seconds since 1970, the day of the year, of the month and of the week, and the hour.

    Parts that never vary in training are left out, and a time with a zone is taken in UTC.
    One format serves the whole column, so 03/04/2024 in a small file is read as training's dates were. Where both
    would do, the month comes before the day, unless points part them.
    """

    format_: str = learned()
    parts_: tuple[str, ...] = learned()
    untidy_: bool = learned()
    """Whether training had some cells that were no dates, so that such cells are taken for blanks."""

    holds, noun = "vector", "dates"

    @property
    def default_branches(self) -> Any:
        return Numbers().default_branches

    @classmethod
    def examples(cls) -> list[Example]:
        import pandas as pd

        days = [f"2024-{month:02}-{day:02}" for day in range(1, 10) for month in (1, 7)]
        return [Example(cls(), data=pd.DataFrame({"day": days}), labels=[0, 1] * 9)]

    def recognises(self, view: View) -> float:
        if not is_scalar_column(view) or view.cells.dtype.kind in "biufm":
            return 0
        levels = some_levels(_with_times(view))[0]
        if not levels or np.mean([len(level) < 50 and bool(_DATE_LIKE.search(level)) for level in levels[:20]]) < 0.5:
            return 0
        return Claim.PARSED * (_best_format(levels)[1] >= _MOSTLY)

    def fit(self, view: View) -> Self:
        levels = [level for level in _with_times(as_column(view, self.columns_)).levels[1] if level]
        format, share = _best_format(levels)
        values = _parts(_times(levels, format), _PARTS)
        varying = [name for name, own in zip(_PARTS, values.T, strict=True) if len(np.unique(own[~np.isnan(own)])) > 1]
        return attrs.evolve(self, format_=format, parts_=("seconds", *varying[1:]), untidy_=share < 1)

    def read(self, view: View) -> Source:
        column = _with_times(as_column(view, self.columns_))
        codes, levels = column.levels
        values = _parts(_times(levels, self.format_), self.parts_)
        if len(failed := np.flatnonzero(np.isnan(values[:, 0]))):
            # The standard form cannot be misread, and is what a column of real datetimes has.
            values[failed] = _parts(_times([levels[at] for at in failed], "ISO8601"), self.parts_)
        check_parsed(column, values[:, 0], f"dates of the form {self.format_}", self.untidy_)
        return Source(self, values[codes], ~np.isnan(values[codes, 0]))


def _with_times(column: View) -> View:
    """The column with each pandas period, such as a month or a quarter, as the time at which it starts."""
    import pandas as pd

    if not isinstance(column.first, pd.Period):
        return column
    if isinstance(column.cells.dtype, pd.PeriodDtype):
        return View(column.name, pd.Series(column.cells).dt.start_time)
    return View(column.name, pd.Series([getattr(cell, "start_time", cell) for cell in column.cells]))


def _outline(text: str) -> str:
    """A date or a format with 0 for each number and a for each word. They must agree for one to read the other."""
    text = re.sub(r"%[bBp]", "a", re.sub(r"%[dmyYHIMSf]", "0", text))
    return re.sub(r"\s+", " ", re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "0", text)))


@cache
def _outlines() -> dict[str, str]:
    return {format: _outline(format) for format in _FORMATS}


def _best_format(levels: list[str]) -> tuple[str, float]:
    """The format that reads most of these, and the share that it reads."""
    from pandas.tseries.api import guess_datetime_format

    seen = set(map(_outline, levels[:20]))
    formats = ["ISO8601", *(format for format, outline in _outlines().items() if outline in seen)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # pandas remarks on each guess whose day comes first.
        for level in levels[:: -(-len(levels) // 3) or 1]:
            orders = (False,) if level[:4].isdigit() else (True, False) if "." in level[:3] else (False, True)
            formats += [guess for first in orders if (guess := guess_datetime_format(level, first)) and "%Y" in guess]
    best = formats[0], 0.0
    for format in dict.fromkeys(formats if levels else ()):
        if (
            _times(levels[:20], format).notna().any()
            and (share := float(_times(levels, format).notna().mean())) > best[1]
        ):
            best = format, share
        if best[1] == 1:
            break
    return best


def _times(levels: list[str], format: str) -> Any:
    import pandas as pd  # Slow to import, and a model of images does not need it.

    return pd.to_datetime(levels, format=format, errors="coerce", utc=True).tz_localize(None)


def _parts(times: Any, names: Iterable[str]) -> Array:
    return np.column_stack([np.asarray(_PARTS[name](times), dtype=np.float64) for name in names])
