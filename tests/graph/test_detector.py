import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from cuefusion import Branch, FusionDetector, Views, load
from cuefusion.errors import DataError, GraphError
from tests.synthetic import striped_images

INTEGRATORS = ["das", "kernel-sum"]


def normal_views(count, seed, shifted=""):
    rng = np.random.default_rng(seed)
    return {name: rng.normal(4 * (name in shifted), 1, (count, 3)) for name in "ab"}


@pytest.mark.parametrize("integrator", INTEGRATORS)
@pytest.mark.parametrize("rate", [0.02, 0.2])
def test_new_good_samples_raise_the_alarms_asked_for(integrator, rate):
    detector = FusionDetector(integrator=integrator, false_alarm_rate=rate).fit(normal_views(1000, 0))
    assert np.mean(detector.predict(normal_views(3000, 1)) == -1) == pytest.approx(rate, abs=0.01 + rate / 8)


@pytest.mark.parametrize("integrator", INTEGRATORS)
def test_fusion_finds_faults_that_show_in_either_cue(integrator):
    parts = normal_views(200, 1), normal_views(100, 2, "a"), normal_views(100, 3, "b")
    test, good = {name: np.vstack([part[name] for part in parts]) for name in "ab"}, np.arange(400) < 200
    detectors = [FusionDetector(integrator=integrator), *(FusionDetector({name: Branch()}) for name in "ab")]
    fused, *alone = (roc_auc_score(good, each.fit(normal_views(200, 0)).score_samples(test)) for each in detectors)
    assert fused > max(alone) + 0.1


def test_groups_keep_near_copies_from_raising_the_threshold():
    copies = np.repeat(normal_views(100, 0)["a"], 5, axis=0)
    copies += np.random.default_rng(0).normal(0, 1e-3, copies.shape)
    detector, new = FusionDetector(), normal_views(1000, 1)["a"]
    assert np.mean(detector.fit(copies).predict(new) == -1) > 0.3
    assert np.mean(detector.fit(copies, groups=np.arange(500) // 5).predict(new) == -1) < 0.12


@pytest.mark.parametrize("integrator", INTEGRATORS)
def test_a_missing_cue_is_no_alarm(integrator):
    train, test = normal_views(300, 0), normal_views(500, 1)
    train["a"][::5] = test["a"][:] = np.nan
    assert np.mean(FusionDetector(integrator=integrator).fit(train).predict(test) == -1) < 0.2


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def alarms(detector, data):
    return np.mean(detector.predict(data) == -1)


@pytest.mark.parametrize(("count", "width"), [(30, 384), (100, 200), (100, 2000)])
def test_wide_tables_keep_the_rate_and_show_faults(count, width):
    detector, new = FusionDetector(false_alarm_rate=0.2).fit(normal(count, width)), normal(500, width)
    assert 0.05 < alarms(detector, new) < 0.3
    assert alarms(detector, new + 100) == alarms(detector, new * 5) == 1


def test_a_fitted_cue_is_refitted_without_the_samples_that_set_the_threshold():
    detector = FusionDetector({"x": Branch(PCA(10))}).fit(normal(100, 200))
    assert 0.02 < alarms(detector, normal(500, 200)) < 0.15


@pytest.mark.parametrize("flag", [1, 1000])
def test_a_change_in_a_constant_column_is_an_alarm(flag):
    detector = FusionDetector().fit(np.column_stack([normal(300, 3), np.zeros(300)]))
    assert alarms(detector, np.column_stack([normal(500, 3), np.zeros(500)])) < 0.1
    assert alarms(detector, np.column_stack([normal(500, 3), np.full(500, flag)])) == 1


@pytest.mark.parametrize("integrator", ["auto", "das"])
@pytest.mark.parametrize("learner", ["svm", "nearest-neighbor"])
def test_unlike_cues_keep_the_rate_when_either_is_missing(integrator, learner, tmp_path):
    detector = FusionDetector({name: Branch(learner=learner) for name in "ab"}, integrator)
    detector.fit({"a": normal(300, 2), "b": normal(300, 50)}).save(tmp_path / "model")
    detector, a, b = load(tmp_path / "model"), normal(1000, 2), normal(1000, 50)
    for views in ({"a": a, "b": b}, {"a": a * np.nan, "b": b}, {"a": a, "b": b * np.nan}):
        assert 0.02 < alarms(detector, views) < 0.1
    assert alarms(detector, {"a": a + 6, "b": b * np.nan}) > 0.95


@pytest.mark.parametrize("kernel", ["linear", "intersection"])
def test_kernels_that_favour_large_samples_are_refused(kernel):
    with pytest.raises(GraphError, match=f"kernel {kernel} cannot outline one class"):
        FusionDetector({"x": Branch(kernel=kernel)}).fit(normal(50, 4) + 9)


def test_the_intersection_of_normalised_histograms_is_allowed():
    images, labels = striped_images(per_class=30)
    detector = FusionDetector({"x": Branch("color-histogram", "intersection")}).fit(images[:25])
    assert (detector.predict(images)[labels == "blue-columns"] == -1).all()


@pytest.mark.parametrize(
    ("branch", "message"),
    [
        (Branch(learner="adaboost"), "adaboost needs two classes.*one-class-svm"),
        (Branch(learner=IsolationForest()), "IsolationForest.* needs two classes"),
        (Branch(LinearDiscriminantAnalysis()), "needs labels.*supervised=False"),
    ],
)
def test_a_branch_that_needs_classes_is_refused(branch, message):
    with pytest.raises(GraphError, match=message):
        FusionDetector({"x": branch}).fit(normal(30, 2))


@pytest.mark.parametrize("integrator", INTEGRATORS)
def test_a_recipe_for_classes_detects_and_is_saved(integrator, cli, tmp_path):
    images, labels = striped_images(per_class=30)
    detector = FusionDetector.from_recipe("das-coil", integrator=integrator).fit(images[:25])
    assert (detector.predict(images)[labels == "blue-columns"] == -1).all()
    detector.save(tmp_path / "model")
    assert (load(tmp_path / "model").decision_function(images) == detector.decision_function(images)).all()
    assert "one-class-svm" in cli("inspect", tmp_path / "model").stdout


def test_other_learners_for_one_class_are_kept():
    detector = FusionDetector({"a": Branch(learner="nearest-neighbor"), "b": Branch()}).fit(normal_views(50, 0))
    assert [str(branch.learner) for branch in detector.model_.graph.branches.values()] == [
        "nearest-neighbor",
        "one-class-svm",
    ]


def test_what_cannot_work_is_refused_by_name():
    views = normal_views(30, 0)
    with pytest.raises(GraphError, match=r"voting needs two classes.*kernel-sum"):
        FusionDetector(integrator="voting").fit(views)
    with pytest.raises(GraphError, match="between 0 and 1"):
        FusionDetector(false_alarm_rate=5).fit(views)
    with pytest.raises(DataError, match="one group"):
        FusionDetector().fit(Views(views, groups=np.zeros(30)))
    with pytest.warns(UserWarning, match="cannot show a false-alarm rate"):
        FusionDetector(false_alarm_rate=0.001).fit(views)


# These give `cv` ready-made splits, and an inner fold is dealt, not given.
UNMET = {f"check_sample_weight_equivalence_on_{form}_data": "cv is a number" for form in ("dense", "sparse")}


@pytest.mark.filterwarnings("ignore:.*cannot show a false-alarm rate")
@parametrize_with_checks([FusionDetector()], expected_failed_checks=lambda _: UNMET)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
