"""Stated kinds and leaks, tables with nothing left, formats of dates, pandas' own types, and scores that tie."""

import numpy as np
import pandas as pd
import pytest

from cuefusion import Branch, FusionClassifier, FusionDetector, Views, evaluate, load
from cuefusion.contracts.component import name_of
from cuefusion.contracts.reading import recognise_columns
from cuefusion.data.datasets import read_dataset
from cuefusion.engine.classes import Classes
from cuefusion.engine.problem import Problem
from cuefusion.errors import DataError
from cuefusion.samples.view import View
from cuefusion.samples.views import as_views
from cuefusion_builtin.inputs.dates import Dates

NOISE = np.random.default_rng(0).normal(size=120)
SORTED = np.repeat([0, 1], 60)
LABELS = np.random.default_rng(1).permutation(SORTED)
NOTES = [f"box {row} {'is crushed' if label else 'looks fine'}" for row, label in enumerate(LABELS)]


def columns_read(columns, labels, kinds, keep=()):
    views = Views({"X": pd.DataFrame({"x": NOISE, **columns})}, keep=keep, kinds=kinds)
    (kind,) = Problem.pose(FusionClassifier().as_fusion(views), Classes(), views, labels).kinds.values()
    return set(kind.columns_)


@pytest.mark.parametrize(
    ("name", "cells", "kind", "labels"),
    [
        ("bought", pd.date_range("2024", periods=120).strftime("%d.%m.%Y"), "dates", SORTED),
        ("code", LABELS + 1, "categories", LABELS),
        ("code", LABELS + 1, "numbers", LABELS),
        ("shop_id", LABELS + 1, "categories", LABELS),
    ],
)
def test_a_stated_kind_does_not_let_a_leak_in(name, cells, kind, labels):
    with pytest.warns(UserWarning, match=f"not features: '{name}'"):
        assert columns_read({name: cells}, labels, {name: kind}) == {"x"}
    assert columns_read({name: cells}, labels, {name: kind}, keep=[name]) == {"x", name}


def test_a_stated_kind_overrules_the_guess_of_an_id():
    assert columns_read({"shop_id": np.arange(120) % 7}, LABELS, {"shop_id": "categories"}) == {"x", "shop_id"}


def test_kinds_take_patterns():
    frame = pd.DataFrame(dict.fromkeys(["q1", "q2", "q[3]", "size"], LABELS))
    views = as_views(frame).stating({"q*": "categories", "q[3]": "numbers"})
    found = {name: name_of(kind) for name, kind in recognise_columns(views.view("X")).items()}
    assert found == {"q1": "categories", "q2": "categories", "q[3]": "numbers"}
    with pytest.raises(DataError, match="no column or view"):
        FusionClassifier(kinds={"z*": "categories"}).fit(frame, LABELS)


def test_the_other_cues_go_on_without_a_table_of_ids(tmp_path):
    frame = pd.DataFrame({"id": range(120), "note": NOTES})
    with pytest.warns(UserWarning, match="not features: 'id'"):
        FusionClassifier().fit(frame, LABELS).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert list(model.weights_) == ["note"]
    assert model.score(frame, LABELS) == model.score(frame[["note"]], LABELS) == 1
    with pytest.warns(UserWarning, match="not features: 'id'"):
        assert " 0.00% error" in str(evaluate(frame, LABELS, cv=2))


@pytest.mark.filterwarnings("ignore:These columns")
def test_a_table_of_ids_is_refused_if_it_is_all_there_is_or_was_asked_for():
    ids = pd.DataFrame({"id": range(120)})
    with pytest.raises(DataError, match="could be a feature"):
        FusionClassifier().fit(ids, LABELS)
    with pytest.raises(DataError, match="could be a feature"):
        FusionClassifier({"a": Branch(), "b": Branch()}).fit({"a": ids, "b": NOISE[:, None]}, LABELS)


@pytest.mark.parametrize(
    ("format", "seconds"),
    [
        *[
            (f"{day} {time}", 1727189580)
            for day in ("%d/%m/%y", "%d.%m.%y", "%m/%d/%y", "%d-%m-%Y")
            for time in ("%H:%M", "%I:%M:%S %p")
        ],
        ("%m/%d/%y %I:%M %p", 1727189580),
        ("%d.%m.%Y, %H:%M", 1727189580),
        ("%-I:%M %p", -2208935220),
        *[(day, 1727136000) for day in ("%d-%m-%y", "%m-%d-%y", "%d %b %y", "%d/%m/%Y")],
        *[(month, 1725148800) for month in ("%b-%y", "%m/%Y", "%B %Y")],
    ],
)
def test_formats_of_dates(format, seconds):
    column = View("sent", pd.Series(pd.date_range("2024-09-24 14:53", periods=40, freq="7013min").strftime(format)))
    assert name_of(recognise_columns(View("X", pd.DataFrame({"x": 1, "sent": column.values})))["sent"]) == "dates"
    assert Dates().fit(column).read(column).data[0, 0] == seconds


def test_intervals_are_categories_and_periods_are_dates():
    quarters = pd.period_range("2024Q3", periods=120, freq="Q")
    frame = pd.DataFrame({"band": pd.cut(NOISE, 3), "span": pd.interval_range(0, 120), "quarter": quarters})
    found = {name: name_of(kind) for name, kind in recognise_columns(View("X", frame)).items()}
    assert found == {"band": "categories", "span": "categories", "quarter": "dates"}
    for column in (View("q", frame.quarter), View("q", frame.quarter.astype(object))):
        assert Dates().fit(column).read(column).data[0, 0] == 1719792000


def orders(rng):
    states = rng.choice(["was shipped", "is packed", "was paid"], 100)
    return pd.DataFrame({"note": [f"order {row} {state}" for row, state in enumerate(states, rng.integers(2) * 1000)]})


def codes(rng):
    return pd.DataFrame({"line": rng.choice(list("abc"), 100), "shift": rng.choice(list("xy"), 100)})


@pytest.mark.parametrize("make", [orders, codes])
@pytest.mark.parametrize("seed", range(3))
def test_the_false_alarm_rate_holds_where_scores_tie(make, seed):
    rng = np.random.default_rng(seed)
    detector, new = FusionDetector(false_alarm_rate=0.05).fit(make(rng)), make(rng)
    assert np.mean(detector.predict(new) == -1) <= 0.1
    assert detector.predict(new[:1].map(lambda _: "zzz qq")) == [-1]


@pytest.mark.parametrize("kind", ["numbers", "categories"])
def test_a_stated_kind_does_not_let_a_leak_in_from_a_file(tmp_path, kind):
    path = tmp_path / "shops.csv"
    frame = pd.DataFrame({"x": NOISE, "shop_id": np.arange(120) % 7, "code_id": LABELS + 1, "label": LABELS})
    frame.to_csv(path, index=False)

    def read():
        views = read_dataset([path], kinds={"*_id": kind}).data
        return Problem.pose(FusionClassifier().as_fusion(views), Classes(), views, LABELS).kinds.values()

    with pytest.warns(UserWarning, match="repeat the labels, and are not features: 'code_id'"):
        assert [set(each.columns_) for each in read()] == [{"x", "shop_id"}]


def test_the_false_alarm_rate_holds_where_scores_nearly_tie():
    rng = np.random.default_rng(3)
    old, new = (rng.integers(0, 2, (150, 2)) + rng.normal(size=(150, 2)) * 1e-3 for _ in range(2))
    assert np.mean(FusionDetector(false_alarm_rate=0.05).fit(old).predict(new) == -1) <= 0.1
