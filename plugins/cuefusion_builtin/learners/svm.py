"""One-vs-rest support vector machines."""

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np

from cuefusion.api import Array, BaseLearner, Task, blocks, learned, parallel_map
from cuefusion_builtin.learners.one_vs_rest import completed, held_out_by_class, machine_classes
from cuefusion_builtin.learners.smo import Solution, Solver
from cuefusion_builtin.learners.squared_hinge import SquaredHingeSolver
from cuefusion_builtin.validators import as_tuple, positive

_CLASSES_AT_ONCE = 16


@attrs.frozen
class SVM(BaseLearner):
    """A soft-margin machine for each class against the rest. A margin is the raw decision value.

    On the low-rank path the hinge loss is squared, which lets all classes and folds be solved together. They stop
    when a step cuts no loss by more than ten times `tolerance` of itself.

    Parameters
    ----------
    C : float or sequence of float
        The cost of a margin violation, times the sample's class weight. Of several, cross-validation picks one.
    tolerance : float
        The solver stops when no pair of samples violates optimality by more than this. Fits for
        cross-validation, whose margins only weigh and rank, stop at ten times as much.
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
        solutions = parallel_map(lambda label: _solve(solver, task.labels == label, costs), machine_classes(task))
        coefficients = np.column_stack([solution.coefficients for solution in solutions])
        support = np.flatnonzero(coefficients.any(axis=1))
        biases = np.array([solution.bias for solution in solutions])
        return attrs.evolve(self, support_=support, coefficients_=coefficients[support], biases_=biases)

    def margins(self, data: Array) -> Array:
        return data @ self.coefficients_ + self.biases_

    def held_out(self, data: Array, task: Task) -> Array:
        solver, costs = Solver(data, 10 * self.tolerance), self.C[0] * task.weights

        def margins_of(label: int, test: Array) -> Array:
            closed = costs.copy()
            closed[test] = 0
            return _solve(solver, task.labels == label, closed).margins[test]

        return held_out_by_class(margins_of, task)

    def fit_low_rank(self, data: Array, among_landmarks: Array, task: Task) -> tuple[Self, Array]:
        solver = SquaredHingeSolver(data, among_landmarks, self.C[0] * task.weights, 10 * self.tolerance)
        tests, machines = [test for _, test in task.splits()], machine_classes(task)
        margins, solutions = np.full((len(task), task.n_classes), np.nan), []
        for some in blocks(len(machines), _CLASSES_AT_ONCE):
            # For each class, a machine without each fold, and last the one on all samples.
            signs = np.where(task.labels[:, None] == machines[some], np.float32(1), np.float32(-1))
            targets = np.repeat(signs[:, None], len(tests) + 1, axis=1)
            for fold, test in enumerate(tests):
                targets[test, fold] = 0
            coefficients, biases, values = solver.solve(targets.reshape(len(task), -1))
            values = values.reshape(targets.shape)
            values[:, (targets.max(axis=0) < 1) | (targets.min(axis=0) > -1)] = np.nan
            for fold, test in enumerate(tests):
                margins[np.ix_(test, machines[some])] = values[test, fold]
            solutions.append(np.vstack([coefficients, biases])[:, -signs.shape[1] :])
        solution = np.hstack(solutions).astype(np.float64)
        fitted = attrs.evolve(
            self, support_=np.arange(data.shape[1]), coefficients_=solution[:-1], biases_=solution[-1]
        )
        return fitted, completed(margins)


def _solve(solver: Solver, positive: Array, costs: Array) -> Solution:
    high = costs * positive
    return solver.solve(2.0 * positive - 1, high - costs, high, np.zeros(len(costs)))
