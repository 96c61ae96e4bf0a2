import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from cuefusion.api import fill_missing, softmax_weights
from tests.synthetic import task_of


@pytest.mark.parametrize("gaps", [0, 0.3])
@pytest.mark.parametrize("strengths", [(1.5,), (2, 1, 0.5), (2, -1), (30, 20)], ids=str)
def test_softmax_weights_reach_the_minimum_that_a_general_solver_finds(strengths, gaps):
    rng = np.random.default_rng(0)
    task = task_of(np.arange(200) % 4, weights=rng.uniform(0.5, 2, 200))
    truth = np.eye(4)[task.labels]
    margins = rng.normal(size=(len(strengths), 200, 4)) + np.multiply.outer(strengths, truth) - 1
    margins[1:][rng.random((len(strengths) - 1, 200)) < gaps] = np.nan
    targets = truth + (0.25 - truth) / 202

    def loss(a):
        logs = log_softmax(np.tensordot(a, fill_missing(margins), 1), axis=1)
        return np.average(-(targets * logs).sum(axis=1), weights=task.weights) + 0.1 / 200 * a @ a / 2

    best = minimize(loss, np.ones(len(strengths)), bounds=[(0, None)] * len(strengths), tol=1e-12)
    weights, value = softmax_weights(margins, task, ridge=0.1)
    assert value == pytest.approx(loss(weights), rel=1e-4)
    assert value == pytest.approx(best.fun, rel=1e-3)
    assert weights.min() >= 0


@pytest.mark.parametrize("scale", [1e-3, 1e6])
def test_the_loss_depends_on_neither_scale_nor_copies(scale):
    task = task_of(np.arange(90) % 3)
    margins = np.random.default_rng(0).normal(size=(1, 90, 3)) + 2 * np.eye(3)[task.labels]
    copies = np.repeat(margins, 3, axis=0) * scale
    assert softmax_weights(copies, task, 1e-12)[1] == pytest.approx(softmax_weights(margins, task, 1e-12)[1], rel=1e-3)
