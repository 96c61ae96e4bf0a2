import numpy as np
import pytest
from scipy.stats import binomtest

from cuefusion import FusionClassifier, Views
from cuefusion.errors import GraphError
from cuefusion.graph.abstention import abstains, least_confidence
from cuefusion.graph.model import HeldOut
from tests.synthetic import table_views


def test_the_threshold_is_the_lowest_with_an_exact_limit_within_the_rate():
    rng = np.random.default_rng(0)
    confidence = rng.uniform(0.5, 1, 600).round(2).astype(np.float32)
    correct = rng.random(600) < confidence

    def limit(threshold):
        kept = correct[confidence >= threshold]
        return binomtest(int((~kept).sum()), len(kept), alternative="less").proportion_ci(0.9).high

    expected = min(threshold for threshold in np.unique(confidence) if limit(threshold) <= 0.15)
    assert least_confidence(HeldOut(confidence, correct), 0.15) == expected


def test_few_samples_promise_nothing_however_well_they_did():
    flawless = HeldOut(np.ones(100, dtype=np.float32), np.ones(100, dtype=bool))
    with pytest.warns(UserWarning, match="at least 230"):
        assert abstains(flawless, np.array([1.0]), 0.01).all()
    assert not abstains(flawless, np.array([0.4]), 0.05).any()


def test_new_samples_keep_to_the_rate():
    views, labels = table_views(per_class=800, noise=1.5)
    train, new = Views(views)[:600], Views(views)[600:]
    model = FusionClassifier(integrator="das").fit(train, labels[:600])
    answers = model.predict_or_abstain(new, 0.05)
    assert (answers != labels[600:]).mean() <= 0.05 < 1 - model.score(new, labels[600:])
    assert answers.mask.mean() < 0.8
    assert np.array_equal(answers.data, model.predict(new))
    assert np.array_equal(answers.mask, model.explain(new, abstain=0.05).abstained)
    with pytest.raises(GraphError, match="between 0 and 1"):
        model.predict_or_abstain(new, 5)
