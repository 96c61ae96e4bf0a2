"""Columns of values that repeat."""

from typing import Any, Self

import attrs
import numpy as np

from cuefusion.api import Example, InputKind, Source, View, learned
from cuefusion_builtin.inputs.cells import Claim, as_column, is_scalar_column
from cuefusion_builtin.inputs.numeric import Numbers


@attrs.frozen
class Categories(InputKind):
    """A column of values that repeat, as codes from 0 for the commonest. A value that training never saw is NaN.

    A blank is a value too, if training had any. A value that is spelt differently from training's, as 7 for 007 or
    TRUE for True, is taken for the one that it resembles.
    """

    levels_: tuple[str, ...] = learned()

    holds, noun, categorical = "vector", "categories", (0,)

    @property
    def default_branches(self) -> Any:
        return Numbers().default_branches

    @classmethod
    def examples(cls) -> list[Example]:
        import pandas as pd

        return [Example(cls(), data=pd.DataFrame({"color": ["red", "blue", None] * 6}), labels=[0, 1, 2] * 6)]

    def recognises(self, view: View) -> float:
        if not is_scalar_column(view):
            return 0
        import pandas as pd

        is_declared = view.cells.dtype.name == "category" and len(view.levels[1]) < len(view.cells) / 2
        return Claim.MIXED if is_declared or isinstance(view.first, pd.Interval) else Claim.REPEATING

    def fit(self, view: View) -> Self:
        codes, levels = as_column(view, self.columns_).levels
        counts = np.bincount(codes)
        return attrs.evolve(self, levels_=tuple(level for _, level in sorted(zip(-counts, levels, strict=True))))

    def read(self, view: View) -> Source:
        codes, levels = as_column(view, self.columns_).levels
        known = {level: code for code, level in enumerate(self.levels_)}
        if any(level not in known for level in levels):
            alike = {_loosely(level): code for level, code in reversed(known.items())}
            known |= {
                level: alike[_loosely(level)] for level in levels if level not in known and _loosely(level) in alike
            }
        values = np.array([known.get(level, np.nan) for level in levels], dtype=np.float64)
        present = np.array([bool(level) or level in known for level in levels])
        return Source(self, values[codes, None], present[codes])


def _loosely(level: str) -> str | float:
    """What stays of a value when a spreadsheet or a reader of files has had its way with it."""
    try:
        return float(level)
    except ValueError:
        return level.casefold()
