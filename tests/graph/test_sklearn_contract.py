import pickle

import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from cuefusion import Branch, FusionClassifier, Views
from cuefusion.engine import classes
from cuefusion.errors import GraphError
from tests.synthetic import table_views

pytestmark = pytest.mark.usefixtures("short_race")

VIEWS, LABELS = table_views()


# These give `cv` ready-made splits, and an inner fold is dealt, not given.
UNMET = {f"check_sample_weight_equivalence_on_{form}_data": "cv is a number" for form in ("dense", "sparse")}


@parametrize_with_checks([FusionClassifier()], expected_failed_checks=lambda _: UNMET)
def test_estimator_checks(estimator, check):
    check(estimator)


def nested_model():
    return FusionClassifier({"a": Branch(), "inner": FusionClassifier({"b": Branch(kernel="rbf")}, "das")}, "das")


def test_nested_parameters_reach_any_depth_and_leave_the_original_alone():
    original = nested_model()
    changed = clone(original).set_params(inner__b__kernel__gamma=0.5, a__kernel__gamma=2, integrator__ridge=3)
    parameters = changed.get_params()
    assert [parameters[key] for key in ("inner__b__kernel__gamma", "a__kernel__gamma", "integrator__ridge")] == [
        0.5,
        2,
        3,
    ]
    assert original.get_params()["inner__b__kernel__gamma"] is None


def test_a_misspelt_parameter_offers_the_nearest():
    with pytest.raises(GraphError, match="Did you mean 'gamma'"):
        nested_model().set_params(a__kernel__gama=1)


def test_grid_search_tells_nested_settings_apart():
    grid = {"a__kernel__gamma": [1e4, 0.1]}
    search = GridSearchCV(FusionClassifier({"a": Branch()}), grid, cv=2).fit(Views(VIEWS), LABELS)
    useless, useful = search.cv_results_["mean_test_score"]
    assert useless < 0.5 < useful


def test_in_a_pipeline():
    assert make_pipeline(StandardScaler(), FusionClassifier()).fit(VIEWS["a"], LABELS).score(VIEWS["a"], LABELS) > 0.7


def test_a_pickled_model_predicts_identically():
    model = nested_model().fit(VIEWS, LABELS)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(VIEWS), model.predict_proba(VIEWS))


@pytest.mark.parametrize("by_routing", [False, True])
def test_groups_reach_the_inner_folds_under_cross_validation(by_routing, monkeypatch):
    groups, seen, assign_folds = np.arange(60) // 6, [], classes.assign_folds
    monkeypatch.setattr(classes, "assign_folds", lambda *given: seen.append(given[1]) or assign_folds(*given))
    with sklearn.config_context(enable_metadata_routing=by_routing):
        if by_routing:
            cross_val_score(FusionClassifier(), VIEWS["a"], LABELS, cv=GroupKFold(2), params={"groups": groups})
        else:
            cross_val_score(FusionClassifier(), Views(VIEWS, groups), LABELS, cv=GroupKFold(2), groups=groups)
    assert [np.bincount(inner).tolist() for inner in seen] == [[6] * 5] * 2
