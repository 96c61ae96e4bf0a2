"""One view on its way to a kind of input."""

import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from cuefusion.arrays import Array
from cuefusion.errors import DataError, listing
from cuefusion.samples.columns import column_positions

ONLY_VIEW = "X"
"""The name of the view when the user gave bare data."""
UNKNOWN = ["", *"NA na N/A n/a #N/A <NA> NaN nan NAN NULL null None ? - .".split()]  # noqa: SIM905
"""The ways in which people write that a cell is blank."""
_BLANKS = frozenset(UNKNOWN)


@attrs.frozen(eq=False)
class View:
    """A view as the user gave it, and which of its columns a branch reads."""

    name: str
    values: Any
    columns: tuple[str | int, ...] | None = None
    value_range: tuple[float, float] | None = None
    """The values of black and white, if the user stated them."""
    cues: tuple[Any, ...] = ()
    """In training, the cues that will read it."""
    kinds: Mapping[str, str] = attrs.Factory(dict)
    """The kinds of input that the user stated, by the name of a column or a view."""
    decimals: Mapping[str, str] = attrs.Factory(dict)
    """The decimal marks that a file or the user gave, by the name of a column."""

    @property
    def title(self) -> str:
        """The view as the subject of a sentence."""
        return self.name if self.name == ONLY_VIEW else f"The view {self.name!r}"

    @cached_property
    def column_names(self) -> tuple[str, ...] | None:
        """The names of the columns that are read, if the values are a DataFrame."""
        if not hasattr(self.values, "columns"):
            return None
        names = [str(column) for column in self.values.columns]
        positions = column_positions(self.columns, names, self.title)
        return tuple(names if positions is None else (names[position] for position in positions))

    @cached_property
    def first(self) -> Any:
        """The first sample that is not missing. None if there is none, or if the samples are rows of a table."""
        samples = self.values if self.cells is None else self.cells
        if getattr(samples, "ndim", None) == 2:
            return None
        return next((sample for sample in samples if not is_missing(sample)), None)

    @cached_property
    def cells(self) -> Any:
        """The pandas Series, if the view is one or reads one column of a DataFrame. Otherwise None."""
        if len(names := self.column_names or ()) == 1:
            return self.select(names).iloc[:, 0]
        return self.values if hasattr(self.values, "factorize") else None

    @cached_property
    def levels(self) -> tuple[Array, list[str]]:
        """The distinct cells as tidy text, and each cell's position among them. Every kind of blank is ""."""
        codes, values = self.cells.factorize(use_na_sentinel=False)
        numbers: dict[str, int] = {}
        merged = [numbers.setdefault(_as_text(value), len(numbers)) for value in values.tolist()]
        return np.array(merged)[codes], list(numbers)

    def column(self, name: str) -> "View":
        """One column of the DataFrame, as a view of its own."""
        is_plain = name in self.values.columns and self.values.columns.is_unique
        cells = self.values[name] if is_plain else self.select([name]).iloc[:, 0]
        return View(name, cells, None, self.value_range, kinds=self.kinds, decimals=self.decimals)

    def positions(self, width: int) -> Array | None:
        """Where the columns that are read lie among the view's `width` columns. None if all are read."""
        names = [str(name) for name in self.values.columns] if hasattr(self.values, "columns") else [None] * width
        return column_positions(self.columns, names, self.title)

    def select(self, names: Sequence[str]) -> Any:
        """The DataFrame's columns of these names, in this order."""
        counts = Counter(map(str, self.values.columns))
        if absent := [name for name in names if not counts[name]]:
            raise DataError(f"{self.title} lacks columns that the model was trained on: {listing(absent)}.")
        if repeated := dict.fromkeys(name for name in names if counts[name] > 1):
            raise DataError(
                f"{self.title} has more than one column named {listing(repeated)}, so they cannot be told apart."
            )
        positions = {str(column): position for position, column in enumerate(self.values.columns)}
        return self.values.iloc[:, [positions[name] for name in names]]


def _as_text(cell: Any) -> str:
    """A whole number reads the same whether or not blanks made its column one of floats."""
    if is_missing(cell):
        return ""
    text = unicodedata.normalize(
        "NFC", str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()
    )
    return "" if text in _BLANKS else text


def is_missing(sample: Any) -> bool:
    """Whether a sample is None, NaN, or an array of nothing but NaN."""
    if isinstance(sample, np.ndarray) and sample.dtype.kind == "f" and sample.size:
        return bool(np.isnan(sample.flat[0]) and np.isnan(sample).all())
    # pandas' NA is recognised by name, since importing pandas is slow.
    return (
        sample is None
        or (isinstance(sample, float) and np.isnan(sample))
        or type(sample).__name__ in ("NAType", "NaTType")
    )
