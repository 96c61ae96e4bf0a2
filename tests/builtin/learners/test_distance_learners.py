import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import OneClassSVM as LibsvmOneClass

from cuefusion_builtin.learners import SGMRF, NearestNeighbor, OneClassSVM
from tests.synthetic import table_views
from tests.tasks import task_for

VIEWS, LABELS = table_views(per_class=40, noise=1.5)
TRAIN, TEST, TASK = VIEWS["a"][:90], VIEWS["a"][90:], task_for(LABELS[:90])
AMONG, ACROSS = (cdist(rows, TRAIN, "sqeuclidean").astype(np.float32) for rows in (TRAIN, TEST))


@pytest.mark.parametrize("learner", [NearestNeighbor(), SGMRF(rho=1e4)])
def test_it_is_the_nearest_neighbour_rule(learner):
    expected = KNeighborsClassifier(1).fit(TRAIN, TASK.labels).predict(TEST)
    assert (learner.fit(AMONG, TASK).margins(ACROSS).argmax(axis=1) == expected).all()


def test_several_neighbours_are_averaged():
    margins = NearestNeighbor(3).fit(AMONG, TASK).margins(ACROSS)
    np.testing.assert_allclose(-margins[:, 1], np.sort(ACROSS[:, TASK.labels == 1])[:, :3].mean(axis=1), rtol=1e-6)


@pytest.mark.parametrize("average", [False, True])
def test_sg_mrf_margins_are_logarithms_of_energies(average):
    margins = SGMRF(rho=0.05, average=average).fit(AMONG, TASK).margins(ACROSS)
    energies = np.exp(-0.05 * ACROSS) ** 2 @ np.eye(3)[TASK.labels] / (30 if average else 1)
    np.testing.assert_allclose(np.exp(margins), energies, rtol=1e-4)


def test_rho_is_chosen_without_a_samples_own_group():
    # With its near copy at hand, every sample is right at the largest rho.
    doubled = np.repeat(TRAIN, 2, axis=0) + np.random.default_rng(0).normal(0, 0.01, (180, 5))
    distances, labels = cdist(doubled, doubled, "sqeuclidean").astype(np.float32), np.repeat(TASK.labels, 2)
    grouped = SGMRF().fit(distances, task_for(labels, np.arange(180) // 2)).rho
    assert grouped == pytest.approx(SGMRF().fit(AMONG, TASK).rho, rel=0.6)
    assert SGMRF().fit(distances, task_for(labels)).rho > 10 * grouped


@pytest.mark.parametrize("nu", [0.01, 0.1, 0.5, 0.9])
def test_the_one_class_svm_equals_libsvms(nu):
    fitted = OneClassSVM(nu).fit(np.exp(-0.05 * AMONG), TASK)
    margins = fitted.margins(np.exp(-0.05 * ACROSS)[:, fitted.support])
    for label in range(3):
        oracle = LibsvmOneClass(gamma=0.05, nu=nu, tol=1e-6).fit(TRAIN[TASK.labels == label])
        ours, theirs = np.exp(margins[:, label]), oracle.score_samples(TEST)
        np.testing.assert_allclose(ours / ours.mean(), theirs / theirs.mean(), atol=0.01)


def test_a_summed_kernel_has_coefficients_of_its_own():
    first, second = np.array([[1.0, 1, 0], [1, 1, 0], [0, 0, 1]]), np.eye(3)
    task = TASK.take(np.array([0, 3, 6])).condensed()[0]
    fits = [OneClassSVM(nu=0.01).fit(gram, task) for gram in (first, second, first + second)]
    assert [fit.coefficients_[-1, 0] for fit in fits[:2]] == pytest.approx([1 / 2, 1 / 3], abs=2e-3)
    assert fits[2].coefficients_[:, 0] == pytest.approx([2 / 7, 2 / 7, 3 / 7], abs=2e-3)
