"""The one search over a branch's cue, kernel, width and learner, by their out-of-fold margins."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Generic

import attrs
import numpy as np

from cuefusion.arrays import Array
from cuefusion.contracts.evidence import Evidence, Predictor, SomeTransform, Trained
from cuefusion.contracts.learner import BaseLearner
from cuefusion.contracts.task import Task
from cuefusion.engine.evidence import BranchEvidence
from cuefusion.engine.gram import gram_of
from cuefusion.engine.machine import Machine
from cuefusion.graph.branch import Branch
from cuefusion.runtime.progress import Advance

# A width must cut the loss by this share to be worth another step.
_WORTHWHILE_GAIN = 0.02
# A loss within this share of chance's is a plateau.
_LEAST_SKILL = 0.1
_LUCKY_NATS = 5
_FEWEST_SAMPLES_RACED = 500
_EARLY_FOLDS = 2


@attrs.frozen(eq=False)
class Trial(Generic[SomeTransform]):
    """One learner, cross-validated on one piece of evidence."""

    learner: BaseLearner
    evidence: Evidence[SomeTransform]
    held_out: Array
    loss: float
    machine: Machine[SomeTransform] | None = None
    """The fit on the whole task, where it came with the cross-validation."""

    def finish(self, task: Task) -> Trained[Machine[SomeTransform]]:
        """Fit on the whole of the task that was cross-validated."""
        return Trained(self.machine or fit_machine(self.learner, self.evidence, task), self.held_out)


def best_trial(learner: BaseLearner, widths: Sequence[Evidence[SomeTransform]], task: Task) -> Trial[SomeTransform]:
    """Walk downhill from the middle of `widths`, then try the learner's other candidates there."""
    has_choices = len(widths) > 1 or len(learner.candidates()) > 1
    searched = gram_of(task).for_search(task) if has_choices else task
    first, *others = learner.candidates()
    start = min(len(widths) // 2 + task.target.narrower_by, len(widths) - 1)
    best = _run(first, widths[start], searched)
    if task.target.supervised:
        narrower = _descend(best, widths[start + 1 :], searched)
        best = _descend(best, widths[:start][::-1], searched) if narrower is best else narrower
        best = _past_plateau(best, widths[max(widths.index(best.evidence), start) + 2 :], searched)
        best = min([best, *(_run(other, best.evidence, searched) for other in others)], key=lambda trial: trial.loss)
    return best if searched is task else _run(best.learner, best.evidence, task)


def search(branch: Branch, whole: Task, task: Task, advance: Advance) -> tuple[int, int, Trial[Any]]:
    """The best trial on `task`, with its positions in `branch.candidates()` and among that candidate's widths."""
    trials = []
    for number, candidate in enumerate(branch.candidates()):
        widths = BranchEvidence(candidate, whole).for_learner()
        trial = best_trial(branch.learner, widths, task)
        trials.append((number, widths.index(trial.evidence), trial))
        advance(1)
    return min(trials, key=lambda found: found[-1].loss)


def fit_machine(learner: BaseLearner, evidence: Evidence[SomeTransform], task: Task) -> Machine[SomeTransform]:
    return gram_of(task).fit(learner, evidence.fit(task), task)


def cross_fit(fit: Callable[[Task], Predictor], task: Task) -> Array:
    """Out-of-fold margins the plain way: call `fit` without each fold in turn."""

    def hold_out(train: Array, test: Array) -> Array:
        # A search comes back to each fold's fit at the next width. Without one, keeping it would only cost memory.
        own = task if task.target.supervised else attrs.evolve(task, samples=task.samples.scoped())
        return fit(own.take(train)).margins(own.samples.take(test))

    return task.out_of_fold(hold_out)


def _run(learner: BaseLearner, evidence: Evidence[SomeTransform], task: Task) -> Trial[SomeTransform]:
    if evidence.shared:
        held_out, machine = gram_of(task).cross_validate(learner, evidence.fit(task), task)
    else:
        held_out, machine = cross_fit(partial(fit_machine, learner, evidence), task), None
    return Trial(learner, evidence, held_out, task.target.loss(held_out, task), machine)


def _descend(best: Trial[SomeTransform], widths: Iterable[Evidence[SomeTransform]], task: Task) -> Trial[SomeTransform]:
    """Step through `widths` for as long as each is clearly better than the one before."""
    for evidence in widths:
        trial = _race(best, evidence, task)
        if trial is None or trial.loss >= best.loss * (1 - _WORTHWHILE_GAIN):
            break
        best = trial
    return best


def _past_plateau(
    best: Trial[SomeTransform], narrower: Sequence[Evidence[SomeTransform]], task: Task
) -> Trial[SomeTransform]:
    """Where no width has clearly beaten chance, the structure may be finer than they are, so try the narrower ones."""
    chance = task.target.chance_loss(task)
    for position, evidence in enumerate(narrower if best.loss > (1 - _LEAST_SKILL) * chance else ()):
        trial = _race(best, evidence, task)
        # On noise, the best of several tries gains a few nats in all by luck.
        if trial and trial.loss < min(best.loss * (1 - _WORTHWHILE_GAIN), best.loss - _LUCKY_NATS / len(task)):
            return _descend(trial, narrower[position + 1 :], task)
    return best


def _race(best: Trial[SomeTransform], evidence: Evidence[SomeTransform], task: Task) -> Trial[SomeTransform] | None:
    """The same learner on other evidence, or None if two folds already show it to be no better. Most widths are not."""
    early = task.folds < _EARLY_FOLDS
    if len(task) < _FEWEST_SAMPLES_RACED or early.all():
        return _run(best.learner, evidence, task)
    first = _run(best.learner, evidence, task.holding_out(early))
    if first.loss >= task.target.loss(best.held_out[early], task.take(early)):
        return None
    rest = _run(best.learner, evidence, task.holding_out(~early))
    held_out = np.where(early[:, None], first.held_out, rest.held_out)
    return Trial(best.learner, evidence, held_out, task.target.loss(held_out, task))
