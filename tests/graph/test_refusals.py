"""Each mistake gets one message that names its cause, and an impossible graph gets it before any image is read."""

import numpy as np
import pandas as pd
import pytest

from cuefusion import Branch, FusionClassifier, Views
from cuefusion.errors import DataError, GraphError
from tests.synthetic import table_views

pytestmark = pytest.mark.usefixtures("short_race")

ABSENT = [f"absent-{number}.jpg" for number in range(6)]
LABELS = list("aaabbb")


@pytest.mark.parametrize(
    ("branches", "integrator", "message"),
    [
        ({"x": "color-histogramm"}, None, "No cue is named 'color-histogramm'. Did you mean 'color-histogram'"),
        ({"x": "pixels"}, "dass", "No integrator is named 'dass'. Did you mean 'das'"),
        (
            {"x": "vector"},
            None,
            "'x' has the cue vector, which takes rows of numbers, but its input holds images.*pixels",
        ),
        ({"x": Branch("pixels", "precomputed")}, None, "gives vectors, but its kernel precomputed.*would fit:.*rbf"),
        ({"x": Branch("pixels", "linear", "nearest-neighbor")}, None, "linear, which has no distance.*chi2"),
        ({"x": FusionClassifier({"y": "pixels"})}, "kernel-sum", "'x' is a fusion.*would fit:.*das"),
        ({"x": FusionClassifier({"y": Branch("pixels", view="z")})}, None, "'x.y' would read a view named 'z'"),
        ({"x": FusionClassifier({"y": "pixels"}, class_weight="balanced")}, None, "outermost"),
        ({"x": "pixels"}, {"name": "das", "weights": {"y": 1}}, "weights name y, but the branches are x"),
        ({"a__b": "pixels"}, None, "double underscore"),
        ({"cv": "pixels"}, None, "cannot be named 'cv'"),
        ({}, None, "one or more named branches"),
    ],
)
def test_an_impossible_graph(branches, integrator, message):
    with pytest.raises(GraphError, match=message):
        FusionClassifier(branches, integrator).fit(ABSENT, LABELS)


@pytest.mark.parametrize(
    ("cue", "message"),
    [
        ({"name": "color-histogram", "bin": 4}, "no setting 'bin'. Did you mean 'bins'"),
        ({"name": "color-histogram", "bins": 0}, "'bins' must be a whole number from 2 to 256, not 0"),
        ({"name": "receptive-field-histogram", "scales": [1, 2, 3, 4], "bins": 16}, "4294967296 cells"),
    ],
)
def test_a_bad_setting(cue, message):
    with pytest.raises(GraphError, match=message):
        Branch(cue)


@pytest.mark.parametrize(
    ("labels", "groups", "message"),
    [
        (list("aaaaaa"), None, "only one class: a"),
        (list("aab"), None, r"6 samples, but the labels have shape \(3,\)"),
        (["a", None, "a", "b", "b", "b"], None, "labels are None or NaN in rows 1"),
        ([np.nan, "a", "a", "b", "b", "b"], None, "labels are None or NaN in rows 0"),
        (LABELS, pd.array([1, 2, None, 4, 5, 6]), "groups are None or NaN in rows 2"),
        (list("abcdef"), None, "Every class has only one sample"),
        (LABELS, [1, 1, 1, 2, 2, 2], "Every class has only one group"),
        (LABELS, [1, 2], "groups have shape"),
        (LABELS, None, r"(?s)absent-0\.jpg.*absent-5\.jpg"),
    ],
)
def test_bad_data(labels, groups, message):
    with pytest.raises(DataError, match=message):
        FusionClassifier.from_recipe("das-coil").fit(ABSENT, labels, groups)


def test_a_view_that_prediction_lacks_is_named():
    views, labels = table_views()
    with pytest.raises(DataError, match="needs a view named 'b'"):
        FusionClassifier().fit(views, labels).predict(Views({"a": views["a"], "c": views["b"]}))


def test_a_sample_with_no_cue_is_never_guessed():
    views, labels = table_views()
    views["a"][3] = views["b"][3] = np.nan
    with pytest.warns(UserWarning, match="Rows 3 have no cue"):
        model = FusionClassifier().fit(views, labels)
    with pytest.raises(DataError, match="Rows 3 have no cue"):
        model.predict(views)
