"""Input that is unlike training in its form, or whose kind would be a guess."""

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import TfidfVectorizer

from cuefusion import Branch, CuefusionError, FusionClassifier, Masked, Views, evaluate, load
from cuefusion.contracts.reading import recognise
from cuefusion.errors import DataError
from cuefusion.samples.view import View

rng = np.random.default_rng(0)
LABELS = np.arange(20) % 2
IMAGES = (rng.integers(0, 128, (20, 12, 12, 3)) + 127 * np.eye(3)[LABELS][:, None, None]).astype(np.uint8)
MASKED = [Masked(image, np.tri(12, dtype=bool)) for image in IMAGES]
SCALES = {
    "bytes": IMAGES,
    "shares": IMAGES / 255,
    "0-255 floats": IMAGES * 1.0,
    "8 bits stored deep": IMAGES.astype(np.uint16),
    "12 bits": IMAGES * np.uint16(16),
    "16 bits": IMAGES * np.uint16(257),
    "0-4095 floats": IMAGES * 16.0,
    "0-255 integers": IMAGES.astype(int),
}


def fitted(images, cue="color-histogram"):
    return FusionClassifier({"X": cue}).fit(images, LABELS)


def test_masks_must_be_as_in_training_where_a_cue_uses_them(tmp_path):
    fitted(MASKED).save(tmp_path / "model")
    model = load(tmp_path / "model")
    with pytest.raises(DataError, match=r"no masks in rows 1.*Masked\(image, None\)"):
        model.predict([MASKED[0], IMAGES[1]])
    assert model.score([Masked(image, None) for image in IMAGES], LABELS) == 1
    with pytest.raises(DataError, match="trained without masks"):
        fitted(IMAGES).predict(MASKED)
    assert fitted(MASKED, "pixels").score(IMAGES, LABELS) == 1
    assert fitted([*MASKED[:10], *IMAGES[10:]]).score(IMAGES, LABELS) == 1


@pytest.mark.parametrize("training", SCALES)
def test_another_scale_is_read_alike_or_refused(training):
    model = fitted(SCALES[training], "pixels")
    expected = model.decision_function(SCALES[training])
    for images in [*SCALES.values(), (IMAGES > 127).astype(int)]:
        try:
            assert model.decision_function(images) == pytest.approx(expected, abs=0.05)
        except DataError as error:
            assert "value_range" in str(error)  # noqa: PT017
    stated = Views({"X": IMAGES.astype(np.uint16)}, value_range=(0, 255))
    assert model.decision_function(stated) == pytest.approx(expected, abs=0.05)
    frames = [IMAGES[0] // 200, IMAGES[0, ..., 0] // 16, np.zeros((9, 9), np.uint8), np.full((9, 9), 255, np.uint8)]
    assert all(len(model.predict([frame])) == 1 for frame in frames)


def test_a_range_stated_in_training_still_guards_prediction():
    with pytest.raises(DataError, match="black and white are 0 and 4095"):
        fitted(Views({"X": SCALES["12 bits"]}, value_range=(0, 4095))).predict(SCALES["shares"])


def test_training_images_must_share_a_scale():
    with pytest.raises(DataError, match="another scale: row 19"):
        fitted([*SCALES["0-255 floats"][:19], SCALES["shares"][19]])
    holed = SCALES["shares"].copy()
    holed[2:, 0, 0] = -9999
    with pytest.raises(DataError, match="pixels of -9999"):
        fitted(holed)
    assert fitted(Views({"X": holed}, value_range=(0, 1))).score(holed, LABELS) == 1
    fitted([*SCALES["0-255 floats"][:18], np.zeros((9, 9)), np.eye(9)])


@pytest.mark.parametrize("grey", [IMAGES[..., 0], IMAGES[..., [0, 0, 0]]])
def test_grey_images_are_refused_only_where_colour_counts(grey):
    with pytest.raises(DataError, match="grey images"):
        fitted(IMAGES).predict(grey)
    fitted(IMAGES, "pyramid-hog").predict(grey)
    fitted([*IMAGES[:16], *grey[16:]]).predict(grey)


@pytest.mark.parametrize(
    ("samples", "holds"),
    [
        (load_digits().images, "image"),
        (SCALES["shares"], "image"),
        (rng.normal(size=(9, 28, 28)), "image"),
        (rng.random((9, 40, 100)), "image"),
        (rng.integers(0, 255, (9, 10, 90), dtype=np.uint8), "image"),
        ([rng.random((20 + size, 30 - size)) for size in range(9)], "image"),
        (["absent one.png", None, "absent.JPG"], "image"),
        ([rng.random((10 + size, 12)) for size in range(9)], "any"),
        (rng.normal(size=(9, 100, 3)), "any"),
        (rng.normal(size=(9, 6, 128)), "any"),
        (["see a.png", "a note " * 900, "another\0"], "any"),
    ],
)
def test_only_what_must_be_pictures_is_taken_for_them(samples, holds):
    assert recognise(View("X", samples)).holds == holds


def test_a_branch_states_what_doubtful_arrays_are():
    series = rng.random((20, 50, 5)) / 2 + LABELS[:, None, None] / 2
    with pytest.raises(CuefusionError, match="pictures, series or sets of rows"):
        FusionClassifier().fit(series, LABELS)
    for cue in ("pixels", Branch(lambda rows: rows.mean(axis=0))):
        assert fitted(series, cue).score(series, LABELS) == 1


def test_texts_reach_a_cue_that_takes_anything():
    texts = [f"note {row} says {['good', 'bad'][label]}" for row, label in enumerate(LABELS)]
    with pytest.raises(CuefusionError, match=r"texts that are not files.*TfidfVectorizer"):
        FusionClassifier().fit(texts, LABELS)
    model = FusionClassifier({"words": Branch(TfidfVectorizer())})
    assert evaluate(texts, LABELS, model=model, integrators=[]).fused.error == 0
