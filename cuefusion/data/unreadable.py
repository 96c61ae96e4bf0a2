"""Finds the images that cannot be read, so that the work can go on without them."""

import warnings
from collections.abc import Mapping

import attrs
import numpy as np

from cuefusion import progress
from cuefusion.arrays import blocks
from cuefusion.data.dataset import Dataset
from cuefusion.data.layouts import Input, Layout, ListLayout, learn_layout
from cuefusion.data.sources import Source, read_sources, view_title
from cuefusion.data.views import Views
from cuefusion.errors import DataError
from cuefusion.threads import parallel_map


def set_aside_unreadable(views: Views, layouts: Mapping[Input, Layout]) -> tuple[Views, dict[int, str]]:
    """The views with each unreadable image marked as missing, and for each such row the reason."""
    repaired = dict(views.views)
    reasons: dict[int, str] = {}
    for input, source in read_sources(views, layouts).items():
        if faults := _faults(source):
            images = [None if row in faults else sample for row, sample in enumerate(source.data)]
            view, column = repaired[input.view], getattr(source.layout, "column", None)
            repaired[input.view] = view.assign(**{column: images}) if column and hasattr(view, "assign") else images
            reasons |= faults
    return views.replacing(repaired), dict(sorted(reasons.items()))


def without_unreadable(dataset: Dataset) -> Dataset:
    """A sample whose image is unreadable stays if it has another view, and otherwise goes."""
    layouts = {
        Input(name): learn_layout(view, None, view_title(name), dataset.data.value_range)
        for name, view in dataset.data.views.items()
    }
    views, reasons = set_aside_unreadable(dataset.data, layouts)
    if not reasons:
        return dataset
    lines = [f"{dataset.ids[row]}: {reason}" for row, reason in reasons.items()]
    warnings.warn("\n  ".join([f"{len(lines)} of the images cannot be read, and are left out:", *lines]), stacklevel=2)
    if not (usable := np.any([source.present for source in read_sources(views, layouts).values()], axis=0)).any():
        raise DataError("None of the images can be read.")
    return attrs.evolve(dataset, data=views).take(usable)


def _faults(source: Source) -> dict[int, str]:
    if not isinstance(layout := source.layout, ListLayout) or layout.kind != "images":
        return {}
    rows, faults = np.flatnonzero(source.present).tolist(), {}

    def check(block: slice) -> None:
        for row in rows[block]:
            try:
                layout.image(source.data[row], max_side=1)
            except DataError as error:
                faults[row] = str(error)
        advance(block.stop - block.start)

    with progress.stage("Checking images", len(rows)) as advance:
        parallel_map(check, blocks(len(rows), 16))
    return faults
