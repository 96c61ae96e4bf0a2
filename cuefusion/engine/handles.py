"""The handles that integrators are given. They hold no state: equal nodes share their work through the cache."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import cached_property, partial
from itertools import product
from typing import Any, NamedTuple

import attrs
import numpy as np

from cuefusion.arrays import Array
from cuefusion.contracts.evidence import Evidence, Handle, PairwiseTransform, Predictor, Trained, Transform
from cuefusion.contracts.faults import blaming
from cuefusion.contracts.fingerprints import fingerprint
from cuefusion.contracts.integrator import Integrator
from cuefusion.contracts.learner import BaseLearner
from cuefusion.contracts.task import Task
from cuefusion.engine.evidence import BranchEvidence
from cuefusion.engine.features import Features, extraction_seconds
from cuefusion.engine.gram import gram_of
from cuefusion.engine.nystrom import exact_if_it_fits
from cuefusion.engine.search import best_trial, search
from cuefusion.errors import PluginError
from cuefusion.graph.branch import Branch, Fusion
from cuefusion.runtime import progress
from cuefusion.runtime.execution import execution


def handle_of(name: str, node: Branch | Fusion, whole: Task) -> _NodeHandle:
    return (FusionHandle if isinstance(node, Fusion) else BranchHandle)(name, node, whole)


@attrs.frozen(eq=False)
class _NodeHandle(Handle):
    whole: Task
    """The whole training set, on which settings are chosen."""

    @property
    def cost(self) -> float:
        return extraction_seconds(self.node, self.whole.samples)

    def within(self, task: Task) -> Handle:
        return handle_of(self.name, self.node, exact_if_it_fits(task, self.node))

    def train(self, task: Task, retune: bool = False) -> Trained[Any]:
        return self._once((task.cache_key, retune), partial(self._train, task, retune))

    def _train(self, task: Task, retune: bool) -> Trained[Any]:
        raise NotImplementedError

    def _once(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        return self.whole.samples.cache.once(self._subject, key, compute)

    @cached_property
    def _subject(self) -> Hashable:
        return fingerprint(self.node), self.whole.cache_key


@attrs.frozen(eq=False)
class FusionHandle(_NodeHandle):
    @property
    def branches(self) -> dict[str, _NodeHandle]:
        return {name: handle_of(name, child, self.whole) for name, child in self.node.branches.items()}

    def train(self, task: Task, retune: bool = False) -> Trained[Any]:
        return super().train(task)  # A fusion has no settings of its own to choose again.

    def _train(self, task: Task, retune: bool) -> Trained[Integrator]:
        gram_of(task).check(self.node, len(task))
        present, integrator = self.present(task.samples), self.node.integrator
        with blaming(integrator):
            trained = integrator.fit(self.branches, task.take(present))

        def for_all_samples(margins: Array) -> Array:
            if margins.shape != (expected := (int(present.sum()), task.n_classes)):
                raise PluginError(f"The integrator {integrator} gave margins of shape {margins.shape}, not {expected}.")
            padded = np.full((len(task), task.n_classes), np.nan)
            padded[present] = margins
            return padded

        members = {name: for_all_samples(margins) for name, margins in trained.members.items()}
        return Trained(trained.predictor, for_all_samples(trained.held_out), members)


@attrs.frozen(eq=False)
class BranchHandle(_NodeHandle):
    def features(self) -> Evidence[Transform]:
        return self._evidence().features()

    def distances(self) -> Evidence[PairwiseTransform]:
        return self._evidence().distances()

    def kernel(self) -> Evidence[PairwiseTransform]:
        widths = self.widths()
        is_searched = len(widths) > 1 and self.node.learner.reads == "kernel"
        return widths[self._choice().width if is_searched else len(widths) // 2]

    def widths(self, task: Task | None = None) -> list[Evidence[PairwiseTransform]]:
        return self._evidence(task).widths()

    def _train(self, task: Task, retune: bool) -> Trained[Predictor]:
        if self._is_whole(task):
            return self._choice(task).trained
        widths = self._evidence().for_learner()
        if retune:
            return best_trial(self.node.learner, widths, task).finish(task)
        choice = self._choice()
        return best_trial(choice.learner, [widths[choice.width]], task).finish(task)

    def _evidence(self, task: Task | None = None) -> BranchEvidence:
        candidates = self.node.candidates()
        return BranchEvidence(candidates[self._choice(task).candidate if len(candidates) > 1 else 0], self.whole)

    def _is_whole(self, task: Task) -> bool:
        """Whether a task differs from the whole training set in its weights at most."""
        return attrs.evolve(task, weights=self.whole.weights).cache_key == self.whole.cache_key

    def _choice(self, task: Task | None = None) -> _Choice:
        weights = task.weights if task is not None and self._is_whole(task) else self.whole.weights
        return self._once(weights.tobytes(), partial(self._choose, weights))

    def _choose(self, weights: Array) -> _Choice:
        """Search on the executor, which gets only this branch's data, and take over the fits that it made."""
        samples, input = self.whole.samples, self.node.input
        cache = samples.cache.only([Features(input, cue).subject for cue in (*self.node.cues, self.node.cue)])
        own = attrs.evolve(samples, sources={input: samples.sources[input]}, cache=cache)
        task = attrs.evolve(self.whole, samples=own)
        [(choice, fits)] = execution().executor.each(partial(_search, self.name, self.node, weights), [task])
        # A subject that holds a foreign object comes back from a worker as another, so its fits are filed under both.
        for sent, (returned, values) in zip(list(cache.by_subject), fits.items(), strict=False):
            for subject, (key, value) in product({sent, returned}, values.items()):
                samples.cache.values(subject).setdefault(key, value)
        return choice


class _Choice(NamedTuple):
    """What the search found, without the matrices behind it."""

    candidate: int
    width: int
    learner: BaseLearner
    trained: Trained[Predictor]


def _search(name: str, branch: Branch, weights: Array, whole: Task) -> tuple[_Choice, dict[Hashable, Any]]:
    task, cache = attrs.evolve(whole, weights=weights), whole.samples.cache
    with progress.stage(f"Cross-validating {name}", len(branch.candidates())) as advance:
        candidate, width, trial = search(branch, whole, task, advance)
        choice = _Choice(candidate, width, trial.learner, trial.finish(task))
    return choice, {subject: dict(cache.values(subject)) for subject in cache.by_subject}
