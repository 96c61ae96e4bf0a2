"""One-class support vector machines (Schölkopf et al. 2001)."""

from typing import Self

import attrs
import numpy as np

from cuefusion.api import Array, BaseLearner, Task, learned
from cuefusion_builtin.learners.smo import Solver
from cuefusion_builtin.validators import positive

_TINY = 1e-20
_ROWS_FOR_MEDIAN = 1024


@attrs.frozen
class OneClassSVM(BaseLearner):
    """Encloses a class without seeing any other. Given several classes, it encloses each on its own.

    It minimises a'Ka over 0 <= a <= w / (nu sum w) with sum a = 1, and scores by g(x) = sum a_i K(x, x_i) (Schölkopf
    et al. 2001). Where K(x, x) is constant, as for every distance kernel, that ranks samples as the smallest enclosing
    sphere does (Nilsback and Caputo 2004, section 2.2). `FusionDetector` refuses other kernels.

    A margin is log g(x), less its median over the training samples, each without its own group's terms. So it keeps
    falling far from the class, and is 0 for a typical new sample whatever the cue and the size of the training set.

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
    """The median that each class's margins subtract."""

    reads = "kernel"
    handles_one_class = True

    @property
    def support(self) -> Array:
        return self.support_

    def fit(self, data: Array, task: Task) -> Self:
        coefficients, levels = np.zeros((len(task), task.n_classes)), np.zeros(task.n_classes)
        for label in range(task.n_classes):
            rows = np.flatnonzero(task.labels == label)
            gram = data if len(rows) == len(task) else data[np.ix_(rows, rows)]
            coefficients[rows, label] = own = self._enclose(gram, task.weights[rows])
            levels[label] = _typical_score(gram, own, task.groups[rows])
        support = np.flatnonzero(coefficients.any(axis=1))
        return attrs.evolve(self, support_=support, coefficients_=coefficients[support], levels_=levels)

    def margins(self, data: Array) -> Array:
        return _logarithm(data @ self.coefficients_) - self.levels_

    def _enclose(self, gram: Array, weights: Array) -> Array:
        # The solver's tolerance suits coefficients near 1, so they sum to nu n while it works.
        count, total = len(gram), max(self.nu * len(gram), 1)
        high = weights / weights.mean() if np.ptp(weights) else np.ones(count)
        start = np.clip(total - (np.cumsum(high) - high), 0, high)
        return Solver(gram).solve(np.zeros(count), np.zeros(count), high, start).coefficients / total


def _typical_score(gram: Array, coefficients: Array, groups: Array) -> float:
    some = slice(None, None, -(-len(gram) // _ROWS_FOR_MEDIAN))
    others = coefficients * (groups[some, None] != groups)
    judged = others.any(axis=1)
    if not judged.any():
        return float(np.median(_logarithm(gram[some] @ coefficients)))
    return float(np.median(_logarithm((gram[some] * others).sum(axis=1)[judged] / others.sum(axis=1)[judged])))


def _logarithm(scores: Array) -> Array:
    """The logarithm, plus a constant, of any score above _TINY. It stays in order where a kernel can be negative."""
    return np.arcsinh(scores / _TINY)
