"""The contract for a kind of input, such as images or numbers."""

from __future__ import annotations

import os
from os import PathLike
from typing import Any, ClassVar, Self

import attrs
import numpy as np

from cuefusion.arrays import Array, Batch
from cuefusion.contracts.component import Component, learned
from cuefusion.samples.image import Masked
from cuefusion.samples.view import View, is_missing


@attrs.frozen
class InputKind(Component):
    """Recognises its values, reads them, and names their default branches.

    A kind whose samples are files declares `holds`, `noun`, `suffixes` and `default_branches`, and implements `decode`.
    A model keeps the fitted kind of each input, so that new data is read as the training data was, or refused.
    """

    kind: ClassVar[str] = "input"
    holds: ClassVar[str]
    """What a cue declares that it `takes`, to be given these samples."""
    noun: ClassVar[str]
    """The samples in a message, such as "images"."""
    suffixes: ClassVar[tuple[str, ...]] = ()
    """Of its files, in lower case. Folders and tables of such files can then be read."""
    self_contained: ClassVar[bool] = False
    """Whether a file's bytes alone decide what it decodes to. The feature cache can then skip decoding it."""
    numeric: ClassVar[bool] = False
    """Whether a file's cells are to be parsed as numbers for it, with the file's own decimal mark."""

    columns_: tuple[str, ...] | None = learned()
    """The columns that it reads, if training gave a DataFrame. The core sets this before `fit`."""
    subject_: str | None = learned()
    """The name of that DataFrame's index, if its values repeat. New files are joined on the column of that name."""

    @property
    def default_branches(self) -> Any:
        """For a model without a graph: a `Branch`, a dict of them, a `Fusion`, or the name of a recipe."""
        return None

    @property
    def n_features(self) -> int | None:
        """For the rows of a table, the width of the training view."""
        return None

    @property
    def categorical(self) -> tuple[int, ...]:
        """Which of the columns that `read` gives hold category codes: 0 for the commonest, and NaN for a new value."""
        return ()

    @property
    def origins(self) -> tuple[str, ...] | None:
        """For a kind that encodes a DataFrame, the column that each of those that `read` gives came from."""
        return None

    @property
    def decimals(self) -> dict[str, str]:
        """For a numeric kind, the decimal mark that each column had in training, where that is known."""
        return {}

    @property
    def takes_words(self) -> bool:
        """For a numeric kind, whether a file's column with other cells than numbers is handed on, and not refused."""
        return False

    @property
    def column_kinds(self) -> dict[str, InputKind]:
        """What each of its columns was taken for."""
        return dict.fromkeys(self.columns_ or (), self)

    def has_suffix(self, path: str | PathLike[str]) -> bool:
        return os.fspath(path).lower().endswith(self.suffixes)

    def recognises(self, view: View) -> float:
        """1 if the view is of this kind and 0 if not. The highest claim wins, so a value between is a fallback."""
        return isinstance(view.first, str | PathLike) and self.has_suffix(view.first)

    def fit(self, view: View) -> Self:
        """Learn from the training view whatever `read` and `decode` need."""
        return self

    def read(self, view: View) -> Source:
        """The view's samples. This is called on all of them at once, so leave costly work to `decode`."""
        is_column = self.columns_ is not None and hasattr(view.values, "columns")
        samples = list(view.select(self.columns_ or ()).iloc[:, 0] if is_column else view.values)
        return Source(self, samples, np.array([not is_missing(sample) for sample in samples], dtype=bool))

    def decode(self, sample: Any, max_side: int | None) -> Any:
        """One sample as cues take it, or a `DataError` that says why not.

        An `Image` may come out smaller, since no cue needs more than `max_side` pixels a side.
        """
        return sample


@attrs.frozen
class Input:
    """What a branch reads: a view, or some of its columns."""

    view: str
    columns: tuple[str | int, ...] | None = None
    untouched: bool = False
    """Whether its cue knows the columns itself, so that none may be dropped or encoded for it."""

    saved_as = "input"


@attrs.frozen(eq=False)
class Source:
    """One input's samples, read and checked."""

    kind: InputKind
    data: Batch
    """A list with an item to `decode` for each sample, or a matrix with a row for each."""
    present: Array
    """Which samples are not missing."""

    def name_of(self, row: int) -> str:
        """A sample as the user would know it, for messages."""
        sample = self.data[row] if isinstance(self.data, list) else None
        sample = sample.image if isinstance(sample, Masked) else sample
        return str(sample) if isinstance(sample, str | PathLike) else f"row {row}"
