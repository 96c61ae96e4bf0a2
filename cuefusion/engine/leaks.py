"""Leaves out of training the columns that would give the answer away."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from cuefusion.arrays import Array
from cuefusion.contracts.input_kind import Input, Source
from cuefusion.contracts.reading import Sources, fit_sources, recognise, unusual_columns
from cuefusion.errors import DataError, listing, warn
from cuefusion.samples.columns import columns_matching
from cuefusion.samples.leaks import Leak, find_leaks, report_leaks
from cuefusion.samples.view import ONLY_VIEW
from cuefusion.samples.views import Views


def without_leaks(views: Views, sources: Sources, labels: Any, may_drop: bool = False) -> Sources:
    """The sources, with each kind fitted again without the leaking columns, so that prediction skips those too.

    With `may_drop`, an input that has no column left is dropped, as long as some other remains.
    """
    tables = [input for input, source in sources.items() if _is_whole_table(input, source, views)]
    classes = _numbered(labels, len(views)) if tables else None
    rest = dict(sources)
    for input in tables:
        if (source := _narrowed(views, input, rest[input], classes, may_drop and len(rest) > 1)) is None:
            del rest[input]
        else:
            rest[input] = source
    return rest


def name_unread_columns(views: Views, sources: Sources) -> None:
    """Warn of the columns that no branch reads: ids, and any others of a table that some branch takes whole."""
    for name in dict.fromkeys(input.view for input in sources):
        view, inputs = views.view(name), [input for input in sources if input.view == name]
        read = {column for input in inputs for column in sources[input].kind.columns_ or ()}
        is_whole = any(input.columns is None for input in inputs)
        unread = defaultdict(list)
        for column in (column for column in unusual_columns(view) if column not in read and column not in view.kinds):
            if (kind := recognise(view.column(column))).default_branches is None or is_whole:
                unread[kind.noun].append(repr(column))
        for noun, columns in unread.items():
            warn(
                f"These columns hold {noun}, and are not features: {listing(columns)}. To use them, state their kind "
                "with kinds= or --kind, or give them a branch."
            )


def _is_whole_table(input: Input, source: Source, views: Views) -> bool:
    """Naming columns states that they are features, and so does giving one bare column as all the data."""
    kind = source.kind
    if input.columns is not None or input.view in views.keep or kind.holds != "vector":
        return False
    is_bare_column = list(views.views) == [ONLY_VIEW] and kind.columns_ is None and source.data.shape[1] == 1
    # Only a kind that hands on the columns as they are, or says where each came from, can be asked for fewer of them.
    return kind.origins is not None or (kind.n_features == source.data.shape[1] and not is_bare_column)


def _numbered(labels: Any, count: int) -> Array | None:
    """None also for faulty labels, which the target refuses in its own words."""
    try:
        values = np.ravel(labels)
        return pd.factorize(values)[0] if labels is not None and len(values) == count else None
    except (TypeError, ValueError):
        return None


def _narrowed(views: Views, input: Input, source: Source, classes: Array | None, may_drop: bool) -> Source | None:
    view, kind, names, data = views.view(input.view), source.kind, source.kind.columns_, source.data
    if kind.origins is not None:
        # Each column is judged by the first that it gives, which for a date is the time itself.
        firsts = {name: at for at, name in reversed(list(enumerate(kind.origins)))}
        names, data = tuple(firsts), data[:, list(firsts.values())]
    width = data.shape[1]
    stated = {at for at, name in enumerate(names or ()) if name in views.kinds}
    if leaks := _leaks(data, names, classes, view.values.index if hasattr(view.values, "iloc") else None, stated):
        kept = _kept(views.keep, names or [None] * width)
        if kind.origins is not None:
            # Category codes have no order, so one that seems to follow the labels is only a good cue.
            coded = {kind.origins[at] for at in kind.categorical}
            kept |= {at for at, leak in leaks.items() if leak is Leak.ORDER and (names or ())[at] in coded}
        leaks = {at: leak for at, leak in leaks.items() if at not in kept}
    if not leaks:
        return source
    example = names[min(leaks)] if names else min(leaks)
    to_keep = f"Views(..., keep=[{example!r}]), Branch(columns=...) or --keep"
    place = view.title.replace("The view", "the view", 1)
    report_leaks(leaks, names, place, to_keep, "Remove them")
    if len(leaks) == width:
        if may_drop:
            return None
        raise DataError(f"No column of {place} could be a feature. Remove the view, or give {to_keep}.")
    ends = pairwise([-1, *sorted(leaks), width])
    rest = Input(input.view, tuple(f"{before + 1}:{after}" for before, after in ends if after > before + 1))
    if kind.origins is not None:
        rest = Input(input.view, tuple(name for name in kind.columns_ or () if (names or ()).index(name) not in leaks))
    return fit_sources(views, [rest])[rest]


def _leaks(
    data: Any, names: Sequence[str] | None, classes: Array | None, index: Any, stated: set[int]
) -> dict[int, Leak]:
    if sparse.issparse(data):
        # Only a column that is mostly filled can count rows, and such columns are cheap to make dense.
        filled = np.flatnonzero(2 * np.bincount(data.indices, minlength=data.shape[1]) >= data.shape[0])
        return {int(filled[at]): leak for at, leak in find_leaks(data[:, filled].toarray(), None, classes).items()}
    if index is None or index.dtype.kind not in "iu" or index.is_monotonic_increasing:
        return find_leaks(data, names, classes, stated=stated)
    # An index remembers the order of rows that have been shuffled, and where stacked tables meet.
    if index.is_unique:
        return find_leaks(data, names, classes, orders=[np.argsort(index.to_numpy())], stated=stated)
    return find_leaks(data, names, classes, parts=np.cumsum(index == index[0]), stated=stated)


def _kept(keep: Sequence[str | int], names: Sequence[str | None]) -> set[int]:
    positions = {name: at for at, name in enumerate(names)}
    kept = set()
    for column in keep:
        if column in positions:
            kept.add(positions[column])
        else:
            kept.update(columns_matching(int(column) if str(column).isdecimal() else column, names))
    return kept
