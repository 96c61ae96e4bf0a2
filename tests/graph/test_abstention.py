import numpy as np
import pytest
from scipy.stats import binomtest

from cuefusion import Branch, FusionClassifier, Views
from cuefusion.engine.held_out import HeldOut
from cuefusion.errors import GraphError
from cuefusion.estimators.abstention import abstains, least_confidence
from tests.synthetic import table_views


def test_the_threshold_is_the_lowest_with_an_exact_limit_within_the_rate():
    rng = np.random.default_rng(0)
    confidence = rng.uniform(0.5, 1, 600).round(2).astype(np.float32)
    correct = rng.random(600) < confidence

    def limit(threshold):
        kept = correct[confidence >= threshold]
        return binomtest(int((~kept).sum()), len(kept), alternative="less").proportion_ci(0.9).high

    expected = min(threshold for threshold in np.unique(confidence) if limit(threshold) <= 0.15)
    assert least_confidence(confidence, correct, 0.15) == expected


def test_few_samples_promise_nothing_however_well_they_did():
    flawless = HeldOut(np.ones(100, dtype=np.float32), np.ones(100, dtype=bool), np.ones(100))
    with pytest.warns(UserWarning, match="at least 230"):
        assert abstains(flawless, np.ones(1), np.ones(1), 0.01).all()
    assert abstains(flawless, np.array([1, 0.4]), np.ones(2), 0.05).tolist() == [False, True]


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


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize("weak", [0, 0.8, 4.5])
def test_the_rate_holds_without_the_strong_view(weak, gaps, nested):
    rng, labels = np.random.default_rng(0), np.arange(1400) % 3
    strong, other = (rng.normal(size=(1400, 6)) + size * np.eye(6)[labels] for size in (4.5, weak))
    strong[rng.random(1400) < gaps] = np.nan
    branches = {"a": Branch(), "b": Branch()}
    model = FusionClassifier({"both": FusionClassifier(branches)} if nested else branches)
    model.fit(Views({"a": strong, "b": other})[:400], labels[:400])
    new = Views({"a": None, "b": other[400:]})
    answers = model.predict_or_abstain(new, 0.05)
    assert (answers != labels[400:]).filled(False).sum() <= 0.05 * answers.count()
    assert weak < 4.5 or answers.count() > 200
    assert np.array_equal(answers.mask, model.explain(new, abstain=0.05).abstained)
