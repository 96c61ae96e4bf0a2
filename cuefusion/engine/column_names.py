"""scikit-learn's rule for a table that has column names on only one side of training: go by position, and warn."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from cuefusion.contracts.input_kind import Input, InputKind
from cuefusion.contracts.reading import name_among
from cuefusion.errors import warn
from cuefusion.samples.frames import names_of
from cuefusion.samples.view import View
from cuefusion.samples.views import Views

ColumnNames: TypeAlias = dict[str, tuple[str, ...]]
"""By view, for those that are DataFrames."""

_BY_POSITION = "Its columns are taken to be in the order of training."


def column_names(views: Views, inputs: Iterable[Input]) -> ColumnNames:
    return {input.view: names for input in inputs if (names := names_of(views[input.view]))}


def named_as_trained(views: Views, kinds: Mapping[Input, InputKind], names: ColumnNames | None) -> Views:
    """New views, in which an array that stands for a table of several kinds of column has that table's names."""
    named = {}
    for trained in dict.fromkeys(input.view for input in kinds):
        if views.views.get(name := name_among(views, trained, kinds)) is None:
            continue
        view, columns = views.view(name), (names or {}).get(trained)
        own = [kind for input, kind in kinds.items() if input.view == trained]
        if names_of(view.values) and all(kind.n_features and kind.columns_ is None for kind in own):
            warn(f"{view.title} has feature names, but the model was fitted without feature names. {_BY_POSITION}")
        elif columns and not hasattr(view.values, "columns") and _width(view) == len(columns):
            warn(
                f"{view.title} does not have valid feature names, but the model was fitted with feature names. "
                + _BY_POSITION
            )
            if _needs_a_frame(view.values, own):
                import pandas as pd  # Slow to import, and a model of images does not need it.

                named[name] = pd.DataFrame(view.values, columns=list(columns)).infer_objects()
    return views.replacing(views.views | named) if named else views


def _width(view: View) -> int | None:
    """Of a matrix or a list of rows."""
    if getattr(view.values, "ndim", None) == 2:
        return view.values.shape[1]
    return len(view.first) if isinstance(view.first, list | tuple) or getattr(view.first, "ndim", None) == 1 else None


def _needs_a_frame(values: Any, kinds: list[InputKind]) -> bool:
    if not all(kind.numeric for kind in kinds):
        return isinstance(values, np.ndarray | list) and not any(row is None for row in values)
    return isinstance(values, np.ndarray) and values.ndim == 2 and values.dtype.kind in "OU"
