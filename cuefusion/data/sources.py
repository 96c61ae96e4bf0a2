"""The user's data, read through the layouts of a model's inputs."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from cuefusion.arrays import Array, Batch
from cuefusion.data.image import Masked
from cuefusion.data.layouts import Input, Layout, ListLayout
from cuefusion.data.views import Views, count_rows
from cuefusion.errors import DataError, suggestion

ONLY_VIEW = "X"
"""The name of the view when the user gave bare data."""


@attrs.frozen(eq=False)
class Source:
    """One input's samples."""

    layout: Layout
    data: Batch
    present: Array

    def name_of(self, row: int) -> str:
        """A sample as the user would know it, for messages."""
        sample = self.data[row] if isinstance(self.data, list) else None
        sample = sample.image if isinstance(sample, Masked) else sample
        return str(sample) if isinstance(sample, str | PathLike) else f"row {row}"


def as_views(data: Any) -> Views:
    """Whatever was given as X, as `Views` with at least one sample."""
    if sparse.issparse(data) or not isinstance(data, Views | Mapping):
        if hasattr(data, "__array__") and not hasattr(data, "shape"):
            data = np.asarray(data)
        if hasattr(data, "__next__"):
            data = list(data)
        if count_rows(data) and getattr(data, "ndim", None) == 1 and data.dtype.kind in "biufc":
            raise DataError("X is one row or one column of numbers. Reshape your data to (samples, features).")
        data = {ONLY_VIEW: data}
    views = data if isinstance(data, Views) else Views(data)
    if not len(views):
        raise DataError("X has no samples.")
    return views


def read_sources(views: Views, layouts: Mapping[Input, Layout]) -> dict[Input, Source]:
    needed = {input.view for input in layouts}
    sources = {}
    for input, layout in layouts.items():
        # With one view on each side, bare data needs no name.
        renamed = len(needed) == len(views.views) == 1 and ONLY_VIEW in (*needed, *views.views)
        name = next(iter(views.views)) if renamed else input.view
        if name not in views.views:
            raise DataError(
                f"The model needs a view named {name!r}. {suggestion(name, views.views)} "
                "If no sample has that view, give None for it."
            )
        if views.value_range is not None and isinstance(layout, ListLayout):
            layout = layout.with_range(views.value_range)
        if views[name] is None:
            sources[input] = Source(layout, None, np.zeros(len(views), dtype=bool))
        else:
            sources[input] = Source(layout, *layout.read(views[name], view_title(name)))
    return sources


def view_title(name: str) -> str:
    return name if name == ONLY_VIEW else f"The view {name!r}"
