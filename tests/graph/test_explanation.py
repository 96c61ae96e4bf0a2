import json

import attrs
import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from cuefusion import Branch, CuefusionError, FusionClassifier, Views
from cuefusion.api import MarginIntegrator
from tests.synthetic import table_views

pytestmark = pytest.mark.usefixtures("short_race")

GAMMA, C = 0.1, 10
WEIGHTS = {"a": 0.5, "b": 0.3, "c": 0.2}


def fixed_branches():
    """Branches that leave nothing to cross-validation, so that libsvm can be given the same problem."""
    branch = Branch({"name": "vector", "scaling": "none"}, {"name": "rbf", "gamma": GAMMA}, {"name": "svm", "C": C})
    return dict.fromkeys(WEIGHTS, branch)


def split_views(n_classes):
    views, labels = table_views(per_class=24, n_classes=n_classes, noise=1.5, names="abc")
    half = len(labels) // 2
    return Views(views)[:half], labels[:half], Views(views)[half:]


def libsvm_margins(gram, labels, rows):
    return OneVsRestClassifier(SVC(C=C, kernel="precomputed")).fit(gram, labels).decision_function(rows)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_terms_and_votes_of_das_are_those_of_libsvm(n_classes):
    training, labels, new = split_views(n_classes)
    model = FusionClassifier(fixed_branches(), {"name": "das", "weights": WEIGHTS}).fit(training, labels)
    explanation, terms = model.explain(new), {}
    for name, weight in WEIGHTS.items():
        gram, rows = (rbf_kernel(views[name], training[name], gamma=GAMMA) for views in (training, new))
        margins = libsvm_margins(gram, labels, rows)
        assert explanation.contributions[name] == pytest.approx(weight * margins, abs=2e-3)
        # With a column for each class, even of two.
        terms[name] = weight * (margins if n_classes > 2 else np.outer(margins, [-0.5, 0.5]))
        # Two classes can be closer than the solvers' tolerance, so a vote need only be as good as the best.
        voted = terms[name][np.arange(len(new)), explanation.votes[name].astype(int)]
        assert voted == pytest.approx(terms[name].max(axis=1), abs=1e-3)
    for row, account in enumerate(explanation):
        second, best = sum(terms.values())[row].argsort()[-2:]
        leads = {name: term[row, best] - term[row, second] for name, term in terms.items()}
        assert (account["label"], account["runner_up"]) == (best, second)
        assert account["contributions"] == pytest.approx(leads, abs=4e-3)
        assert account["lead"] == pytest.approx(sum(leads.values()), abs=4e-3)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_terms_of_a_summed_kernel_are_those_of_libsvm(n_classes):
    training, labels, new = split_views(n_classes)
    model = FusionClassifier(fixed_branches(), {"name": "kernel-sum", "weights": WEIGHTS}).fit(training, labels)
    grams, rows = (
        {name: weight * rbf_kernel(views[name], training[name], gamma=GAMMA) for name, weight in WEIGHTS.items()}
        for views in (training, new)
    )
    gram = sum(grams.values())
    of_the_mean = libsvm_margins(gram, labels, gram.mean(axis=0, keepdims=True))
    for name, weight in WEIGHTS.items():
        # A term is what the cue moves with the others at their means, and its share of the mean's own margins.
        moved = libsvm_margins(gram, labels, (gram - grams[name]).mean(axis=0) + rows[name]) - of_the_mean
        assert model.explain(new).contributions[name] == pytest.approx(moved + weight * of_the_mean, abs=5e-3)


@pytest.mark.parametrize("integrator", ["auto", "das", "kernel-sum", "mkl"])
def test_a_changed_cue_is_the_one_whose_term_moves(integrator):
    training, labels, new = split_views(4)
    model = FusionClassifier(integrator=integrator).fit(training, labels)
    for name in WEIGHTS:
        changed = Views(new.views | {name: np.roll(new[name], 1, axis=0)})
        before, after = model.explain(new).contributions, model.explain(changed).contributions
        moves = {cue: np.abs(after[cue] - before[cue]).mean() for cue in WEIGHTS}
        # The joint kernel of `auto` lets cues interact, which moves the other terms a little.
        assert moves.pop(name) > (5 if integrator == "auto" else 1000) * max(moves.values())


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("integrator", ["auto", "das", "kernel-sum", "mkl"])
def test_an_explanation_agrees_with_the_prediction(integrator, n_classes):
    views, labels = table_views(per_class=12, n_classes=n_classes, noise=1.5, names="abc")
    views["b"][::5] = np.nan
    model = FusionClassifier(integrator=integrator).fit(Views(views), np.array(list("wxyz"))[labels])
    many = Views(views)[np.arange(300) % len(labels)]
    explanation = model.explain(many)
    assert np.array_equal(explanation.scores, model.decision_function(many))
    assert np.array_equal(explanation.labels, model.predict(many))
    assert not explanation.contributions["b"][np.isnan(many["b"][:, 0])].any()
    for account, label in zip(json.loads(json.dumps(list(explanation))), explanation.labels, strict=True):
        assert account["label"] == label != account["runner_up"]
        assert account["lead"] >= 0


def test_terms_and_votes_are_those_of_the_cues_alone():
    views, labels = table_views(noise=2.0, names="abc")
    fused = FusionClassifier(dict.fromkeys(views, Branch()), {"name": "das", "weights": WEIGHTS})
    explanation = fused.fit(Views(views), labels).explain(Views(views))
    for name, weight in WEIGHTS.items():
        alone = FusionClassifier({name: Branch()}, "das").fit(views[name], labels)
        assert explanation.contributions[name] == pytest.approx(weight * alone.decision_function(views[name]))
        assert explanation.votes[name].tolist() == alone.predict(views[name]).tolist()
    a, b, c = explanation.votes.values()
    assert explanation.disagreement == pytest.approx(np.mean([a != b, a != c, b != c], axis=0))
    assert explanation.disagreement.any()


def test_a_missing_cue_has_no_vote_and_adds_nothing():
    views, labels = table_views()
    model = FusionClassifier(integrator="das").fit(Views(views), labels)
    frame = model.explain(Views({"a": views["a"], "b": None})).to_frame()
    assert frame["b_vote"].isna().all()
    assert not frame["b_contribution"].any()
    assert not frame["disagreement"].any()


def test_a_class_that_no_present_cue_knows_comes_last_and_no_cue_is_blamed():
    views, labels = table_views()
    views["b"][labels == 2] = np.nan
    model = FusionClassifier(integrator="das").fit(Views(views), labels)
    explanation = model.explain(Views({"a": None, "b": views["b"][:2]}))
    assert explanation.scores.argmin(axis=1).tolist() == [2, 2]
    for terms in explanation.contributions.values():
        assert terms[:, 2] == pytest.approx(explanation.scores[:, 2] / 2)


@attrs.frozen
class Largest(MarginIntegrator):
    def combine(self, margins):
        return margins.max(axis=0)


@attrs.frozen
class FalselyAdditive(Largest):
    def contributions(self, samples):
        return dict(zip(self.members_, self.member_margins(samples), strict=True))


def test_an_integrator_that_is_no_sum_gives_votes_only():
    views, labels = table_views()
    account = FusionClassifier(integrator=Largest()).fit(Views(views), labels).explain(Views(views))[-1]
    assert (account["contributions"], list(account["votes"])) == ({}, ["a", "b"])
    with pytest.raises(CuefusionError, match="do not sum"):
        FusionClassifier(integrator=FalselyAdditive()).fit(Views(views), labels).explain(Views(views))
