import json

import attrs
import numpy as np
import pytest

from cuefusion import Branch, FusionClassifier, Views
from cuefusion.api import MarginIntegrator
from cuefusion.errors import PluginError
from tests.synthetic import table_views


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("integrator", [None, "das", "kernel-sum", "mkl"])
def test_contributions_sum_to_the_score(integrator, n_classes):
    views, labels = table_views(per_class=12, n_classes=n_classes, noise=1.5, names="abc")
    views["b"][::5] = np.nan
    model = FusionClassifier(integrator=integrator).fit(Views(views), np.array(list("wxyz"))[labels])
    many = Views(views)[np.arange(300) % len(labels)]
    explanation = model.explain(many)
    assert np.array_equal(explanation.scores, model.decision_function(many))
    assert np.array_equal(explanation.labels, model.predict(many))
    assert np.abs(sum(explanation.contributions.values()) - explanation.scores).max() < 1e-12
    for account, label in zip(json.loads(json.dumps(list(explanation))), explanation.labels, strict=True):
        assert account["label"] == label != account["runner_up"]
        assert sum(account["contributions"].values()) == pytest.approx(account["lead"], abs=1e-12)
        assert account["lead"] >= 0


def test_terms_and_votes_are_those_of_the_cues_alone():
    views, labels = table_views(noise=2.0, names="abc")
    weights = {"a": 0.5, "b": 0.3, "c": 0.2}
    fused = FusionClassifier(dict.fromkeys(views, Branch()), {"name": "das", "weights": weights})
    explanation = fused.fit(Views(views), labels).explain(Views(views))
    for name, weight in weights.items():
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


def test_a_class_that_no_present_cue_knows_still_sums():
    views, labels = table_views()
    views["b"][labels == 2] = np.nan
    model = FusionClassifier(integrator="das").fit(Views(views), labels)
    explanation = model.explain(Views({"a": None, "b": views["b"][:2]}))
    assert sum(explanation.contributions.values()) == pytest.approx(explanation.scores)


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
    with pytest.raises(PluginError, match="do not sum"):
        FusionClassifier(integrator=FalselyAdditive()).fit(Views(views), labels).explain(Views(views))
