import json

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import balanced_accuracy_score, log_loss
from sklearn.model_selection import GroupKFold, RepeatedStratifiedKFold, StratifiedKFold, cross_val_predict
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from cuefusion import Branch, FusionClassifier, FusionDetector, Precomputed, Views, evaluate
from cuefusion.api import DataError, GraphError, MarginIntegrator
from cuefusion.contracts.registry import registry
from cuefusion.errors import PluginError
from cuefusion_builtin.inputs.images import Images
from tests.synthetic import ClassMeans, striped_images, table_views, write_class_folders

pytestmark = pytest.mark.usefixtures("svm_alone")

DAS = FusionClassifier(integrator="das")
COLOR_AND_PIXELS = FusionClassifier({"color": Branch("color-histogram"), "pixels": Branch("pixels")}, "das")


def quickly(X, y, model=DAS, **options):
    return evaluate(X, y, model, **{"integrators": [], "cv": 3} | options)


def test_every_figure_is_what_separate_cross_validations_give():
    views, labels = table_views(per_class=30, noise=1.6, names="abc")
    views, labels = Views(views)[(labels > 0) | (np.arange(90) < 45)], labels[(labels > 0) | (np.arange(90) < 45)]
    folds = StratifiedKFold(3, shuffle=True, random_state=1)
    result = evaluate(views, labels, cv=folds, integrators=["kernel-sum"])

    def separately(names, integrator=None):
        branches = (graph.plain() if integrator == "kernel-sum" else graph).branches
        model = FusionClassifier({name: branches[name] for name in names}, integrator)
        return cross_val_predict(model, views, labels, cv=folds, method="predict_proba")

    graph = FusionClassifier().as_fusion(views)
    for score, probabilities in [
        (result.fused, separately("abc")),
        (result.cues["b"], separately("b", "das")),
        (result.fusions["kernel-sum"], separately("abc", "kernel-sum")),
    ]:
        predicted = probabilities.argmax(axis=1)
        assert score.error == pytest.approx((predicted != labels).mean())
        assert score.balanced_error == pytest.approx(1 - balanced_accuracy_score(labels, predicted))
        assert score.log_loss == pytest.approx(log_loss(labels, probabilities), rel=1e-3)
    without_a = (separately("bc").argmax(axis=1) != labels).mean()
    assert result.cues["a"].error_when_dropped.value == pytest.approx(without_a - result.fused.error)
    assert result.fused.gain.value == pytest.approx(min(cue.error for cue in result.cues.values()) - result.fused.error)


def test_concatenation_is_an_svm_on_the_columns_side_by_side():
    views, labels = table_views(per_class=100, noise=2.0)
    model = FusionClassifier({name: Branch(kernel="linear") for name in views}, "das")
    result = quickly(views, labels, model, test=slice(150, None), integrators=["concatenation"])
    joined = scale(np.hstack(list(views.values())))
    errors = [
        1 - SVC(C=10, gamma=4.0**power / 10).fit(joined[:150], labels[:150]).score(joined[150:], labels[150:])
        for power in range(-3, 2)
    ]
    assert min(errors) - 0.02 <= result.fusions["concatenation"].error <= max(errors)
    assert result.fusions["concatenation"].error < result.cues[result.best_cue].error


def test_cues_that_each_tell_half_are_found_to_help():
    rng, labels = np.random.default_rng(0), np.arange(160) % 4
    halves = {"high": labels // 2, "low": labels % 2, "noise": 0 * labels}
    views = {name: 4 * half[:, None] + rng.normal(size=(160, 2)) for name, half in halves.items()}
    result = quickly(views, labels, FusionClassifier(integrator="kernel-sum"))
    assert result.helped
    assert result.verdict.startswith("Fusion helped: kernel-sum has")
    assert [cue.error_when_dropped.low > 0.2 for cue in result.cues.values()] == [True, True, False]


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_labels_give_chance_and_no_gain_even_with_a_supervised_cue(seed):
    rng = np.random.default_rng(seed)
    views, labels = table_views(per_class=40, seed=seed)
    model = FusionClassifier({"a": Branch(), "b": Branch(), "wide": Branch(ClassMeans())}, "das")
    result = quickly(views | {"wide": rng.normal(size=(120, 500))}, rng.permutation(labels), model)
    assert (result.beats_chance, result.helped) == (False, False)
    assert result.verdict.startswith("No gain, and nothing clearly beats chance")
    assert min(score.error for score in [result.fused, *result.cues.values()]) > 0.5


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
def test_a_view_that_only_identifies_the_subject_is_worthless_given_groups(cv):
    rng, subjects = np.random.default_rng(0), np.repeat(np.arange(30), 4)
    views = {name: rng.normal(size=(30, 8))[subjects] + rng.normal(0, 0.01, (120, 8)) for name in "ab"}
    assert quickly(views, subjects % 2).fused.error < 0.15
    grouped = quickly(Views(views, groups=subjects), subjects % 2, cv=cv)
    assert not grouped.beats_chance
    assert len(set(zip(grouped.tested.groups, grouped.tested.splits, strict=True))) == 30


def test_repeating_the_folds_adds_no_evidence():
    views, labels = table_views(per_class=30, noise=2.0)
    once, thrice = (
        quickly(views, labels, cv=RepeatedStratifiedKFold(n_splits=2, n_repeats=repeats, random_state=0)).fused.gain
        for repeats in (1, 3)
    )
    assert thrice.high - thrice.low > 0.6 * (once.high - once.low)


def test_the_verdict_is_on_the_models_integrator_even_if_another_wins():
    views, labels = table_views(per_class=40, noise=1.5)
    model = FusionClassifier(integrator={"name": "das", "weights": {"a": 1, "b": 0}})
    result = quickly(views, labels, model, integrators=["kernel-sum", "das"])
    assert set(result.fusions) == {"das", "das()", "kernel-sum"}
    assert result.fusions["kernel-sum"].error < result.fused.error
    assert result.verdict.startswith("Fusion did not help: das has")
    assert "kernel-sum erred least" in str(result)


def test_every_installed_integrator_is_tried_or_has_a_reason():
    views, labels = table_views(per_class=8)
    result = evaluate(views, labels, cv=2)
    installed = {entry.name for entry in registry().entries if entry.kind == "integrator"}
    assert result.fusions.keys() | result.skipped.keys() == installed | {"concatenation"}
    assert "same model as concatenation" in result.skipped.pop("kernel-product")
    assert all("cannot fuse" in reason for reason in result.skipped.values())
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["fusions"]["das"]["gain"].keys() >= {"low", "high"}


@attrs.frozen
class Broken(MarginIntegrator):
    def combine(self, margins):
        raise RuntimeError("out of order")


def test_a_broken_rival_is_skipped_but_a_broken_model_is_an_error():
    views, labels = table_views(per_class=8)
    assert "out of order" in quickly(views, labels, integrators=[Broken()]).skipped["Broken"]
    with pytest.raises(PluginError, match="out of order"):
        quickly(views, labels, FusionClassifier(integrator=Broken()))


def test_missing_cues_are_scored_on_the_same_samples():
    views, labels = table_views(per_class=20, noise=0.2)
    views["b"][:30] = np.nan
    result = quickly(views, labels, integrators=[Broken()])
    assert (result.cues["a"].coverage, result.cues["b"].coverage) == (1, 0.5)
    assert result.cues["b"].error > 0.25
    assert result.fused.error == 0
    assert "needs every cue" in result.skipped["Broken"]


def test_a_class_of_one_sample_is_a_mistake_and_no_failure():
    views, labels = table_views(per_class=10, noise=0.1)
    labels = labels + 1
    labels[0] = 0
    result = quickly(views, labels, FusionClassifier(integrator="das", class_weight={0: 2.0}))
    assert result.fused.error == pytest.approx(1 / 30)
    assert result.fused.balanced_error == pytest.approx(1 / 4)
    assert np.isfinite(result.fused.log_loss)


def test_a_balanced_model_is_judged_by_balanced_error():
    views, labels = table_views(per_class=30, n_classes=4, noise=0.8)
    result = quickly(views, labels == 0, FusionClassifier(integrator="das", class_weight="balanced"))
    assert result.chance == 0.5
    assert "balanced error" in result.verdict
    best = result.cues[result.best_cue].balanced_error
    assert result.fused.gain.value == pytest.approx(best - result.fused.balanced_error)


def test_one_cue_has_nothing_to_fuse():
    views, labels = table_views()
    assert quickly(views["a"], labels).verdict.startswith("There is one cue")


def test_a_separate_test_set_is_read_as_predict_reads_it():
    views, labels = table_views(per_class=30, noise=1.5, names="abcd")
    a, b, c, d = views.values()
    frame, gram = pd.DataFrame(a, columns=list("vwxyz")), c @ c.T
    train = {"a": frame[:60], "b": sparse.csr_array(b[:60]), "c": Precomputed(gram[:60, :60]), "d": d[:60]}
    test = {"a": frame[60:][list("zyxwv")], "b": b[60:], "c": Precomputed(gram[60:, :60]), "d": None}
    result = quickly(train, labels[:60], test=(test, labels[60:]))
    model = FusionClassifier(integrator="das").fit(Views(train), labels[:60])
    assert result.tested.fused.confidence == pytest.approx(model.predict_proba(Views(test)).max(axis=1), abs=1e-4)
    assert result.cues["d"].coverage == 0


def test_test_samples_of_a_training_group_are_left_out():
    views, labels = table_views()
    views, groups = Views(views), np.arange(60) // 3
    result = quickly(views[:40], labels[:40], groups=groups[:40], test=(views[40:], labels[40:], groups[40:]))
    assert result.left_out == [40, 41]
    with pytest.raises(DataError, match="nothing to score"):
        quickly(views, labels, groups=groups, test=slice(None, None, 3))


def test_identical_pixels_stay_together_whatever_the_format(tmp_path):
    from PIL import Image

    images = list(np.random.default_rng(0).integers(0, 255, (30, 12, 12, 3), dtype=np.uint8))
    labels = np.array(["x", "y"] * 15)
    copies = [tmp_path / f"{number}.bmp" for number in range(30)]
    for image, path in zip(images, copies, strict=True):
        Image.fromarray(image).save(path)
    paths, labels = write_class_folders(tmp_path, images, labels) + copies, np.tile(labels, 2)

    result = quickly(paths, labels, COLOR_AND_PIXELS)
    assert result.duplicates == [[row, row + 30] for row in range(30)]
    assert len(set(zip(result.tested.rows % 30, result.tested.splits, strict=True))) == 30
    assert not result.beats_chance

    given = quickly(paths[:35], labels[:35], COLOR_AND_PIXELS, test=slice(20, None))
    assert given.left_out == [30, 31, 32, 33, 34]
    assert given.tested.rows.tolist() == list(range(20, 30))
    assert "0.bmp" in str(given)


def test_each_image_is_decoded_once(monkeypatch):
    decoded, decode = [], Images.decode
    monkeypatch.setattr(Images, "decode", lambda *given: decoded.append(1) or decode(*given))
    images, labels = striped_images()
    result = quickly(images, labels, COLOR_AND_PIXELS, integrators=["concatenation", "kernel-sum"])
    assert len(decoded) == len(images)
    assert all(cue.extraction_seconds > 0 and cue.training_seconds > 0 for cue in result.cues.values())


def test_results_do_not_depend_on_the_threads():
    views, labels = table_views(noise=2.0)
    one, four = (quickly(views, labels, FusionClassifier(n_jobs=count)) for count in (1, 4))
    assert one.fused == four.fused


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"cv": 1}, GraphError, "at least 2"),
        ({"cv": "five"}, GraphError, "number of folds"),
        ({"test": [1000]}, DataError, "mask or positions"),
        ({"test": np.ones(60, dtype=bool)}, DataError, "0 training"),
        ({"test": (table_views()[0], ["cat"] * 60)}, DataError, "none of the training labels"),
        ({"integrators": ["dass"]}, GraphError, "Did you mean 'das'"),
        ({"groups": np.arange(60) % 2}, DataError, "only 2"),
        ({"groups": np.arange(60) % 3}, DataError, "only one group"),
        ({"names": ["one"]}, DataError, "1 names"),
        ({"model": "das"}, GraphError, "must be a FusionClassifier, not str"),
        ({"model": FusionDetector()}, GraphError, "To judge a FusionDetector"),
    ],
)
def test_bad_arguments_are_named(options, error, message):
    with pytest.raises(error, match=message):
        quickly(*table_views(), **options)


def test_a_rival_that_alone_finds_the_signal_is_not_called_chance():
    a, b = np.random.default_rng(0).normal(size=(2, 120, 1))
    result = quickly({"a": a, "b": b}, (a * b > 0).ravel(), integrators=["kernel-product"])
    assert result.beats_chance
    assert not result.helped
    assert "kernel-product erred least" in str(result)


@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_array])
def test_copied_rows_stay_together(stored):
    rng = np.random.default_rng(0)
    (a, b), labels, drawn = rng.normal(size=(2, 100, 10)), rng.integers(2, size=100), rng.integers(100, size=250)
    b[::4] = np.nan
    result = quickly({"a": stored(a[drawn]), "b": stored(b[drawn])}, labels[drawn])
    assert len(result.duplicates) == np.count_nonzero(np.bincount(drawn) > 1)
    assert result.fused.error > 0.3


@pytest.mark.parametrize("values", [np.indices([3] * 3).reshape(3, -1).T, np.eye(30), np.tri(6, 40) * np.arange(40)])
def test_repeats_are_natural_among_few_values(values):
    drawn = np.random.default_rng(0).integers(len(values), size=400)
    result = quickly(values[drawn], drawn % 2)
    assert not result.duplicates
    assert result.fused.error < 0.1


@pytest.mark.parametrize("rows", [[0], [0, 1], [0, 1, 3]])
def test_a_cue_too_rare_for_some_split_is_left_out_of_it(rows, tmp_path):
    views, labels = table_views(30, n_classes=2, noise=0.5, names="abc")
    views["c"][np.delete(np.arange(60), rows)] = np.nan
    result = evaluate(views, labels, cv=3, integrators=["concatenation", "cascade"])
    assert result.fused.error < 0.1 < result.cues["c"].error
    assert result.cues["c"].coverage <= len(rows) / 60
    result.save_report(tmp_path / "report.html")


def test_only_a_model_in_first_place_is_blamed_on_the_order():
    with pytest.raises(GraphError, match="order of the arguments"):
        evaluate(FusionClassifier(), *table_views())
    with pytest.raises(DataError, match="1 names"):
        evaluate(pd.DataFrame({"fit": [0.1, 0.2]}), [0, 1], names=["one"])
