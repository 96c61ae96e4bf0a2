"""The contract for turning one cue's evidence into margins."""

from __future__ import annotations

from typing import ClassVar, Literal, Self, TypeAlias

import attrs
import numpy as np

from cuefusion.arrays import Array, Batch
from cuefusion.contracts.component import Component
from cuefusion.contracts.faults import blaming
from cuefusion.contracts.task import Task
from cuefusion.errors import PluginError

Reads: TypeAlias = Literal["features", "kernel", "distance"]


@attrs.frozen
class BaseLearner(Component):
    """A margin classifier. Most learners declare `reads` and implement `fit` and `margins`.

    `data` has a row for each sample: its features, or its kernel values or distances to the training samples.
    """

    kind: ClassVar[str] = "learner"
    accepts: ClassVar[tuple[str, ...]] = ("vector", "histogram")
    """What the cue must give, for a learner that reads features."""

    @property
    def reads(self) -> Reads:
        return "features"

    @property
    def support(self) -> Array | None:
        """Ascending positions of the training samples that `margins` needs as columns. None is all of them."""
        return None

    def fit(self, data: Batch, task: Task) -> Self:
        """Learn from `task.labels` and `task.weights`. The task has two classes or more, and samples of each."""
        raise NotImplementedError(f"{type(self).__name__} must implement fit")

    def margins(self, data: Batch) -> Array:
        """(samples, classes) scores, higher for the likelier class; or for two classes, the second one's alone."""
        raise NotImplementedError(f"{type(self).__name__} must implement margins")


def checked_margins(learner: BaseLearner, data: Batch, n_samples: int, n_classes: int) -> Array:
    """A fitted learner's margins with a column for every class, or an error that names the learner."""
    with blaming(learner):
        margins = np.asarray(learner.margins(data), dtype=np.float64)
    if n_classes == 2 and margins.shape in ((n_samples,), (n_samples, 1)):
        margins = margins.reshape(-1, 1) * [-1.0, 1.0]
    if margins.shape != (n_samples, n_classes):
        raise PluginError(f"The learner {learner} gave margins of shape {margins.shape}, not {(n_samples, n_classes)}.")
    if not np.isfinite(margins).all():
        raise PluginError(f"The learner {learner} gave margins that are NaN or infinite.")
    return margins
