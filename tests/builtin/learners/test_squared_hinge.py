import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.metrics.pairwise import rbf_kernel

from cuefusion_builtin.learners.squared_hinge import SquaredHingeSolver


@pytest.mark.parametrize("gamma", [0.02, 0.5])
def test_each_machine_reaches_the_minimum_that_a_general_optimiser_finds(gamma):
    rng = np.random.default_rng(0)
    points, costs = rng.normal(size=(150, 4)), rng.uniform(1, 5, 150)
    kernel = rbf_kernel(points, points[:15], gamma)
    targets = np.sign(points[:, :2] + rng.normal(size=(150, 2)))
    targets[:50, 1] = 0

    def objective(solution, signs):
        a, bias = solution[:-1], solution[-1]
        return (costs * abs(signs)) @ np.maximum(1 - signs * (kernel @ a + bias), 0) ** 2 + a @ kernel[:15] @ a / 2

    solver = SquaredHingeSolver(kernel.astype(np.float32), kernel[:15], costs, tolerance=1e-6)
    coefficients, biases, margins = solver.solve(targets.astype(np.float32))
    np.testing.assert_allclose(margins, kernel @ coefficients + biases, atol=1e-3)
    for solution, signs in zip(np.vstack([coefficients, biases]).T, targets.T, strict=True):
        assert objective(solution, signs) == pytest.approx(minimize(objective, np.zeros(16), (signs,)).fun, rel=2e-3)
