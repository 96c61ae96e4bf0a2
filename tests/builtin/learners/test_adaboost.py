import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.ensemble import AdaBoostClassifier
from sklearn.multiclass import OneVsRestClassifier

from cuefusion_builtin.learners import AdaBoost
from tests.tasks import task_for


def by_definition(X, signs, rounds):
    margins = np.zeros(len(X))
    for _ in range(rounds):
        weights = np.exp(-signs * margins) / np.exp(-signs * margins).sum()

        def masses(above, weights=weights):
            return np.array([[weights[side & (signs == sign)].sum() for sign in (1, -1)] for side in (~above, above)])

        stumps = [column > value for column in X.T for value in np.unique(column)]
        above = min(stumps, key=lambda stump: np.sqrt(masses(stump).prod(axis=1)).sum())
        smoothed = masses(above) + 1 / len(X)
        margins += np.log(smoothed[:, 0] / smoothed[:, 1])[above.astype(int)] / 2
    return margins


def test_it_equals_boosting_by_brute_force():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 8, (300, 4)).astype(float)
    labels = (X[:, 0] - X[:, 1] + rng.normal(0, 3, 300) > 0).astype(int)
    margins = AdaBoost(rounds=8, max_features=None).fit(X, task_for(labels)).margins(X)
    np.testing.assert_allclose(margins[:, 0], by_definition(X, 2 * labels - 1, 8), atol=1e-6)


def test_it_is_as_accurate_as_scikit_learns():
    X, y = load_digits(return_X_y=True)
    ours = AdaBoost().fit(X[:600], task_for(y[:600])).margins(X[600:]).argmax(axis=1)
    theirs = OneVsRestClassifier(AdaBoostClassifier(n_estimators=30, random_state=0)).fit(X[:600], y[:600])
    assert np.mean(ours == y[600:]) >= theirs.score(X[600:], y[600:])


def test_held_out_margins_know_nothing_of_their_own_labels():
    X, labels = np.random.default_rng(0).normal(size=(300, 20)), np.arange(300) % 3
    task = task_for(labels)
    assert (AdaBoost().fit(X, task).margins(X).argmax(axis=1) == labels).all()
    assert np.mean(AdaBoost().held_out(X, task).argmax(axis=1) == labels) == pytest.approx(1 / 3, abs=0.09)


def test_a_very_wide_sparse_table_gives_the_dense_result():
    rng, labels = np.random.default_rng(0), np.arange(90) % 3
    X = rng.poisson(0.3 + np.eye(3, 12)[labels]).astype(float)
    rows, columns = X.nonzero()
    wide = sparse.csr_array((X[rows, columns], (rows, columns * 10**5 + 7)), shape=(90, 2 * 10**6))
    task = task_for(labels)
    np.testing.assert_allclose(AdaBoost(20).fit(wide, task).margins(wide), AdaBoost(20).fit(X, task).margins(X))


def test_class_weights_move_the_boundary():
    X, labels = np.zeros((40, 1)), np.arange(40) % 2
    margins = AdaBoost().fit(X, task_for(labels, class_weight={0: 1, 1: 9})).margins(X)
    assert margins == pytest.approx(np.log(9) / 2, abs=1e-3)


def test_one_telling_column_is_found_in_a_wide_table():
    X, labels = np.random.default_rng(0).normal(size=(400, 20_000)), np.arange(400) % 2
    X[:, 7] += 8 * labels
    margins = AdaBoost().fit(X[:200], task_for(labels[:200])).margins(X[200:])
    assert np.mean((margins[:, 0] > 0) == labels[200:]) > 0.95
