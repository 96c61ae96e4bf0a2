import numpy as np
import pandas as pd
import pytest

from cuefusion import FusionClassifier, Views
from cuefusion.errors import DataError
from tests.synthetic import table_views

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


def test_frames_in_different_orders_are_refused():
    with pytest.raises(DataError, match="'a' and 'b' have the same index in different orders"):
        Views({"a": FRAME, "b": FRAME[::-1]})
    assert len(Views({"a": FRAME[1::2], "b": FRAME[1::2].reset_index(drop=True)})) == 9
