import numpy as np
import pandas as pd
import pytest

from cuefusion import FusionClassifier, Views
from cuefusion.errors import DataError
from tests.synthetic import striped_images, table_views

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
    with pytest.warns(UserWarning, match="look like ids or labels: 'sample_id', 'target'"):
        FusionClassifier().fit(FRAME.assign(sample_id=FRAME.index, target=LABELS), LABELS)


@pytest.mark.parametrize("other", [FRAME[::-1], FRAME[::-1].rename(index={3: "x"}), FRAME.set_axis(FRAME.index + 1)])
def test_frames_with_an_id_in_different_rows_are_refused(other):
    with pytest.raises(DataError, match="'a' and 'b' have the same ids in different rows"):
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
    assert len(model.predict(np.stack(images)[..., 0])) == len(images)


def test_images_are_no_table(tmp_path):
    with pytest.raises(DataError, match="should hold numbers, but holds images"):
        FusionClassifier().fit(FRAME, LABELS).predict([tmp_path / "a.png"])
