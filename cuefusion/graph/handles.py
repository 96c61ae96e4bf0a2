"""Handles: what an integrator holds of each branch. They compute only the evidence that is asked for, once."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import attrs
import numpy as np

from cuefusion import progress
from cuefusion.arrays import Array
from cuefusion.cluster import cluster_map, on_cluster
from cuefusion.components.faults import blaming
from cuefusion.components.integrator import Integrator, Predictor, Trained
from cuefusion.components.kernel import Kernel
from cuefusion.errors import DataError, GraphError, PluginError
from cuefusion.graph.branch import Branch, Fusion
from cuefusion.graph.fits import Fits, Once
from cuefusion.graph.landmarks import check_scalable
from cuefusion.graph.probes import Features, PairwiseProbe, Probe
from cuefusion.graph.reference import Reference
from cuefusion.graph.samples import Samples
from cuefusion.graph.setting import Setting
from cuefusion.graph.task import Task
from cuefusion.graph.training import Evidence, Trial


class Handle:
    """A branch or a nested fusion, during training. Every method takes any subset or regrouping of the task."""

    def __init__(self, name: str, node: Branch | Fusion, fits: Fits) -> None:
        self.name, self.node, self._fits, self._once = name, node, fits, Once()
        self._held_out: dict[tuple[Hashable, int], Array] = {}

    def present(self, samples: Samples) -> Array:
        """Which samples have its cue."""
        return self.node.present(samples)

    @property
    def cost(self) -> float:
        """Measured seconds of extraction for each sample."""
        samples = self._fits.task.samples
        return sum(samples.cost(leaf.input, cue) for _, leaf in self.node.leaves() for cue in leaf.cues)

    def train(self, task: Task, retune: bool = False) -> Trained[Any]:
        """Fit on `task`, with settings chosen once on the whole training set, or with `retune` on `task` itself.

        The whole training set with other weights gets settings of its own.
        """
        trained = self._trained(task, retune)
        self._held_out[_key_without_weights(task), id(trained.predictor)] = trained.held_out
        return trained

    def held_out(self, predictor: Predictor, task: Task) -> Array:
        """The out-of-fold margins that go with a predictor from `train`, however it weighted the task's samples."""
        known = self._held_out.get((_key_without_weights(task), id(predictor)))
        return self.train(task).held_out if known is None else known

    def features(self) -> Evidence[Probe]:
        """The features of the cues that the learner asks for, as a tuple for each sample if there are several."""
        raise self._only_margins()

    def distances(self) -> Evidence[PairwiseProbe]:
        raise self._only_margins()

    def kernel(self) -> Evidence[PairwiseProbe]:
        """The kernel at the width that serves this branch best alone."""
        raise self._only_margins()

    def widths(self, task: Task | None = None) -> list[Evidence[PairwiseProbe]]:
        """The kernel at every width, from the widest to the narrowest, with the settings that `train` has on `task`."""
        raise self._only_margins()

    def _trained(self, task: Task, retune: bool) -> Trained[Any]:
        raise NotImplementedError

    def _only_margins(self) -> GraphError:
        return GraphError(f"The branch {self.name!r} is a fusion, which gives only margins.")


def _key_without_weights(task: Task) -> Hashable:
    return attrs.evolve(task, weights=np.empty(0)).key


class FusionHandle(Handle):
    node: Fusion

    def __init__(self, name: str, node: Fusion, fits: Fits) -> None:
        super().__init__(name, node, fits)
        self.branches: dict[str, Handle] = {
            name: FusionHandle(name, child, fits) if isinstance(child, Fusion) else BranchHandle(name, child, fits)
            for name, child in node.branches.items()
        }

    def _trained(self, task: Task, retune: bool) -> Trained[Integrator]:
        return self._once(task.key, lambda: self._train(task))

    def _train(self, task: Task) -> Trained[Integrator]:
        if task.landmarks is not None:
            check_scalable(self.node, len(task))
        present = self.present(task.samples)
        with blaming(self.node.integrator):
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
            if len(np.unique(task.labels[leaf.present(task.samples)])) < task.fewest_classes:
                raise DataError(f"The branch {'.'.join(path)!r} has training samples of fewer than two classes.")
        return self._fits.first_needs(self.node)


class BranchHandle(Handle):
    node: Branch

    def __init__(self, name: str, node: Branch, fits: Fits) -> None:
        super().__init__(name, node, fits)
        kernels = [node.kernel] if node.learner.reads == "features" else node.effective_kernel.candidates()
        self._settings = [
            Setting(fits, attrs.evolve(node, cue=cue, kernel=kernel))
            for cue in node.cue.candidates()
            for kernel in kernels
        ]

    def _trained(self, task: Task, retune: bool) -> Trained[Predictor]:
        def run() -> Trained[Predictor]:
            if self._is_whole(task):
                return self._tuned(task)[1].finish(task)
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

    def widths(self, task: Task | None = None) -> list[Evidence[PairwiseProbe]]:
        return self._setting(task).widths()

    def _setting(self, task: Task | None = None) -> Setting:
        return self._settings[0] if len(self._settings) == 1 else self._tuned(task)[0]

    def _is_whole(self, task: Task) -> bool:
        return _key_without_weights(task) == _key_without_weights(self._fits.task)

    def _tuned(self, task: Task | None = None) -> tuple[Setting, Trial[Any]]:
        weights = task.weights if task is not None and self._is_whole(task) else self._fits.task.weights
        search = self._search_on_worker if on_cluster() else self._search
        return self._once(("tuned", weights.tobytes()), partial(search, weights))

    def _whole_task(self, weights: Array) -> Task:
        return attrs.evolve(self._fits.task, weights=weights)

    def _search(self, weights: Array) -> tuple[Setting, Trial[Any]]:
        trials = []
        with progress.stage(f"Cross-validating {self.name}", len(self._settings)) as advance:
            for setting in self._settings:
                trials.append((setting, setting.best_trial(self._whole_task(weights))))
                advance(1)
        return min(trials, key=lambda pair: pair[1].loss)

    def _search_on_worker(self, weights: Array) -> tuple[Setting, Trial[Any]]:
        portable = BranchHandle(self.name, self.node, self._fits.narrowed(self.node))
        with progress.stage(f"Cross-validating {self.name}", 1):
            [(position, trial, references)] = cluster_map(
                partial(BranchHandle._search_for_client, weights=weights), [portable]
            )
        for reference, widths in references:
            self._fits.adopt(reference, widths)
        setting = self._settings[position]
        return setting, attrs.evolve(trial, evidence=setting.evidence()[trial.position])

    def _search_for_client(self, weights: Array) -> tuple[int, Trial[Any], list[tuple[Reference, Sequence[Kernel]]]]:
        """The search's result without its matrices, and the references that the client need not compute again."""
        setting, trial = self._search(weights)
        machine = trial.finish(self._whole_task(weights)).predictor
        shared = self.node.learner.reads != "features" and self._fits.is_shared(setting.branch.cue)
        references = [setting.reference(self._fits.task)] if shared else []
        return self._settings.index(setting), attrs.evolve(trial, evidence=None, machine=machine), references  # type: ignore[arg-type]
