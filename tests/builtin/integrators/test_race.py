import attrs
import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from cuefusion import Branch, FusionClassifier, FusionDetector, Views, load
from cuefusion.api import BaseLearner, GraphError
from cuefusion.engine.comparisons import Reference
from cuefusion_builtin.tables.default import table_branches
from tests.multiview import fit_on_first


def kept(model, view="table"):
    return list(model.model_.integrator.members()[view].members())


def test_a_learner_that_loses_its_heat_never_sees_all_the_rows_and_is_not_kept(monkeypatch):
    sizes, compared, of = [], [], Reference.of

    @attrs.frozen
    class Guessing(BaseLearner):
        def fit(self, data, task):
            sizes.append(len(task))
            return self

        def margins(self, data):
            return np.sin(1000 * data[:, 1])

    monkeypatch.setattr(Reference, "of", lambda *given: compared.append(len(given[-1])) or of(*given))
    monkeypatch.setattr("cuefusion_builtin.integrators.race._FIRST_HEAT", 300)
    monkeypatch.setattr("cuefusion_builtin.integrators.race._LAST_HEAT", 300)
    X = np.random.default_rng(0).normal(size=(8000, 3))
    branches = {"guess": Branch(learner=Guessing()), "linear": Branch(learner="linear")}
    branches["svm"] = Branch(kernel={"name": "rbf", "gamma": 1e9})
    model = FusionClassifier(branches, "race").fit(X, X[:, 0] + X[:, 1] > 0)
    assert model.weights_ == {"guess": 0, "linear": 1, "svm": 0}
    assert max(sizes) == max(compared) == 600
    assert list(model.explain(X[:2]).votes) == ["linear"]


def test_branches_on_different_views_are_refused():
    with pytest.raises(GraphError, match="same view and columns"):
        FusionClassifier({"a": Branch(columns=[0]), "b": Branch(columns=[1])}, "race").fit(np.eye(6), [0, 1] * 3)


def test_whole_number_codes_can_act_as_categories():
    rng = np.random.default_rng(0)
    code = rng.integers(0, 30, 1200)
    X, y = np.column_stack([code, rng.normal(size=(1200, 4))]), rng.integers(0, 2, 30)[code]
    model = FusionClassifier().fit(X[:600], y[:600])
    assert model.score(X[600:], y[600:]) > 0.9
    assert model.weights_ == {"table": 1.0}


def test_linear_evidence_is_fitted_about_as_well_as_by_logistic_regression():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 3300)
    X = rng.normal(size=(3300, 5)) + 0.6 * y[:, None]
    fits = (model.fit(X[:300], y[:300]) for model in (FusionClassifier(), LogisticRegression()))
    ours, theirs = (log_loss(y[300:], fit.predict_proba(X[300:])) for fit in fits)
    assert ours < 1.04 * theirs


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_categories_blanks_groups_and_weights_go_through_on_any_number_of_threads(form, tmp_path):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(0, 3, 240), rng.normal(size=240), rng.integers(0, 90, 240)]).astype(float)
    y = X[:, 0].astype(int)
    X[::9, 1:] = np.nan
    one, four = (
        FusionClassifier({"table": table_branches((0, 2))}, class_weight={0: 3}, n_jobs=count, cv=3).fit(
            form(X[:120]), y[:120], groups=np.arange(120) // 2
        )
        for count in (1, 4)
    )
    four.save(tmp_path / "model")
    assert np.array_equal(one.predict_proba(X[120:]), load(tmp_path / "model").predict_proba(X[120:]))
    assert one.score(X[120:], y[120:]) == 1


def test_wide_views_that_tell_far_more_together_keep_only_their_kernel_machines():
    rng, labels = np.random.default_rng(0), np.arange(400) % 4
    views = {name: bit[:, None] + rng.normal(size=(400, 20)) for name, bit in (("a", labels // 2), ("b", labels % 2))}
    model, new, _ = fit_on_first(200, views, labels)
    plain, *_ = fit_on_first(200, views, labels, branches={"a": Branch(), "b": Branch()})
    assert kept(model, "a") == kept(model, "b") == ["svm"]
    np.testing.assert_allclose(model.predict_proba(new), plain.predict_proba(new), atol=1e-6)


def test_wide_views_are_raced_if_their_kernels_miss_the_evidence():
    rng, labels = np.random.default_rng(0), np.arange(400) % 2
    views = {name: rng.normal(size=(400, 150)) for name in "ab"}
    views["a"][:, 0] += 5 * labels
    model, new, truth = fit_on_first(100, views, labels)
    assert model.score(new, truth) > 0.96


def test_a_detector_and_other_integrators_get_one_kernel_branch_for_a_table():
    views, labels = Views({name: np.random.default_rng(0).normal(size=(30, 3)) for name in "ab"}), np.arange(30) % 2
    plain = {name: Branch(view=name) for name in "ab"}
    assert FusionClassifier(integrator="kernel-sum").fit(views, labels).model_.graph.branches == plain
    assert [path for path, _ in FusionDetector().fit(views).model_.graph.leaves()] == [("a",), ("b",)]


def test_further_kernels_cost_no_budget_and_do_not_run_on_the_low_rank_path():
    X = np.random.default_rng(0).normal(size=(200, 2))
    branches = {"blind": Branch(kernel={"name": "rbf", "gamma": 1e9}), "laplace": Branch(kernel="laplace")}
    one_kernel = 5 * 4 * 200**2 / 1e9
    exact, low_rank = (
        FusionClassifier(branches, "race", memory=share * one_kernel).fit(X, X[:, 0] > 0) for share in (1.01, 0.99)
    )
    assert exact.weights_ == {"blind": 0, "laplace": 1}
    assert low_rank.weights_ == {"blind": 1, "laplace": 0}


def test_the_calibrated_learners_terms_add_up_to_the_margins():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 4))
    y = (X[:, 0] * X[:, 1] + X[:, 2] > 0).astype(int) + (X[:, 3] > 1)
    branches = {"linear": Branch(learner="linear"), "svm": Branch(), "laplace": Branch(kernel="laplace")}
    model = FusionClassifier(branches, "race").fit(X[:250], y[:250])
    terms = model.explain(X[250:]).contributions
    assert len(terms) > 1
    np.testing.assert_allclose(sum(terms.values()), model.decision_function(X[250:]), atol=1e-9)


def test_luck_does_not_add_learners_to_a_linear_one():
    rng, labels = np.random.default_rng(0), np.arange(250) % 2
    models = [FusionClassifier().fit(rng.normal(size=(250, 1)) + 0.8 * labels[:, None], labels) for _ in range(5)]
    assert [kept(model) for model in models] == [["linear"]] * 5
