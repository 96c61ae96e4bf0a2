"""The core's promises about training, whichever plugins take part."""

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC

from cuefusion import Branch, FusionClassifier, Kernel, Views, load
from cuefusion.contracts.learner import BaseLearner
from cuefusion.contracts.walk import find_all
from cuefusion.engine.comparisons import Clipped
from cuefusion.engine.folds import assign_folds
from cuefusion_builtin.cues import Vector
from cuefusion_builtin.inputs.images import Images
from cuefusion_builtin.integrators import DAS
from cuefusion_builtin.kernels import RBF, ChiSquare
from cuefusion_builtin.reproduction import protocols
from tests.synthetic import ClassMeans, striped_images, table_views

pytestmark = pytest.mark.usefixtures("short_race")

IMAGES, LABELS = striped_images()
NEW_IMAGES, _ = striped_images(seed=1)


def test_fusion_gets_right_what_neither_cue_can():
    images, labels = striped_images(per_class=30)
    # Uneven lighting, or the stripes' contrast would give the colour away.
    lights = np.random.default_rng(0).uniform(0.3, 1, len(images))
    images = [(image * light).astype(np.uint8) for image, light in zip(images, lights, strict=True)]
    fused = FusionClassifier.from_recipe("das-coil")
    models = [fused, *(FusionClassifier({name: branch}) for name, branch in fused.branches.items())]
    both, *alone = (model.fit(images[::2], labels[::2]).score(images[1::2], labels[1::2]) for model in models)
    assert both > max(alone) + 0.15
    assert sum(fused.weights_.values()) == pytest.approx(1)


def test_das_is_the_weighted_sum_of_libsvm_one_vs_rest_margins():
    views, labels = table_views()
    branches = {name: Branch(Vector(scaling="none"), RBF(gamma=0.1)) for name in views}
    model = FusionClassifier(branches, DAS(weights={"a": 1, "b": 3})).fit(views, labels)
    cost = branches["a"].learner.C[0]
    a, b = (
        np.transpose([SVC(C=cost, gamma=0.1).fit(view, labels == label).decision_function(view) for label in range(3)])
        for view in views.values()
    )
    np.testing.assert_allclose(model.decision_function(views), (a + 3 * b) / 4, atol=3e-3)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_scores_and_probabilities_agree_with_predict_and_are_calibrated(n_classes):
    views, labels = table_views(per_class=600, n_classes=n_classes, noise=2.5)
    data, train = Views(views), np.arange(len(labels)) < 400
    model = FusionClassifier(integrator="das").fit(data[train], labels[train])
    predicted, probabilities = model.predict(data[~train]), model.predict_proba(data[~train])
    scores = model.decision_function(data[~train])
    np.testing.assert_array_equal(scores > 0 if n_classes == 2 else scores.argmax(axis=1), predicted)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), predicted)
    assert probabilities.max(axis=1).mean() == pytest.approx((predicted == labels[~train]).mean(), abs=0.05)


def test_the_model_is_the_same_on_any_number_of_threads(tmp_path):
    for n_jobs in (1, 2, 5):
        FusionClassifier(n_jobs=n_jobs).fit(IMAGES, LABELS).save(tmp_path / str(n_jobs))
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1


@pytest.mark.parametrize("recipe", ["das-coil", "das-coil-paper", "das-caltech", "das-eth80", "images"])
def test_a_reloaded_model_predicts_identically(recipe, tmp_path):
    model = FusionClassifier.from_recipe(recipe).fit(IMAGES, LABELS)
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict_proba(NEW_IMAGES), model.predict_proba(NEW_IMAGES))


def test_fusions_nest_to_any_depth(tmp_path):
    views, labels = table_views(names="abc", noise=0.5)
    deepest = FusionClassifier({"c": Branch()}, "das")
    model = FusionClassifier({"a": Branch(), "rest": FusionClassifier({"b": Branch(), "deep": deepest}, "das")}, "das")
    model.fit(views, labels).save(tmp_path / "model")
    assert list(model.weights_) == ["a", "rest"]
    assert load(tmp_path / "model").score(views, labels) > 0.95


def test_class_weights_move_the_boundary():
    views, labels = table_views(per_class=100, n_classes=2, noise=4)
    plain, weighted = (FusionClassifier(class_weight=each).fit(views, labels) for each in (None, {1: 10}))
    assert weighted.predict(views).mean() > plain.predict(views).mean() + 0.1


def test_each_image_is_decoded_once_and_a_shared_cue_is_compared_once(monkeypatch):
    decoded, compared, image, compare = [], [], Images.decode, ChiSquare.compare
    monkeypatch.setattr(Images, "decode", lambda *given: decoded.append(1) or image(*given))
    monkeypatch.setattr(ChiSquare, "compare", lambda *given: compared.append(1) or compare(*given))
    branches = {
        "one": "color-histogram",
        "same": Branch("color-histogram", learner="nearest-neighbor"),
        "other": "pixels",
    }
    FusionClassifier(branches, "das").fit(IMAGES, LABELS)
    assert (len(decoded), len(compared)) == (len(IMAGES), 1)


def test_only_support_vectors_are_kept():
    views, labels = table_views(per_class=100, noise=0.2)
    machine = FusionClassifier({"a": Branch()}, "das").fit(views, labels).integrator_.members_["a"]
    assert len(machine.transform.reference.batch) == len(machine.learner.support) < 100


def test_a_cue_that_reads_labels_is_refitted_in_each_fold():
    views, labels = table_views(per_class=50, names="a")
    views["noise"] = np.random.default_rng(0).normal(size=(len(labels), 1000))
    model = FusionClassifier({"a": Branch(), "noise": Branch(ClassMeans())}, "das").fit(views, labels)
    assert model.weights_["noise"] < 0.1


@attrs.frozen
class Sigmoid(Kernel):
    definite = False

    def compare(self, rows, columns):
        return np.tanh(rows @ columns.T / 3 - 1)


def test_an_indefinite_kernel_is_clipped_for_training_and_new_samples_alike():
    views, labels = table_views(names="a", noise=0.5)
    model = FusionClassifier({"a": Branch(Vector(scaling="none"), Sigmoid())}, "das").fit(views, labels)
    values, vectors = np.linalg.eigh(Sigmoid()(views["a"], views["a"]))
    clipped = vectors * values.clip(min=0) @ vectors.T
    (transform,) = find_all(Clipped, model.integrator_)
    assert values.min() < -1
    np.testing.assert_allclose(model.model_.stream(views, transform)[0], clipped[:, transform.rows], atol=1e-3)


@given(seed=st.integers(0, 999), n_groups=st.integers(2, 30), count=st.integers(2, 6))
def test_folds_keep_groups_whole_and_none_stays_empty_needlessly(seed, n_groups, count):
    rng = np.random.default_rng(seed)
    groups = np.append(np.arange(n_groups), rng.integers(n_groups, size=60))
    folds = assign_folds(rng.integers(3, size=len(groups)), groups, count, seed)
    assert len(set(zip(groups, folds, strict=True))) == n_groups
    assert len(set(folds)) == min(count, n_groups)


@pytest.mark.parametrize("group_size", [1, 4])
def test_folds_share_each_class_evenly(group_size):
    labels = np.repeat([0, 1, 2], [40, 20, 80])
    folds = assign_folds(labels, np.arange(140) // group_size, 5, 0)
    assert [np.bincount(labels[folds == fold]).tolist() for fold in range(5)] == [[8, 4, 16]] * 5


def test_coil_fusion_beats_both_cues(data):
    coil, fused = protocols.coil(data), FusionClassifier.from_recipe("das-coil")
    (test,) = coil.tests
    models = [fused, *(FusionClassifier({name: branch}, "das") for name, branch in fused.branches.items())]
    errors = [
        1 - each.fit(coil.paths[~test], coil.labels[~test]).score(coil.paths[test], coil.labels[test])
        for each in models
    ]
    assert errors[0] <= 0.008
    assert errors[0] < min(errors[1:])


@pytest.mark.parametrize(("cells", "least"), [(8, 0.88), (12, 0.8)])
def test_the_width_search_crosses_a_plateau(cells, least):
    points = np.random.default_rng(0).uniform(0, cells, (4000, 2))
    labels = points.astype(int).sum(axis=1) % 2
    model = FusionClassifier({"board": Branch()}).fit(points[:2500], labels[:2500])
    assert model.score(points[2500:], labels[2500:]) > least


@attrs.frozen
class Counted(BaseLearner):
    """Whether a setting is a count or a share goes by its type, as `max_features` does in scikit-learn."""

    size: float = 1

    def fit(self, data, task):
        return self

    def margins(self, data):
        return data[:, :3]


def test_branches_whose_settings_differ_only_in_type_are_trained_apart():
    views, labels = table_views(names="a")
    branches = {"count": Branch(learner=Counted(1)), "share": Branch(learner=Counted(1.0))}
    members = FusionClassifier(branches, "das").fit(views["a"], labels).integrator_.members()
    assert [type(member.learner.size) for member in members.values()] == [int, float]
