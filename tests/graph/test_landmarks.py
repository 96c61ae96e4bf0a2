"""The low-rank path, reached with a tiny memory budget."""

import tracemalloc

import attrs
import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from cuefusion import Branch, FusionClassifier, Precomputed, Views, load
from cuefusion.api import DistanceKernel
from cuefusion.errors import GraphError
from cuefusion_builtin.cues import Vector
from tests.synthetic import table_views

pytestmark = pytest.mark.usefixtures("short_race")

TINY = 0.002
VIEWS, LABELS = table_views(per_class=500, noise=1.5)
TRAIN = np.arange(len(LABELS)) < 600


@attrs.frozen
class Laplacian(DistanceKernel):
    def compare(self, rows, columns):
        return cdist(rows, columns, "cityblock")


@attrs.frozen
class Hamming(DistanceKernel):
    def compare(self, rows, columns):
        return cdist(rows, columns, "hamming")


def with_gaps(view, seed):
    return np.where(np.random.default_rng(seed).random((len(view), 1)) < 0.3, np.nan, view)


CASES = {
    "default": (VIEWS, None, None),
    "kernel-sum": (VIEWS | {"b": with_gaps(VIEWS["b"], 0)}, None, "kernel-sum"),
    "tree": (VIEWS, None, "das-dt"),
    "sparse": ({name: sparse.csr_array(view) for name, view in VIEWS.items()}, None, "das"),
    "precomputed": ({name: Precomputed(cdist(view, view), "distance") for name, view in VIEWS.items()}, None, "das"),
    "third-party kernel": (VIEWS, {name: Branch(kernel=Laplacian()) for name in VIEWS}, "das"),
    "kernel on codes": (
        {name: np.sign(view) for name, view in VIEWS.items()},
        {name: Branch(Vector(scaling="none"), Hamming()) for name in VIEWS},
        "das",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_it_is_about_as_accurate_as_the_exact_path(case, caplog):
    views, branches, integrator = CASES[case]
    data = Views(views)
    exact, low_rank = (
        FusionClassifier(branches, integrator, memory=memory).fit(data[TRAIN], LABELS[TRAIN]) for memory in (None, TINY)
    )
    assert exact.n_landmarks_ is None
    assert f"low-rank path, with {low_rank.n_landmarks_} landmarks" in caplog.text
    assert low_rank.score(data[~TRAIN], LABELS[~TRAIN]) > exact.score(data[~TRAIN], LABELS[~TRAIN]) - 0.03


def test_it_survives_saving(tmp_path):
    model = FusionClassifier(memory=TINY).fit(VIEWS, LABELS)
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict_proba(VIEWS), model.predict_proba(VIEWS))


def test_held_out_margins_do_not_see_their_labels():
    shuffled = np.random.default_rng(0).permutation(LABELS[:400])
    model = FusionClassifier(memory=TINY).fit(Views(VIEWS)[:400], shuffled)
    assert model.n_landmarks_
    assert model.model_.held_out.error > 0.58


@pytest.mark.parametrize(
    ("model", "culprit"),
    [
        (FusionClassifier(integrator="usg-mrf"), "The integrator usg-mrf"),
        (FusionClassifier({"X": Branch(learner="sg-mrf")}, "das"), "The learner sg-mrf of the branch 'X'"),
    ],
)
def test_what_cannot_scale_refuses_before_it_allocates(model, culprit):
    tracemalloc.start()
    with pytest.raises(GraphError, match=f"{culprit} needs whole Gram matrices.*100,000 samples"):
        model.fit(np.zeros((100_000, 2)), np.arange(100_000) % 2)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 100e6


@pytest.mark.filterwarnings("error")
def test_a_very_wide_kernel_converges():
    labels = np.arange(900) % 3
    table = np.random.default_rng(0).normal(size=(900, 5)) + labels[:, None]
    model = FusionClassifier({"X": Branch(kernel={"name": "rbf", "gamma": 0.03})}, memory=0.005)
    assert model.fit(table, labels).score(table, labels) > 0.75
