import numpy as np
import pytest
from scipy.special import ndtr, softmax
from sklearn.metrics import roc_auc_score

from cuefusion import evaluate
from cuefusion.evaluation.ranking import Ranker

pytestmark = pytest.mark.usefixtures("svm_alone")


def ranker_of(labels, groups=None):
    return Ranker(labels, np.arange(len(labels)) if groups is None else groups, np.arange(len(labels)))


def two_columns(scores):
    return np.column_stack([-scores, scores])


def test_the_auc_is_scikit_learns_and_a_retested_sample_counts_once():
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 200, p=[0.8, 0.15, 0.05])
    scores = softmax((rng.normal(size=(200, 3)) + np.eye(3)[labels]).round(), axis=1)
    expected = pytest.approx(roc_auc_score(labels, scores, multi_class="ovr"))
    assert ranker_of(labels).rank(scores).auc == expected
    rows = np.append(np.arange(200), rng.integers(50, size=300))
    assert Ranker(labels[rows], rows, rows).rank(scores[rows]).auc == expected


def test_the_variance_under_shuffled_labels_is_mann_and_whitneys():
    ranking = ranker_of(np.repeat([0, 1], [190, 10])).rank(two_columns(np.arange(200.0)))
    assert ranking.luck == pytest.approx(201 / (12 * 190 * 10), rel=0.01)


@pytest.mark.parametrize("copies", [1, 10])
@pytest.mark.parametrize("sizes", [(97, 3), (90, 5, 5)])
def test_noise_beats_chance_no_more_often_than_stated(sizes, copies):
    rng, groups = np.random.default_rng(0), np.arange(100).repeat(copies)
    ranker = ranker_of(np.repeat(np.arange(len(sizes)), sizes)[groups], groups)
    noise = (softmax(rng.normal(size=(100, len(sizes))), axis=1)[groups] for _ in range(200))
    assert np.mean([ranker.beats_chance(ranker.rank(scores), tries=1) for scores in noise]) <= 0.025


def test_the_interval_of_a_gain_in_auc_covers_the_truth():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], [380, 20])
    ranker = ranker_of(labels)
    pairs = ([ranker.rank(two_columns(rng.normal(by * labels))) for by in (1.5, 1)] for _ in range(60))
    value, low, high = np.transpose([ranker.gain(*pair) for pair in pairs])
    truth = ndtr(1.5 / 2**0.5) - ndtr(1 / 2**0.5)
    assert np.mean((low < truth) & (truth < high)) >= 0.9
    assert np.mean(high - low) < 5.5 * value.std()


@pytest.mark.parametrize("sizes", [(570, 30), (540, 30, 30)])
def test_a_rare_outcome_is_seen_though_it_is_hardly_predicted(sizes, tmp_path):
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    views = {"noise": rng.normal(size=(600, 30)), "signal": rng.normal(size=(600, 30))}
    for label in range(1, len(sizes)):
        views["signal"][labels == label, 10 * label : 10 * label + 10] += 0.6
    result = evaluate(views, labels, cv=3, integrators=[])
    assert (result.measure, result.best_cue, result.beats_chance) == ("AUC", "signal", True)
    assert result.fused.gain.value == pytest.approx(result.fused.auc - result.cues["signal"].auc)
    assert f"an AUC of {result.fused.auc:.3f}" in result.verdict
    assert "AUC LOST IF DROPPED" in str(result)
    result.save_report(tmp_path / "report.html")
    assert not evaluate(views, rng.permutation(labels), cv=3, integrators=[]).beats_chance
