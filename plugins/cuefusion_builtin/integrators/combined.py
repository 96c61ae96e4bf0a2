"""Several cues' kernels as one transform, for the integrators that train a single machine."""

from collections.abc import Mapping
from typing import Literal, Self, TypeAlias

import attrs
import numpy as np

from cuefusion.api import Array, Evidence, Handle, PairwiseTransform, Samples, Task
from cuefusion_builtin.integrators.given_weights import formula

Form: TypeAlias = Literal["sum", "square", "product"]

_MOST_ANCHORS = 256


@attrs.frozen(eq=False)
class Completed:
    """One cue's kernel between any samples. One that lacks the cue stands at the cue's mean in feature space.

    Any sample may also be stretched away from that mean. The values remain dot products, so Gram matrices stay
    positive semidefinite. The mean is that of some anchors, drawn from the training samples.
    """

    kernel: PairwiseTransform
    stretch: Array
    """Of each column: 0 if it lacks the cue, and otherwise it is a column of `kernel`."""
    anchors: PairwiseTransform | None
    """None if no column needs the mean, or no training sample had the cue."""
    typical: Array
    """The row of the mean."""
    size: float
    """The mean of k(x, x)."""

    saved_as = "completed"

    @classmethod
    def of(cls, kernel: PairwiseTransform, stretch: Array, task: Task) -> Self:
        typical = np.zeros(len(stretch), dtype=np.float32)
        if not (count := len(kernel.rows)):
            return cls(kernel, stretch, None, typical, 1.0)
        chosen = np.sort(np.random.default_rng(task.seed).permutation(count)[:_MOST_ANCHORS])
        values = kernel(task.columns.take(np.searchsorted(task.columns.rows, kernel.rows[chosen])))
        size = float(np.abs(values[np.arange(len(chosen)), chosen]).mean(dtype=np.float64)) or 1.0
        means = values.mean(axis=0, keepdims=True, dtype=np.float64)
        typical[:] = _to_all_columns(means, means[:, chosen].mean(axis=1), stretch)[0]
        return cls(kernel, stretch, None if (stretch == 1).all() else kernel.keep(chosen), typical, size)

    def present(self, samples: Samples) -> Array:
        return self.kernel.present(samples)

    def __call__(self, samples: Samples, stretch: Array) -> Array:
        present = self.present(samples)
        if not present.any() or (self.anchors is None and not self.stretch.all()):
            return np.tile(self.typical, (len(samples), 1))
        known = samples.take(present)
        values = self.kernel(known)
        if self.anchors is not None:
            values = _to_all_columns(values, self.anchors(known).mean(axis=1), self.stretch)
        if present.all() and (stretch == 1).all():
            return values
        completed = np.tile(self.typical, (len(samples), 1))
        completed[present] += (values - self.typical) * stretch[present, None]
        return completed

    def keep(self, columns: Array) -> Self:
        has_cue, stretch = self.stretch > 0, self.stretch[columns]
        kernel = self.kernel.keep((has_cue.cumsum() - 1)[columns][stretch > 0])
        return attrs.evolve(self, kernel=kernel, stretch=stretch, typical=self.typical[columns])


def _to_all_columns(values: Array, to_mean: Array, stretch: Array) -> Array:
    """Rows against the columns that have the cue, and against the mean, as rows against every stretched column."""
    if not stretch.any():
        return np.repeat(to_mean[:, None], len(stretch), axis=1)
    extended = values.take((stretch > 0).cumsum() - 1, axis=1)
    extended -= to_mean[:, None]
    extended *= stretch
    extended += to_mean[:, None]
    return extended


@attrs.frozen(eq=False)
class Combined:
    """The weighted sum of kernels that are each scaled to a mean diagonal of 1, its square, or their product.

    In a sum, the cues that a sample has are stretched to make up for those that it lacks.
    """

    parts: dict[str, Completed]
    weights: dict[str, float]
    rows: Array
    form: Form = "sum"

    saved_as = "combined"

    @classmethod
    def evidence(
        cls, kernels: Mapping[str, Evidence[PairwiseTransform]], weights: Mapping[str, float], form: Form = "sum"
    ) -> Evidence["Combined"]:
        def fit(task: Task) -> Combined:
            transforms = {name: kernel.fit(task) for name, kernel in kernels.items()}
            rows = np.unique(np.concatenate([transform.rows for transform in transforms.values()]))
            has_cue = {name: np.isin(rows, transform.rows) for name, transform in transforms.items()}
            stretch = _stretch(has_cue, weights, form)
            parts = {
                name: Completed.of(transform, stretch * has_cue[name], task) for name, transform in transforms.items()
            }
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

    def term(self, name: str, samples: Samples) -> Array:
        has_cue = {cue: part.present(samples) for cue, part in self.parts.items()}
        return self.parts[name](samples, _stretch(has_cue, self.weights, self.form)) * self.factor(name)

    def factor(self, name: str) -> np.float32:
        return np.float32(self.weights[name] / self.parts[name].size)

    def finished(self, total: Array) -> Array:
        return np.square(total, out=total) if self.form == "square" else total

    def __str__(self) -> str:
        if self.form == "product":
            return " * ".join(self.parts)
        return f"({formula(self.weights)})^2" if self.form == "square" else formula(self.weights)

    def keep(self, columns: Array) -> Self:
        parts = {name: part.keep(columns) for name, part in self.parts.items()}
        return attrs.evolve(self, parts=parts, rows=self.rows[columns])


def _stretch(has_cue: Mapping[str, Array], weights: Mapping[str, float], form: Form) -> Array:
    """For each sample, the inverse of the share of the weight that it has, but no more than the number of cues."""
    lacking = np.sum([weights[name] * ~has for name, has in has_cue.items()], axis=0) / sum(weights.values())
    share = np.ones_like(lacking) if form == "product" else np.maximum(1 - lacking, 1 / len(has_cue))
    return (1 / share).astype(np.float32)


def widths_in_step(
    branches: Mapping[str, Handle], task: Task | None = None
) -> list[dict[str, Evidence[PairwiseTransform]]]:
    """Every branch's kernel, all widening or narrowing together from the middle of their own ranges."""
    widths = {name: branch.widths(task) for name, branch in branches.items()}
    reach = max(len(choices) for choices in widths.values()) // 2
    return [
        {name: choices[min(max(len(choices) // 2 + step, 0), len(choices) - 1)] for name, choices in widths.items()}
        for step in range(-reach, reach + 1)
    ]
