"""What every cue for the appearance of images must do, and what the default recipe makes of them."""

import attrs
import cv2
import numpy as np
import pytest

from cuefusion import FusionClassifier, load
from cuefusion.api import GraphError, Image, resolve
from cuefusion.runtime.threads import using_threads
from cuefusion_builtin.cues import FisherVector, Gist, LocalBinaryPatterns, MaskShape, PyramidHOG
from cuefusion_builtin.reproduction import protocols
from tests.synthetic import striped_images

SMALL = {"side": 32, "scales": 2, "components": 4, "dimensions": 8}
FISHER = [FisherVector(descriptor, **SMALL) for descriptor in ("gradient", "color", "outline")]
CUES = [PyramidHOG(), LocalBinaryPatterns(), LocalBinaryPatterns(invariance="rotation"), Gist(), MaskShape(), *FISHER]


def blotches(seed, height=64, width=64):
    coarse = np.random.default_rng(seed).random((6, 6, 3), dtype=np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC).clip(0, 1)


def features(cue, images, training=None):
    training = training or [Image(blotches(seed)) for seed in range(2)]
    with using_threads(1):
        return cue.fit(cue.extract_batch(training), None, 0).encode(cue.extract_batch(images))


@pytest.mark.parametrize("cue", CUES, ids=str)
def test_any_picture_gives_finite_features_of_one_length(cue):
    awkward = [
        Image(np.zeros((1, 1, 3), np.uint8)),
        Image(np.full((9, 9), 200, np.uint8)),
        Image(blotches(0, 8, 8)[..., 0].copy()),
        Image(blotches(1, 1, 256)),
        Image(blotches(2, 256, 3)),
        Image(blotches(3), mask=np.zeros((64, 64), bool)),
    ]
    for training in (awkward, awkward[:1], awkward[-1:]):
        found = features(cue, awkward, training)
        assert found.ndim == 2
        assert found.dtype == np.float32
        assert np.isfinite(found).all()
        assert cue.gives != "histogram" or found.min() >= 0
    assert cue.max_side == 256


@pytest.mark.parametrize("cue", CUES, ids=str)
def test_what_lies_well_outside_the_mask_hardly_counts(cue):
    cue = attrs.evolve(cue, side=96) if isinstance(cue, FisherVector) else cue
    mask = np.zeros((128, 128), bool)
    mask[8:120, 4:30] = True
    first, second = blotches(0, 128, 128), blotches(0, 128, 128)
    second[:, 85:] = blotches(1, 128, 43)
    images = [Image(first, mask), Image(second, mask)]
    change = np.linalg.norm(np.subtract(*features(cue, images)))
    change_without_mask = np.linalg.norm(np.subtract(*features(attrs.evolve(cue, use_mask=False), images)))
    assert change < change_without_mask / 10


@pytest.mark.parametrize(
    ("cue", "off"),
    [
        (PyramidHOG(mirror=True), {"mirror": False}),
        (PyramidHOG(mirror=True, signed=False, bins=9), {"mirror": False}),
        (LocalBinaryPatterns(invariance="mirror"), {"invariance": "none"}),
        (MaskShape(), {"mirror": False}),
        *((attrs.evolve(cue, mirror=True), {"mirror": False}) for cue in FISHER),
    ],
    ids=str,
)
def test_mirroring_is_ignored_only_on_request(cue, off):
    # An odd size keeps every level of a Gaussian pyramid symmetric.
    picture = blotches(5, 65, 65)
    pair = [Image(picture), Image(picture[:, ::-1].copy())]
    change = np.linalg.norm(np.subtract(*features(cue, pair)))
    assert change < np.linalg.norm(np.subtract(*features(attrs.evolve(cue, **off), pair))) / 20


@pytest.mark.parametrize(
    "settings",
    [
        {"name": "pyramid-hog", "grids": []},
        {"name": "pyramid-hog", "bins": 9, "mirror": True},
        {"name": "local-binary-patterns", "threshold": 5},
        {"name": "fisher-vector", "descriptor": "sift"},
        {"name": "gist", "side": 4},
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(GraphError, match=list(settings)[-1]):
        resolve("cue", settings)


def test_the_default_model_survives_saving_and_a_change_of_resolution(tmp_path):
    FusionClassifier().fit(*striped_images(per_class=5)).save(tmp_path / "model.cuefusion")
    images, labels = striped_images(per_class=2, seed=1)
    enlarged = [cv2.resize(image, (600, 600), interpolation=cv2.INTER_CUBIC) for image in images]
    assert load(tmp_path / "model.cuefusion").predict(images + enlarged).tolist() == [*labels, *labels]


def test_the_default_recipe_recognises_real_objects_from_four_views(data):
    coil = protocols.coil(data, 90)
    chosen = np.isin(coil.labels, np.unique(coil.labels)[:20])
    training, new = chosen & ~coil.tests[0], np.flatnonzero(chosen & coil.tests[0])[::9]
    model = FusionClassifier().fit(coil.paths[training], coil.labels[training])
    assert model.score(coil.paths[new], coil.labels[new]) > 0.97
