"""Multiple kernel learning with an lp-norm on the kernels' weights."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Self

import attrs
import numpy as np

from cuefusion.api import Evidence, Handle, Task, Trained, best_trial
from cuefusion_builtin.integrators.combined import Combined, widths_in_step
from cuefusion_builtin.integrators.kernel_sum import KernelIntegrator
from cuefusion_builtin.learners.svm import SVM
from cuefusion_builtin.validators import positive, whole


@attrs.frozen
class MKL(KernelIntegrator):
    """An SVM on K = sum b_m K_m that learns b >= 0 too, with |b|_p = 1 (Kloft, Brefeld, Sonnenburg and Zien 2011).

    It alternates between the SVM and b_m ~ (b_m^2 v'K_m v)^(1 / (p + 1)), where v are the dual coefficients and the
    products are summed over the classes' machines. Widths and C are those that suit the plain sum. The weights are
    learned afresh in every inner fold. A missing cue is replaced by its mean in feature space. Cues that read labels
    are refused.

    Parameters
    ----------
    learner : SVM
        The branches' own learners are not used.
    p : float
        At least 1. At 1 most weights go to zero, and as p grows they become equal.
    tolerance : float
        It stops when no weight moves by more than this.
    rounds : int
        The most alternations.
    """

    p: float = attrs.field(default=2.0, validator=[positive, attrs.validators.ge(1)])
    tolerance: float = attrs.field(default=1e-3, validator=positive)
    rounds: int = attrs.field(default=100, validator=whole(1))

    handles_one_class = handles_landmarks = False

    def refusal_to_fuse(self, branches: Mapping[str, Any]) -> str | None:
        for name, branch in branches.items():
            if branch.cue.reads_labels:
                return (
                    f"the cue of {name!r} reads labels, so it would look perfect on the training samples that mkl "
                    "learns its weights from. Use auto or das, which weigh cues out of fold."
                )
        return None if isinstance(self.learner, SVM) else f"its learner must be svm, not {self.learner}."

    def fit(self, branches: Mapping[str, Handle], task: Task) -> Trained[Self]:
        equal = dict.fromkeys(branches, len(branches) ** (-1 / self.p))
        plain = best_trial(self.learner, [Combined.evidence(step, equal) for step in widths_in_step(branches)], task)
        assert isinstance(plain.learner, SVM)
        weighted = Evidence(partial(self._weighted, plain.learner, plain.evidence), shared=False)
        return self.adopt(best_trial(plain.learner, [weighted], task).finish(task))

    def _weighted(self, svm: SVM, plain: Evidence[Combined], task: Task) -> Combined:
        kernel = plain.fit(task)
        task = task.condensed()[0]
        if task.n_classes < 2:
            return kernel
        grams = np.array([kernel.term(name, task.samples) / kernel.weights[name] for name in kernel.parts], np.float32)
        weights = np.array(list(kernel.weights.values()))
        for _ in range(self.rounds):
            fitted = svm.fit(np.tensordot(weights.astype(np.float32), grams, 1), task)
            duals = np.zeros((len(task), fitted.coefficients_.shape[1]), np.float32)
            duals[fitted.support_] = fitted.coefficients_
            norms = weights**2 * (grams @ duals * duals).sum(axis=(1, 2), dtype=np.float64).clip(0)
            if not norms.any():
                break
            previous, weights = weights, norms ** (1 / (self.p + 1))
            weights /= np.linalg.norm(weights, self.p)
            if np.abs(weights - previous).max() < self.tolerance:
                break
        return attrs.evolve(kernel, weights=dict(zip(kernel.parts, weights.tolist(), strict=True)))
