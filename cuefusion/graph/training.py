"""Trains a learner on evidence, choosing among settings by their out-of-fold margins."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Generic, TypeVar

import attrs
import numpy as np

from cuefusion.arrays import Array, blocks
from cuefusion.components.faults import blaming, fitted_copy
from cuefusion.components.integrator import Predictor, Trained
from cuefusion.components.learner import BaseLearner, checked_margins
from cuefusion.graph.calibration import calibrated_loss
from cuefusion.graph.probes import Probe
from cuefusion.graph.samples import Samples
from cuefusion.graph.task import Task
from cuefusion.threads import parallel_map

SomeProbe = TypeVar("SomeProbe", bound=Probe, covariant=True)

# A width must cut the loss by this share to be worth another step.
_WORTHWHILE_GAIN = 0.02
_MOST_SAMPLES_SEARCHED = 6000
_FEWEST_SAMPLES_RACED = 500
_EARLY_FOLDS = 2

_large_matrices = threading.BoundedSemaphore(2)


@attrs.frozen(eq=False)
class Evidence(Generic[SomeProbe]):
    """A way to get a probe for any task. A pairwise probe's columns are the task's samples that have its input."""

    fit: Callable[[Task], SomeProbe]
    shared: bool = True
    """Whether one fit may serve all folds. It may not if it reads labels."""


@attrs.frozen(eq=False)
class Machine(Generic[SomeProbe]):
    """A fitted learner behind its probe."""

    probe: SomeProbe
    learner: BaseLearner | None
    """None if the training samples had fewer than two classes, which leaves every margin missing."""
    seen: Array
    n_classes: int

    def margins(self, samples: Samples) -> Array:
        margins = np.full((len(samples), self.n_classes), np.nan)
        present = np.flatnonzero(self.probe.present(samples))
        if len(present) and self.learner is not None:
            data = self.probe(samples.take(present))
            margins[np.ix_(present, self.seen)] = checked_margins(self.learner, data, len(present), len(self.seen))
        return margins


@attrs.frozen(eq=False)
class Trial(Generic[SomeProbe]):
    """One learner, cross-validated on one piece of evidence."""

    learner: BaseLearner
    evidence: Evidence[SomeProbe]
    held_out: Array
    loss: float
    machine: Machine[SomeProbe] | None = None
    """The fit on the whole task, where it came with the cross-validation."""
    position: int = 0
    """Which of the widths that `best_trial` was given."""

    @classmethod
    def run(cls, learner: BaseLearner, evidence: Evidence[SomeProbe], task: Task) -> Trial[SomeProbe]:
        machine = None
        if not evidence.shared:
            held_out = cross_fit(lambda inner: fit_machine(learner, evidence, inner), task)
        elif _is_low_rank(learner, task):
            machine, held_out = _fit_low_rank(learner, evidence.fit(task), task)
        else:
            probe = evidence.fit(task)
            held_out = np.full((len(task), task.n_classes), np.nan)
            if (present := probe.present(task.samples)).any():
                usable = task.take(present)
                with _room_for(learner, usable), blaming(learner):
                    held_out[present] = learner.held_out(probe(usable.samples), usable)
        return cls(learner, evidence, held_out, calibrated_loss(held_out, task), machine)

    def finish(self, task: Task) -> Trained[Machine[SomeProbe]]:
        """Fit on the whole of the task that was cross-validated."""
        return Trained(self.machine or fit_machine(self.learner, self.evidence, task), self.held_out)


def best_trial(learner: BaseLearner, widths: Sequence[Evidence[SomeProbe]], task: Task) -> Trial[SomeProbe]:
    """Walk downhill from the middle of `widths`, then try the learner's other candidates there."""
    if task.landmarks is None or len(widths) == len(learner.candidates()) == 1:
        return _search(learner, widths, task)
    # On the low-rank path a trial costs in proportion to its samples and folds, so the search uses few of both.
    some = task.take(np.sort(np.random.default_rng(task.seed).permutation(len(task))[:_MOST_SAMPLES_SEARCHED]))
    chosen = _search(learner, widths, some.holding_out(some.folds < _EARLY_FOLDS))
    return attrs.evolve(Trial.run(chosen.learner, chosen.evidence, task), position=chosen.position)


def _search(learner: BaseLearner, widths: Sequence[Evidence[SomeProbe]], task: Task) -> Trial[SomeProbe]:
    first, *others = learner.candidates()
    position = middle = len(widths) // 2
    if task.n_classes == 1:
        # There is no loss to compare. A class is outlined best by kernels narrower than those that separate classes.
        position = min(middle + 2, len(widths) - 1)
    best = Trial.run(first, widths[position], task)
    for step in (1, -1) if task.n_classes > 1 else ():
        while 0 <= position + step < len(widths):
            trial = _challenge(best, widths[position + step], task)
            if trial is None or trial.loss >= best.loss * (1 - _WORTHWHILE_GAIN):
                break
            best, position = trial, position + step
        if position != middle:
            break
    best = min([best, *(Trial.run(other, best.evidence, task) for other in others)], key=lambda trial: trial.loss)
    return attrs.evolve(best, position=position)


def _challenge(best: Trial[SomeProbe], evidence: Evidence[SomeProbe], task: Task) -> Trial[SomeProbe] | None:
    """The same learner on other evidence, or None if two folds already show it to be no better. Most widths are not."""
    early = task.folds < _EARLY_FOLDS
    if task.landmarks is not None or len(task) < _FEWEST_SAMPLES_RACED or early.all():
        return Trial.run(best.learner, evidence, task)
    heat = Trial.run(best.learner, evidence, task.holding_out(early))
    if heat.loss >= calibrated_loss(best.held_out[early], task.take(early)):
        return None
    rest = Trial.run(best.learner, evidence, task.holding_out(~early))
    held_out = np.where(early[:, None], heat.held_out, rest.held_out)
    return Trial(best.learner, evidence, held_out, calibrated_loss(held_out, task))


def fit_machine(learner: BaseLearner, evidence: Evidence[SomeProbe], task: Task) -> Machine[SomeProbe]:
    probe = evidence.fit(task)
    if _is_low_rank(learner, task):
        return _fit_low_rank(learner, probe, attrs.evolve(task, folds=np.zeros_like(task.folds)))[0]
    usable, seen = task.take(probe.present(task.samples)).condensed()
    if len(seen) < task.fewest_classes:
        return Machine(probe, None, seen, task.n_classes)
    with _room_for(learner, usable), blaming(learner):
        fitted = fitted_copy(learner, learner.fit(probe(usable.samples), usable))
    return Machine(_on_support(probe, fitted), fitted, seen, task.n_classes)


def cross_fit(fit: Callable[[Task], Predictor], task: Task) -> Array:
    """Out-of-fold margins the plain way: call `fit` without each fold in turn."""
    held_out = np.full((len(task), task.n_classes), np.nan)

    def hold_out(split: tuple[Array, Array]) -> None:
        train, test = split
        held_out[test] = fit(task.take(train)).margins(task.samples.take(test))

    parallel_map(hold_out, task.splits())
    return held_out


def _is_low_rank(learner: BaseLearner, task: Task) -> bool:
    return task.landmarks is not None and learner.reads != "features"


def _fit_low_rank(learner: BaseLearner, probe: Probe, task: Task) -> tuple[Machine[Any], Array]:
    present, held_out = probe.present(task.samples), np.full((len(task), task.n_classes), np.nan)
    usable, seen = task.take(present).condensed()
    landmarks = task.columns.take(probe.present(task.columns))
    if len(seen) < task.fewest_classes or not len(landmarks):
        return Machine(probe, None, seen, task.n_classes), held_out
    with _room_for(learner, usable), blaming(learner):
        data = np.empty((len(usable), len(landmarks)), np.float32)
        parallel_map(lambda rows: np.copyto(data[rows], probe(usable.samples.take(rows))), blocks(len(data), 512))
        fitted, held_out[np.ix_(present, seen)] = learner.fit_low_rank(data, probe(landmarks), usable)
    return Machine(_on_support(probe, fitted), fitted, seen, task.n_classes), held_out


def _on_support(probe: Any, fitted: BaseLearner) -> Any:
    return probe if fitted.support is None else probe.keep(fitted.support)


def _room_for(learner: BaseLearner, task: Task) -> AbstractContextManager[Any]:
    """Large matrices take turns, so that memory does not grow with the number of threads."""
    is_large = learner.reads != "features" and len(task) * len(task.columns) > 25_000_000
    return _large_matrices if is_large else nullcontext()
