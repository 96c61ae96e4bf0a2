"""One-class support vector machines (Schölkopf et al. 2001)."""

from typing import Self

import attrs
import numpy as np

from cuefusion.api import Array, BaseLearner, Task, learned
from cuefusion_builtin.learners.smo import Solver
from cuefusion_builtin.validators import positive

_TINY = 1e-20


@attrs.frozen
class OneClassSVM(BaseLearner):
    """Encloses a class without seeing any other. Given several classes, it encloses each on its own.

    It minimises a'Ka over 0 <= a <= 1 / (nu n) with sum a = 1. Then g(x) = sum a_i K(x, x_i) equals rho on the
    boundary (Schölkopf et al. 2001). Where K(x, x) is constant, as for every distance kernel, that is the smallest
    enclosing sphere (Nilsback and Caputo 2004, section 2.2). A margin is log(g(x) / rho). Unlike g(x) - rho, that keeps
    falling far from the class, and keeps its scale as n grows, so a threshold from held-out folds fits the final model.

    Parameters
    ----------
    nu : float
        At most this share of the training samples lies outside, and at least this share are support vectors.
    """

    nu: float = attrs.field(default=0.5, validator=[positive, attrs.validators.le(1)])

    support_: Array = learned()
    coefficients_: Array = learned()
    """(support vectors, classes)."""
    levels_: Array = learned()
    """Each class's rho."""

    reads = "kernel"
    handles_one_class = True

    @property
    def support(self) -> Array:
        return self.support_

    def fit(self, data: Array, task: Task) -> Self:
        coefficients, levels = np.zeros((len(task), task.n_classes)), np.zeros(task.n_classes)
        for label in range(task.n_classes):
            rows = np.flatnonzero(task.labels == label)
            coefficients[rows, label], levels[label] = self._enclose(data[np.ix_(rows, rows)])
        support = np.flatnonzero(coefficients.any(axis=1))
        return attrs.evolve(self, support_=support, coefficients_=coefficients[support], levels_=levels)

    def margins(self, data: Array) -> Array:
        ratios = data @ self.coefficients_ / np.maximum(self.levels_, _TINY)
        # This is the logarithm for any ratio above _TINY, and stays in order where a kernel can be negative.
        return np.arcsinh(ratios / _TINY) - np.arcsinh(1 / _TINY)

    def _enclose(self, gram: Array) -> tuple[Array, float]:
        # The solver's tolerance suits coefficients near 1, so they sum to nu n while it works.
        count, total = len(gram), self.nu * len(gram)
        bound = 1 / min(total, 1)
        start = np.clip(total - np.arange(count), 0, 1) * bound
        solution = Solver(gram).solve(np.zeros(count), np.zeros(count), np.full(count, bound), start)
        return solution.coefficients / (total * bound), -solution.bias / (total * bound)
