"""Several cues' kernels as one probe, for the integrators that train a single machine."""

from collections.abc import Mapping
from typing import Literal, Self, TypeAlias

import attrs
import numpy as np

from cuefusion.api import Array, Evidence, Handle, PairwiseProbe, Samples, Task
from cuefusion_builtin.integrators.given_weights import formula

Form: TypeAlias = Literal["sum", "square", "product"]

_MOST_ANCHORS = 256


@attrs.frozen(eq=False)
class Completed:
    """One cue's kernel between any samples. One that lacks the cue stands at the cue's mean in feature space.

    The values remain dot products, so Gram matrices stay positive semidefinite. The mean is that of some anchors,
    drawn from the training samples.
    """

    kernel: PairwiseProbe
    has_cue: Array
    """Which columns are those of `kernel`."""
    anchors: PairwiseProbe | None
    """None if every column has the cue, or no training sample had it."""
    typical: Array
    """The row of a sample without the cue."""
    size: float
    """The mean of k(x, x)."""

    @classmethod
    def of(cls, kernel: PairwiseProbe, rows: Array, task: Task) -> Self:
        has_cue, typical = np.isin(rows, kernel.rows), np.zeros(len(rows), dtype=np.float32)
        if not (count := len(kernel.rows)):
            return cls(kernel, has_cue, None, typical, 1.0)
        chosen = np.sort(np.random.default_rng(task.seed).permutation(count)[:_MOST_ANCHORS])
        values = kernel(task.columns.take(np.searchsorted(task.columns.rows, kernel.rows[chosen])))
        typical[has_cue] = values.mean(axis=0, dtype=np.float64)
        typical[~has_cue] = typical[has_cue][chosen].mean(dtype=np.float64)
        size = float(np.abs(values[np.arange(len(chosen)), chosen]).mean(dtype=np.float64)) or 1.0
        return cls(kernel, has_cue, None if has_cue.all() else kernel.keep(chosen), typical, size)

    def present(self, samples: Samples) -> Array:
        return self.kernel.present(samples)

    def __call__(self, samples: Samples) -> Array:
        present = self.present(samples)
        if present.all() and self.has_cue.all():
            return self.kernel(samples)
        values = np.tile(self.typical, (len(samples), 1))
        if not len(known := samples.take(present)):
            return values
        if self.has_cue.all():
            values[present] = self.kernel(known)
        elif self.anchors is not None:
            extended = np.column_stack([self.kernel(known), self.anchors(known).mean(axis=1)])
            values[present] = extended.take(np.where(self.has_cue, self.has_cue.cumsum() - 1, -1), axis=1)
        return values

    def keep(self, columns: Array) -> Self:
        has_cue = self.has_cue[columns]
        kernel = self.kernel.keep((self.has_cue.cumsum() - 1)[columns][has_cue])
        anchors = None if has_cue.all() else self.anchors
        return attrs.evolve(self, kernel=kernel, has_cue=has_cue, anchors=anchors, typical=self.typical[columns])


@attrs.frozen(eq=False)
class Combined:
    """The weighted sum of kernels that are each scaled to a mean diagonal of 1, its square, or their product."""

    parts: dict[str, Completed]
    weights: dict[str, float]
    rows: Array
    form: Form = "sum"

    @classmethod
    def evidence(
        cls, kernels: Mapping[str, Evidence[PairwiseProbe]], weights: Mapping[str, float], form: Form = "sum"
    ) -> Evidence[Self]:
        def fit(task: Task) -> Self:
            probes = {name: kernel.fit(task) for name, kernel in kernels.items()}
            rows = np.unique(np.concatenate([probe.rows for probe in probes.values()]))
            parts = {name: Completed.of(probe, rows, task) for name, probe in probes.items()}
            return cls(parts, dict(weights), rows, form)

        return Evidence(fit, shared=all(kernel.shared for kernel in kernels.values()))

    def present(self, samples: Samples) -> Array:
        return np.any([part.present(samples) for part in self.parts.values()], axis=0)

    def __call__(self, samples: Samples) -> Array:
        first, *others = self.parts
        total = self.term(first, samples)
        for name in others:
            (np.multiply if self.form == "product" else np.add)(total, self.term(name, samples), out=total)
        return self.finished(total)

    def finished(self, total: Array) -> Array:
        return np.square(total, out=total) if self.form == "square" else total

    def term(self, name: str, samples: Samples) -> Array:
        return self.parts[name](samples) * self.factor(name)

    def factor(self, name: str) -> np.float32:
        return np.float32(self.weights[name] / self.parts[name].size)

    def __str__(self) -> str:
        if self.form == "product":
            return " * ".join(self.parts)
        return f"({formula(self.weights)})^2" if self.form == "square" else formula(self.weights)

    def keep(self, columns: Array) -> Self:
        parts = {name: part.keep(columns) for name, part in self.parts.items()}
        return attrs.evolve(self, parts=parts, rows=self.rows[columns])


def widths_in_step(branches: Mapping[str, Handle]) -> list[dict[str, Evidence[PairwiseProbe]]]:
    """Every branch's kernel, all widening or narrowing together from the middle of their own ranges."""
    widths = {name: branch.widths() for name, branch in branches.items()}
    reach = max(len(choices) for choices in widths.values()) // 2
    return [
        {name: choices[min(max(len(choices) // 2 + step, 0), len(choices) - 1)] for name, choices in widths.items()}
        for step in range(-reach, reach + 1)
    ]
