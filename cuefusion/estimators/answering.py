"""Applies a model to every sample that it can, and says what is wrong with the others."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from cuefusion.contracts.reading import read_sources
from cuefusion.contracts.samples import Samples
from cuefusion.data.unreadable import set_aside_unreadable
from cuefusion.engine.model import Model
from cuefusion.errors import DataError
from cuefusion.samples.views import Views

Answer = TypeVar("Answer")


def answer_each(
    model: Model, views: Views, answer: Callable[[Views], Sequence[Answer]], use_other_views: bool
) -> tuple[dict[int, Answer], dict[int, str]]:
    """The answers and the faults, by row. With `use_other_views`, a row with an unreadable file can have both."""

    def attempt(views: Views, faults: dict[int, str]) -> tuple[dict[int, Answer], dict[int, str]]:
        usable = model.graph.present(Samples(read_sources(views, model.kinds), np.arange(len(views))))
        faults = dict.fromkeys(np.flatnonzero(~usable).tolist(), "it has none of the model's cues") | faults
        if not use_other_views:
            usable[list(faults)] = False
        answers = answer(views if usable.all() else views[usable]) if usable.any() else []
        return dict(zip(np.flatnonzero(usable).tolist(), answers, strict=True)), dict(sorted(faults.items()))

    # Looking for unreadable files first would decode every file twice, and there are usually none.
    try:
        return attempt(views, {})
    except DataError:
        repaired, faults = set_aside_unreadable(views, model.kinds)
        if not faults:
            raise
    return attempt(repaired, faults)
