"""Strings that seldom repeat: free text, and ids."""

import re
from numbers import Number
from typing import Any, Self

import attrs
import numpy as np

from cuefusion.api import DataError, Example, InputKind, Source, View, learned
from cuefusion_builtin.inputs.cells import Claim, is_scalar_column, some_levels

# A word, or one character of a script that is written without spaces.
_WORD = re.compile(r"[^\s\u0e00-\u0eff\u2e80-\u9fff]+|\S")
_FEWEST_IDS, _NEARLY_ALL = 8, 0.95
_MANY_LEVELS = 50


@attrs.frozen
class Texts(InputKind):
    """Free text, in any script. Cues get a `str`.

    In a table whose training rows had blanks, a blank is the text "", since that too can be evidence.
    """

    has_blanks_: bool | None = learned()

    holds, noun, default_branches = "text", "texts", "cuefusion:text"

    def recognises(self, view: View) -> float:
        if not isinstance(view.first, str):
            return 0
        if not is_scalar_column(view) or not (levels := some_levels(view)[0]):
            return Claim.ANY_STRINGS
        words = np.mean([len(_WORD.findall(level[:200])) for level in levels])
        distinct, filled = _distinct_and_filled(view)
        is_varied = distinct > filled / 2 and (words >= 1.5 or distinct >= max(_NEARLY_ALL * filled, _FEWEST_IDS))
        return Claim.PROSE if is_varied or (words >= 5 and distinct > _MANY_LEVELS) else Claim.ANY_STRINGS

    def fit(self, view: View) -> Self:
        return attrs.evolve(self, has_blanks_=is_scalar_column(view) and not super().read(view).present.all())

    def read(self, view: View) -> Source:
        source = super().read(view)
        if not self.has_blanks_:
            return source
        texts = [text if present else "" for text, present in zip(source.data, source.present, strict=True)]
        return Source(self, texts, np.ones(len(texts), dtype=bool))

    def decode(self, sample: Any, max_side: int | None) -> str:
        if not isinstance(sample, str | Number):
            raise DataError(f"a text is a string, not a {type(sample).__name__}")
        return str(sample)


@attrs.frozen
class Ids(InputKind):
    """A column that only names its rows: single words with digits in them, which hardly ever repeat. It is left out."""

    holds, noun = "id", "ids"

    @classmethod
    def examples(cls) -> list[Example]:
        import pandas as pd

        return [Example(cls(), data=pd.DataFrame({"serial": [f"P{row}" for row in range(12)]}), labels=[0, 1] * 6)]

    def recognises(self, view: View) -> float:
        if not (isinstance(view.first, str) and is_scalar_column(view)):
            return 0
        distinct, filled = _distinct_and_filled(view)
        if distinct < max(_NEARLY_ALL * filled, _FEWEST_IDS):
            return 0
        coded = [len(_WORD.findall(level)) == 1 and any(map(str.isdigit, level)) for level in some_levels(view)[0]]
        return Claim.UNIQUE * bool(np.mean(coded) > 0.5)


def _distinct_and_filled(view: View) -> tuple[int, int]:
    """The numbers of distinct values and of cells, without the blanks."""
    codes, levels = view.levels
    blanks = int(np.count_nonzero(codes == levels.index(""))) if "" in levels else 0
    return len(levels) - ("" in levels), len(codes) - blanks
