"""Handles: what an integrator holds of each branch. They compute only the evidence that is asked for, once."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, TypeVar

import attrs
import numpy as np

from cuefusion import progress
from cuefusion.arrays import Array
from cuefusion.components.component import fingerprint
from cuefusion.components.cue import Cue
from cuefusion.components.integrator import Integrator, Predictor, Trained
from cuefusion.components.kernel import Kernel
from cuefusion.data.layouts import Input
from cuefusion.errors import DataError, GraphError, PluginError
from cuefusion.graph.branch import Branch, Fusion
from cuefusion.graph.probes import Bundle, Clipped, Comparisons, Features, PairwiseProbe, Probe
from cuefusion.graph.reference import Reference
from cuefusion.graph.samples import Samples
from cuefusion.graph.task import Task
from cuefusion.graph.training import Evidence, Trial, best_trial

Value = TypeVar("Value")


class _Once:
    """Values that are each computed once, even when several threads ask together."""

    def __init__(self) -> None:
        self.values: dict[Hashable, Any] = {}
        self.locks: dict[Hashable, threading.Lock] = {}

    def __call__(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self.locks.setdefault(key, threading.Lock()):
            if key not in self.values:
                self.values[key] = compute()
            return self.values[key]


class Fits:
    """The fitted cues and references of one training set, shared by the branches that have them in common.

    A fit that reads no labels is done once, on the whole set. One that does is redone for each task.
    """

    def __init__(self, task: Task) -> None:
        self.task = task
        self._once = _Once()

    def features(self, input: Input, cue: Cue, task: Task) -> Features:
        usable = self._usable(input, cue, task)
        return self._once((input, fingerprint(cue), usable.key), lambda: _fit_cue(Features(input, cue), usable))

    def reference(self, input: Input, cue: Cue, kernel: Kernel, task: Task) -> tuple[Reference, Sequence[Kernel]]:
        """The training samples to compare with, and the kernel at each width that suits them."""
        features, samples = self.features(input, cue, task), self._usable(input, cue, task).samples

        def build() -> tuple[Reference, Sequence[Kernel]]:
            reference = Reference.of(features, kernel, samples)
            return reference, kernel.widths(samples.compared(reference))

        return self._once((features, fingerprint(kernel)), build)

    def _usable(self, input: Input, cue: Cue, task: Task) -> Task:
        task = task if cue.reads_labels else self.task
        return task.take(task.samples.present(input))


def _fit_cue(unfitted: Features, task: Task) -> Features:
    cue = unfitted.cue
    if type(cue).fit is Cue.fit:
        return unfitted
    if cue.fit_size is not None and len(task) > cue.fit_size:
        task = task.take(np.sort(np.random.default_rng(task.seed).choice(len(task), cue.fit_size, replace=False)))
    fitted = cue.fit(task.samples.extraction(unfitted), task.labels if cue.reads_labels else None, task.seed)
    if not isinstance(fitted, Cue):
        raise PluginError(f"The cue {cue} must return a fitted copy from fit, such as attrs.evolve(self, ...).")
    return Features(unfitted.input, fitted)


class Handle:
    """A branch or a nested fusion, during training. Every method takes any subset or regrouping of the task."""

    def __init__(self, name: str, node: Branch | Fusion, fits: Fits) -> None:
        self.name, self.node, self._fits, self._once = name, node, fits, _Once()

    def present(self, samples: Samples) -> Array:
        """Which samples have its cue."""
        return self.node.present(samples)

    @property
    def cost(self) -> float:
        """Measured seconds of extraction for each sample."""
        samples = self._fits.task.samples
        return sum(samples.cost(leaf.input, cue) for _, leaf in self.node.leaves() for cue in _cues_of(leaf))

    def train(self, task: Task, retune: bool = False) -> Trained[Predictor]:
        """Fit on `task`, with settings chosen once on the whole training set, or with `retune` on `task` itself."""
        raise NotImplementedError

    def features(self) -> Evidence[Probe]:
        """The cue's features, bundled with those of the learner's extra cues if it has any."""
        raise self._only_margins()

    def distances(self) -> Evidence[PairwiseProbe]:
        raise self._only_margins()

    def kernel(self) -> Evidence[PairwiseProbe]:
        """The kernel at the width that serves this branch best alone."""
        raise self._only_margins()

    def widths(self) -> list[Evidence[PairwiseProbe]]:
        """The kernel at every width, from the widest to the narrowest."""
        raise self._only_margins()

    def _only_margins(self) -> GraphError:
        return GraphError(f"The branch {self.name!r} is a fusion, which gives only margins.")


class FusionHandle(Handle):
    node: Fusion

    def __init__(self, name: str, node: Fusion, fits: Fits) -> None:
        super().__init__(name, node, fits)
        self.branches: dict[str, Handle] = {
            name: FusionHandle(name, child, fits) if isinstance(child, Fusion) else BranchHandle(name, child, fits)
            for name, child in node.branches.items()
        }

    def train(self, task: Task, retune: bool = False) -> Trained[Integrator]:
        return self._once(task.key, lambda: self._train(task))

    def _train(self, task: Task) -> Trained[Integrator]:
        present = self.present(task.samples)
        trained = self.node.integrator.fit(self.branches, task.take(present))
        if trained.held_out.shape != (expected := (int(present.sum()), task.n_classes)):
            raise PluginError(
                f"The integrator {self.node.integrator} gave margins of shape {trained.held_out.shape}, not {expected}."
            )
        held_out = np.full((len(task), task.n_classes), np.nan)
        held_out[present] = trained.held_out
        return Trained(trained.predictor, held_out)

    def first_needs(self) -> list[Features]:
        """The features to extract before training. Cues that are encoded in passing are fitted to get them."""
        task = self._fits.task
        for path, leaf in self.node.leaves():
            if len(np.unique(task.labels[leaf.present(task.samples)])) < 2:
                raise DataError(f"The branch {'.'.join(path)!r} has training samples of fewer than two classes.")
        return [
            Features(leaf.input, cue) if cue.fit_size is None else self._fits.features(leaf.input, cue, task)
            for _, leaf in self.node.leaves()
            for cue in _cues_of(leaf)
        ]


def _cues_of(branch: Branch) -> list[Cue]:
    return [*branch.cue.candidates(), *branch.learner.extra_cues]


@attrs.frozen(eq=False)
class _Setting:
    """One candidate for a branch's cue and kernel, as a source of each kind of evidence."""

    fits: Fits
    branch: Branch

    def features(self) -> Evidence[Probe]:
        cues = (self.branch.cue, *self.branch.learner.extra_cues)

        def fit(task: Task) -> Probe:
            parts = tuple(self.fits.features(self.branch.input, cue, task) for cue in cues)
            return parts[0] if len(parts) == 1 else Bundle(parts)

        return Evidence(fit, shared=not any(cue.reads_labels for cue in cues))

    def distances(self) -> Evidence[PairwiseProbe]:
        return Evidence(partial(self._comparisons, None), shared=not self.branch.cue.reads_labels)

    def widths(self) -> list[Evidence[PairwiseProbe]]:
        shared = not self.branch.cue.reads_labels and self.branch.effective_kernel.definite
        _, kernels = self._reference(self.fits.task)
        return [Evidence(partial(self._comparisons, width), shared) for width in range(len(kernels))]

    def best_trial(self, task: Task) -> Trial[Any]:
        reads = self.branch.learner.reads
        evidence = (
            self.widths() if reads == "kernel" else [self.distances() if reads == "distance" else self.features()]
        )
        return best_trial(self.branch.learner, evidence, task)

    def _reference(self, task: Task) -> tuple[Reference, Sequence[Kernel]]:
        return self.fits.reference(self.branch.input, self.branch.cue, self.branch.effective_kernel, task)

    def _comparisons(self, width: int | None, task: Task) -> PairwiseProbe:
        reference, kernels = self._reference(task)
        columns = task.samples.take(self.branch.present(task.samples))
        kernel = None if width is None else kernels[width]
        probe = Comparisons(reference, columns.rows, kernel)
        return probe if kernel is None or kernel.definite or not len(columns) else Clipped.of(probe, columns)


class BranchHandle(Handle):
    node: Branch

    def __init__(self, name: str, node: Branch, fits: Fits) -> None:
        super().__init__(name, node, fits)
        kernels = [node.kernel] if node.learner.reads == "features" else node.effective_kernel.candidates()
        self._settings = [
            _Setting(fits, attrs.evolve(node, cue=cue, kernel=kernel))
            for cue in node.cue.candidates()
            for kernel in kernels
        ]

    def train(self, task: Task, retune: bool = False) -> Trained[Predictor]:
        def run() -> Trained[Predictor]:
            if task.key == self._fits.task.key:
                return self._tuned()[1].finish(task)
            if retune:
                return self._setting().best_trial(task).finish(task)
            chosen = self._tuned()[1]
            return Trial.run(chosen.learner, chosen.evidence, task).finish(task)

        return self._once((task.key, retune), run)

    def features(self) -> Evidence[Probe]:
        return self._setting().features()

    def distances(self) -> Evidence[PairwiseProbe]:
        return self._setting().distances()

    def kernel(self) -> Evidence[PairwiseProbe]:
        widths = self.widths()
        if len(widths) == 1 or self.node.learner.reads != "kernel":
            return widths[len(widths) // 2]
        return self._tuned()[1].evidence

    def widths(self) -> list[Evidence[PairwiseProbe]]:
        return self._setting().widths()

    def _setting(self) -> _Setting:
        return self._settings[0] if len(self._settings) == 1 else self._tuned()[0]

    def _tuned(self) -> tuple[_Setting, Trial[Any]]:
        def search() -> tuple[_Setting, Trial[Any]]:
            trials = []
            with progress.stage(f"Cross-validating {self.name}", len(self._settings)) as advance:
                for setting in self._settings:
                    trials.append((setting, setting.best_trial(self._fits.task)))
                    advance(1)
            return min(trials, key=lambda pair: pair[1].loss)

        return self._once("tuned", search)
