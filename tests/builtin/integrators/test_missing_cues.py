"""What every integrator that accepts missing cues must do with them."""

import numpy as np
import pytest

from cuefusion import Branch, FusionClassifier, Views, load
from cuefusion.api import DataError
from tests.multiview import calibration_error, fit_on_first, with_gaps
from tests.synthetic import table_views

pytestmark = pytest.mark.usefixtures("short_race")

INTEGRATORS = [
    *("auto", "das", "kernel-sum", "kernel-product", "mkl", "stacking", "cascade"),
    {"name": "das", "per_class": True},
    {"name": "das", "objective": "lp-beta", "nu": 0.3},
]
each_integrator = pytest.mark.parametrize("integrator", INTEGRATORS, ids=str)


@each_integrator
def test_probabilities_stay_calibrated_and_the_model_is_saved_whole(integrator, tmp_path):
    views, labels = table_views(1100, noise=1.5, names="abc")
    model, new, truth = fit_on_first(300, with_gaps(views, 0.3), labels, integrator)
    probabilities = model.predict_proba(new)
    assert model.score(new, truth) > 0.75
    assert calibration_error(probabilities, truth) < 0.06
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").predict_proba(new[:50]) == pytest.approx(probabilities[:50], abs=1e-4)
    for name, terms in model.explain(new[:50]).contributions.items():
        assert not terms[np.isnan(new[:50][name][:, 0])].any()


@pytest.mark.parametrize("repeated", [False, True])
def test_calibration_foresees_gaps_that_training_never_had(repeated):
    views, labels = table_views(1200, noise=1.5, names="abcd")
    views = dict.fromkeys(views, views["a"]) if repeated else views
    model, _, truth = fit_on_first(600, views, labels, "das")
    assert (model.model_.calibration.exponent == 0) == repeated
    assert calibration_error(model.predict_proba(Views(with_gaps(views, 0.5))[600:]), truth) < 0.05


@each_integrator
def test_a_cue_that_one_class_never_has_or_only_two_samples_have(integrator):
    views, labels = table_views(30, noise=0.5, names="abc")
    views["a"][labels == 0] = views["c"][2:] = np.nan
    model, new, truth = fit_on_first(60, views, labels, integrator)
    assert model.score(new, truth) > 0.85


@each_integrator
def test_a_nested_fusion_has_no_say_in_samples_without_its_cues(integrator):
    views, labels = table_views(noise=0.5, names="abc")
    views["a"][:10] = views["b"][:10] = np.nan
    inner = FusionClassifier({"a": Branch(), "b": Branch()}, integrator)
    model = FusionClassifier({"inner": inner, "c": Branch()}, "das").fit(Views(views), labels)
    terms = model.explain(Views(views)).contributions["inner"]
    assert terms.any(axis=1).tolist() == [False] * 10 + [True] * 50


def test_a_sample_with_no_cue_is_reported():
    views, labels = table_views()
    model = FusionClassifier().fit(Views(views), labels)
    views["a"][7] = views["b"][7] = np.nan
    with pytest.raises(DataError, match="7 have no cue at all"):
        model.predict(Views(views))


@pytest.mark.parametrize("integrator", ["auto", "kernel-sum", "kernel-product", "stacking"])
def test_the_low_rank_path_is_about_as_accurate(integrator):
    views, labels = table_views(300, noise=1.5, names="abc")
    exact, new, truth = fit_on_first(300, with_gaps(views, 0.3), labels, integrator)
    low_rank, *_ = fit_on_first(300, with_gaps(views, 0.3), labels, integrator, memory=5e-4)
    assert low_rank.n_landmarks_
    assert low_rank.score(new, truth) > exact.score(new, truth) - 0.03
