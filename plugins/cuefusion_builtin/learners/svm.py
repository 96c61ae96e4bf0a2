"""One-vs-rest support vector machines."""

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np

from cuefusion.api import Array, BaseLearner, Task, learned, parallel_map
from cuefusion_builtin.learners.smo import Solution, Solver
from cuefusion_builtin.validators import as_tuple, positive


@attrs.frozen
class SVM(BaseLearner):
    """A soft-margin machine for each class against the rest. A margin is the raw decision value.

    Parameters
    ----------
    C : float or sequence of float
        The cost of a margin violation, times the sample's class weight. Of several, cross-validation picks one.
    tolerance : float
        The solver stops when no pair of samples violates optimality by more than this.
    """

    C: tuple[float, ...] = attrs.field(default=(10,), converter=as_tuple, validator=positive)
    tolerance: float = attrs.field(default=1e-3, validator=positive)

    support_: Array = learned()
    coefficients_: Array = learned()
    """(support vectors, machines). Two classes need only the second one's machine."""
    biases_: Array = learned()

    reads = "kernel"

    @property
    def support(self) -> Array:
        return self.support_

    def candidates(self) -> Sequence[Self]:
        return [attrs.evolve(self, C=cost) for cost in self.C]

    def fit(self, data: Array, task: Task) -> Self:
        solver, costs = Solver(data, self.tolerance), self.C[0] * task.weights
        solutions = parallel_map(lambda label: _solve(solver, task.labels == label, costs), _machines(task))
        coefficients = np.column_stack([solution.coefficients for solution in solutions])
        support = np.flatnonzero(coefficients.any(axis=1))
        biases = np.array([solution.bias for solution in solutions])
        return attrs.evolve(self, support_=support, coefficients_=coefficients[support], biases_=biases)

    def margins(self, data: Array) -> Array:
        return data @ self.coefficients_ + self.biases_

    def held_out(self, data: Array, task: Task) -> Array:
        solver, costs = Solver(data, self.tolerance), self.C[0] * task.weights
        margins = np.full((len(task), task.n_classes), np.nan)
        splits = [(test, np.bincount(task.labels[train], minlength=task.n_classes)) for train, test in task.splits()]

        def hold_out(job: tuple[int, Array]) -> None:
            label, test = job
            closed = costs.copy()
            closed[test] = 0
            margins[test, label] = _solve(solver, task.labels == label, closed).margins[test]

        parallel_map(
            hold_out,
            [(label, test) for label in _machines(task) for test, counts in splits if 0 < counts[label] < counts.sum()],
        )
        if task.n_classes == 2:
            margins[:, 0] = -margins[:, 1]
        return margins


def _machines(task: Task) -> range:
    return range(1 if task.n_classes == 2 else 0, task.n_classes)


def _solve(solver: Solver, positive: Array, costs: Array) -> Solution:
    high = costs * positive
    return solver.solve(2.0 * positive - 1, high - costs, high, np.zeros(len(costs)))
