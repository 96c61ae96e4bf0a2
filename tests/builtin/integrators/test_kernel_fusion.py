"""kernel-sum, kernel-product and mkl, against libsvm on kernels that are combined here."""

import numpy as np
import pytest
from sklearn.metrics.pairwise import linear_kernel, rbf_kernel
from sklearn.svm import SVC

from cuefusion import Branch, FusionClassifier, Views
from cuefusion.api import GraphError
from cuefusion.engine.classes import Classes
from cuefusion.engine.handles import FusionHandle
from cuefusion.engine.problem import Problem
from cuefusion_builtin.cues import Vector
from cuefusion_builtin.integrators import MKL, KernelSum
from cuefusion_builtin.integrators.combined import Combined
from cuefusion_builtin.kernels import RBF
from tests.multiview import fit_on_first, with_gaps
from tests.synthetic import table_views

RAW_RBF = Branch(Vector("none"), RBF(gamma=0.05))


def libsvm(gram, labels):
    return SVC(C=10, kernel="precomputed", tol=1e-5).fit(gram[:60, :60], labels[:60])


def assert_matches_libsvm(integrator, branches, views, labels, gram):
    model, new, _ = fit_on_first(60, views, labels, integrator, branches)
    expected = libsvm(gram, labels).decision_function(gram[60:, :60])
    assert model.decision_function(new) == pytest.approx(expected, abs=0.01)


def test_a_weighted_sum_of_kernels_scaled_to_a_unit_diagonal():
    views, labels = table_views(40, 2, noise=2)
    dots = linear_kernel(views["b"])
    gram = 0.75 * rbf_kernel(views["a"], gamma=0.05) + 0.25 * dots / dots.diagonal()[:60].mean()
    branches = {"a": RAW_RBF, "b": Branch(Vector("none"), "linear")}
    assert_matches_libsvm(KernelSum(weights={"a": 3, "b": 1}), branches, views, labels, gram)


def test_the_product_of_rbf_kernels_is_that_of_the_concatenation():
    views, labels = table_views(40, 2, noise=2)
    gram = rbf_kernel(np.hstack([views["a"], views["b"]]), gamma=0.05)
    assert_matches_libsvm("kernel-product", dict.fromkeys(views, RAW_RBF), views, labels, gram)


def test_a_missing_cue_stands_at_its_mean_and_the_others_make_up_for_it():
    views, labels = table_views(40, 2, noise=2, names="abc")
    views = with_gaps(views, 0.3)
    present = np.array([~np.isnan(view[:, 0]) for view in views.values()])
    gram = 0
    for view, has in zip(views.values(), present, strict=True):
        mean = np.nanmean(view[:60], axis=0)
        filled = mean + np.nan_to_num(view - mean) / present.mean(axis=0)[:, None]
        gram = gram + linear_kernel(filled) / (view[:60][has[:60]] ** 2).sum(axis=1).mean() / 3
    branches = dict.fromkeys(views, Branch(Vector("none"), "linear"))
    assert_matches_libsvm("kernel-sum", branches, views, labels, gram)


@pytest.mark.parametrize("form", ["sum", "square", "product"])
def test_gram_matrices_with_missing_cues_are_positive_semidefinite(form):
    views, labels = table_views(130, names="abc")
    views = Views(with_gaps(views, 0.3))
    problem = Problem.pose(FusionClassifier().as_fusion(views).plain(), Classes(), views, labels)
    task = problem.task(5, 0)
    kernels = {name: each.widths()[3] for name, each in FusionHandle("", problem.graph, task).branches.items()}
    transform = Combined.evidence(kernels, {"a": 0.6, "b": 0.3, "c": 0.1}, form).fit(task)
    gram, some = transform(task.samples), np.arange(0, len(task), 7)
    assert gram == pytest.approx(gram.T, abs=1e-4)
    assert np.linalg.eigvalsh(gram.astype(float)).min() > -1e-3
    assert transform.keep(some)(task.samples) == pytest.approx(gram[:, some], abs=1e-4)


@pytest.mark.parametrize("p", [1, 2, 4])
def test_mkl_keeps_identical_kernels_equal(p):
    views, labels = table_views()
    model = FusionClassifier(dict.fromkeys("xyz", Branch(view="a")), MKL(p=p)).fit(Views(views), labels)
    assert list(model.integrator_.shares().values()) == pytest.approx([3 ** (-1 / p)] * 3, rel=1e-4)


def test_mkl_finds_the_weights_that_minimise_the_svm_objective():
    views, labels = table_views(40, 2, noise=1.5)
    views["b"] += np.random.default_rng(1).normal(size=views["b"].shape)
    first, second = (rbf_kernel(view, gamma=0.05) for view in views.values())

    def objective(angle):
        gram = np.cos(angle) * first + np.sin(angle) * second
        machine = libsvm(gram, labels)
        duals, support = machine.dual_coef_[0], machine.support_
        return np.abs(duals).sum() - duals @ gram[np.ix_(support, support)] @ duals / 2

    best = min(np.linspace(0, np.pi / 2, 100), key=objective)
    model, *_ = fit_on_first(60, views, labels, "mkl", dict.fromkeys(views, RAW_RBF))
    assert abs(best - np.pi / 4) > 0.05
    assert list(model.integrator_.shares().values()) == pytest.approx([np.cos(best), np.sin(best)], abs=0.015)


@pytest.mark.parametrize("name", ["kernel-sum", "kernel-product", "mkl", "auto"])
def test_a_learner_that_reads_no_kernel_is_refused(name):
    views, labels = table_views()
    with pytest.raises(GraphError, match="adaboost"):
        FusionClassifier(integrator={"name": name, "learner": "adaboost"}).fit(Views(views), labels)
