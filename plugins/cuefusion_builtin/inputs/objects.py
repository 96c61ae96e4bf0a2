"""Samples of no known kind, and those that a cue wants as they were given."""

from typing import Any, Self

import attrs
import numpy as np

from cuefusion.api import DataError, Example, InputKind, Source, View, dense, is_missing, learned, listing, unmasked
from cuefusion_builtin.frame_rows import rows_of
from cuefusion_builtin.inputs.cells import Claim


@attrs.frozen
class Objects(InputKind):
    """Whatever no other kind claims. Only a cue that takes anything can read it, and gets each sample as given.

    For such cues it also keeps series of any length, and a DataFrame with its names and types.
    """

    form_: str | None = learned()
    """Either "frame", "series", "rows" for series that all had one length in training, or None for anything else."""

    holds, noun = "any", "arbitrary objects"

    @classmethod
    def examples(cls) -> list[Example]:
        return [Example(cls(), data=[{"size": 1}, {"size": 2}] * 3, labels=[0, 1] * 3)]

    def recognises(self, view: View) -> float:
        holds_words = isinstance(view.values, np.ndarray) and view.values.ndim == 2 and view.values.dtype.kind in "OU"
        return 1 if _form(view) or (holds_words and _is_untouched(view)) else Claim.ANYTHING

    def fit(self, view: View) -> Self:
        return attrs.evolve(self, form_=_form(view))

    def read(self, view: View) -> Source:
        if self.form_ == "frame":
            if not hasattr(view.values, "columns"):
                raise DataError(f"{view.title} must be a DataFrame, with the columns {listing(self.columns_ or ())}.")
            frame = view.select(self.columns_ or ())
            return Source(self, rows_of(frame), frame.notna().any(axis=1).to_numpy())
        if getattr(view.values, "ndim", None) == 2 and self.columns_ is None:
            values, positions = np.asarray(dense(view.values)), view.positions(view.values.shape[1])
            view = attrs.evolve(view, values=values if positions is None else values[:, positions])
        source = super().read(view)
        if self.form_ is None:
            return source
        series = [None if is_missing(each) else self._as_series(each, view) for each in source.data]
        return Source(self, series, np.array([not is_missing(each) for each in series]))

    def _as_series(self, sample: Any, view: View) -> Any:
        if self.form_ == "series":
            return np.array(sample) if isinstance(sample, list | tuple) else sample
        try:
            values = np.asarray(unmasked(sample))
            return values if values.dtype == np.float32 else values.astype(np.float64)  # As a table's row would be.
        except (TypeError, ValueError) as error:
            raise DataError(f"{view.title} should hold series of numbers: {error}") from error


def _is_untouched(view: View) -> bool:
    return any(getattr(cue, "untouched", False) for cue in view.cues)


def _form(view: View) -> str | None:
    if not view.cues or any(cue.takes != "any" for cue in view.cues):
        return None
    if (names := view.column_names) and _is_untouched(view):
        # One column may as well be texts or photos, which their own kinds read.
        return "frame" if len(names) > 1 or any(getattr(cue, "needs_table", False) for cue in view.cues) else None
    if (view.columns is not None and view.cells is None) or not _is_series(view.first):
        return None
    samples = view.values if view.cells is None else view.cells
    if len({len(each) for each in samples if hasattr(each, "__len__")}) > 1:
        return "series"
    # A function gets one at a time, so new series need not have the length that these happen to share.
    return "rows" if all(hasattr(cue, "function") for cue in view.cues) else None


def _is_series(sample: Any) -> bool:
    if isinstance(sample, list | tuple):
        return all(value is None or isinstance(value, int | float | np.number) for value in sample)
    return getattr(sample, "ndim", None) == 1 and np.asarray(sample).dtype.kind in "biuf"
