import numpy as np
import pytest
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from cuefusion import Branch, FusionClassifier
from cuefusion.api import dense
from cuefusion_builtin.cues import Vector

rng = np.random.default_rng(0)
INCOME = rng.lognormal(10, 1, (60, 1)).round()
TABLES = {
    "words": ("counts", rng.poisson(0.05, (60, 300))),
    "dense counts": ("counts", rng.poisson(20, (60, 40))),
    "histograms": ("counts", rng.dirichlet(np.ones(8), 60)),
    "signed": ("measurements", rng.normal(size=(60, 50))),
    "mixed units": ("measurements", rng.lognormal(size=(60, 4)) * [1e-3, 1, 1e3, 1e6]),
    "survey": ("measurements", np.hstack([rng.integers(5, size=(60, 40)), INCOME])),
    "one-hot and income": ("measurements", np.hstack([np.eye(200)[rng.integers(200, size=60)], INCOME])),
    "flag and sizes": ("measurements", rng.integers([2] + [100] * 27 + [100_000] * 7, size=(60, 35))),
    "codes and sizes": ("measurements", rng.integers([5] * 10 + [200] * 25, size=(60, 35))),
    "reads": ("counts", rng.poisson(rng.lognormal(0, 0.3, (60, 1)) * np.geomspace(0.1, 500, 100))),
}


def encoded(table, scaling="auto", new=None):
    return Vector(scaling).fit(table, None, 0).encode(table if new is None else new)


@pytest.mark.parametrize("name", TABLES)
def test_the_scaling_suits_the_table(name):
    expected, table = TABLES[name]
    assert Vector().fit(table, None, 0).scaling_ == expected


@pytest.mark.parametrize("scaling", ["auto", "counts", "measurements", "standard", "none"])
@pytest.mark.parametrize("name", TABLES)
def test_features_depend_on_neither_storage_nor_batch(name, scaling):
    table = TABLES[name][1].astype(float)
    table[3, 1] = table[5, 0] = np.nan
    original, compressed = table.copy(), sparse.csr_array(table)
    features = dense(encoded(table, scaling))
    assert np.isfinite(features).all()
    assert np.array_equal(dense(encoded(compressed, scaling)), features)
    assert np.allclose(dense(encoded(table, scaling, compressed[2:4])), features[2:4], rtol=1e-12)
    assert np.array_equal(table, original, equal_nan=True)
    assert np.array_equal(compressed.toarray(), original, equal_nan=True)


def test_standard_scaling_uses_training_rows_and_fills_with_their_mean():
    table = TABLES["mixed units"][1]
    new = table[40:].copy()
    expected = StandardScaler().fit(table[:40]).transform(new)
    new[0, 2], expected[0, 2] = np.nan, 0
    assert encoded(table[:40], "standard", new) == pytest.approx(expected)


def test_word_counts_stay_sparse_and_get_the_hellinger_map():
    words = TABLES["words"][1]
    features = encoded(words)
    assert sparse.issparse(features)
    assert features.toarray()[:, :-1] == pytest.approx(np.sqrt(words / words.sum(axis=1, keepdims=True)))


def test_measurements_ignore_units_and_bound_outliers():
    table = TABLES["mixed units"][1]
    assert encoded(table * [5, 1e-4, 1, 1e8]) == pytest.approx(encoded(table))
    assert np.linalg.norm(encoded(table, new=table * -1e9), axis=1) == pytest.approx(1)


def test_a_column_that_was_constant_or_unknown_in_training_is_ignored():
    table = np.column_stack([TABLES["signed"][1][:, 0], np.full(60, 0.1), np.full(60, np.nan)])
    assert np.array_equal(encoded(table, new=np.nan_to_num(table) + np.array([0, 5, 5])), encoded(table))


def test_cross_validation_chooses_among_scalings():
    labels = np.arange(60) % 2
    table = TABLES["signed"][1][:, :3] * [1e3, 1e3, 1] + np.outer(labels, [0, 0, 8])
    for scalings in (["none", "standard"], ["standard", "none"]):
        model = FusionClassifier({"table": Branch(Vector(scalings))}).fit(table[:40], labels[:40])
        assert model.score(table[40:], labels[40:]) == 1


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, shift: np.rint(rng.normal(500 + 30 * shift, 20, (400, 32))),
        lambda rng, shift: np.rint(rng.normal(2.6 + 0.8 * shift, 1, (400, 40))).clip(1, 5),
        lambda rng, shift: rng.poisson(0.04 + 0.1 * shift, (400, 300)),
    ],
    ids=["readings", "ratings", "sparse counts"],
)
def test_classes_that_differ_only_in_their_totals_are_told_apart(draw):
    labels = np.arange(400) % 2
    table = draw(np.random.default_rng(0), labels[:, None])
    assert Vector().fit(table, None, 0).scaling_ == "counts"
    assert FusionClassifier().fit(table[:200], labels[:200]).score(table[200:], labels[200:]) > 0.96


@pytest.mark.parametrize("kernel", ["chi2", "intersection"])
def test_kernels_of_histograms_get_the_counts_as_they_are(kernel):
    rng, labels = np.random.default_rng(0), np.arange(80) % 2
    table = rng.poisson(rng.uniform(1, 9, (2, 10))[labels])
    default, raw = (
        FusionClassifier({"table": Branch(cue, kernel)}).fit(table[:40], labels[:40]).decision_function(table[40:])
        for cue in (Vector(), Vector("none"))
    )
    assert np.array_equal(default, raw)
