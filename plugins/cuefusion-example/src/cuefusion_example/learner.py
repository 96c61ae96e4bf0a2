"""Regularised least-squares classification (Rifkin, Yeo and Poggio 2003)."""

from typing import Self

import attrs
import numpy as np
from scipy import linalg

from cuefusion.api import Array, BaseLearner, Task, learned


@attrs.frozen
class LeastSquares(BaseLearner):
    """Margins K a, where (K + ridge / w) a = y for the sample weights w, and y is +1 for a class and -1 for the rest.

    One factorisation serves every class. It takes time cubic in the number of samples, so it suits a few thousand.

    Parameters
    ----------
    ridge : float
        Larger values give smoother margins.
    """

    ridge: float = attrs.field(default=0.01, converter=float, validator=attrs.validators.gt(0))

    coefficients_: Array = learned()

    reads = "kernel"

    def fit(self, data: Array, task: Task) -> Self:
        targets = 2 * np.eye(task.n_classes)[task.labels] - 1
        system = data + np.diag(self.ridge / task.weights)
        return attrs.evolve(self, coefficients_=linalg.solve(system, targets, assume_a="sym"))

    def margins(self, data: Array) -> Array:
        return data @ self.coefficients_
