import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from cuefusion import FusionClassifier, Views
from cuefusion.api import GraphError
from cuefusion_builtin.integrators import Stacking
from tests.multiview import fit_on_first
from tests.synthetic import table_views


def test_it_learns_a_rule_that_no_weighted_sum_can():
    # An exclusive or of two bits that are mostly 0, so that each cue's margin tells its bit.
    rng = np.random.default_rng(0)
    bits = rng.random((2, 1000)) < 0.3
    labels = bits[0] ^ bits[1]
    views = {name: 6 * bit[:, None] + rng.normal(size=(1000, 2)) for name, bit in zip("ab", bits, strict=True)}
    scores = {}
    for name in ("das", "stacking"):
        model, new, truth = fit_on_first(400, views, labels, name)
        scores[name] = model.score(new, truth)
    assert scores["das"] < 0.93
    assert scores["stacking"] > 0.98


@pytest.mark.parametrize("learner", ["svm", "nearest-neighbor", "adaboost", LogisticRegression()], ids=str)
def test_any_learner_can_be_the_second_machine(learner):
    model, new, truth = fit_on_first(90, *table_views(50), Stacking(learner))
    assert model.score(new, truth) > 0.85


def test_a_view_of_noise_gets_the_least_share():
    views, labels = table_views(50)
    views["noise"] = np.random.default_rng(1).normal(size=(150, 5))
    weights = FusionClassifier(integrator="stacking").fit(Views(views), labels).weights_
    assert min(weights, key=weights.get) == "noise"


def test_a_kernel_that_cannot_read_margins_is_refused():
    views, labels = table_views()
    with pytest.raises(GraphError, match="match"):
        FusionClassifier(integrator=Stacking(kernel="match")).fit(Views(views), labels)
