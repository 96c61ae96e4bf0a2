"""Training on whole Gram matrices. `Nystrom` overrides each step for data whose matrices would not fit in memory."""

import threading
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, cast

import numpy as np

from cuefusion.arrays import Array, Batch, take
from cuefusion.contracts.abilities import CrossValidates, FitsWithFolds, able
from cuefusion.contracts.evidence import Transform
from cuefusion.contracts.faults import blaming, fitted_copy
from cuefusion.contracts.kernel import Kernel
from cuefusion.contracts.learner import BaseLearner, checked_margins
from cuefusion.contracts.samples import Samples
from cuefusion.contracts.task import Task
from cuefusion.engine.comparisons import Reference
from cuefusion.engine.features import Features
from cuefusion.engine.machine import Machine
from cuefusion.graph.branch import Fusion

_large_matrices = threading.BoundedSemaphore(2)


class ExactGram:
    """A task's strategy for kernel values and distances: every training sample is compared with every other."""

    def columns(self, samples: Samples) -> Samples:
        return samples

    @property
    def rank(self) -> int | None:
        """The number of columns, if they are not the training samples."""
        return None

    @staticmethod
    def check(graph: Fusion, n_samples: int) -> None:
        """Refuse a graph that cannot be trained this way."""

    def for_search(self, task: Task) -> Task:
        """The task on which to compare settings."""
        return task

    def reference(self, features: Features, kernel: Kernel, samples: Samples) -> tuple[Reference, Array]:
        """What a branch compares new samples with, and a matrix of comparisons to choose kernel widths by."""
        reference = Reference.of(features, kernel, samples)
        return reference, reference(samples)

    def fit(self, learner: BaseLearner, transform: Transform, task: Task) -> Machine[Any]:
        usable, seen = task.take(transform.present(task.samples)).condensed()
        if len(seen) < task.target.fewest_classes:
            return Machine(transform, None, seen, task.n_classes)
        with room_for(learner, usable), blaming(learner):
            fitted = fitted_copy(learner, learner.fit(transform(usable.samples), usable))
        return Machine.on_support(transform, fitted, seen, task.n_classes)

    def cross_validate(
        self, learner: BaseLearner, transform: Transform, task: Task
    ) -> tuple[Array, Machine[Any] | None]:
        """Out-of-fold margins from one transform for all folds, and the fit on all samples if it came with them."""
        held_out = np.full((len(task), task.n_classes), np.nan)
        present = transform.present(task.samples)
        if able(learner, FitsWithFolds):
            return self._fit_with_folds(learner, transform, task)
        if present.any():
            usable = task.take(present)
            with room_for(learner, usable), blaming(learner):
                data = transform(usable.samples)
                own = learner.held_out if able(learner, CrossValidates) else partial(fold_by_fold, learner)
                held_out[present] = own(data, usable)
        return held_out, None

    def _fit_with_folds(self, learner: Any, transform: Transform, task: Task) -> tuple[Array, Machine[Any] | None]:
        present, held_out = transform.present(task.samples), np.full((len(task), task.n_classes), np.nan)
        usable, seen = task.take(present).condensed()
        if len(seen) < task.target.fewest_classes:
            return held_out, None
        with room_for(learner, usable), blaming(learner):
            fitted, held_out[np.ix_(present, seen)] = learner.fit_with_folds(transform(usable.samples), usable)
        return held_out, Machine.on_support(transform, fitted_copy(learner, fitted), seen, task.n_classes)


def gram_of(task: Task) -> ExactGram:
    """The task's strategy, of which plugins see only the columns."""
    return cast(ExactGram, task.gram)


def room_for(learner: BaseLearner, task: Task) -> AbstractContextManager[Any]:
    """Large matrices take turns, so that memory does not grow with the number of threads."""
    is_large = learner.reads != "features" and len(task) * len(task.columns) > 25_000_000
    return _large_matrices if is_large else nullcontext()


def fold_by_fold(learner: BaseLearner, data: Batch, task: Task) -> Array:
    """Out-of-fold margins from a separate fit for each fold."""

    def rows_against(rows: Array, columns: Array) -> Batch:
        return take(data, rows) if learner.reads == "features" else data[rows].take(columns, axis=1)

    def hold_out(train: Array, test: Array) -> Array:
        margins, (inner, seen) = np.full((len(test), task.n_classes), np.nan), task.take(train).condensed()
        if len(seen) >= task.target.fewest_classes:
            fitted = fitted_copy(learner, learner.fit(rows_against(train, train), inner))
            columns = train if fitted.support is None else train[fitted.support]
            margins[:, seen] = checked_margins(fitted, rows_against(test, columns), len(test), len(seen))
        return margins

    return task.out_of_fold(hold_out)
