"""The fitted cues and references of one training set, shared by the branches that have them in common."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import attrs
import numpy as np

from cuefusion.components.component import fingerprint
from cuefusion.components.cue import Cue
from cuefusion.components.faults import blaming, fitted_copy
from cuefusion.components.kernel import Kernel
from cuefusion.data.layouts import Input
from cuefusion.execution import execution
from cuefusion.graph.branch import Branch, Fusion
from cuefusion.graph.landmarks import Landmarks, check_scalable, gram_gigabytes
from cuefusion.graph.probes import Features
from cuefusion.graph.reference import Reference
from cuefusion.graph.task import Task
from cuefusion.progress import logger

Value = TypeVar("Value")


class Once:
    """Values that are each computed once, even when several threads ask together."""

    def __init__(self, values: dict[Hashable, Any] | None = None) -> None:
        self._values = values or {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def __call__(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._values:
                self._values[key] = compute()
            return self._values[key]

    def __reduce__(self) -> tuple[Any, ...]:
        return Once, (self._values,)


class Fits:
    """A fit that the folds can share is done once, on the whole set. Others are redone for each task."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self._once = Once()
        if task.landmarks is not None:
            for features in task.landmarks.cues:
                self._remember(features)

    def is_shared(self, cue: Cue) -> bool:
        """Whether one fit of the cue serves every fold.

        A fit sees its own samples differently from new ones, which would misplace the threshold of one class. Cues
        that are encoded in passing are shared even then, since each fold would extract everything again.
        """
        is_cheap_to_refit = type(cue).fit is not Cue.fit and cue.fit_size is None
        return not (cue.reads_labels or (self.task.n_classes == 1 and is_cheap_to_refit))

    def first_needs(self, node: Branch | Fusion) -> list[Features]:
        """The features to extract before training. Cues that are encoded in passing are fitted to get them."""
        return [
            Features(leaf.input, cue) if cue.fit_size is None else self.features(leaf.input, cue, self.task)
            for _, leaf in node.leaves()
            for cue in leaf.cues
        ]

    def features(self, input: Input, cue: Cue, task: Task) -> Features:
        usable = self._usable(input, cue, task)
        once = self._keeper(cue, task)
        return once((input, fingerprint(cue), usable.key), lambda: _fit_cue(Features(input, cue), usable))

    def reference(self, input: Input, cue: Cue, kernel: Kernel, task: Task) -> tuple[Reference, Sequence[Kernel]]:
        """The samples or landmarks to compare with, and the kernel at each width that suits them."""
        features = self.features(input, cue, task)

        def build() -> tuple[Reference, Sequence[Kernel]]:
            samples = self._usable(input, cue, task).samples
            with blaming(kernel):
                if task.landmarks is None:
                    reference = Reference.of(features, kernel, samples)
                else:
                    reference = task.landmarks.reference(features, kernel, self.task.samples)
                    samples = samples.take(slice(None, None, -(-len(samples) // len(reference.rows))))
                return reference, kernel.widths(samples.compared(reference))

        return self._keeper(cue, task)((features, fingerprint(kernel)), build)

    def narrowed(self, branch: Branch) -> Fits:
        """These fits with only the data of one branch, to send to a worker."""
        needs = self.first_needs(branch)
        store, task = self.task.samples.store.narrowed(needs), self.task
        landmarks = task.landmarks and attrs.evolve(
            task.landmarks, samples=attrs.evolve(task.landmarks.samples, store=store), cues=()
        )
        narrowed = Fits(attrs.evolve(task, samples=attrs.evolve(task.samples, store=store), landmarks=landmarks))
        for features in needs:
            if features.cue.fit_size is not None:
                narrowed._remember(features)
        return narrowed

    def adopt(self, reference: Reference, widths: Sequence[Kernel]) -> None:
        """Take over a reference that a worker made, so that every machine here shares it."""
        reference.features = self._remember(reference.features)
        self._once((reference.features, fingerprint(reference.kernel)), lambda: (reference, widths))

    def _remember(self, features: Features) -> Features:
        usable = self._usable(features.input, features.cue, self.task)
        return self._once((features.input, fingerprint(features.cue), usable.key), lambda: features)

    def _keeper(self, cue: Cue, task: Task) -> Once:
        """One class has no search to reuse a fold's fit, and keeping its Gram matrix would overrun the budget."""
        is_passing = task.n_classes == 1 and len(task) < len(self.task) and not self.is_shared(cue)
        return Once() if is_passing else self._once

    def _usable(self, input: Input, cue: Cue, task: Task) -> Task:
        task = self.task if self.is_shared(cue) else task
        return task.take(task.samples.present(input))


def _fit_cue(unfitted: Features, task: Task) -> Features:
    cue = unfitted.cue
    if type(cue).fit is Cue.fit:
        return unfitted
    if cue.fit_size is not None and len(task) > cue.fit_size:
        task = task.take(np.sort(np.random.default_rng(task.seed).choice(len(task), cue.fit_size, replace=False)))
    extracted = task.samples.extraction(unfitted)
    with blaming(cue):
        fitted = fitted_copy(cue, cue.fit(extracted, task.labels if cue.reads_labels else None, task.seed))
    return Features(unfitted.input, fitted)


def with_landmarks_if_needed(task: Task, graph: Fusion) -> Task:
    """The task as it is, or set for the low-rank path if the graph's Gram matrices would not fit in memory."""
    if (needed := gram_gigabytes(graph, len(task))) <= execution().memory:
        return task
    check_scalable(graph, len(task))
    fits = Fits(task)
    task.samples.fetch(fits.first_needs(graph))
    firsts = [(leaf.input, leaf.cues[0]) for _, leaf in graph.leaves()]
    cues = tuple(dict.fromkeys(fits.features(input, cue, task) for input, cue in firsts if not cue.reads_labels))
    landmarks = Landmarks.cluster(task.samples, cues, Landmarks.count_for(len(task), task.n_classes), task.seed)
    logger.warning(
        f"Exact Gram matrices would take {needed:.3g} GB and the budget is {execution().memory:g} GB, "
        f"so training takes the low-rank path, with {len(landmarks.samples):,} landmarks."
    )
    return attrs.evolve(task, samples=attrs.evolve(task.samples, keeps_comparisons=False), landmarks=landmarks)
