"""One view on its way to a kind of input."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from cuefusion.arrays import Array
from cuefusion.errors import DataError, listing
from cuefusion.samples.columns import column_positions

ONLY_VIEW = "X"
"""The name of the view when the user gave bare data."""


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
        samples = self.values
        if len(names := self.column_names or ()) == 1:
            samples = self.select(names).iloc[:, 0]
        if getattr(samples, "ndim", None) == 2:
            return None
        return next((sample for sample in samples if not is_missing(sample)), None)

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


def is_missing(sample: Any) -> bool:
    """Whether a sample is None, NaN, or an array of nothing but NaN."""
    if isinstance(sample, np.ndarray) and sample.dtype.kind == "f" and sample.size:
        return bool(np.isnan(sample.flat[0]) and np.isnan(sample).all())
    # pandas' NA is recognised by name, since importing pandas is slow.
    return sample is None or (isinstance(sample, float) and np.isnan(sample)) or type(sample).__name__ == "NAType"
