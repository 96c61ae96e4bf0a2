"""One-class support vector machines (Schölkopf et al. 2001)."""

from typing import Self

import attrs
import numpy as np

from cuefusion.api import Array, BaseLearner, Task, learned
from cuefusion_builtin.learners.smo import Solver
from cuefusion_builtin.validators import positive


@attrs.frozen
class OneClassSVM(BaseLearner):
    """Encloses a class without seeing any other. Given several classes, it encloses each on its own.

    It minimises a'Ka over 0 <= a <= 1 / (nu n) with sum a = 1, and a margin is sum a_i K(x, x_i) - rho, which is 0 on
    the boundary. Where K(x, x) is constant, as for every distance kernel, this is the smallest enclosing sphere
    (Schölkopf et al. 2001; Nilsback and Caputo 2004, section 2.2).

    Parameters
    ----------
    nu : float
        At most this share of the training samples lies outside, and at least this share are support vectors.
    """

    nu: float = attrs.field(default=0.1, validator=[positive, attrs.validators.le(1)])

    support_: Array = learned()
    coefficients_: Array = learned()
    """(support vectors, classes)."""
    biases_: Array = learned()

    reads = "kernel"
    handles_one_class = True

    @property
    def support(self) -> Array:
        return self.support_

    def fit(self, data: Array, task: Task) -> Self:
        coefficients, biases = np.zeros((len(task), task.n_classes)), np.zeros(task.n_classes)
        for label in range(task.n_classes):
            rows = np.flatnonzero(task.labels == label)
            coefficients[rows, label], biases[label] = self._enclose(data[np.ix_(rows, rows)])
        support = np.flatnonzero(coefficients.any(axis=1))
        return attrs.evolve(self, support_=support, coefficients_=coefficients[support], biases_=biases)

    def margins(self, data: Array) -> Array:
        return data @ self.coefficients_ + self.biases_

    def _enclose(self, gram: Array) -> tuple[Array, float]:
        # The solver's tolerance suits coefficients near 1, so they sum to nu n while it works.
        count, total = len(gram), self.nu * len(gram)
        bound = 1 / min(total, 1)
        start = np.clip(total - np.arange(count), 0, 1) * bound
        solution = Solver(gram).solve(np.zeros(count), np.zeros(count), np.full(count, bound), start)
        return solution.coefficients / (total * bound), solution.bias / (total * bound)
