import attrs
import numpy as np
import pytest

from cuefusion import Branch, FusionClassifier, Precomputed, Views
from cuefusion_builtin.cues import PrecomputedRows
from cuefusion_builtin.integrators import USGMRF, Majority, Probabilistic
from cuefusion_builtin.learners import SGMRF
from tests.synthetic import table_views
from tests.tasks import task_for


def fused(rule, chances, prior=0.5):
    margins = np.log([[[1 - chance, chance]] for chance in chances])
    priors = np.log([[1 - prior, prior]] * len(chances))
    integrator = Probabilistic(rule, scales_=np.ones(len(chances)), log_priors_=priors[0], log_means_=priors)
    probabilities = np.exp(integrator.combine(margins)[0])
    return probabilities[1] / probabilities.sum()


def test_the_sum_and_product_rules():
    assert fused("sum", [0.9, 0.9, 0.001]) == pytest.approx(0.6, abs=1e-3)
    assert fused("product", [0.9, 0.9, 0.001]) == pytest.approx(0.075, abs=1e-3)
    assert fused("product", [0.7, 0.2], prior=0.2) == pytest.approx(0.7)
    assert [fused(rule, [0.7, np.nan], prior=0.2) for rule in ("sum", "product")] == pytest.approx([0.7, 0.7])


def test_the_product_does_not_favour_a_rare_class():
    views, labels = table_views(per_class=100, n_classes=3, noise=1.5, names="abcd")
    labels[:2] = 3
    model = FusionClassifier(integrator="probabilistic").fit(Views(views)[:200], labels[:200])
    assert (model.predict(Views(views)[200:]) != 3).all()


def test_votes_count_heads_and_confidence_only_breaks_ties():
    majority = Majority(votes_=np.ones(3) / 3, scales_=np.ones(3))
    outvoted, tied = [[0.1, 0, 0], [0.1, 0, 0], [0, 50, 0]], [[0.1, 0, 0], [np.nan] * 3, [0, 50, 0]]
    assert majority.combine(np.stack([outvoted, tied], axis=1)).argmax(axis=1).tolist() == [0, 1]


def test_weighted_votes_are_log_odds():
    labels = np.arange(1000) % 2
    margins = np.array([np.eye(2)[labels ^ (np.arange(1000) < wrong)] for wrong in (100, 400, 400)])
    majority = Majority(weighted=True).learn(margins, task_for(labels))
    assert majority.votes_[0] / majority.votes_[1] == pytest.approx(np.log(9) / np.log(1.5), rel=0.01)
    assert (majority.combine(margins).argmax(axis=1) == margins[0].argmax(axis=1)).all()


def test_an_orthogonal_prototype_has_an_energy_of_minus_one_for_each_cue():
    labels, apart = np.arange(12) % 3, Precomputed(1 - np.eye(12), kind="distance")
    branch = Branch(PrecomputedRows(holds="distance"), learner=SGMRF(rho=15))
    views = Views({"a": apart, "b": apart})
    model = FusionClassifier({"a": branch, "b": branch}, USGMRF("sum")).fit(views, labels)
    np.testing.assert_allclose(np.exp(model.decision_function(views)), 2 * np.eye(3)[labels], atol=1e-6)


@pytest.mark.parametrize("integrator", [USGMRF(), USGMRF("sum"), Probabilistic(), Probabilistic("sum"), Majority(True)])
def test_it_beats_each_cue_and_copes_without_one(integrator):
    views, labels = table_views(per_class=150, n_classes=4, noise=1.2, names="abc")
    views["a"][::9] = np.nan
    train, test = Views(views)[:200], Views(views)[200:]
    branch = Branch(learner="sg-mrf")
    model = FusionClassifier(dict.fromkeys("abc", branch), integrator).fit(train, labels[:200])
    alone = [FusionClassifier({"b": attrs.evolve(branch, view=name)}).fit(train, labels[:200]) for name in "bc"]
    assert model.score(test, labels[200:]) > max(single.score(test, labels[200:]) for single in alone)
