"""One candidate for a branch's cue and kernel, as a source of each kind of evidence."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import attrs

from cuefusion.components.kernel import Kernel
from cuefusion.graph.branch import Branch
from cuefusion.graph.fits import Fits
from cuefusion.graph.probes import Bundle, Clipped, Comparisons, PairwiseProbe, Probe
from cuefusion.graph.reference import Reference
from cuefusion.graph.task import Task
from cuefusion.graph.training import Evidence, Trial, best_trial


@attrs.frozen(eq=False)
class Setting:
    fits: Fits
    branch: Branch

    def features(self) -> Evidence[Probe]:
        cues = self.branch.learner.cues(self.branch.cue)

        def fit(task: Task) -> Probe:
            parts = tuple(self.fits.features(self.branch.input, cue, task) for cue in cues)
            return parts[0] if len(parts) == 1 else Bundle(parts)

        return Evidence(fit, shared=all(map(self.fits.is_shared, cues)))

    def distances(self) -> Evidence[PairwiseProbe]:
        return Evidence(partial(self._comparisons, None), shared=self.fits.is_shared(self.branch.cue))

    def widths(self) -> list[Evidence[PairwiseProbe]]:
        shared = self.fits.is_shared(self.branch.cue) and self.branch.effective_kernel.definite
        _, kernels = self.reference(self.fits.task)
        return [Evidence(partial(self._comparisons, width), shared) for width in range(len(kernels))]

    def evidence(self) -> Sequence[Evidence[Any]]:
        """What the branch's own learner reads."""
        reads = self.branch.learner.reads
        return self.widths() if reads == "kernel" else [self.distances() if reads == "distance" else self.features()]

    def best_trial(self, task: Task) -> Trial[Any]:
        return best_trial(self.branch.learner, self.evidence(), task)

    def reference(self, task: Task) -> tuple[Reference, Sequence[Kernel]]:
        return self.fits.reference(self.branch.input, self.branch.cue, self.branch.effective_kernel, task)

    def _comparisons(self, width: int | None, task: Task) -> PairwiseProbe:
        reference, kernels = self.reference(task)
        columns = task.columns.take(self.branch.present(task.columns))
        kernel = None if width is None else kernels[width]
        probe = Comparisons(reference, columns.rows, kernel)
        return probe if kernel is None or kernel.definite or not len(columns) else Clipped.of(probe, columns)
