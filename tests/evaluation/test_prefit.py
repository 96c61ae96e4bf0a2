import json
import warnings
from functools import partial

import numpy as np
import pytest
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from cuefusion import Branch, FusionClassifier, Views, evaluate, load
from cuefusion.api import DataError, GraphError
from tests.synthetic import table_views


@pytest.fixture(scope="module")
def data():
    views, labels = table_views(per_class=130, noise=1.5)
    views, labels = Views(views), np.array(["high", "low", "middle"])[labels]
    return views[:90], labels[:90], views[90:], labels[90:]


@pytest.fixture(scope="module")
def das(data):
    return FusionClassifier(integrator="das").fit(*data[:2])


@pytest.mark.parametrize(
    ("model", "cues"),
    [
        (FusionClassifier(), ["a", "b"]),
        (FusionClassifier(integrator="cascade"), ["a", "b"]),
        (FusionClassifier(integrator="kernel-sum"), []),
        (FusionClassifier({"a": Branch()}), ["a"]),
        (FusionClassifier({"both": FusionClassifier({"a": Branch(), "b": Branch()})}), ["a", "b"]),
    ],
)
def test_a_loaded_model_is_scored_as_it_stands(model, cues, data, tmp_path):
    *training, X, y = data
    model.fit(*training).save(tmp_path / "model")
    result = evaluate(X, y, load(tmp_path / "model"), cv="prefit")
    assert result.fused.error == pytest.approx((model.predict(X) != y).mean())
    assert result.fused.log_loss == pytest.approx(log_loss(y, model.predict_proba(X)), rel=1e-3)
    assert list(result.cues) == cues
    assert "as it stands" in str(result)
    assert "DROPPED" not in str(result)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["fused"]["error"] == result.fused.error
    result.save_report(tmp_path / "report.html")
    assert ">None<" not in (tmp_path / "report.html").read_text("utf-8")


def test_each_cue_is_scored_by_its_own_votes(das, data):
    X, y = data[2:]
    result = evaluate(X, y, das, cv="prefit")
    for name, votes in das.explain(X).votes.items():
        assert result.cues[name].error == pytest.approx((votes != y).mean())
    without_b = evaluate({"a": X["a"], "b": None}, y, das, cv="prefit")
    assert (without_b.cues["b"].coverage, without_b.fused.error) == (0, result.cues["a"].error)


def test_a_cohort_may_lack_classes(das, data):
    X, y = data[2][data[3] == "low"], data[3][data[3] == "low"]
    result = evaluate(X, y, das, cv="prefit")
    assert (result.fused.error, result.fused.auc) == (pytest.approx((das.predict(X) != y).mean()), None)
    assert "nothing clearly beats chance" not in str(result)


def test_retraining_a_fitted_model_is_said(das, data):
    with pytest.warns(UserWarning, match='retrained.*cv="prefit"'):
        evaluate(*data[:2], das, cv=2, integrators=[])


def test_what_needs_training_is_refused(das, data):
    for model, options in [(None, {}), (das, {"test": [0]}), (das, {"integrators": ["mkl"]})]:
        with pytest.raises(GraphError, match="prefit"):
            evaluate(*data[2:], model, cv="prefit", **options)


@pytest.mark.parametrize("way", ["score", "prefit", "test", "mask"])
def test_labels_that_training_never_saw_are_named(way, das, data):
    train, labels, X, y = data

    def error(y):
        if way == "score":
            return 1 - das.score(X, y)
        if way == "prefit":
            return evaluate(X, y, das, cv="prefit").fused.error
        model = FusionClassifier(integrator="das")
        if way == "test":
            return evaluate(train, labels, model, test=(X, y), integrators=[]).fused.error
        joined = {name: np.vstack([train[name], X[name]]) for name in "ab"}
        return evaluate(joined, np.append(labels, y), model, test=slice(90, None), integrators=[]).fused.error

    misspelt = np.where(y == "low", "Low", y)
    with pytest.warns(UserWarning, match=r"'Low' \(nearest: 'low'\)"):
        assert error(misspelt) == pytest.approx((das.predict(X) != misspelt).mean())
    objection = partial(pytest.warns, UserWarning) if way == "score" else partial(pytest.raises, DataError)
    with objection(match=r"'high\.' \(nearest: 'high'\)"):
        error(np.char.add(y, "."))
    with pytest.raises(DataError, match="never saw"):
        error(np.arange(len(y)) % 3)


def test_folds_of_nothing_but_unseen_labels_score_zero():
    X, y = np.random.default_rng(0).normal(size=(48, 3)), np.arange(48) // 12
    with pytest.warns(UserWarning, match="never saw"):
        scores = cross_val_score(FusionClassifier({"x": Branch()}), X, y, cv=KFold(2), error_score="raise")
    assert scores.tolist() == [0, 0]


def test_scoring_a_model_on_what_it_has_memorised_is_noticed():
    X, y = np.random.default_rng(0).normal(size=(300, 20)), np.arange(300) % 2
    X[:, 0] += y
    model = FusionClassifier({"x": Branch(learner=KNeighborsClassifier(1))}).fit(X[:150], y[:150])
    with pytest.warns(UserWarning, match=r"errs on 0\.0% of these samples"):
        evaluate(X[:100], y[:100], model, cv="prefit")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        evaluate(X[150:], y[150:], model, cv="prefit")
