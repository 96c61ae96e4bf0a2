import attrs
import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score

from cuefusion import Branch, FusionClassifier, Views, load
from cuefusion.api import BaseLearner
from cuefusion.engine.handles import BranchHandle
from cuefusion_builtin.cues import Vector
from cuefusion_builtin.kernels import Linear
from tests.multiview import fit_on_first, with_gaps
from tests.synthetic import table_views

pytestmark = pytest.mark.usefixtures("short_race")


@attrs.frozen
class Sigmoid(Linear):
    definite = False

    def similarity(self, compared):
        return np.tanh(2 * compared - 0.5)


def coded(codes, width, rng):
    return 4 * codes[:, None] + rng.normal(size=(len(codes), width))


MIXES = {
    "alone": {"a": Branch()},
    "no kernels": {"a": Branch(learner="adaboost"), "b": Branch(learner="nearest-neighbor")},
    "some kernels": {"a": Branch(learner="adaboost"), "b": Branch(), "c": Branch(kernel="linear")},
    "nested": {"inner": FusionClassifier({"a": Branch(), "b": Branch()}), "c": Branch(), "again": Branch(view="a")},
    "indefinite": {"a": Branch(kernel=Sigmoid()), "b": Branch()},
    "reads labels": {"a": Branch(LinearDiscriminantAnalysis()), "b": Branch()},
}


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("mix", MIXES)
def test_any_mix_of_branches_is_fused_and_explained(mix, gaps):
    views, labels = table_views(40, noise=0.4, names="abc")
    views |= with_gaps({name: views[name] for name in "ab"}, gaps if mix != "alone" else 0)
    model, new, truth = fit_on_first(75, views, labels, "auto", MIXES[mix])
    explanation = model.explain(new)
    assert model.score(new, truth) > 0.85
    assert list(explanation.contributions) == list(explanation.votes) == list(model.weights_) == list(MIXES[mix])
    assert sum(explanation.contributions.values()) == pytest.approx(model.decision_function(new), abs=1e-9)


def test_cues_that_each_tell_half_of_the_label():
    rng, labels = np.random.default_rng(0), np.arange(560) % 4
    model, new, truth = fit_on_first(160, {"a": coded(labels // 2, 2, rng), "b": coded(labels % 2, 2, rng)}, labels)
    assert model.score(new, truth) > 0.975


def test_cues_that_tell_nothing_alone():
    rng = np.random.default_rng(0)
    labels, bit = rng.integers(2, size=(2, 500))
    model, new, truth = fit_on_first(200, {"a": coded(bit, 3, rng), "b": coded(bit ^ labels, 3, rng)}, labels)
    assert model.score(new, truth) > 0.97


def test_noise_and_constant_views_get_next_to_no_weight_or_credit():
    views, labels = table_views(80)
    useless = {"noise": np.random.default_rng(1).normal(size=(240, 40)), "constant": np.full((240, 3), 0.1)}
    model, new, _ = fit_on_first(150, views | useless, labels)
    moves = {name: terms.std(axis=0).mean() for name, terms in model.explain(new).contributions.items()}
    for name in useless:
        assert model.weights_[name] < 0.02
        assert moves[name] < 0.02 * sum(moves.values())


def test_threads_do_not_change_the_result():
    views, labels = table_views(names="abc")
    views = Views(with_gaps(views, 0.2))
    one, four = (FusionClassifier(n_jobs=count).fit(views, labels).decision_function(views) for count in (1, 4))
    assert np.array_equal(one, four)


def shifted(priors, size, count=2400, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.choice(len(priors), count, p=priors)
    return {name: rng.normal(size=(count, 6)) + size * np.eye(6)[labels] for name in "ab"}, labels


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("integrator", ["auto", "das"])
def test_a_cue_that_one_class_lacked_does_not_count_against_it(integrator, seed):
    views, labels = shifted([0.25] * 4, 3, seed=seed)
    views["a"][:400][labels[:400] == 3] = np.nan
    model, new, truth = fit_on_first(400, views, labels, integrator)
    assert model.score(new[truth == 3], truth[truth == 3]) > 0.9


@pytest.mark.parametrize("size", [0, 0.7])
def test_probabilities_follow_imbalanced_priors(size, tmp_path):
    views, labels = shifted([0.55, 0.3, 0.1, 0.05], size)
    model, new, _ = fit_on_first(400, with_gaps(views, 0.1), labels)
    assert model.predict_proba(new).mean(axis=0) == pytest.approx(np.bincount(labels[:400]) / 400, abs=0.025)
    model.save(tmp_path / "model")
    terms = load(tmp_path / "model").explain(new).contributions
    assert sum(terms.values()) == pytest.approx(model.decision_function(new), abs=1e-3)
    assert not terms["a"][np.isnan(new["a"][:, 0])].any()


def test_a_rare_class_is_ranked_well():
    fits = [fit_on_first(400, *shifted([0.92, 0.08], 0.8, 1900, seed)) for seed in range(6)]
    assert np.mean([roc_auc_score(truth, model.decision_function(new)) for model, new, truth in fits]) > 0.83


def test_imbalance_costs_no_second_search_and_balance_gets_no_offsets(monkeypatch):
    searches, search = [], BranchHandle._choose
    monkeypatch.setattr(BranchHandle, "_choose", lambda *given: searches.append(given) or search(*given))
    views, labels = shifted([0.8, 0.2], 1, 100)
    branches = {name: Branch(Vector(["standard", "none"])) for name in views}
    assert FusionClassifier(branches).fit(views, labels).model_.calibration.priors
    assert len(searches) == 2
    assert FusionClassifier(class_weight="balanced").fit(views, labels).model_.calibration.priors is None


def test_nested_fusions_offer_their_kernels_and_weights_still_name_them():
    rng = np.random.default_rng(0)
    labels, bit = rng.integers(2, size=(2, 500))
    views = {"a": coded(bit, 4, rng), "b": coded(bit ^ labels, 4, rng)}
    halves = {"x": slice(2), "y": slice(2, 4)}
    branches = {name: FusionClassifier({half: Branch(columns=at) for half, at in halves.items()}) for name in views}
    model, new, truth = fit_on_first(200, views, labels, branches=branches)
    assert model.score(new, truth) > 0.97
    assert list(model.weights_) == list(model.explain(new).contributions) == ["a", "b"]


def test_views_that_know_different_classes_get_a_weight_for_each_class():
    @attrs.frozen
    class Scores(BaseLearner):
        def fit(self, data, task):
            return self

        def margins(self, data):
            return data

    rng, labels = np.random.default_rng(0), np.arange(3000) % 4
    known = {"a": [2, 2, 0, 0], "b": [0, 0, 2, 2]}
    views = {name: rng.normal(size=(3000, 4)) + np.diag(lead)[labels] for name, lead in known.items()}
    branches = {name: Branch({"name": "vector", "scaling": "none"}, learner=Scores()) for name in known}
    auto, das = (fit_on_first(1000, views, labels, each, branches) for each in ("auto", "das"))
    assert auto[0].score(*auto[1:]) > das[0].score(*das[1:]) + 0.1
    terms = auto[0].explain(auto[1]).contributions
    np.testing.assert_allclose(sum(terms.values()), auto[0].decision_function(auto[1]), atol=1e-9)
