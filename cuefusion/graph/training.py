"""Trains a learner on evidence, choosing among settings by their out-of-fold margins."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar, cast

import attrs
import numpy as np

from cuefusion.arrays import Array
from cuefusion.components.integrator import Predictor, Trained
from cuefusion.components.learner import BaseLearner, checked_margins
from cuefusion.graph.calibration import calibrated_loss
from cuefusion.graph.probes import PairwiseProbe, Probe
from cuefusion.graph.samples import Samples
from cuefusion.graph.task import Task
from cuefusion.threads import parallel_map

SomeProbe = TypeVar("SomeProbe", bound=Probe, covariant=True)

# A width must cut the loss by this share to be worth another step.
_WORTHWHILE_GAIN = 0.02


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

    @classmethod
    def run(cls, learner: BaseLearner, evidence: Evidence[SomeProbe], task: Task) -> Trial[SomeProbe]:
        if evidence.shared:
            probe = evidence.fit(task)
            present = probe.present(task.samples)
            held_out = np.full((len(task), task.n_classes), np.nan)
            if present.any():
                usable = task.take(present)
                held_out[present] = learner.held_out(probe(usable.samples), usable)
        else:
            held_out = cross_fit(lambda inner: fit_machine(learner, evidence, inner), task)
        return cls(learner, evidence, held_out, calibrated_loss(held_out, task))

    def finish(self, task: Task) -> Trained[Machine[SomeProbe]]:
        """Fit on the whole of the task that was cross-validated."""
        return Trained(fit_machine(self.learner, self.evidence, task), self.held_out)


def best_trial(learner: BaseLearner, widths: Sequence[Evidence[SomeProbe]], task: Task) -> Trial[SomeProbe]:
    """Walk downhill from the middle of `widths`, then try the learner's other candidates there."""
    first, *others = learner.candidates()
    position = middle = len(widths) // 2
    best = Trial.run(first, widths[position], task)
    for step in (1, -1):
        while 0 <= position + step < len(widths):
            trial = Trial.run(first, widths[position + step], task)
            if trial.loss >= best.loss * (1 - _WORTHWHILE_GAIN):
                break
            best, position = trial, position + step
        if position != middle:
            break
    return min([best, *(Trial.run(other, best.evidence, task) for other in others)], key=lambda trial: trial.loss)


def fit_machine(learner: BaseLearner, evidence: Evidence[SomeProbe], task: Task) -> Machine[SomeProbe]:
    probe = evidence.fit(task)
    usable, seen = task.take(probe.present(task.samples)).condensed()
    if len(seen) < 2:
        return Machine(probe, None, seen, task.n_classes)
    fitted = learner.fit(probe(usable.samples), usable)
    if fitted.support is not None:
        probe = cast(SomeProbe, cast(PairwiseProbe, probe).keep(fitted.support))
    return Machine(probe, fitted, seen, task.n_classes)


def cross_fit(fit: Callable[[Task], Predictor], task: Task) -> Array:
    """Out-of-fold margins the plain way: call `fit` without each fold in turn."""
    held_out = np.full((len(task), task.n_classes), np.nan)

    def hold_out(split: tuple[Array, Array]) -> None:
        train, test = split
        held_out[test] = fit(task.take(train)).margins(task.samples.take(test))

    parallel_map(hold_out, task.splits())
    return held_out
