"""What each column of a DataFrame is taken for, and what is read from it."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from cuefusion import Branch, FusionClassifier, FusionDetector, load
from cuefusion.contracts.component import name_of
from cuefusion.contracts.input_kind import Input
from cuefusion.contracts.reading import fit_sources, read_sources, recognise_columns
from cuefusion.errors import DataError, GraphError
from cuefusion.samples.views import as_views
from tests.synthetic import mixed_table

pytestmark = pytest.mark.usefixtures("short_race")

ROWS = range(60)
WHOLE = Input("X")


def read(training, new=None):
    views = as_views(pd.DataFrame(training))
    source = fit_sources(views, [WHOLE])[WHOLE]
    return (source if new is None else read_sources(as_views(pd.DataFrame(new)), {WHOLE: source.kind})[WHOLE]).data


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([f"{row * 1.5}" for row in ROWS], "numbers"),
        ([f"${row * 1234:,}.50" if row % 9 else " " for row in ROWS], "numbers"),
        ([f"{row}%" for row in ROWS], "numbers"),
        ([["0", "1", "2", "3+"][row % 4] for row in ROWS], "categories"),
        ([f"0{row % 7}139" for row in ROWS], "categories"),
        ([["New York", "San Francisco Bay", None][row % 3] for row in ROWS], "categories"),
        (pd.Categorical([row % 3 for row in ROWS]), "categories"),
        ([f"2024-03-{row % 28 + 1:02}" for row in ROWS], "dates"),
        ([f"{row % 28 + 1}/3/2024 10:{row:02}" for row in ROWS], "dates"),
        ([f"March {row % 28 + 1}, 2024" for row in ROWS], "dates"),
        (pd.date_range("2024-01-01", periods=60, tz="Asia/Tokyo"), "dates"),
        ([f"the order {row} came late" for row in ROWS], "text"),
        ([f"订单{chr(0x4E00 + row)}迟到了" for row in ROWS], "text"),
        ([f"photos/{row}.JPG" if row else None for row in ROWS], "image"),
        ([f"{row:04}-XKQ" for row in ROWS], "id"),
    ],
)
def test_a_column_is_taken_for_what_it_holds(cells, kind):
    view = as_views(pd.DataFrame({"size": ROWS, "column": cells})).view("X")
    assert {name: name_of(found) for name, found in recognise_columns(view).items()} == {"column": kind}


def test_numbers_that_are_stored_as_text_have_their_values():
    cells = ["1,200.5", "$3", " -4e2 ", "\N{MINUS SIGN}5", "12%", "n/a", None]
    np.testing.assert_array_equal(read({"a": cells})[:, 0], [1200.5, 3, -400, -5, 0.12, np.nan, np.nan])


def test_a_word_among_numbers_is_refused_unless_training_had_some():
    with pytest.raises(DataError, match="'a' has cells that are not numbers: 'many'"):
        read({"a": [1.5, 2.5], "b": [1, 2]}, {"a": ["3", "many"], "b": [1, 2]})
    with pytest.warns(UserWarning, match="read as blank"):
        values = read({"a": [*map(str, ROWS), "lost"]}, {"a": ["3", "many"]})
    np.testing.assert_array_equal(values[:, 0], [3, np.nan])


def test_categories_count_from_the_commonest_and_a_blank_is_one():
    training = {"a": ["red"] * 3 + [None] * 2 + ["007"], "b": range(6)}
    new = {"b": range(5), "a": ["red ", "", 7, "RED", "teal"]}
    np.testing.assert_array_equal(read(training, new)[:, 1], [0, 1, 2, 0, np.nan])


def test_a_few_dates_are_read_in_the_order_that_training_showed():
    training = {"day": [f"{day:02}/{month:02}/2024" for day in (3, 25) for month in (1, 7)]}
    seconds = read(training, {"day": ["03/04/2024"]})[0, 0]
    assert seconds == (datetime(2024, 4, 3) - datetime(1970, 1, 1)).total_seconds()
    assert read(training, {"day": [pd.Timestamp(2024, 4, 3)]})[0, 0] == seconds
    with pytest.raises(DataError, match="not dates of the form %d/%m/%Y: '04/25/2024'"):
        read(training, {"day": ["04/25/2024"]})


@pytest.fixture(scope="module")
def fitted():
    frame, labels = mixed_table(300)
    with pytest.warns(UserWarning, match="hold ids, and are not features: 'serial'"):
        return FusionClassifier().fit(frame, labels)


def test_every_kind_of_column_gives_its_part_of_the_label(fitted):
    assert fitted.score(*mixed_table(200, seed=1)) > 0.9
    assert set(fitted.weights_) == {"table", "note"}


def test_one_row_is_answered_as_among_many_and_after_saving(fitted, tmp_path):
    frame, _ = mixed_table(20, seed=1)
    fitted.save(tmp_path / "model")
    alone = frame.iloc[[3], ::-1].drop(columns="serial")
    np.testing.assert_allclose(
        load(tmp_path / "model").predict_proba(alone), fitted.predict_proba(frame)[[3]], atol=1e-5
    )
    assert set(fitted.explain(alone)[0]["contributions"]) == {"table", "note"}


def test_new_and_blank_values_are_answered_and_an_absent_column_is_named(fitted):
    frame, _ = mixed_table(4, seed=1)
    assert np.isfinite(fitted.predict_proba(frame.assign(line="Z", day=None, note=None))).all()
    with pytest.raises(DataError, match="lacks columns that the model was trained on: line"):
        fitted.predict(frame.drop(columns="line"))


@pytest.mark.parametrize("values", [["a", "b", "c"], [0.5, 1.5, 2.25], ["2024-01-05", "2024-03-09", "2023-11-30"]])
def test_that_a_value_is_missing_is_evidence(values):
    rng = np.random.default_rng(0)
    blank = rng.random(300) < 0.4
    frame = pd.DataFrame({"noise": rng.normal(size=300), "column": pd.Series(rng.choice(values, 300)).mask(blank)})
    assert FusionClassifier().fit(frame[:200], blank[:200]).score(frame[200:], blank[200:]) > 0.97


def test_a_category_of_many_values_does_not_learn_random_labels():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"shop": [f"shop {n}" for n in rng.integers(0, 500, 1500)], "noise": rng.normal(size=1500)})
    assert FusionClassifier().fit(frame, rng.integers(0, 2, 1500)).model_.held_out.error > 0.44


def test_a_category_that_repeats_the_labels_is_left_out():
    frame, labels = mixed_table(80)
    with pytest.warns(UserWarning, match="repeat the labels.*'outcome'"):
        model = FusionClassifier().fit(frame[["size", "line"]].assign(outcome=np.strings.upper(labels)), labels)
    assert len(model.predict(frame[["size", "line"]])) == 80


def test_a_stated_kind_overrules_the_guess():
    frame, labels = mixed_table(80)
    frame = frame[["size", "line", "note"]].assign(zip=np.arange(80) % 5)
    model = FusionClassifier(kinds={"zip": "categories", "note": "id"}).fit(frame, labels)
    taken = {name: name_of(own) for kind in model.model_.kinds.values() for name, own in kind.column_kinds.items()}
    assert taken == {"size": "numbers", "line": "categories", "zip": "categories"}
    with pytest.raises(DataError, match=r"stated for 'zipp'.*zip"):
        FusionClassifier(kinds={"zipp": "categories"}).fit(frame, labels)


def test_a_recipe_replaces_the_default_for_its_kind_alone(tmp_path):
    frame, labels = mixed_table(80, photos=tmp_path)
    frame = frame.drop(columns="serial").assign(again=frame.photo)
    default = FusionClassifier().as_fusion(as_views(frame))
    graph = FusionClassifier(recipes=["das-coil"]).as_fusion(as_views(frame))
    cues = set(FusionClassifier.from_recipe("das-coil").branches)
    assert set(graph.branches["photo"].branches) == set(graph.branches["again"].branches) == cues
    assert [str(graph.branches[name]) for name in ("table", "note")] == [
        str(default.branches[name]) for name in ("table", "note")
    ]
    with pytest.raises(GraphError, match="for the kind 'image', but the data holds"):
        FusionClassifier(recipes=["das-coil"]).fit(frame[["size", "note"]], labels)


def test_a_cue_finds_the_only_column_that_it_can_read(tmp_path):
    frame, labels = mixed_table(40, photos=tmp_path)
    frame = frame.drop(columns="serial")
    model = FusionClassifier({"color": Branch("color-histogram")})
    assert [input.columns for input in model.fit(frame, labels).model_.kinds] == [("photo",)]
    with pytest.raises(GraphError, match="any of the columns photo, again"):
        model.fit(frame.assign(again=frame.photo), labels)


def test_a_detector_takes_categories():
    rng = np.random.default_rng(0)
    line = rng.choice(["A", "B"], 200)
    good = pd.DataFrame({"line": line, "size": rng.normal(8 * (line == "A"))})
    new = pd.DataFrame({"line": ["A", "B", "A", "B"], "size": [8, 0, 0, 8]})
    assert FusionDetector().fit(good).predict(new).tolist() == [1, 1, -1, -1]
