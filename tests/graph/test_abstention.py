from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import binomtest

from cuefusion import Branch, FusionClassifier, Views, load
from cuefusion.engine.held_out import HeldOut
from cuefusion.errors import GraphError
from cuefusion.estimators.abstention import abstains, least_confidence
from cuefusion.graph.branch import Fusion
from cuefusion_builtin.tables.default import table_branches
from tests.synthetic import table_views

pytestmark = pytest.mark.usefixtures("svm_alone")


def threshold(confidence, correct, rate, groups=None):
    return least_confidence(confidence, correct, np.arange(len(correct)) if groups is None else groups, rate)


def calibrated(count):
    rng = np.random.default_rng(0)
    confidence = np.sort(rng.uniform(0.5, 1, count))[::-1]
    return confidence, rng.random(count) < confidence


def test_the_threshold_passes_the_exact_test_and_the_next_does_not():
    confidence, correct = calibrated(1000)
    kept = np.count_nonzero(confidence >= threshold(confidence, correct, 0.15))
    passed, failed = (
        binomtest(int((~correct[:count]).sum()), count, 0.15, alternative="less").pvalue for count in (kept, kept + 20)
    )
    assert passed <= 0.1 < failed
    assert 450 < kept < 600  # The true error reaches 15% at 600.


@pytest.mark.parametrize("count", [100, 2000])
def test_a_rate_that_no_threshold_has_is_promised_one_time_in_ten_at_most(count):
    rng = np.random.default_rng(0)
    found = [threshold(rng.uniform(0.8, 1, count), rng.random(count) > 0.101, 0.1) for _ in range(1000)]
    assert np.isfinite(found).mean() <= 0.1


def test_one_very_confident_mistake_does_not_silence_the_model():
    confidence = np.linspace(0.999, 0.97, 400)
    assert threshold(confidence, np.arange(400) > 0, 0.05) == 0.97


def test_repeated_rows_add_no_assurance():
    confidence, correct = calibrated(300)
    rows = np.tile(np.arange(300), 5)
    once = threshold(confidence, correct, 0.15)
    assert threshold(confidence[rows], correct[rows], 0.15, rows) == once < 1
    assert threshold(confidence[rows], correct[rows], 0.15) < once


def test_a_saved_model_remembers_that_its_samples_came_in_few_groups(tmp_path):
    views, labels = table_views(per_class=40, noise=0.2)
    assert FusionClassifier().fit(views, labels).predict_or_abstain(views, 0.05).count() > 100
    FusionClassifier().fit(views, labels, np.arange(120) // 6).save(tmp_path / "model")
    with pytest.warns(UserWarning, match="in 20 groups"):
        assert load(tmp_path / "model").predict_or_abstain(views, 0.05).count() == 0


def test_few_samples_promise_nothing_however_well_they_did():
    flawless = SimpleNamespace(
        held_out=HeldOut(np.ones(100, dtype=np.float32), np.ones(100, dtype=bool), np.ones(100)),
        graph=Fusion({"a": Branch()}),
    )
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


def test_a_race_needs_more_right_answers():
    held_out = HeldOut(np.ones(50, np.float32), np.ones(50, bool), np.ones(50, np.float32))
    plain, raced = (SimpleNamespace(held_out=held_out, graph=Fusion({"a": a})) for a in (Branch(), table_branches()))
    assert not abstains(plain, np.ones(1), np.ones(1), 0.05).any()  # 0.95 ** 50 is 0.077.
    with pytest.warns(UserWarning, match="at least 59"):
        assert abstains(raced, np.ones(1), np.ones(1), 0.05).all()
