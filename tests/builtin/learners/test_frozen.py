"""Estimators that are already fitted, and those that pick their own columns."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import IsolationForest, VotingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from cuefusion import Branch, FusionClassifier, FusionDetector, evaluate
from cuefusion.errors import DataError, GraphError
from cuefusion_builtin.foreign import cloned
from cuefusion_builtin.learners import SklearnLearner
from tests.tasks import task_for

RNG = np.random.default_rng(0)
CODES = np.arange(45) % 3
Y = np.array(["cat", "ant", "bee"])[CODES]
FRAME = pd.DataFrame(
    {
        "color": pd.Categorical(np.array(["red", "blue", "grey"])[np.where(np.arange(45) % 4, CODES, 0)]),
        "row": np.arange(45),
        "size": RNG.normal(100 + 3 * CODES),
        "note": [f"{['purrs', 'digs', 'hums'][code]} on day {row}" for row, code in enumerate(CODES)],
        "depth": RNG.normal(CODES),
    }
)
NUMBERS = FRAME[["row", "depth", "size"]]


def picking():
    categories = make_column_selector(dtype_include="category")
    return make_column_transformer(
        (StandardScaler(), ["size"]), (OneHotEncoder(), categories), (TfidfVectorizer(), "note")
    )


def fused(branch, data, labels=Y):
    return FusionClassifier({"old": branch}, "das", cv=2).fit(data, labels)


def assert_same_scores(found, expected):
    """One branch is fused by a factor."""
    np.testing.assert_allclose(found / found.std(), expected / expected.std(), atol=1e-6)


@pytest.mark.parametrize(
    ("estimator", "own", "given"),
    [
        (LinearDiscriminantAnalysis(), NUMBERS.to_numpy(), NUMBERS.to_numpy()),
        (LinearDiscriminantAnalysis(), NUMBERS.to_numpy(), NUMBERS),
        (LinearDiscriminantAnalysis(), FRAME[["depth", "size"]], FRAME),
        (make_pipeline(picking(), LogisticRegression()), FRAME, FRAME[FRAME.columns[::-1]]),
        (make_pipeline(TfidfVectorizer(), LogisticRegression()), FRAME["note"], FRAME[["note"]]),
        (FusionClassifier({"a": Branch(columns="size")}, "das", cv=2), NUMBERS, FRAME),
    ],
    ids=["array", "by position", "by name", "pipeline", "texts", "fusion"],
)
def test_a_frozen_classifier_scores_as_it_does_alone(estimator, own, given):
    expected, frozen = estimator.fit(own, Y).decision_function(own), FrozenEstimator(estimator)
    # On other labels, anything that was refitted would score otherwise.
    model = fused(Branch(learner=frozen) if hasattr(frozen, "transform") else frozen, given, np.r_[Y[2::-1], Y[3:]])
    assert_same_scores(pickle.loads(pickle.dumps(model)).decision_function(given), expected)


def test_classes_are_matched_by_label():
    old = LinearDiscriminantAnalysis().fit(NUMBERS.to_numpy(), Y)
    ant, bee, cat = old.decision_function(NUMBERS.to_numpy()).T
    task = task_for(Y).regroup([[2], [0, 1]])
    margins = SklearnLearner(FrozenEstimator(old)).fit(None, task).margins(NUMBERS.to_numpy())
    np.testing.assert_array_equal(margins.T, [cat, np.maximum(ant, bee)])
    branch, some = Branch(learner=FrozenEstimator(old)), Y != "ant"
    assert_same_scores(fused(branch, NUMBERS[some], Y[some]).decision_function(NUMBERS), cat - bee)
    with pytest.raises(DataError, match="has the labels 'ant', 'bee', 'cat', but the data has 0, 1, 2"):
        fused(branch, NUMBERS, CODES)
    with pytest.warns(UserWarning, match="never saw the labels 'dog'"):
        fused(branch, NUMBERS, np.where(np.arange(45) < 9, "dog", Y))


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (FrozenEstimator(LogisticRegression()), "is not fitted"),
        (FrozenEstimator(IsolationForest(n_estimators=2).fit(NUMBERS)), "is no classifier"),
        (VotingClassifier([("a", FrozenEstimator(LinearDiscriminantAnalysis().fit(NUMBERS, Y)))]), "wraps a frozen"),
    ],
)
def test_a_frozen_estimator_that_cannot_serve_is_refused(learner, message):
    with pytest.raises(GraphError, match=message):
        fused(Branch(learner=learner), NUMBERS)


@pytest.mark.parametrize("form", ["picking cue", "picking learner", "frozen cue", "frozen step"])
def test_transformers_get_their_own_columns(form):
    last = LinearDiscriminantAnalysis()
    first = picking().set_params(sparse_threshold=0)
    if "frozen" in form:
        first = make_pipeline(FrozenEstimator(PCA(1).fit(FRAME[["size", "depth"]][:20])))
    branch = Branch(first, learner=last) if "cue" in form else Branch(learner=make_pipeline(first, last))
    found = fused(branch, FRAME).decision_function(FRAME[FRAME.columns[::-1]])
    own = FRAME[["size", "depth"]] if "frozen" in form else FRAME
    assert_same_scores(found, make_pipeline(first, last).fit(own, Y).decision_function(own))


def test_a_search_over_a_pipeline_reads_blanks_and_texts_itself():
    blanks = FRAME.assign(depth=FRAME["depth"].where(FRAME["row"] % 4 > 0))
    picked = make_column_transformer(
        ("passthrough", ["depth", "size"]), (TfidfVectorizer(), "note"), sparse_threshold=0
    )
    search = GridSearchCV(make_pipeline(picked, DecisionTreeClassifier(random_state=0)), {}, cv=2)
    assert fused(Branch(learner=search), blanks).score(blanks[["note", "size", "depth"]], Y) == 1
    texts = make_pipeline(TfidfVectorizer(), LogisticRegression())
    found = fused(Branch(learner=texts, columns="note"), FRAME).decision_function(FRAME)
    assert_same_scores(found, texts.fit(FRAME["note"], Y).decision_function(FRAME["note"]))


def test_evaluate_does_not_refit_a_frozen_model():
    model = fused(Branch(columns="size"), FRAME)
    wrong = np.roll(Y, 1)
    assert evaluate(FRAME, wrong, FrozenEstimator(model)).fused.error == pytest.approx(1 - model.score(FRAME, wrong))


def test_fits_on_several_threads_share_a_frozen_model_but_not_its_wrapper():
    pipeline = make_pipeline(FrozenEstimator(PCA(1).fit(NUMBERS)), LogisticRegression())
    assert cloned(pipeline)[0] is not pipeline[0]
    assert cloned(pipeline)[0].estimator is pipeline[0].estimator


def test_a_detector_fuses_a_frozen_one():
    old = IsolationForest(n_estimators=3, random_state=0).fit(FRAME[["size", "depth"]])
    scores = FusionDetector({"old": FrozenEstimator(old)}, cv=2).fit(FRAME).score_samples(FRAME)
    assert np.corrcoef(scores, old.score_samples(FRAME[["size", "depth"]]))[0, 1] == pytest.approx(1)


def test_evaluate_reads_frames_for_them_and_finds_copies():
    old = LinearDiscriminantAnalysis().fit(FRAME[["size"]], Y)
    model = FusionClassifier({"old": Branch(learner=FrozenEstimator(old)), "picked": Branch(picking())}, "das", cv=2)
    with pytest.warns(UserWarning, match="copies"):
        result = evaluate(FRAME[:30], Y[:30], model, test=(FRAME[24:], Y[24:]), integrators=["kernel-sum"])
    assert result.left_out == list(range(30, 36))
    assert result.cues["old"].error == pytest.approx(1 - old.score(FRAME[["size"]][30:], Y[30:]))
    assert set(result.fusions) == {"das", "kernel-sum"}
