"""Groups and precomputed matrices must survive scikit-learn's nested slicing."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedKFold, cross_val_predict, cross_val_score

from cuefusion import Branch, FusionClassifier, Precomputed, Views
from cuefusion_builtin.cues import Vector
from tests.synthetic import table_views

pytestmark = pytest.mark.usefixtures("svm_alone")


@pytest.mark.parametrize("integrator", ["auto", "das"])
def test_a_view_that_only_identifies_the_subject_is_distrusted_given_groups(integrator):
    rng, subjects = np.random.default_rng(0), np.repeat(np.arange(30), 8)
    labels = subjects % 3
    views = {
        "signal": 1.5 * np.eye(3)[labels] + rng.normal(size=(240, 3)),
        "subject": rng.normal(size=(30, 10))[subjects] + rng.normal(0, 0.1, (240, 10)),
    }
    model = FusionClassifier(integrator=integrator)
    assert model.fit(Views(views), labels).weights_["subject"] > 0.5
    assert model.fit(Views(views), labels, groups=subjects).weights_["subject"] < 0.1

    def subject_weight(fitted, *_):
        return fitted.weights_["subject"]

    search = GridSearchCV(model, {"integrator__ridge": [0.1, 1]}, scoring=subject_weight, cv=GroupKFold(3))
    search.fit(Views(views, groups=subjects), labels, groups=subjects)
    assert max(search.cv_results_[f"split{fold}_test_score"].max() for fold in range(3)) < 0.1
    assert search.best_estimator_.weights_["subject"] < 0.1


def test_precomputed_views_give_the_results_of_features_in_nested_cross_validation():
    tables, labels = table_views(25, noise=2)
    features = {"a": Branch(Vector("none"), "linear"), "b": Branch(Vector("none"), "rbf")}
    matrices = {
        "a": Precomputed(tables["a"] @ tables["a"].T),
        "b": Precomputed(cdist(tables["b"], tables["b"], "sqeuclidean"), kind="distance"),
    }
    folds, results = StratifiedKFold(3, shuffle=True, random_state=0), []
    for branches, views in [(features, Views(tables)), (None, Views(matrices))]:
        search = GridSearchCV(FusionClassifier(branches), {"integrator": ["auto", "kernel-sum"]}, cv=2)
        scores = cross_val_score(search, views, labels, cv=folds)
        results.append((scores, cross_val_predict(search, views, labels, cv=folds, method="predict_proba")))
    assert results[0][0].tolist() == results[1][0].tolist()
    assert 0.5 < results[0][0].mean() < 1
    assert results[0][1] == pytest.approx(results[1][1], abs=0.01)
