"""One machine on the weighted sum of the cues' kernels."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import attrs
import numpy as np

from cuefusion.api import (
    Array,
    BaseLearner,
    Handle,
    Integrator,
    Machine,
    Samples,
    Task,
    Trained,
    best_trial,
    learned,
    nested,
)
from cuefusion_builtin.integrators.combined import Combined, widths_in_step
from cuefusion_builtin.integrators.given_weights import LEAST_WEIGHT, refusal_of_weights, weights_field


@attrs.frozen
class KernelIntegrator(Integrator):
    """An integrator that is one machine on a combination of its branches' kernels."""

    learner: BaseLearner = nested("learner", "cuefusion:svm")

    machine_: Machine[Combined] = learned()

    reads = "kernel"
    handles_missing = handles_one_class = handles_landmarks = True

    def refusal_to_fuse(self, branches: Mapping[str, Any]) -> str | None:
        if self.learner.reads != "kernel":
            return f"its learner {self.learner} reads {self.learner.reads}, and it needs one that reads a kernel."
        return None

    def adopt(self, trained: Trained[Machine[Combined]]) -> Trained[Self]:
        return Trained(attrs.evolve(self, machine_=trained.predictor), trained.held_out)

    def margins(self, samples: Samples) -> Array:
        return self.machine_.margins(samples)

    def shares(self) -> dict[str, float]:
        return self.machine_.transform.weights

    def contributions(self, samples: Samples) -> dict[str, Array] | None:
        return None if self.machine_.transform.form == "product" else split_margins(self.machine_, samples)

    def details(self, classes: Sequence[str]) -> list[str]:
        return [f"kernel = {self.machine_.transform}"]


@attrs.frozen
class KernelSum(KernelIntegrator):
    """One machine on K = sum a_p K_p, with each K_p scaled to a mean diagonal of 1 (Gehler and Nowozin 2009).

    Cross-validation widens or narrows all the kernels together. A missing cue is replaced by its mean in feature space.

    Parameters
    ----------
    learner : BaseLearner
        Any that reads a kernel. The branches' own learners are not used.
    weights : dict of float, optional
        A non-negative a_p for each branch, rescaled to sum to 1. Equal by default.
    """

    weights: dict[str, float] | None = weights_field()

    def refusal_to_fuse(self, branches: Mapping[str, Any]) -> str | None:
        return super().refusal_to_fuse(branches) or refusal_of_weights(self.weights, branches)

    def fit(self, branches: Mapping[str, Handle], task: Task) -> Trained[Self]:
        given = self.weights or dict.fromkeys(branches, 1.0)
        weights = {name: given[name] / sum(given.values()) for name in branches}
        widths = [Combined.evidence(kernels, weights) for kernels in widths_in_step(branches)]
        return self.adopt(best_trial(self.learner, widths, task).finish(task))


@attrs.frozen(eq=False)
class _OneCue:
    """A summed kernel with every cue but one at its mean, or with all of them if `name` is None."""

    kernel: Combined
    name: str | None

    def present(self, samples: Samples) -> Array:
        return self.kernel.present(samples)

    def __call__(self, samples: Samples) -> Array:
        rest = np.zeros((len(samples), len(self.kernel.rows)))
        rest += sum(
            part.typical * self.kernel.factor(name) for name, part in self.kernel.parts.items() if name != self.name
        )
        return self.kernel.finished(rest if self.name is None else rest + self.kernel.term(self.name, samples))


def split_margins(machine: Machine[Combined], samples: Samples) -> dict[str, Array]:
    """A machine's margins as a term for each cue of its summed kernel. A missing cue's term is zero.

    A term is how far the cue moves the margins from those of the mean sample, plus its weight's share of the rest.
    """
    kernel = machine.transform

    def margins_with(name: str | None) -> Array:
        return Machine(_OneCue(kernel, name), machine.learner, machine.seen, machine.n_classes).margins(samples)

    baseline = margins_with(None)
    present = np.array([part.present(samples) for part in kernel.parts.values()])[:, :, None]
    effects = np.array([margins_with(name) - baseline for name in kernel.parts]) * present
    shares = np.array([kernel.weights[name] + LEAST_WEIGHT for name in kernel.parts])[:, None, None] * present
    shares /= np.maximum(shares.sum(axis=0), LEAST_WEIGHT)
    return dict(zip(kernel.parts, effects + shares * (machine.margins(samples) - effects.sum(axis=0)), strict=True))
