"""Applies a model to every sample that it can, and says what is wrong with the others."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from cuefusion.data.sources import read_sources
from cuefusion.data.unreadable import set_aside_unreadable
from cuefusion.data.views import Views
from cuefusion.errors import DataError
from cuefusion.graph.model import Model
from cuefusion.graph.one_class_model import OneClassModel
from cuefusion.graph.samples import Samples
from cuefusion.graph.store import Store

Answer = TypeVar("Answer")


def answer_each(
    model: Model | OneClassModel, views: Views, answer: Callable[[Views], Sequence[Answer]], use_other_views: bool
) -> tuple[dict[int, Answer], dict[int, str]]:
    """The answers and the faults, by row. With `use_other_views`, a row with an unreadable image can have both."""

    def attempt(views: Views, faults: dict[int, str]) -> tuple[dict[int, Answer], dict[int, str]]:
        usable = model.graph.present(Samples(Store(read_sources(views, model.layouts)), np.arange(len(views))))
        faults = dict.fromkeys(np.flatnonzero(~usable).tolist(), "it has none of the model's cues") | faults
        if not use_other_views:
            usable[list(faults)] = False
        answers = answer(views if usable.all() else views[usable]) if usable.any() else []
        return dict(zip(np.flatnonzero(usable).tolist(), answers, strict=True)), dict(sorted(faults.items()))

    # Looking for unreadable images first would decode every image twice, and there are usually none.
    try:
        return attempt(views, {})
    except DataError:
        repaired, faults = set_aside_unreadable(views, model.layouts)
        if not faults:
            raise
    return attempt(repaired, faults)
