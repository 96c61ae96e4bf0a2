"""Input that is unlike training in its form, or whose kind would be a guess."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.feature_extraction.text import TfidfVectorizer

from cuefusion import Branch, CuefusionError, FusionClassifier, FusionDetector, Masked, Views, evaluate, load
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
    for batch in (grey, grey[:1], [IMAGES[0], *grey[1:]]):
        with pytest.raises(DataError, match="grey images"):
            fitted(IMAGES).predict(batch)
    assert (FusionDetector({"X": "color-histogram"}).fit(IMAGES[::2]).predict(grey) == -1).all()
    one_grey = FusionClassifier({"X": "color-histogram"}).fit(
        [IMAGES[0], grey[1], *IMAGES.repeat(5, axis=0)], [0, 1, *LABELS.repeat(5)]
    )
    assert one_grey.predict(grey[1:2]) == 1
    fitted(IMAGES, "pyramid-hog").predict(grey)
    fitted([*IMAGES[:16], *grey[16:]]).predict(grey)


@pytest.mark.parametrize(
    ("samples", "holds"),
    [
        (load_digits().images, "image"),
        (SCALES["shares"], "image"),
        (load_digits().images / 8 - 1, "image"),
        (rng.normal(size=(60, 12, 10)), "any"),
        (rng.normal(size=(60, 12, 12)) + 3 * np.arange(12), "any"),
        (rng.normal(size=(60, 12, 12)) + 2 * (np.arange(12) < 3)[:, None], "any"),
        (rng.random((9, 40, 100)), "image"),
        (rng.integers(0, 255, (9, 10, 90), dtype=np.uint8), "image"),
        ([rng.random((20 + size, 30 - size)) for size in range(9)], "image"),
        (["absent one.png", None, "absent.JPG"], "image"),
        ([rng.random((10 + size, 12)) for size in range(9)], "any"),
        (rng.normal(size=(9, 100, 3)), "any"),
        (rng.normal(size=(9, 6, 128)), "any"),
        (["see a.png", "a note " * 900, "another\0"], "text"),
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
    model = FusionClassifier({"words": Branch(TfidfVectorizer())})
    assert evaluate(texts, LABELS, model=model, integrators=[]).fused.error == 0


def test_8_bit_images_on_another_scale_are_refused():
    digits = load_digits().images[:20].astype(np.uint8)
    with pytest.raises(DataError, match="no training image passed 16"):
        fitted(digits, "pixels").predict(digits[:1] * 15)
    with pytest.raises(DataError, match="within 1 of 255"):
        fitted(digits * 15, "pixels").predict(digits // 9)
    with pytest.raises(DataError, match="within 16 of 255"):
        fitted(digits * 1.0, "pixels").predict(digits)
    assert fitted(digits // 9, "pixels").score(digits // 9, LABELS) == 1
    assert len(fitted(IMAGES).predict(IMAGES // 32)) == 20
    lights = np.where(LABELS[:, None, None], digits * 15, digits // 9)
    assert not fitted(lights, "pixels").predict(lights[::2]).any()
    assert len(fitted(digits, "pixels").predict(Views({"X": digits * 15}, value_range=(0, 255)))) == 20
    assert (FusionDetector({"X": "pixels"}).fit(digits).predict(digits * 15) == -1).all()


@pytest.mark.parametrize("loader", [load_iris, load_wine, load_breast_cancer, load_digits])
def test_a_table_on_another_scale_is_refused_but_not_outliers_or_drift(loader):
    X, y = (each[:600] for each in loader(return_X_y=True))
    Z = (X - X.mean(axis=0)) / (X.std(axis=0) + 1e-9)
    raw, standard = (FusionClassifier({"X": "vector"}).fit(table[::2], y[::2]) for table in (X, Z))
    wrong = [(raw, X * 1000), (raw, X / 1000), (raw, sparse.csr_array(X / 16)), (standard, Z / 1000)]
    for model, table in wrong + [(standard, X)] * (loader is load_breast_cancer) + [(raw, Z)]:
        with pytest.raises(DataError, match="another scale than training in most columns"):
            model.predict(table[1::2])
    for model, table in ((raw, X), (standard, Z)):
        drifted = [table * 1.2, table * 0.8, table + 2 * table.std(axis=0), table - table.std(axis=0)]
        odd = [table[:1] * 1000, np.vstack([table[:9], table[:1] * 1000]), table[[1] * 9], table * 0]
        for new in (*drifted, *odd, *(table[y == label] for label in set(y))):
            assert len(model.predict(new)) == len(new)


def test_a_mixed_table_names_its_columns_and_a_detector_flags_them(tmp_path):
    numbers, y = load_wine(return_X_y=True, as_frame=True)
    usual, wrong = (each.assign(cask=["oak", "steel"] * 89) for each in (numbers, numbers * 1000))
    FusionClassifier().fit(usual, y).save(tmp_path / "model")
    with pytest.raises(DataError, match=r"most columns: alcohol.*had 11 to 14\.8"):
        load(tmp_path / "model").predict(wrong)
    assert (FusionDetector().fit(usual).predict(wrong) == -1).all()
    assert (FusionDetector().fit(numbers).predict(numbers * 1000) == -1).all()


def test_the_third_argument_is_groups_unless_it_may_be_weights():
    X, y = load_iris(return_X_y=True)
    model, rows, weights = (
        FusionClassifier({"X": "vector"}),
        np.arange(150),
        np.random.default_rng(0).integers(1, 6, 150),
    )
    for third in (weights, list(weights * 1.0), np.where(weights > 4, 10, 1)):
        with pytest.raises(DataError, match="groups= or as sample_weight="):
            model.fit(X, y, third)
    for groups in (weights - 1, weights.astype(str), rows % 5 + 1, rows // 15 + 1, 3 * y + weights % 3 + 1):
        by_position = model.fit(X, y, groups).predict_proba(X)
        np.testing.assert_array_equal(by_position, model.fit(X, y, groups=groups).predict_proba(X))
    assert model.fit(X, y, groups=weights).score(X, y) > 0.9
