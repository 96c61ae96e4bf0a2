import numpy as np
import pytest
import tifffile

from cuefusion import Branch, FusionClassifier, FusionDetector, Masked, Views, load
from cuefusion.api import Image, View
from cuefusion.errors import DataError
from cuefusion_builtin.cues import Bands, ColorHistogram, FisherVector, Pixels, PyramidHOG
from cuefusion_builtin.cues.bands import for_each_band
from cuefusion_builtin.inputs.images import Images

LABELS = np.arange(16) % 2
THUMBNAIL = Pixels(side=4, color=False)


def scenes(count, seed=0):
    """The label is a bright half in the last band, whose values are a thousandth of the first's."""
    images = np.random.default_rng(seed).random((16, 12, 12, count)) * np.geomspace(10_000, 10, count)
    images[LABELS == 1, :6, :, -1] += 20
    return images


def fitted(images, **options):
    return Images().fit(View("X", list(images), **options))


def test_each_band_is_scaled_for_itself_over_all_the_training_images():
    images = np.array([[[[0, 300, 7], [1000, 301, 7]]], [[[500, 302, 7], [4000, 304, 7]]]]).repeat([1, 1, 2], axis=3)
    assert fitted(images).decode(images[0], None).bands[:3, 0].tolist() == [[0, 0.25], [0, 0.25], [0, 0]]
    stated = fitted(images, value_range=(0, 2000))
    np.testing.assert_allclose(stated.decode(images[0], None).bands[:2, 0], [[0, 0.5], [0.15, 0.1505]])


def test_a_code_for_no_data_flattens_no_band():
    images = scenes(2)
    images[0, 0, 0, 1] = -9999
    band = fitted(images).decode(images[0], None).bands[1]
    assert band[0, 0] == 0
    assert np.ptp(band[1:]) > 0.1


@pytest.mark.parametrize("white", [np.uint8(255), np.uint16(65535), 1.0])
def test_a_fourth_channel_is_alpha_only_if_it_is_mostly_opaque_or_clear(tmp_path, white):
    infrared = (np.random.default_rng(0).random((3, 8, 8, 4)) * white).astype(type(white))
    infrared[:, 0, 0] = white
    cut_out = infrared.copy()
    cut_out[:, 1:, :, 3] = (np.arange(8) < 3) * white
    assert len(fitted(infrared).bands_) == 4
    assert (fitted(cut_out).decode(cut_out[0], None).rgb8[1:, 3:] == 255).all()
    tifffile.imwrite(tmp_path / "a.tif", infrared[0], photometric="rgb", extrasamples=["unassalpha"])
    assert len(fitted([tmp_path / "a.tif"]).bands_) == 4
    tifffile.imwrite(tmp_path / "a.tif", cut_out[0], photometric="rgb", extrasamples=["unassalpha"])
    assert fitted([tmp_path / "a.tif"]).bands_ is None


@pytest.mark.parametrize(
    ("trained", "given", "cause"),
    [
        (5, scenes(6)[0], "has 6 bands, but most training images had 5"),
        (2, scenes(3)[0], "has 3 bands, but most training images had 2"),
        (2, scenes(2)[0, ..., 0], "has 1 band, but"),
        (3, scenes(2)[0], "has 2 bands, but most training images were grey or in colour"),
        (3, scenes(4)[0], "has 4 bands, but"),
        (5, np.moveaxis(scenes(5)[0], 2, 0), "bands first"),
        (5, scenes(5)[0] / 10_000, "Scale it as they were"),
        (5, scenes(5)[0] * 100, "Scale it as they were"),
        (5, scenes(5)[0] * [1, 1, 1, 1, 255], "its band 5 run from"),
        (5, scenes(5)[0] / [1, 1, 255, 1, 1], "its band 3 run from"),
        (2, scenes(2)[0] / [1, 16], "its band 2 run from"),
        (5, scenes(5)[0, ..., ::-1], "its band [45] run from"),
        (5, scenes(5)[0] * [1, 1, 1, 1, np.nan], "NaN"),
    ],
)
def test_what_is_unlike_training_is_refused(trained, given, cause):
    with pytest.raises(DataError, match=cause):
        fitted(scenes(trained)).decode(given, None)


@pytest.mark.parametrize(
    "given",
    [
        np.zeros((12, 12, 5)),
        np.ones((12, 12, 5)) * [0, 3, 1, 0, 2],
        scenes(5)[0] / [2, 3, 8, 12, 20],
        scenes(5)[0] * [1, 0, 1, 1, 1],
    ],
)
def test_a_dark_frame_or_a_dead_band_is_answered(given):
    assert fitted(scenes(5)).decode(given, None).bands.shape == (5, 12, 12)


def test_three_bands_stand_for_colours_but_not_for_grey(tmp_path):
    images, path = np.random.default_rng(0).integers(0, 256, (2, 8, 8, 3), dtype=np.uint8), tmp_path / "a.tif"
    tifffile.imwrite(path, np.moveaxis(images[0], 2, 0), imagej=True, metadata={"axes": "CYX"})
    np.testing.assert_array_equal(fitted(images).decode(path, None).pixels, images[0])
    with pytest.raises(DataError, match="has 3 bands, but most training images were grey"):
        fitted(images[..., 0]).decode(path, None)


def test_the_picture_of_an_image_shows_every_band():
    assert Image.of_bands(np.eye(3, dtype=np.float32)[:, None]).rgb[0].tolist() == np.eye(3).tolist()
    shown = Image.of_bands(np.eye(7, dtype=np.float32)[:, None]).rgb8[0]
    assert (shown.max(axis=1) == 255).all()
    assert len(np.unique(shown, axis=0)) == 7


def test_a_band_is_shrunk_and_masked_as_a_grey_image_is():
    images, mask = np.random.default_rng(0).random((1, 70, 90, 5)), np.indices((70, 90))[1] < 40
    image = fitted(images, value_range=(0, 1)).decode(Masked(images[0], mask), None).within(16)
    grey = Image(np.float32(images[0, ..., 3]), mask).within(16)
    np.testing.assert_allclose(Bands(PyramidHOG(), 4).extract_batch([image])[0], PyramidHOG().extract(grey), atol=1e-6)


def test_which_bands_each_cue_is_given():
    def numbers(cue, count):
        return {name: part.numbers for name, part in for_each_band(cue, count).items()}

    assert numbers(PyramidHOG(), 2) == {"band-1": (1,), "band-2": (2,)}
    assert numbers(ColorHistogram(), 5) == {"bands-1-3": (1, 2, 3), "bands-4-5": (4, 5)}
    assert numbers(FisherVector("color", cells=1), 5) == numbers(Bands(), 5) == {}
    assert len(runs := numbers(PyramidHOG(), 200)) == 16
    assert sum(runs.values(), ()) == tuple(range(1, 201))


def test_colour_patches_see_each_of_many_bands():
    images = [Image.of_bands(each) for each in np.random.default_rng(0).random((4, 20, 16, 16), dtype=np.float32)]
    descriptors = FisherVector("color", side=16, scales=1, cells=1).patches(images[0]).descriptors
    np.testing.assert_allclose(descriptors.mean(axis=0)[::2], images[0].bands.mean(axis=(1, 2)), atol=0.05)
    assert descriptors.shape == (16, 40)


def test_a_model_finds_the_band_that_matters_and_is_saved_with_it(tmp_path):
    model = FusionClassifier({"thumbnail": THUMBNAIL}, cv=2).fit(scenes(2), LABELS)
    assert list(model.model_.graph.branches["thumbnail"].branches) == ["band-1", "band-2"]
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").predict(scenes(2, seed=1)).tolist() == LABELS.tolist()
    with pytest.raises(DataError, match="single image in a list"):
        model.predict(scenes(2)[0])
    with pytest.raises(DataError, match="a range for each band"):
        model.predict(Views({"X": scenes(2)}, value_range=(0, 1)))


def test_under_an_integrator_of_kernels_the_bands_stand_side_by_side():
    model = FusionClassifier({"a": THUMBNAIL}, "kernel-sum", cv=2).fit(scenes(2), LABELS)
    assert list(model.weights_) == ["a-band-1", "a-band-2"]


def test_a_detector_notices_a_fault_in_the_last_band():
    detector = FusionDetector({"a": Branch(THUMBNAIL)}, cv=2, false_alarm_rate=0.2).fit(scenes(2)[LABELS == 0])
    scores = detector.score_samples(scenes(2, seed=1))
    assert scores[LABELS == 1].max() < scores[LABELS == 0].min()
