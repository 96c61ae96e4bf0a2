"""The contract for turning one cue's evidence into margins."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, Literal, Self, TypeAlias

import attrs
import numpy as np

from cuefusion.arrays import Array, Batch, take
from cuefusion.components.component import Component
from cuefusion.components.cue import Cue
from cuefusion.components.faults import blaming, fitted_copy
from cuefusion.errors import PluginError
from cuefusion.threads import parallel_map

if TYPE_CHECKING:
    from cuefusion.graph.task import Task

Reads: TypeAlias = Literal["features", "kernel", "distance"]


@attrs.frozen
class BaseLearner(Component):
    """A margin classifier. Most learners declare `reads` and implement `fit` and `margins`.

    `data` has a row for each sample: its features, or its kernel values or distances to the training samples.
    """

    kind: ClassVar[str] = "learner"
    accepts: ClassVar[tuple[str, ...]] = ("vector", "histogram")
    """What the cue must give, for a learner that reads features."""
    handles_one_class: ClassVar[bool] = False
    """Whether it can learn from one class alone, as `FusionDetector` needs."""

    @property
    def reads(self) -> Reads:
        return "features"

    @property
    def support(self) -> Array | None:
        """Ascending positions of the training samples that `margins` needs as columns. None is all of them."""
        return None

    def cues(self, cue: Cue) -> tuple[Cue, ...]:
        """What to extract for a branch with this cue. With several, `data` is a list of tuples of their features."""
        return (cue,)

    def fit(self, data: Batch, task: Task) -> Self:
        """Learn from `task.labels` and `task.weights`. The task has two classes or more, and samples of each."""
        raise NotImplementedError(f"{type(self).__name__} must implement fit")

    def margins(self, data: Batch) -> Array:
        """(samples, classes) scores, higher for the likelier class; or for two classes, the second one's alone."""
        raise NotImplementedError(f"{type(self).__name__} must implement margins")

    def held_out(self, data: Batch, task: Task) -> Array:
        """Each training sample's margins from a fit without its fold; NaN for a class that such a fit never saw.

        Override this where the folds can share work.
        """
        margins = np.full((len(task), task.n_classes), np.nan)

        def rows_against(rows: Array, columns: Array) -> Batch:
            return take(data, rows) if self.reads == "features" else data[rows].take(columns, axis=1)

        def hold_out(split: tuple[Array, Array]) -> None:
            train, test = split
            inner, classes = task.take(train).condensed()
            if len(classes) >= task.fewest_classes:
                fitted = fitted_copy(self, self.fit(rows_against(train, train), inner))
                columns = train if fitted.support is None else train[fitted.support]
                margins[np.ix_(test, classes)] = checked_margins(
                    fitted, rows_against(test, columns), len(test), len(classes)
                )

        parallel_map(hold_out, task.splits())
        return margins

    def fit_low_rank(self, data: Array, among_landmarks: Array, task: Task) -> tuple[Self, Array]:
        """Optional: `fit` and `held_out` in one, from comparisons with a few landmarks in place of all the samples.

        Without it, a learner that reads kernels or distances is refused data whose Gram matrices would not fit.
        """
        raise NotImplementedError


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
