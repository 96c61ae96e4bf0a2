"""Hands each view to the installed kind of input that claims it."""

from collections.abc import Iterable, Mapping
from functools import cache, partial
from typing import Any, TypeAlias

import attrs
import numpy as np

from cuefusion.arrays import length
from cuefusion.contracts.component import resolve
from cuefusion.contracts.cue import Cue
from cuefusion.contracts.faults import blaming, fitted_copy
from cuefusion.contracts.input_kind import Input, InputKind, Source
from cuefusion.contracts.registry import Registry, registry
from cuefusion.errors import DataError, PluginError, suggestion, warn
from cuefusion.samples.view import ONLY_VIEW, View
from cuefusion.samples.views import Views

Sources: TypeAlias = Mapping[Input, Source]


def installed_kinds() -> list[InputKind]:
    """The kinds that load, with the built-in ones first."""
    return _kinds_of(registry())


@cache
def _kinds_of(found: Registry) -> list[InputKind]:
    kinds = []
    for entry in sorted(found.entries, key=lambda entry: (entry.distribution != "cuefusion", entry.distribution)):
        try:
            kinds += [resolve("input", entry.qualified_name)] if entry.kind == "input" else []
        except PluginError as error:  # A broken kind must not stop the others from reading their own data.
            warn(f"{error}. Data of that kind will not be recognised.")
    return kinds


def recognise(view: View) -> InputKind:
    """The view's kind, not yet fitted: the one that the user stated, or else the one with the highest claim.

    A kind that the view's cues take goes before any other that claims it. Of equal claims, the first wins.
    """
    if view.values is None:
        raise DataError(f"No training sample has the view {view.name!r}.")
    names, taken = view.column_names or (), {cue.takes for cue in view.cues}
    index: Any = view.values.index if names else None
    is_by_subject = index is not None and isinstance(index.name, str) and not index.is_unique
    placed = partial(attrs.evolve, columns_=view.column_names, subject_=index.name if is_by_subject else None)
    if (stated := view.kinds.get(names[0] if len(names) == 1 else view.name)) is not None:
        return placed(resolve("input", stated))

    def rank(kind: InputKind) -> tuple[bool, float]:
        with blaming(kind):
            claim = float(kind.recognises(view))
        return claim > 0 and kind.holds in taken - {"any"}, claim

    if not (kinds := installed_kinds()):
        raise PluginError("No kind of input is installed. `cuefusion list-plugins` says which plugins did not load.")
    return placed(max(kinds, key=rank))


def unusual_columns(view: View) -> list[str]:
    """Of a DataFrame's several columns, those that need a kind of their own, as plain numbers do not."""
    if len(names := view.column_names or ()) < 2:
        return []
    others = {str(name) for name, dtype in view.values.dtypes.items() if dtype.kind not in "biuf"}
    return [name for name in names if name in others or name in view.kinds]


def recognise_columns(view: View) -> dict[str, InputKind]:
    """The kind of each of `unusual_columns`, not yet fitted."""
    return {name: attrs.evolve(recognise(view.column(name)), columns_=(name,)) for name in unusual_columns(view)}


def parts_of(view: View) -> list[tuple[View, InputKind]]:
    """What a view gives to read: itself, less the columns of a DataFrame that cannot join a matrix, and each of those.

    Columns whose kind has no branches, such as ids, are no part.
    """
    apart = {column: kind for column, kind in recognise_columns(view).items() if kind.holds != "vector"}
    whole = [(view, recognise(view))] if not apart or len(apart) < len(view.column_names or ()) else []
    return whole + [
        (attrs.evolve(view, columns=(column,)), kind)
        for column, kind in apart.items()
        if kind.default_branches is not None
    ]


def fit_sources(views: Views, inputs: Iterable[Input], cues: Iterable[tuple[Input, Cue]] = ()) -> Sources:
    """Read the training data, for the cues that will take it. Each source has its fitted kind."""
    kinds, cues = {}, list(cues)
    for input in inputs:
        own = tuple(cue for read, cue in cues if read == input)
        view = attrs.evolve(views.view(input.view, input.columns), cues=own)
        with blaming(kind := recognise(view)):
            kinds[input] = fitted_copy(kind, kind.fit(view))
    return {input: attrs.evolve(source, kind=kinds[input]) for input, source in read_sources(views, kinds).items()}


def name_among(views: Views, trained: str, inputs: Iterable[Input]) -> str:
    """What new data calls a view of training. With one view on each side, bare data needs no name."""
    is_alone = len(views.views) == 1 and all(input.view == trained for input in inputs)
    return next(iter(views.views)) if is_alone and ONLY_VIEW in (trained, *views.views) else trained


def read_sources(views: Views, kinds: Mapping[Input, InputKind]) -> Sources:
    """Read any data as the training data was."""
    sources = {}
    for input, kind in kinds.items():
        if (name := name_among(views, input.view, kinds)) not in views.views:
            raise DataError(
                f"The model needs a view named {name!r}. {suggestion(name, views.views)} "
                "If no sample has that view, give None for it."
            )
        if views[name] is None:
            sources[input] = Source(kind, None, np.zeros(len(views), dtype=bool))
            continue
        others = {other.columns_ for each, other in kinds.items() if each.view == input.view} - {kind.columns_, None}
        if others and kind.columns_ and not kind.numeric and not hasattr(views[name], "columns"):
            raise DataError(
                f"The model was trained on a table with columns such as {kind.columns_[0]!r}, and needs one."
            )
        with blaming(kind):
            sources[input] = source = kind.read(views.view(name, input.columns))
            if not length(source.data) == len(source.present) == len(views):
                raise PluginError(f"The input {kind} read {length(source.data)} samples of {len(views)}.")
    return sources


def decoded_by(kind: InputKind, sample: Any, max_side: int | None) -> Any:
    """One sample. A file that cannot be opened is the data's fault, and any other failure the kind's."""
    with blaming(kind):
        try:
            return kind.decode(sample, max_side)
        except OSError as error:
            raise DataError(error.strerror or str(error)) from error
