"""Images that are large, plain or of mixed sizes."""

import tracemalloc

import attrs
import cv2
import numpy as np
import pytest

from cuefusion import Branch, Cue, FusionClassifier
from cuefusion.api import Image
from cuefusion.errors import DataError
from cuefusion_builtin.spatial import BayesianSpatial, PartModel, integrator, part_model
from tests.rendered import SIDE, clutter, intersection_over_union, labelled_scenes, paste

SEARCH = {"scales": (1, 1), "appearance_weight": 0.3}
SMALL = PartModel(parts=3, side=80)


def quick(*cues):
    branches = {f"cue{number}": Branch(cue, learner=SMALL) for number, cue in enumerate(cues)}
    return FusionClassifier(branches, BayesianSpatial(**SEARCH), cv=2)


def peak_megabytes(function, *arguments):
    tracemalloc.start()
    try:
        function(*arguments)
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


@pytest.fixture(scope="module")
def model():
    return quick("grey-map").set_params(n_jobs=1).fit(*labelled_scenes())


@pytest.mark.parametrize("shape", [(200, 260), (24, 24)])
def test_the_zoom_suits_the_objects_whatever_the_size_of_the_backgrounds(shape):
    rng = np.random.default_rng(0)
    images = labelled_scenes()[0][:8] + [clutter(rng, *shape) for _ in range(10)]
    model = quick("grey-map").fit(images, ["truck"] * 8 + ["background"] * 10)
    assert model.integrator_.maps_["cue0"].cue.zoom_ == 80 / SIDE
    scene = clutter(rng, 110, 170)
    box = paste(scene, "truck", 100, 50)
    assert intersection_over_union(model.locate([scene])[0][0].box, box) > 0.6


def test_a_part_model_alone_warns_if_the_backgrounds_set_the_zoom():
    rng = np.random.default_rng(0)
    images = labelled_scenes()[0][:4] + [clutter(rng, 200, 260) for _ in range(6)]
    model = FusionClassifier({"grey": Branch("grey-map", learner=attrs.evolve(SMALL, **SEARCH))}, cv=2)
    with pytest.warns(UserWarning, match="differ much in size"):
        model.fit(images, ["truck"] * 4 + ["background"] * 6)


@attrs.frozen
class FittedMap(Cue):
    """It is fitted on fewer images than the built-in maps and detector are."""

    gives = "map"
    fit_size = 1

    def extract(self, sample):
        return sample.grey[..., None]

    def fit(self, extracted, labels, seed):
        return self


@pytest.fixture
def mixed_sizes():
    images, labels = labelled_scenes()
    return [cv2.resize(image, (60 + row, 60 + row)) for row, image in enumerate(images)], labels


def test_a_fitted_map_shares_the_zoom_of_the_others(mixed_sizes):
    assert quick(FittedMap(), "edge-map").fit(*mixed_sizes).score(*labelled_scenes(seed=1)) >= 0.85


def test_regions_are_placed_on_a_map_of_another_zoom():
    image = np.zeros((64, 64), np.uint8)
    cv2.circle(image, (44, 20), 5, 255, -1)
    images = [Image(image)]
    maps, regions = (cue.fit(images, None, 0) for cue in SMALL.cues(FittedMap()))
    scene = part_model._scene((attrs.evolve(maps, zoom_=2.0).encode(images)[0], regions.encode(images)[0]))
    np.testing.assert_allclose(scene.regions[0][0, :2], (44, 20), atol=3)


def test_a_scene_that_would_exhaust_memory_is_refused(model):
    with pytest.raises(DataError, match=r"5000 x 4000 is too large.*16\.0 megapixels"):
        model.locate([np.zeros((4000, 5000), np.uint8)])


def test_predicting_does_not_keep_the_maps_of_every_scene(model, monkeypatch):
    monkeypatch.setattr(integrator, "_MOST_BYTES_KEPT", 0)
    scene = clutter(np.random.default_rng(0), 200, 200)
    model.predict([scene])
    assert peak_megabytes(model.predict, [scene] * 64) < 1.5 * peak_megabytes(model.predict, [scene] * 16)


def test_large_training_photos_are_not_held_together(tmp_path):
    images, labels = labelled_scenes()
    paths = [tmp_path / f"{row}.jpg" for row in range(len(images))]
    for path, image in zip(paths, images, strict=True):
        cv2.imwrite(path, cv2.resize(image, (2000, 2000)))
    model = quick("grey-map").set_params(n_jobs=1)
    quick("grey-map").fit(images, labels)
    assert peak_megabytes(model.fit, paths, labels) < 0.6 * len(paths) * 2000**2 / 1e6
    assert model.integrator_.maps_["cue0"].cue.zoom_ == 80 / 2000


def test_plain_backgrounds_do_not_make_clutter_an_object():
    rng = np.random.default_rng(0)
    images = [np.zeros((SIDE, SIDE), np.uint8) for _ in range(14)]
    for image in images[:6] + images[12:]:
        paste(image, "house", *rng.integers(28, size=2))
    model = quick("edge-map").fit(images[:12], ["house"] * 6 + ["background"] * 6)
    assert model.integrator_.recognisers_[0].tree.stars[0].appearance.strengths.max() < 5000
    assert model.predict(images[12:] + [clutter(rng) for _ in range(6)]).tolist() == ["house"] * 2 + ["background"] * 6
