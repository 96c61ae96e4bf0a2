"""A cue that reads labels looks perfect on its own training samples, and no integrator may believe that."""

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from cuefusion import Branch, FusionClassifier
from cuefusion.errors import GraphError

BRANCHES = {"signal": Branch(), "noise": Branch(LinearDiscriminantAnalysis())}
WEIGHING = ["auto", "das", "das-dt", "voting", "stacking", "cascade", "probabilistic", "usg-mrf"]
TRUSTING = ["majority", "kernel-sum", "kernel-product"]


def signal_and_noise(count):
    rng, labels = np.random.default_rng(count), np.arange(count) % 3
    return {"signal": rng.normal(3 * np.eye(3)[labels]), "noise": rng.normal(size=(count, 100))}, labels


@pytest.mark.parametrize("integrator", WEIGHING + TRUSTING)
def test_a_supervised_cue_on_noise_earns_no_trust(integrator):
    model = FusionClassifier(BRANCHES, integrator).fit(*signal_and_noise(120))
    accuracy = model.score(*signal_and_noise(600))
    assert 1 - model.model_.held_out.error < accuracy + 0.15
    if integrator in WEIGHING:
        assert accuracy > 0.9
        assert model.weights_["noise"] < 0.3


def test_mkl_refuses_a_supervised_cue():
    with pytest.raises(GraphError, match="'noise' reads labels"):
        FusionClassifier(BRANCHES, "mkl").fit(*signal_and_noise(120))
