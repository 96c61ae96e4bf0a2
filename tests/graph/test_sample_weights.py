"""`sample_weight` in the detector, in `score` and `evaluate`, and through scikit-learn's meta-estimators."""

import attrs
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.metrics import accuracy_score, balanced_accuracy_score, log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import OneClassSVM as LibsvmOneClass

from cuefusion import Branch, FusionClassifier, FusionDetector, Precomputed, evaluate
from cuefusion_builtin.learners import OneClassSVM
from tests.tasks import task_for

RNG = np.random.default_rng(0)
Y = np.arange(60) % 2
X = RNG.normal(Y[:, None], size=(60, 2))
WEIGHTS = RNG.uniform(0.1, 3, 60)
# Two thirds of these have the wrong label, and next to no weight.
NOISY_X, NOISY_Y = RNG.normal(8 * Y[:, None], size=(60, 2)), np.where(np.arange(60) < 20, Y, 1 - Y)
NOISY_WEIGHTS = np.where(np.arange(60) < 20, 1, 0.001)


def model(learner="svm"):
    return FusionClassifier({"a": Branch(learner=learner)}, "das", cv=2)


@pytest.mark.parametrize("estimator", [model(), FusionDetector({"a": Branch()}, cv=2)], ids=["classifier", "detector"])
def test_a_row_of_no_weight_has_no_say_in_how_columns_are_read(estimator):
    frame = pd.DataFrame({"size": X[:, 0], "color": ["red", "red", "blue"] * 20})
    kept = np.arange(60) % 4 > 0
    spoilt = frame.assign(size=np.where(kept, frame["size"], np.inf), color=np.where(kept, frame.color, "green"))
    expected = estimator.fit(frame[kept], Y[kept]).decision_function(frame)
    np.testing.assert_allclose(estimator.fit(spoilt, Y, sample_weight=kept).decision_function(frame), expected)


def test_a_precomputed_matrix_keeps_its_columns_of_no_weight():
    kept, new, estimator = np.arange(60) % 4 > 0, X + 0.1, FusionClassifier(cv=2)
    expected = estimator.fit(Precomputed(X[kept] @ X[kept].T), Y[kept]).predict_proba(Precomputed(new @ X[kept].T))
    estimator.fit(Precomputed(X @ X.T), Y, sample_weight=kept)
    np.testing.assert_allclose(estimator.predict_proba(Precomputed(new @ X.T)), expected, atol=1e-5)


def test_the_nearest_neighbour_is_not_one_of_next_to_no_weight():
    assert model("nearest-neighbor").fit(NOISY_X, NOISY_Y, sample_weight=NOISY_WEIGHTS).score(NOISY_X, Y) == 1


def test_the_one_class_machine_weighs_as_libsvm_does():
    gram = np.exp(-np.square(X[:, None] - X).sum(axis=2))
    task = attrs.evolve(task_for(Y), weights=WEIGHTS).regroup([[0, 1]])
    fitted = OneClassSVM().fit(gram.astype(np.float32), task)
    expected = LibsvmOneClass(kernel="precomputed").fit(gram, sample_weight=WEIGHTS).score_samples(gram)
    found = gram[:, fitted.support] @ fitted.coefficients_[:, 0]
    np.testing.assert_allclose(found, expected / (0.5 * WEIGHTS.sum()), atol=1e-3)


def test_a_detector_flags_what_had_next_to_no_weight():
    detector = FusionDetector({"a": Branch()}, false_alarm_rate=0.1).fit(NOISY_X, sample_weight=np.where(Y, 0.001, 1))
    alarms = detector.predict(NOISY_X) < 0
    assert alarms[Y == 1].all()
    assert alarms[Y == 0].mean() < 0.2


@pytest.mark.parametrize("by_routing", [False, True])
def test_weights_pass_through_a_pipeline_and_a_search(by_routing):
    expected = model().fit(X, Y, sample_weight=WEIGHTS)
    with sklearn.config_context(enable_metadata_routing=by_routing):
        inner = (
            model().set_fit_request(sample_weight=True).set_score_request(sample_weight=True) if by_routing else model()
        )
        name = "sample_weight" if by_routing else "fusionclassifier__sample_weight"
        pipeline = make_pipeline(inner).fit(X, Y, **{name: WEIGHTS})
        search = GridSearchCV(inner, {"cv": [2]}, cv=2).fit(X, Y, sample_weight=WEIGHTS)
        score = pipeline.score(X, Y, sample_weight=WEIGHTS)
    np.testing.assert_array_equal(pipeline.predict_proba(X), expected.predict_proba(X))
    np.testing.assert_array_equal(search.predict_proba(X), expected.predict_proba(X))
    assert score == pytest.approx(accuracy_score(Y, expected.predict(X), sample_weight=WEIGHTS))


@pytest.mark.parametrize("form", ["rows", "other data", "prefit"])
def test_evaluate_trains_and_scores_by_weight(form):
    weights = WEIGHTS * (np.arange(60) % 7 > 0)
    fitted, tested = model().fit(X[:30], Y[:30], sample_weight=weights[:30]), weights[30:]
    if form == "rows":
        result = evaluate(X, Y, model(), sample_weight=weights, test=np.arange(60) >= 30)
    elif form == "prefit":
        result = evaluate(X[30:], Y[30:], fitted, sample_weight=tested, cv="prefit")
    else:
        result = evaluate(X[:30], Y[:30], model(), sample_weight=weights[:30], test=(X[30:], Y[30:], None, tested))
    labels, chances = fitted.predict(X[30:]), fitted.predict_proba(X[30:])[:, 1]
    assert [
        1 - result.fused.error,
        1 - result.fused.balanced_error,
        result.fused.auc,
        result.fused.log_loss,
    ] == pytest.approx(
        [
            accuracy_score(Y[30:], labels, sample_weight=tested),
            balanced_accuracy_score(Y[30:], labels, sample_weight=tested),
            roc_auc_score(Y[30:], chances, sample_weight=tested),
            log_loss(Y[30:], chances, sample_weight=tested),
        ],
        abs=1e-4,
    )
    assert len(result.tested.rows) == np.count_nonzero(tested)
