import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import LinearSVC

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


LOW_RANK = {
    "one column": lambda x: rbf_kernel(x[:, :1], x[:400, :1], 1),
    "two columns": lambda x: rbf_kernel(x, x[:400], 0.3),
    "very wide": lambda x: rbf_kernel(x, x[:400], 1e-4),
    "very narrow": lambda x: rbf_kernel(x, x[:400], 1e7),
    "repeated landmarks": lambda x: rbf_kernel(x.round(), x[:400].round(), 1),
    "linear": lambda x: x @ x[:400].T,
    "linear, far from the origin": lambda x: (x + 10) @ (x[:400] + 10).T,
    "linear, in large units": lambda x: 1e4 * x @ x[:400].T,
    "constant": lambda x: np.ones((len(x), 400)),
    "zero": lambda x: np.zeros((len(x), 400)),
}


@pytest.mark.parametrize("cost", [1, 100])
@pytest.mark.parametrize("name", LOW_RANK)
def test_kernels_of_low_rank_are_solved_as_well_as_liblinear_does_on_their_features(name, cost):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(2000, 2))
    signs = np.sign(points[:, 0] + 0.3 * rng.normal(size=2000) + 0.3)
    kernel = LOW_RANK[name](points)
    values, vectors = np.linalg.eigh(kernel[:400])
    kept = values > 1e-6 * values.max()
    features = np.column_stack([kernel @ vectors[:, kept] / np.sqrt(values[kept]), np.zeros(2000)])
    features -= features.mean(axis=0)
    expected = LinearSVC(C=cost, dual=False).fit(features, signs).decision_function(features)

    single = kernel.astype(np.float32)
    solver = SquaredHingeSolver(single, single[:400], np.full(2000, cost), tolerance=1e-4)
    coefficients, bias, _ = solver.solve(signs[:, None].astype(np.float32))
    ours, theirs = (np.mean((1 - signs * f).clip(0) ** 2) for f in (kernel @ coefficients[:, 0] + bias, expected))
    assert ours < 1.05 * theirs
