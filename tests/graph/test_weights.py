"""Imbalanced classes, and the weights of classes and of samples."""

import numpy as np
import pytest
from sklearn.metrics import log_loss, recall_score

from cuefusion import CuefusionError, FusionClassifier

INTEGRATORS = ["auto", "das", "das-dt", "voting", "cascade", "probabilistic", "kernel-sum", "kernel-product", "mkl"]


def rare(seed, count):
    """One sample in twenty is positive, and the best possible rule finds 80% of those."""
    rng = np.random.default_rng(seed)
    labels = (np.arange(count) % 20 == 0).astype(int)
    return {name: rng.normal(size=(count, 40)) + 0.4 * labels[:, None] for name in "ab"}, labels


@pytest.mark.parametrize("integrator", [*INTEGRATORS, "stacking", "majority"])
def test_no_integrator_gives_up_on_a_rare_class(integrator):
    model, (new, truth) = FusionClassifier(integrator=integrator).fit(*rare(0, 600)), rare(1, 2000)
    assert recall_score(truth, model.predict(new)) > 0.35
    assert model.predict_proba(new)[:, 1].mean() == pytest.approx(0.05, abs=0.02)
    assert log_loss(truth, model.predict_proba(new)) < 0.15  # Knowing nothing gives 0.2.


def test_a_missing_cue_takes_no_part_of_the_offsets():
    model, (new, _) = FusionClassifier(integrator="das").fit(*rare(0, 300)), rare(1, 20)
    explanation = model.explain(new | {"b": None})
    assert not explanation.contributions["b"].any()
    np.testing.assert_allclose(explanation.contributions["a"], model.decision_function(new | {"b": None}))


def test_sample_weights_for_each_class_are_class_weights():
    (views, labels), (new, _) = rare(0, 200), rare(1, 40)
    by_class = FusionClassifier(class_weight="balanced").fit(views, labels)
    by_sample = FusionClassifier().fit(views, labels, sample_weight=np.where(labels, 19, 1))
    np.testing.assert_allclose(by_sample.predict_proba(new), by_class.predict_proba(new), atol=1e-3)


def test_a_sample_of_no_weight_is_left_out():
    (views, labels), (new, _), kept = rare(0, 200), rare(1, 40), np.arange(200) < 160
    without = FusionClassifier().fit({name: view[kept] for name, view in views.items()}, labels[kept])
    weighted = FusionClassifier().fit(views, labels, sample_weight=kept)
    np.testing.assert_allclose(weighted.predict_proba(new), without.predict_proba(new), atol=1e-6)


@pytest.mark.parametrize("weights", [np.linspace(0.5, 2, 200), np.ones(200), np.where(np.arange(200) % 20, 1, 19)])
def test_weights_in_the_place_of_groups_are_refused(weights):
    with pytest.raises(CuefusionError, match="sample_weight="):
        FusionClassifier().fit(*rare(0, 200), weights)


def test_a_weight_for_an_absent_class_is_named_and_the_others_hold():
    (views, labels), (new, _) = rare(0, 200), rare(1, 40)
    with pytest.warns(UserWarning, match="class_weight names 2"):
        model = FusionClassifier(class_weight={1: 5, 2: 3}).fit(views, labels)
    expected = FusionClassifier(class_weight={1: 5}).fit(views, labels)
    np.testing.assert_array_equal(model.predict_proba(new), expected.predict_proba(new))
    with pytest.raises(CuefusionError, match="names '1', but the classes are 0, 1"):
        FusionClassifier(class_weight={"1": 5}).fit(views, labels)
