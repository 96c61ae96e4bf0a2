"""Hands each view to the installed kind of input that claims it."""

from collections.abc import Iterable, Mapping
from functools import cache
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
    """The kind with the highest claim on a view, not yet fitted. Of equal claims, the first wins."""
    if view.values is None:
        raise DataError(f"No training sample has the view {view.name!r}.")

    def claim(kind: InputKind) -> float:
        with blaming(kind):
            return float(kind.recognises(view))

    if not (kinds := installed_kinds()):
        raise PluginError("No kind of input is installed. `cuefusion list-plugins` says which plugins did not load.")
    return attrs.evolve(max(kinds, key=claim), columns_=view.column_names)


def fit_sources(views: Views, inputs: Iterable[Input], cues: Iterable[tuple[Input, Cue]] = ()) -> Sources:
    """Read the training data, for the cues that will take it. Each source has its fitted kind."""
    kinds, cues = {}, list(cues)
    for input in inputs:
        own = tuple(cue for read, cue in cues if read == input)
        view = attrs.evolve(views.view(input.view, input.columns), cues=own)
        with blaming(kind := recognise(view)):
            kinds[input] = fitted_copy(kind, kind.fit(view))
    return {input: attrs.evolve(source, kind=kinds[input]) for input, source in read_sources(views, kinds).items()}


def read_sources(views: Views, kinds: Mapping[Input, InputKind]) -> Sources:
    """Read any data as the training data was."""
    needed = {input.view for input in kinds}
    # With one view on each side, bare data needs no name.
    renamed = len(needed) == len(views.views) == 1 and ONLY_VIEW in (*needed, *views.views)
    sources = {}
    for input, kind in kinds.items():
        name = next(iter(views.views)) if renamed else input.view
        if name not in views.views:
            raise DataError(
                f"The model needs a view named {name!r}. {suggestion(name, views.views)} "
                "If no sample has that view, give None for it."
            )
        if views[name] is None:
            sources[input] = Source(kind, None, np.zeros(len(views), dtype=bool))
            continue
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
