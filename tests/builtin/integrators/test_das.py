import attrs
import numpy as np
import pytest
from scipy.optimize import linprog

from cuefusion import FusionClassifier, Views
from cuefusion.api import GraphError, calibrated_loss
from cuefusion_builtin.integrators import DAS
from cuefusion_builtin.integrators.weight_solvers import credible, lp_weights
from tests.synthetic import table_views, task_of


def noisy_margins(strengths, count=90, n_classes=4, seed=0):
    labels = np.arange(count) % n_classes
    noise = np.random.default_rng(seed).normal(size=(len(strengths), count, n_classes))
    return noise + np.multiply.outer(strengths, np.eye(n_classes)[labels]), task_of(labels)


def learned(margins, task, **settings):
    return DAS(members_=dict.fromkeys("abc"[: len(margins)]), **settings).learn(margins, task)


def test_given_weights_are_rescaled_over_the_cues_that_a_sample_has():
    margins = np.array([[[1.0, -1], [1, -1], [np.nan, np.nan]], [[-3, 3], [np.nan, np.nan], [-3, 3]]])
    das = learned(margins, task_of([0, 1, 1]), weights={"a": 3, "b": 1})
    assert das.combine(margins) == pytest.approx(np.array([[0, 0], [1, -1], [-3, 3]]))


def test_a_cue_of_no_weight_decides_a_sample_that_has_no_other():
    margins = np.array([[[np.nan, np.nan]], [[-2.0, 2.0]]])
    assert learned(margins, task_of([1]), weights={"a": 1, "b": 0}).combine(margins)[0] == pytest.approx([-2, 2])


def test_lp_beta_picks_the_cue_that_is_always_right():
    task = task_of(np.arange(20) % 2)
    right = 2.0 * np.eye(2)[task.labels]
    assert lp_weights(np.stack([right, -right]), task, 0.5, per_class=False) == pytest.approx([1, 0])


@pytest.mark.parametrize("per_class", [False, True])
@pytest.mark.parametrize("nu", [0.2, 0.6])
def test_lp_weights_solve_the_program_with_every_constraint(per_class, nu):
    margins, task = noisy_margins([2.0, 1.5, 1.0], count=40)
    count, width = len(task), 4 if per_class else 1
    rows = []
    for sample, label in enumerate(task.labels):
        for rival in set(range(4)) - {label}:
            lead = np.zeros((3, width))
            lead[:, label % width] += margins[:, sample, label]
            lead[:, rival % width] -= margins[:, sample, rival]
            rows.append([*-lead.ravel(), *-np.eye(count)[sample], 1])
    full = linprog(
        [0] * 3 * width + [1 / nu / count] * count + [-1],
        rows,
        np.zeros(len(rows)),
        np.hstack([np.eye(width)] * 3 + [np.zeros((width, count + 1))]),
        np.ones(width),
        [(0, None)] * (3 * width + count) + [(None, None)],
    )
    assert lp_weights(margins, task, nu, per_class).ravel() == pytest.approx(full.x[: 3 * width], abs=1e-5)


@pytest.mark.parametrize("objective", ["log-loss", "lp-beta"])
def test_per_class_weights_follow_the_cue_that_knows_each_class(objective):
    def specialists(seed):
        margins, task = noisy_margins([0, 0], count=400, seed=seed)
        truth = 3 * np.eye(4)[task.labels]
        margins[0, :, :2] += truth[:, :2]
        margins[1, :, 2:] += truth[:, 2:]
        return margins, task

    shared, own = (learned(*specialists(0), objective=objective, per_class=flag) for flag in (False, True))
    assert own.coefficients_.argmax(axis=0).tolist() == [0, 0, 1, 1]
    new, task = specialists(1)
    assert calibrated_loss(own.combine(new), task) < 0.7 * calibrated_loss(shared.combine(new), task)


def test_noise_gets_no_weight_beside_a_real_cue():
    weights = [learned(*noisy_margins([2.0, 0, 0], seed=seed)).coefficients_[1:].sum() for seed in range(10)]
    assert max(weights) < 1e-6


def test_copies_of_a_sample_are_no_more_evidence_than_the_sample():
    margins, task = noisy_margins([3.0, 0.25], count=80)
    copies = np.repeat(np.arange(80), 30)
    ungrouped = task_of(task.labels[copies])
    assert credible(margins[:, copies], ungrouped).tolist() == [True, True]
    assert credible(margins[:, copies], attrs.evolve(ungrouped, groups=copies)).tolist() == [True, False]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"weights": {"a": 1}}, "weights name a, but the branches are"),
        ({"weights": {"a": 1, "b": -1}}, "non-negative"),
        ({"weights": {"a": 1, "b": 1}, "per_class": True}, "weights are given"),
        ({"nu": 0.5}, "goes with objective"),
    ],
)
def test_contradictory_settings_are_refused(settings, message):
    views, labels = table_views()
    with pytest.raises(GraphError, match=message):
        FusionClassifier(integrator=DAS(**settings)).fit(Views(views), labels)
