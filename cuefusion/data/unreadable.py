"""Finds the files that cannot be read, so that the work can go on without them."""

from collections.abc import Mapping

import attrs
import numpy as np

from cuefusion.arrays import blocks
from cuefusion.contracts.input_kind import Input, InputKind, Source
from cuefusion.contracts.reading import decoded_by, fit_sources, parts_of, read_sources
from cuefusion.data.dataset import Dataset
from cuefusion.errors import DataError, warn
from cuefusion.runtime import progress
from cuefusion.runtime.threads import parallel_map
from cuefusion.samples.views import Views


def set_aside_unreadable(views: Views, kinds: Mapping[Input, InputKind]) -> tuple[Views, dict[int, str]]:
    """The views with each unreadable sample marked as missing, and for each such row the reason."""
    repaired = dict(views.views)
    reasons: dict[int, str] = {}
    for input, source in read_sources(views, kinds).items():
        if faults := _faults(source):
            samples = [None if row in faults else sample for row, sample in enumerate(source.data)]
            view, column = repaired[input.view], source.kind.columns_
            repaired[input.view] = (
                view.assign(**{column[0]: samples}) if column and hasattr(view, "assign") else samples
            )
            reasons |= faults
    return views.replacing(repaired), dict(sorted(reasons.items()))


def without_unreadable(dataset: Dataset) -> Dataset:
    """A sample whose file is unreadable stays if it has another view, and otherwise goes."""
    parts = (part for name in dataset.data.views for part, _ in parts_of(dataset.data.view(name)))
    sources = fit_sources(dataset.data, (Input(part.name, part.columns) for part in parts))
    kinds = {input: source.kind for input, source in sources.items()}
    views, reasons = set_aside_unreadable(dataset.data, kinds)
    if not reasons:
        return dataset
    noun = " and ".join(dict.fromkeys(kind.noun for kind in kinds.values() if kind.suffixes))
    lines = [f"{dataset.ids[row]}: {reason}" for row, reason in reasons.items()]
    warn("\n  ".join([f"{len(lines)} of the {noun} cannot be read, and are left out:", *lines]))
    if not (usable := np.any([source.present for source in read_sources(views, kinds).values()], axis=0)).any():
        raise DataError(f"None of the {noun} can be read.")
    return attrs.evolve(dataset, data=views).take(usable)


def _faults(source: Source) -> dict[int, str]:
    if not source.kind.suffixes:
        return {}
    rows, faults = np.flatnonzero(source.present).tolist(), {}

    def check(block: slice) -> None:
        for row in rows[block]:
            try:
                decoded_by(source.kind, source.data[row], 1)
            except DataError as error:
                faults[row] = str(error)
        advance(block.stop - block.start)

    with progress.stage(f"Checking {source.kind.noun}", len(rows)) as advance:
        parallel_map(check, blocks(len(rows), 16))
    return faults
