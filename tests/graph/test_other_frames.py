"""Frames of other libraries, column names, and scikit-learn's inspection of views."""

import sys
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.inspection import permutation_importance

from cuefusion import Branch, FusionClassifier, FusionDetector, Precomputed, Views, load
from cuefusion.samples.frames import as_pandas

RNG = np.random.default_rng(0)
Y = np.arange(30) % 2
CELLS = {"noise": RNG.normal(size=30).tolist(), "color": [["red", "blue"][label] for label in [1, 0, *Y[2:]]]}
MIXED = pd.DataFrame(CELLS)


def model():
    return FusionClassifier({"table": Branch()}, "das", cv=2)


@pytest.fixture(scope="module")
def fitted():
    return model().fit(MIXED, Y)


@pytest.mark.parametrize(
    ("table", "column"), [(pl.DataFrame, pl.Series), (pl.LazyFrame, pl.Series), (pa.table, pa.array)]
)
def test_other_frames_give_the_model_that_pandas_does(table, column):
    given = {"y": np.array(["no", "yes"])[Y], "groups": np.arange(30) // 3, "sample_weight": np.arange(30) % 5 / 2}
    expected = model().fit(MIXED, **given).predict_proba(MIXED)
    other = model().fit(table(CELLS), **{name: column(values) for name, values in given.items()})
    np.testing.assert_array_equal(other.predict_proba(table(CELLS)), expected)
    assert Views({"a": table(CELLS)}, column(given["groups"])).groups.tolist() == given["groups"].tolist()


def test_polars_needs_no_pyarrow(monkeypatch):
    cells = {"n": [1, None], "day": [date(2020, 1, 2), None], "kind": pl.Series(["a", None], dtype=pl.Categorical)}
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    monkeypatch.setattr(pl.DataFrame, "to_pandas", lambda _: __import__("pyarrow"))
    with pd.option_context("mode.string_storage", "python"):
        frame = as_pandas(pl.DataFrame(cells))
    assert frame.iloc[0].tolist() == [1, date(2020, 1, 2), "a"]
    assert frame.iloc[1].isna().all()
    assert frame.dtypes["kind"] == "category"


def test_a_frame_without_an_index_has_no_ids_to_be_out_of_order():
    assert len(Views({"a": pl.DataFrame(CELLS), "b": MIXED[::-1]})[[2, 0, 1]]) == 3


def test_names_are_those_of_the_whole_frame_and_are_saved(tmp_path):
    detector = FusionDetector({"a": Branch(columns="noise")}, false_alarm_rate=0.1).fit(MIXED)
    detector.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert (loaded.feature_names_in_.tolist(), loaded.n_features_in_) == (["noise", "color"], 2)
    numbers = MIXED[["noise"]]
    assert not hasattr(detector.set_params(a=Branch()).fit(numbers.to_numpy()), "feature_names_in_")
    with pytest.warns(UserWarning, match="X has feature names, but .* without"):
        detector.predict(numbers)


def test_an_array_stands_for_the_frame_with_a_warning(fitted):
    with pytest.warns(UserWarning, match="X does not have valid feature names"):
        np.testing.assert_array_equal(fitted.predict_proba(MIXED.to_numpy()), fitted.predict_proba(MIXED))


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_permutation_importance_of_a_mixed_frames_columns(fitted, table):
    noise, color = permutation_importance(fitted, table(CELLS), Y, n_repeats=2, random_state=0).importances_mean
    assert abs(noise) < 0.1
    assert color > 0.25


def test_permutation_importance_of_views_is_that_of_the_same_columns():
    frame = pd.DataFrame({"a": RNG.normal(3 * Y), "b": RNG.normal(Y)}, index=[f"id{row}" for row in range(30)])
    views, settings = Views({name: frame[[name]] for name in frame}), {"n_repeats": 2, "random_state": 0}
    by_view = FusionClassifier({name: Branch() for name in frame}, "das", cv=2).fit(views, Y)
    by_column = FusionClassifier({name: Branch(columns=name) for name in frame}, "das", cv=2).fit(frame, Y)
    found = permutation_importance(by_view, views, Y, scoring="neg_log_loss", **settings)
    expected = permutation_importance(by_column, frame, Y, scoring="neg_log_loss", **settings)
    np.testing.assert_allclose(found.importances, expected.importances)
    assert views["a"].equals(frame[["a"]])

    matrix = Views({"a": Precomputed(frame[["a"]] @ frame[["a"]].T), "b": frame[["b"]]})
    kernel = FusionClassifier({"a": Branch("precomputed"), "b": Branch()}, "das", cv=2).fit(matrix, Y)
    assert permutation_importance(kernel, matrix, Y, max_samples=0.8, **settings).importances_mean[0] > 0.1
