"""A branch's cue and kernel as evidence: fitted once on the whole training set where folds may share that."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import attrs
import numpy as np

from cuefusion.contracts.cue import Cue
from cuefusion.contracts.evidence import Evidence, PairwiseTransform, Transform
from cuefusion.contracts.faults import blaming, fitted_copy
from cuefusion.contracts.fingerprints import fingerprint
from cuefusion.contracts.input_kind import Input
from cuefusion.contracts.kernel import Kernel
from cuefusion.contracts.task import Task
from cuefusion.engine.comparisons import Clipped, Comparisons, Reference
from cuefusion.engine.features import Bundle, Features
from cuefusion.engine.gram import gram_of
from cuefusion.graph.branch import Branch, Fusion


@attrs.frozen(eq=False)
class BranchEvidence:
    """A branch whose cue and kernel have no choices left open but the width, and the whole training set."""

    branch: Branch
    whole: Task

    def for_learner(self) -> Sequence[Evidence[Any]]:
        """What the branch's own learner reads, at every width."""
        reads = self.branch.learner.reads
        return self.widths() if reads == "kernel" else [self.distances() if reads == "distance" else self.features()]

    def features(self) -> Evidence[Transform]:
        cues = self.branch.learner_cues(self.branch.cue)

        def fit(task: Task) -> Transform:
            parts = tuple(fitted_cue(self.branch.input, cue, self._fitted_on(cue, task)) for cue in cues)
            return parts[0] if len(parts) == 1 else Bundle(parts)

        return Evidence(fit, shared=all(map(self._is_shared, cues)))

    def distances(self) -> Evidence[PairwiseTransform]:
        return Evidence(partial(self._comparisons, None), shared=self._is_shared(self.branch.cue))

    def widths(self) -> list[Evidence[PairwiseTransform]]:
        shared = self._is_shared(self.branch.cue) and self.branch.effective_kernel.definite
        _, kernels = self._reference(self.whole)
        return [Evidence(partial(self._comparisons, width), shared) for width in range(len(kernels))]

    def _comparisons(self, width: int | None, task: Task) -> PairwiseTransform:
        reference, kernels = self._reference(task)
        columns = task.columns.take(self.branch.present(task.columns))
        kernel = None if width is None else kernels[width]
        compared = Comparisons(reference, columns.rows, kernel)
        return compared if kernel is None or kernel.definite or not len(columns) else Clipped.of(compared, columns)

    def _reference(self, task: Task) -> tuple[Reference, Sequence[Kernel]]:
        """What to compare samples with, and the kernel at each width that suits those comparisons."""
        task, kernel = self._fitted_on(self.branch.cue, task), self.branch.effective_kernel
        features = fitted_cue(self.branch.input, self.branch.cue, task)
        samples = task.samples.take(features.present(task.samples))

        def build() -> tuple[Reference, Sequence[Kernel]]:
            with blaming(kernel):
                reference, compared = gram_of(task).reference(features, kernel, samples)
                return reference, kernel.widths(compared)

        key = features.cache_key, fingerprint(kernel), samples.rows.tobytes()
        return task.samples.cache.once(features.subject, key, build)

    def _is_shared(self, cue: Cue) -> bool:
        return self.whole.target.shares_fit(cue)

    def _fitted_on(self, cue: Cue, task: Task) -> Task:
        return self.whole if self._is_shared(cue) else task


def fitted_cue(input: Input, cue: Cue, task: Task) -> Features:
    """The cue, fitted on those of the task's samples that have its input."""
    unfitted = Features(input, cue)
    if type(cue).fit is Cue.fit:
        return unfitted
    usable = task.take(task.samples.present(input))

    def fit() -> Features:
        some = usable
        if cue.fit_size is not None and len(some) > cue.fit_size:
            some = some.take(np.sort(np.random.default_rng(task.seed).choice(len(some), cue.fit_size, replace=False)))
        extracted = unfitted.extracted(some.samples)
        with blaming(cue):
            fitted = cue.fit(extracted, some.labels if cue.reads_labels else None, task.seed)
        return Features(input, fitted_copy(cue, fitted))

    key = usable.samples.rows.tobytes(), cue.reads_labels and usable.labels.tobytes(), task.seed
    return task.samples.cache.once(unfitted.subject, key, fit)


def first_needs(node: Branch | Fusion, task: Task) -> list[Features]:
    """What to extract before training. A cue with `fit_size` is fitted here, since only its encodings are kept."""
    return [
        Features(leaf.input, cue) if cue.fit_size is None else fitted_cue(leaf.input, cue, task)
        for _, leaf in node.leaves()
        for cue in leaf.cues
    ]
