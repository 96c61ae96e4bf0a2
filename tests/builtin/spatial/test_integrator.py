import json

import attrs
import cv2
import numpy as np
import pytest

from cuefusion import Branch, Cue, FusionClassifier, Views, load
from cuefusion.errors import GraphError
from cuefusion_builtin.spatial import BayesianSpatial, PartModel, SalientRegions
from tests.rendered import clutter, intersection_over_union, labelled_scenes, paste

SMALL = PartModel(parts=3, side=80)


def quick(cues=("grey-map", "edge-map"), learner=SMALL, **settings):
    branches = {f"cue{number}": Branch(cue, learner=learner) for number, cue in enumerate(cues)}
    return FusionClassifier(branches, BayesianSpatial(**{"scales": (1, 1), "appearance_weight": 0.3} | settings), cv=2)


@pytest.fixture(scope="module")
def model():
    return FusionClassifier.from_recipe("spatial", cv=2).fit(*labelled_scenes(("truck", "house")))


@pytest.fixture
def scene():
    return clutter(np.random.default_rng(5), 110, 170)


def test_it_tells_several_classes_from_each_other_and_the_background(model):
    assert model.score(*labelled_scenes(("truck", "house"), per_class=8, seed=1)) >= 0.95


def test_a_useless_cue_gets_a_small_share():
    images, labels = labelled_scenes()
    rng = np.random.default_rng(1)
    views = Views({"cue0": [clutter(rng) for _ in images], "cue1": images})
    assert quick(["edge-map", "edge-map"]).fit(views, labels).weights_["cue0"] < 0.2


@pytest.mark.parametrize("scale", [0.7, 1, 1.4, 2])
def test_it_locates_at_any_scale(model, scene, scale):
    box = paste(scene, "truck", 85, 21, scale)
    best = model.locate([scene])[0][0]
    assert (best.label, best.accepted) == ("truck", True)
    assert intersection_over_union(best.box, box) > 0.6
    assert best.scale == pytest.approx(scale, rel=0.2)


def test_it_finds_several_objects_and_which_way_they_face(model, scene):
    placed = [("truck", 8, 10, False), ("house", 66, 60, False), ("truck", 120, 20, True)]
    boxes = [paste(scene, label, x, y, mirrored=mirrored) for label, x, y, mirrored in placed]
    (found,) = model.locate([scene])
    assert [each.score for each in found] == sorted((each.score for each in found), reverse=True)
    left, middle, right = in_order = sorted(found, key=lambda each: each.box)
    assert (left.label, middle.label, right.label) == ("truck", "house", "truck")
    assert left.mirrored != right.mirrored
    for each, box in zip(in_order, boxes, strict=True):
        assert intersection_over_union(each.box, box) > 0.6
        assert {part.cue for part in each.parts} == {"grey", "edges", "normals"}
        assert [part.parent for part in each.parts].count(None) == 1


def test_it_locates_a_partly_covered_object(model, scene):
    box = paste(scene, "house", 60, 40)
    scene[35:58, 78:102] = 128
    best = model.locate([scene])[0][0]
    assert best.label == "house"
    assert intersection_over_union(best.box, box) > 0.6


@pytest.mark.parametrize("shape", [(64, 64), (1, 1), (3, 200)])
def test_a_scene_without_objects_gives_one_candidate_that_is_not_accepted(model, shape):
    ((only,),) = model.locate([np.full(shape, 100, np.uint8)])
    assert not only.accepted


def test_a_score_is_the_margin_of_its_class(model):
    images, _ = labelled_scenes(("truck", "house"), per_class=1, seed=2)
    scores = [found[0].score for found in model.locate(images)]
    np.testing.assert_allclose(scores, model.decision_function(images)[:, 1:].max(axis=1), atol=1e-4)


def test_a_saved_model_locates_alike(model, scene, tmp_path):
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").locate([scene]) == model.locate([scene])


@pytest.mark.parametrize("settings", [{"positions": "points"}, {"inference": "cue-by-cue", "root": "cue1"}])
def test_the_papers_own_searches_recognise_too(settings):
    model = quick(**settings).fit(*labelled_scenes())
    images, labels = labelled_scenes(seed=1)
    assert model.score(images, labels) >= 0.85
    if "root" in settings:
        assert [part.cue for part in model.locate(images[:1])[0][0].parts if part.parent is None] == ["cue1"]


def test_training_images_may_be_small_and_threads_change_nothing():
    images, labels = labelled_scenes()
    small = [cv2.resize(image, (40, 40), interpolation=cv2.INTER_AREA) for image in images + labelled_scenes(seed=1)[0]]
    one, two = (quick(["grey-map"]).set_params(n_jobs=jobs).fit(small[:24], labels) for jobs in (1, 2))
    assert one.score(small[24:], labels) >= 0.9
    np.testing.assert_array_equal(one.decision_function(small), two.decision_function(small))


@attrs.frozen
class CoarseSlopes(Cue):
    """A third party's map: of half the size, with many channels, and with some that change sign in a mirror."""

    gives = "map"

    def extract(self, sample):
        half = cv2.pyrDown(sample.grey)
        return np.dstack([cv2.Sobel(half, -1, dx, dy) for dx in range(3) for dy in range(3) if dx + dy])


def test_a_third_partys_map_and_another_detector_work(scene):
    learner = attrs.evolve(SMALL, detector=SalientRegions(count=10, affine=True))
    model = quick([CoarseSlopes()], learner).fit(*labelled_scenes())
    box = paste(scene, "truck", 100, 50, mirrored=True)
    assert intersection_over_union(model.locate([scene])[0][0].box, box) > 0.6


def test_it_is_a_branch_of_das_and_still_locates(scene):
    images, labels = labelled_scenes()
    noise = np.random.default_rng(0).normal(size=(len(labels), 3))
    model = FusionClassifier({"photo": quick(["grey-map"]), "noise": Branch()}, "das", cv=2)
    model.fit(Views({"photo": images, "noise": noise}), labels)
    assert model.weights_["photo"] > 0.7
    box = paste(scene, "truck", 30, 60)
    found, without = model.locate(Views({"photo": [scene, None], "noise": noise[:2]}))
    assert intersection_over_union(found[0].box, box) > 0.6
    assert without == []


def test_held_out_margins_know_nothing_of_random_labels():
    rng = np.random.default_rng(0)
    model = quick(["edge-map"]).fit([clutter(rng) for _ in range(60)], ["thing", "background"] * 30)
    assert model.model_.held_out.error > 0.3


def test_part_models_alone_give_the_linear_combination_which_cannot_locate():
    learner = attrs.evolve(SMALL, scales=(1, 1), appearance_weight=0.3)
    model = quick(learner=learner).set_params(integrator={"name": "probabilistic", "rule": "sum"})
    images, labels = labelled_scenes(seed=1)
    assert model.fit(*labelled_scenes()).score(images, labels) >= 0.9
    with pytest.raises(GraphError, match="cannot locate"):
        model.locate(images)


def test_labels_without_a_background_are_all_objects():
    images, labels = labelled_scenes(("truck", "house"))
    with pytest.warns(UserWarning, match="No class is named 'background'"):
        model = quick(["grey-map"]).fit(images[:24], labels[:24])
    images, labels = labelled_scenes(("truck", "house"), seed=1)
    assert model.score(images[:24], labels[:24]) >= 0.9


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cue0": Branch("color-histogram")}, "part-model in every branch, unlike 'cue0'"),
        ({"cue0__learner__side": 50}, "one `side`"),
        ({"cue1__learner__mirror": False}, "'cue1' has mirror=False. Set that on the integrator"),
        ({"integrator__root": "cue"}, "Did you mean"),
    ],
)
def test_a_graph_that_cannot_work_is_refused(change, message):
    with pytest.raises(GraphError, match=message):
        quick().set_params(**change).fit(*labelled_scenes())


def test_the_command_prints_and_draws(model, scene, cli, tmp_path):
    box = paste(scene, "house", 20, 30)
    paths = [tmp_path / folder / "scene.png" for folder in ("a", "b", "broken")]
    for path in paths:
        path.parent.mkdir()
        path.write_bytes(b"no image" if path is paths[-1] else cv2.imencode(".png", scene)[1])
    model.save(tmp_path / "model")

    result = cli("locate", tmp_path / "model", paths[0], "--json")
    ((record),) = json.loads(result.stdout)
    assert result.exit_code == 0
    assert intersection_over_union(record["detections"][0]["box"], box) > 0.6
    assert record["detections"][0]["parts"][0]["cue"] == "grey"

    result = cli("locate", tmp_path / "model", *paths, "--draw", tmp_path / "drawn")
    header, first, *_, last = result.stdout.splitlines()
    assert result.exit_code == 1
    assert header.startswith("input,label,score,accepted,x0,y0,x1,y1")
    assert first.startswith(f"{paths[0]},house,")
    assert "not an image" in last
    drawn = sorted((tmp_path / "drawn").iterdir())
    assert [path.name for path in drawn] == ["1-scene-located.png", "2-scene-located.png", "model.png"]
    assert all(np.ptp(cv2.imread(path), axis=2).max() > 100 for path in drawn), "each cue has its colour"
