"""One machine on the product of the cues' kernels."""

from collections.abc import Mapping
from math import log
from typing import Self

import attrs

from cuefusion.api import Handle, Task, Trained, best_trial
from cuefusion_builtin.integrators.combined import Combined, widths_in_step
from cuefusion_builtin.integrators.kernel_sum import KernelIntegrator


@attrs.frozen
class KernelProduct(KernelIntegrator):
    """One machine on K = prod K_p, so that samples are alike only if every cue finds them so (Gehler and Nowozin 2009).

    For exponential kernels this is exp(-sum gamma_p d_p). Cross-validation widens or narrows all the kernels together.
    A missing cue is replaced by its mean in feature space.

    Parameters
    ----------
    learner : BaseLearner
        Any that reads a kernel. The branches' own learners are not used.
    """

    def fit(self, branches: Mapping[str, Handle], task: Task) -> Trained[Self]:
        steps = widths_in_step(branches)
        # Exponents add up, so the search starts from kernels that are as many times wider as there are cues.
        start = max(len(steps) // 2 - round(log(len(branches), 4)), 0)
        weights = dict.fromkeys(branches, 1.0)
        widths = [Combined.evidence(kernels, weights, "product") for kernels in steps[: 2 * start + 1]]
        return self.adopt(best_trial(self.learner, widths, task).finish(task))
