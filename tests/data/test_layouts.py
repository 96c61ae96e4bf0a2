import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from cuefusion import FusionClassifier, Precomputed, Views, evaluate
from cuefusion.errors import DataError
from tests.synthetic import striped_images, table_views

pytestmark = pytest.mark.usefixtures("short_race")

VIEWS, LABELS = table_views(per_class=6)
FRAME = pd.DataFrame(VIEWS["a"], columns=list("pqrst"))


def test_columns_are_matched_by_name():
    model = FusionClassifier().fit(FRAME, LABELS)
    np.testing.assert_array_equal(model.predict_proba(FRAME.iloc[:, ::-1].assign(note="x")), model.predict_proba(FRAME))
    with pytest.raises(DataError, match="lacks columns that the model was trained on: q"):
        model.predict(FRAME.drop(columns="q"))


def test_columns_of_one_name_are_refused():
    with pytest.raises(DataError, match="more than one column named p"):
        FusionClassifier().fit(FRAME.rename(columns={"q": "p"}), LABELS)


def test_an_id_or_label_among_the_features_is_noticed():
    with pytest.warns(UserWarning, match="look like ids or labels, and are not features: 'sample_id', 'target'"):
        FusionClassifier().fit(FRAME.assign(sample_id=FRAME.index, target=LABELS), LABELS)


@pytest.mark.parametrize("other", [FRAME[::-1], FRAME[::-1].rename(index={3: "x"}), FRAME.set_axis(FRAME.index + 1)])
def test_frames_with_an_id_in_different_rows_are_refused(other):
    with pytest.raises(DataError, match="'a' and the view 'b' have the same ids in different rows"):
        Views({"a": FRAME, "b": other})


def test_frames_whose_indexes_do_not_conflict_go_by_position():
    assert len(Views({"a": FRAME, "b": FRAME.rename(index={3: "x"}), "c": FRAME.rename(index="s{}".format)})) == 18


@pytest.mark.parametrize("blank", [np.nan, pd.NA, None])
def test_a_missing_group_is_not_a_group(blank):
    groups = pd.Series([blank, *"abcdefghijklmnopq"], dtype=object)
    with pytest.raises(DataError, match="groups are None or NaN in rows 0"):
        FusionClassifier().fit(Views(VIEWS, groups=groups), LABELS)


def test_one_image_is_not_a_stack_of_its_rows():
    images, labels = striped_images(per_class=3)
    model = FusionClassifier({"color": "color-histogram"})
    with pytest.raises(DataError, match="Put a single image in a list"):
        model.fit(images[0], np.arange(len(images[0])) % 2)
    with pytest.raises(DataError, match="Put a single image in a list"):
        model.fit(images, labels).predict(images[0])
    grey = np.stack(images)[..., 0]
    assert len(model.fit(grey, labels).predict(grey)) == len(images)


def test_images_are_no_table(tmp_path):
    with pytest.raises(DataError, match="should hold numbers, but holds images"):
        FusionClassifier().fit(FRAME, LABELS).predict([tmp_path / "a.png"])


IDS = [f"s{row}" for row in range(len(LABELS))]
DISTANCES = pd.DataFrame(cdist(VIEWS["b"], VIEWS["b"]), IDS, IDS)


def test_a_matrix_of_the_other_kind_is_refused():
    with pytest.raises(DataError, match="zero diagonal"):
        FusionClassifier().fit(Precomputed(DISTANCES), LABELS)
    with pytest.raises(DataError, match="diagonal is not zero"):
        FusionClassifier().fit(Precomputed(np.exp(-DISTANCES), kind="distance"), LABELS)


@pytest.mark.parametrize("factor", [1e-6, 1e6])
def test_a_kernel_of_extreme_size_is_as_good_as_an_ordinary_one(factor):
    views, labels = table_views(60, noise=1.5)
    kernel = views["a"] @ views["a"].T
    ordinary, extreme = (
        FusionClassifier().fit(view[:90], labels[:90]).score(view[90:], labels[90:])
        for view in (Precomputed(kernel), Precomputed(factor * kernel))
    )
    assert extreme > ordinary - 0.05


def test_ids_in_another_order_are_refused():
    frame, labels, model = FRAME.set_axis(IDS), pd.Series(LABELS, IDS), FusionClassifier()
    distances = Precomputed(DISTANCES, kind="distance")
    near = FusionClassifier().fit(Views({"a": frame, "b": distances})[::-1], labels[::-1])
    near.predict(Views({"a": frame, "b": Precomputed(DISTANCES.iloc[:, ::-1], kind="distance")}))
    for misaligned in [
        lambda: model.fit(frame, labels[::-1]),
        lambda: model.fit(frame, labels, groups=labels[::-1]),
        lambda: model.fit(frame, labels).score(frame, labels[::-1]),
        lambda: evaluate(frame, labels, test=(frame, labels[::-1])),
        lambda: Views({"a": frame}, groups=labels[::-1]),
        lambda: Views({"a": frame, "b": distances[::-1]}),
    ]:
        with pytest.raises(DataError, match="same ids in different rows"):
            misaligned()
    with pytest.raises(DataError, match="columns in another order"):
        near.predict(Views({"a": frame[:3], "b": Precomputed(DISTANCES[:3], kind="distance")}))


def test_masked_values_are_unknown():
    model = FusionClassifier().fit(VIEWS, LABELS)
    masked = np.ma.masked_equal(np.full(VIEWS["b"].shape, -999), -999)
    expected = model.predict_proba({"a": VIEWS["a"], "b": None})
    for view in (masked, list(masked)):
        assert np.array_equal(model.predict_proba({"a": VIEWS["a"], "b": view}), expected)
    with pytest.raises(DataError, match="labels are None or NaN"):
        model.fit(VIEWS, np.ma.masked_equal(LABELS, 2))
