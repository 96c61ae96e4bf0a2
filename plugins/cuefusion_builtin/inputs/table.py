"""A DataFrame whose columns are of several kinds."""

import warnings
from typing import Any, Self

import attrs
import numpy as np

from cuefusion.api import (
    Array,
    DataError,
    Example,
    InputKind,
    Source,
    View,
    learned,
    listing,
    recognise_columns,
    unusual_columns,
)
from cuefusion_builtin.inputs.cells import Claim
from cuefusion_builtin.inputs.numeric import Numbers


@attrs.frozen
class Table(InputKind):
    """A DataFrame's numbers, categories and dates as one matrix. Each column is read by its own kind of input.

    Any installed kind that holds "vector" can be such a column. The others, such as text, need branches of their own.
    """

    parts_: tuple[InputKind, ...] = learned()
    """The plain numbers together, if there are any, and then a fitted kind for each other column."""
    widths_: tuple[int, ...] = learned()
    """How many of the matrix's columns each part gives."""
    width_: int = learned()

    holds, noun = "vector", "a table"

    @property
    def default_branches(self) -> Any:
        return Numbers().default_branches

    @classmethod
    def examples(cls) -> list[Example]:
        import pandas as pd

        frame = pd.DataFrame({"size": np.sqrt(np.arange(18) % 5), "color": ["red", "blue", None] * 6})
        return [Example(cls(), data=frame, labels=[0, 1, 2] * 6)]

    @property
    def n_features(self) -> int:
        return self.width_

    @property
    def categorical(self) -> tuple[int, ...]:
        starts = np.cumsum([0, *self.widths_]).tolist()
        return tuple(start + at for part, start in zip(self.parts_, starts, strict=False) for at in part.categorical)

    @property
    def origins(self) -> tuple[str, ...]:
        names = [(part.columns_ or (), width) for part, width in zip(self.parts_, self.widths_, strict=True)]
        return tuple(name for own, width in names for name in (own * width if len(own) == 1 else own))

    @property
    def column_kinds(self) -> dict[str, InputKind]:
        return {name: part for part in self.parts_ or () for name in part.columns_ or ()}

    def recognises(self, view: View) -> float:
        return Claim.MIXED * bool(unusual_columns(view))

    def fit(self, view: View) -> Self:
        kinds = recognise_columns(view)
        plain = tuple(name for name in view.column_names or () if name not in kinds)
        parts: list[InputKind] = [Numbers(columns_=plain, width_=len(plain)).with_units(view)] if plain else []
        parts += [kind.fit(view.column(name)) for name, kind in kinds.items() if kind.holds == self.holds]
        if not parts:
            raise DataError(f"{view.title} has no column of numbers, categories or dates.")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # `read` says the same once more.
            widths = tuple(_read(part, view).data.shape[1] for part in parts)
        names = tuple(name for part in parts for name in part.columns_ or ())
        return attrs.evolve(self, columns_=names, parts_=tuple(parts), widths_=widths, width_=view.values.shape[1])

    def for_one_class(self) -> Self:
        parts = tuple(part.for_one_class() if hasattr(part, "for_one_class") else part for part in self.parts_)
        return attrs.evolve(self, parts_=parts)

    def read(self, view: View) -> Source:
        if not hasattr(view.values, "columns"):
            raise DataError(
                f"{view.title} must be a DataFrame, with columns such as {listing(self.columns_ or (), 3)}."
            )
        view.select(self.columns_ or ())  # This names all the absent columns at once.
        sources = [_read(part, view) for part in self.parts_]
        filled = [source.present & np.logical_not(_blank(source)) for source in sources]
        return Source(self, np.hstack([source.data for source in sources]), np.any(filled, axis=0))


def _read(part: InputKind, view: View) -> Source:
    first, *others = part.columns_ or ()
    return part.read(view if others else view.column(first))


def _blank(source: Source) -> Array | bool:
    """A blank category is a value, but a row of nothing but blanks is a missing view."""
    levels = getattr(source.kind, "levels_", ())
    return "" in levels and source.data[:, 0] == levels.index("")
