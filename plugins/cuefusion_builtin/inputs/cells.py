"""What the kinds of column have in common."""

from datetime import date, time, timedelta
from numbers import Number

import numpy as np

from cuefusion.api import Array, DataError, View, listing, warn


class Claim:
    """The built-in kinds' claims. All are below 1, so that a plugin that is sure of its own data wins."""

    ANYTHING, ANY_STRINGS = 0.01, 0.02
    REPEATING, PROSE, UNIQUE, PARSED = 0.03, 0.04, 0.05, 0.06
    FILES, PLAIN, MIXED = 0.1, 0.9, 0.95


_LEVELS_SEEN = 200


def is_scalar_column(view: View) -> bool:
    """Whether the view is a column of single values, which no cue wants as they were given."""
    if view.cells is None or any(cue.takes == "any" for cue in view.cues):
        return False
    import pandas as pd  # Slow to import, and a model of images does not need it.

    scalars = str | Number | np.generic | date | time | timedelta | pd.Interval | pd.Period
    return view.first is None or isinstance(view.first, scalars)


def some_levels(view: View) -> tuple[list[str], Array]:
    """Up to a few hundred of a column's distinct values that are not blank, and how many cells have each."""
    codes, levels = view.levels
    chosen = [at for at in range(0, len(levels), -(-len(levels) // _LEVELS_SEEN)) if levels[at]]
    return [levels[at] for at in chosen], np.bincount(codes)[chosen]


def as_column(view: View, names: tuple[str, ...] | None) -> View:
    """The trained column of new data, which may also come alone as a list or an array."""
    if names is not None and hasattr(view.values, "columns"):
        return view.column(names[0])
    if view.cells is not None:
        return view
    import pandas as pd  # Slow to import, and a model of images does not need it.

    if (values := np.asarray(view.values, dtype=object)).shape[1:] not in ((), (1,)):
        raise DataError(f"{view.title} should be one column, but has shape {values.shape}.")
    return View(view.name, pd.Series(values.ravel()))


def check_parsed(view: View, values: Array, wanted: str, tolerated: bool) -> None:
    """Name the filled levels that gave NaN. They are refused unless `tolerated` and some others parsed."""
    levels = view.levels[1]
    if failed := [level for level, value in zip(levels, values, strict=True) if level and np.isnan(value)]:
        problem = f"The column {view.name!r} has cells that are not {wanted}: {listing(map(repr, failed), 3)}."
        if not tolerated or np.isnan(values).all():
            raise DataError(f"{problem} Correct them, or leave them blank.")
        warn(f"{problem} They are read as blank. If the column is of another kind, state that with kinds= or --kind.")
