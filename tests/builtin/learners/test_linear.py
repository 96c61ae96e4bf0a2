import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from cuefusion_builtin.learners import Logistic
from cuefusion_builtin.learners.dual_ascent import DualAscent
from tests.tasks import task_for


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_solver_agrees_with_scikit_learn_along_a_path_of_costs(form):
    rng, labels = np.random.default_rng(0), np.arange(300) % 3
    rows = np.float32(rng.normal(size=(300, 6)) + np.eye(6)[labels])
    weights, train = rng.uniform(0.5, 2, 300), np.arange(240)
    weights[train] /= np.bincount(labels[train], weights[train])[labels[train]] / 80
    solver, unit = DualAscent(form(rows), labels, weights, train, 3, 0), (rows[train] ** 2).sum(axis=1).mean()
    with_constant = np.column_stack([rows, np.full(300, unit**0.5 / 2)])
    for cost in (0.1, 4):
        coefficients, biases = solver.solve(cost, 1e-8)
        theirs = LogisticRegression(C=cost / unit, fit_intercept=False, tol=1e-8)
        theirs.fit(with_constant[train], labels[train], weights[train])
        np.testing.assert_allclose(
            softmax(rows @ coefficients + biases, 1), theirs.predict_proba(with_constant), atol=2e-3
        )


def test_few_useful_columns_are_screened_inside_each_fold():
    labels, rows = np.arange(400) % 2, np.random.default_rng(0).standard_normal((400, 5000), dtype="f4")
    held_out = Logistic().fit_with_folds(rows[:100], task_for(labels[:100]))[1]
    assert (held_out.argmax(axis=1) == labels[:100]).mean() < 0.65
    rows[:, :10] += 1.5 * labels[:, None]
    fitted = Logistic().fit(rows[:100], task_for(labels[:100]))
    assert fitted.coefficients_[:10].all()
    assert fitted.coefficients_.any(axis=1).sum() < 20
    assert (fitted.margins(rows[100:]).argmax(axis=1) == labels[100:]).mean() > 0.96


def test_the_scale_of_the_features_changes_nothing():
    labels = np.arange(90) % 3
    rows = np.random.default_rng(0).normal(size=(90, 4)) + np.eye(4)[labels]
    small, large = (Logistic().fit(rows * scale, task_for(labels)).margins(rows * scale) for scale in (2**-10, 2**10))
    np.testing.assert_allclose(small, large, atol=1e-4)
