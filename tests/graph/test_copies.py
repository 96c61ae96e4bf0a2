"""Copies stay on one side of every split, for every kind of input, and what merely repeats by chance does not count."""

import warnings

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from cuefusion import Branch, FusionClassifier, FusionDetector, Views, evaluate

RNG = np.random.default_rng(0)
WORDS = [f"word{number}" for number in range(300)]
NOISE = {
    "rows": (RNG.normal(size=(60, 8)), Branch()),
    "sparse rows": (sparse.csr_array(RNG.poisson(0.08, (60, 200))), Branch()),
    "images": (list(RNG.integers(0, 256, (60, 8, 8, 3), dtype=np.uint8)), Branch({"name": "pixels", "side": 8})),
    "texts": ([" ".join(RNG.choice(WORDS, 10)) for _ in range(60)], Branch(CountVectorizer())),
}
THRICE, LABELS = np.tile(np.arange(60), 3), np.arange(60) % 2


def quietly(fit, *arguments):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return fit(*arguments)


@pytest.mark.parametrize("kind", NOISE)
def test_copied_noise_cannot_be_memorised(kind):
    values, branch = NOISE[kind]
    with pytest.warns(UserWarning, match="180 samples are copies"):
        model = FusionClassifier({"noise": branch}).fit(Views({"noise": values})[THRICE], LABELS[THRICE])
    assert model.model_.held_out.error > 0.25


@pytest.mark.parametrize("kind", NOISE)
def test_a_view_that_visits_share_is_one_group(kind):
    values, branch = NOISE[kind]
    views = Views({"subject": Views({"X": values})[THRICE]["X"], "visit": RNG.normal(size=(180, 1))})
    model = FusionClassifier({"subject": branch, "visit": Branch()})
    with pytest.warns(UserWarning, match="in the view 'subject'"):
        assert model.fit(views, LABELS[THRICE]).model_.held_out.error > 0.25
    with pytest.warns(UserWarning, match="in the view 'subject'"):
        assert evaluate(views, LABELS[THRICE], model, cv=3, integrators=[]).fused.error > 0.25


def test_ten_subjects_are_enough_if_their_rows_are_rich():
    subject = np.repeat(np.arange(10), 12)
    views = Views({"omics": RNG.normal(size=(10, 40))[subject], "visit": RNG.normal(size=(120, 2))})
    with pytest.warns(UserWarning, match="in the view 'omics'"):
        assert FusionClassifier().fit(views, subject % 2).model_.held_out.error > 0.15


def test_a_detector_keeps_its_false_alarm_rate_on_copied_rows():
    good, new = np.random.default_rng(1).normal(size=(2, 400, 10))
    with pytest.warns(UserWarning, match="copies"):
        detector = FusionDetector().fit(np.tile(good, (3, 1)))
    assert np.mean(detector.predict(new) < 0) < 0.1


@pytest.mark.parametrize(
    "repeating",
    [
        RNG.integers(0, 4, (300, 3)),
        np.hstack([np.eye(5)[RNG.integers(0, 5, 300)] for _ in range(4)]),
        RNG.normal(130, 9, (300, 1)).round(1),
        RNG.normal(size=(8, 3))[RNG.integers(0, 8, 300)],
        np.where(RNG.random((300, 1)) < 0.3, np.arange(6.0), RNG.normal(size=(300, 6))),
    ],
    ids=["codes", "one-hot", "rounded", "sites", "placeholder"],
)
def test_values_that_recur_for_ordinary_reasons_are_no_copies(repeating):
    quietly(FusionClassifier().fit, {"repeating": repeating, "other": RNG.normal(size=(300, 2))}, np.arange(300) % 2)


def test_crossed_views_do_not_merge_everything():
    drug, cell = np.divmod(np.arange(30 * 20), 20)
    views = {"drug": RNG.normal(size=(30, 9))[drug], "cell": RNG.normal(size=(20, 9))[cell]}
    with pytest.warns(UserWarning, match="copies") as caught:
        FusionClassifier(integrator="das").fit(views, RNG.integers(0, 2, 600))
    first, second = (str(each.message) for each in caught)
    assert "'drug', so each such set is one group" in first
    assert "'cell', but too few would be left" in second


def test_one_picture_for_each_class_still_trains():
    images = [np.full((8, 8, 3), color, np.uint8) for color in [(200, 0, 0), (0, 0, 200)] * 4]
    with pytest.warns(UserWarning, match="too few would be left"):
        model = FusionClassifier({"color": "color-histogram"}).fit(images, [0, 1] * 4)
    assert model.predict(images[:2]).tolist() == [0, 1]
