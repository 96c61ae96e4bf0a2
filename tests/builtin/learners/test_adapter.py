import pickle

import numpy as np
import pytest
from sklearn import config_context
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from cuefusion import Branch, FusionClassifier, Views
from cuefusion.errors import ModelFileError
from cuefusion_builtin.learners import SklearnLearner
from tests.synthetic import table_views
from tests.tasks import task_for


def test_svc_gives_margins_and_not_votes():
    views, labels = table_views()
    margins = SklearnLearner(SVC()).fit(views["a"], task_for(labels)).margins(views["b"])
    np.testing.assert_allclose(
        margins, OneVsRestClassifier(SVC()).fit(views["a"], labels).decision_function(views["b"])
    )


@pytest.mark.parametrize("n_classes", [2, 3])
def test_learners_of_every_kind_mix_in_one_fusion(n_classes, tmp_path):
    learners = {
        "a": RandomForestClassifier(5),
        "b": RidgeClassifier(),
        "c": SVC(kernel="precomputed"),
        "d": KNeighborsClassifier(metric="precomputed"),
        "e": "adaboost",
        "f": "svm",
    }
    views, labels = table_views(40, n_classes, noise=1.5, names=learners)
    train, test = Views(views)[:60], Views(views)[60:]
    model = FusionClassifier({name: Branch(learner=learner) for name, learner in learners.items()})
    probabilities = model.fit(train, labels[:60]).predict_proba(test)
    assert model.score(test, labels[60:]) >= 0.9
    assert (pickle.loads(pickle.dumps(model)).predict_proba(test) == probabilities).all()
    assert (model.fit(train, labels[:60]).predict_proba(test) == probabilities).all()
    with pytest.raises(ModelFileError, match="scikit-learn objects"):
        model.save(tmp_path / "model")


def test_class_weights_are_passed_on():
    X, task = np.zeros((20, 1)), task_for(np.arange(20) % 2, class_weight={0: 1, 1: 9})
    assert SklearnLearner().fit(X, task).margins(X) == pytest.approx(np.log(9), abs=0.01)


@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 1, 1: 3}])
@pytest.mark.parametrize(
    "learner", [KNeighborsClassifier(), VotingClassifier([("k", KNeighborsClassifier())], voting="soft")]
)
def test_a_learner_that_takes_no_weights_fits_uneven_classes(learner, class_weight):
    labels = (np.arange(120) % 5 == 0).astype(int)
    X = np.random.default_rng(0).normal(6 * labels[:, None], size=(120, 2))
    model = FusionClassifier({"a": Branch(learner=learner), "b": Branch()}, class_weight=class_weight)
    assert model.fit(X[:80], labels[:80]).score(X[80:], labels[80:]) == 1


@pytest.mark.parametrize("names", [[1, 2, 3], ["a", "b", "c"]])
def test_a_learners_own_class_weights_name_labels(names):
    X, labels = np.random.default_rng(0).normal(size=(60, 2)), np.tile(names, 20)
    task, estimator = task_for(labels), LogisticRegression(class_weight={names[0]: 20, names[1]: 1, names[2]: 1})
    margins = SklearnLearner(estimator).fit(X, task).margins(X)
    np.testing.assert_allclose(margins, estimator.fit(X, labels).decision_function(X))
    margins = SklearnLearner(SVC(class_weight={names[0]: 20})).fit(X, task).margins(X)
    assert np.mean(margins.argmax(axis=1) == 0) > 0.9


def test_class_weights_reach_the_end_of_a_pipeline():
    X, task = np.zeros((20, 1)), task_for(np.arange(20) % 2, class_weight={0: 1, 1: 9})
    learner = SklearnLearner(make_pipeline(StandardScaler(), LogisticRegression()))
    assert learner.fit(X, task).margins(X) == pytest.approx(np.log(9), abs=0.01)


@pytest.mark.parametrize("wrap", [lambda last: last, make_pipeline])
def test_one_against_one_gives_margins_and_not_votes(wrap):
    views, labels = table_views()
    learner = SklearnLearner(wrap(OneVsOneClassifier(LogisticRegression()))).fit(views["a"], task_for(labels))
    expected = OneVsRestClassifier(LogisticRegression()).fit(views["a"], labels).decision_function(views["b"])
    np.testing.assert_allclose(learner.margins(views["b"]), expected)


@pytest.mark.parametrize("learner", [KNeighborsClassifier(3), KNeighborsClassifier(3, metric="precomputed")])
def test_a_learner_that_takes_no_weights_gets_a_draw_by_weight(learner):
    truth, trusted = np.arange(60) % 2, np.arange(60) < 20
    X, labels = np.random.default_rng(0).normal(8 * truth[:, None], size=(60, 2)), np.where(trusted, truth, 1 - truth)
    model = FusionClassifier({"a": Branch(learner=learner)}, "das", cv=2)
    assert model.fit(X, labels, sample_weight=np.where(trusted, 1, 0.001)).score(X, truth) == 1


@pytest.mark.parametrize("scaler_asks", [False, True])
def test_a_pipeline_gets_weights_under_metadata_routing(scaler_asks):
    X, task = np.random.default_rng(0).normal(size=(20, 2)), task_for(np.arange(20) % 2, class_weight={0: 1, 1: 9})
    with config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=scaler_asks)
        found = SklearnLearner(make_pipeline(scaler, LogisticRegression())).fit(X, task).margins(X)
        pipeline = make_pipeline(scaler, LogisticRegression().set_fit_request(sample_weight=True))
        expected = pipeline.fit(X, task.labels, sample_weight=task.weights).decision_function(X)
    np.testing.assert_allclose(found[:, 0], expected)
