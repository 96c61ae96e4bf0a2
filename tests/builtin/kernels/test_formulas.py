"""Each fast kernel against its plain formula."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from cuefusion.errors import DataError
from cuefusion_builtin.kernels import RBF, ChiSquare, Cosine, Generalized, Intersection, Laplace, Linear


def ratio(top, bottom):
    return top / np.where(bottom > 0, bottom, 1)


def cosine(x, y):
    return ratio((x * y).sum(-1), np.linalg.norm(x, axis=-1) * np.linalg.norm(y, axis=-1))


FORMULAS = {
    ChiSquare(): lambda x, y: ratio((x - y) ** 2, x + y).sum(-1),
    Intersection(): lambda x, y: np.minimum(x, y).sum(-1),
    RBF(): lambda x, y: ((x - y) ** 2).sum(-1),
    Laplace(): lambda x, y: np.linalg.norm(x - y, axis=-1),
    Linear(): lambda x, y: (x * y).sum(-1),
    Cosine(): cosine,
} | {
    Generalized(a=a, b=b): lambda x, y, a=a, b=b: (abs(x**a - y**a) ** b).sum(-1)
    for a, b in [(1, 1), (0.5, 2), (0.25, 0.5), (0.7, 1.3)]
}


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", FORMULAS, ids=str)
@settings(max_examples=10)
@given(seed=st.integers(0, 999), cells=st.integers(1, 90), filled=st.sampled_from([0.03, 0.5, 1]), unit=st.booleans())
def test_comparisons_agree_with_the_formula(kernel, container, seed, cells, filled, unit):
    rng = np.random.default_rng(seed)
    values = rng.random((60, cells)) * (rng.random((60, cells)) < filled)
    values = (ratio(values, values.sum(axis=1, keepdims=True)) if unit else values * 50).astype(np.float32)
    rows, columns = values[:11], values[8:]
    expected = FORMULAS[kernel](rows[:, None].astype(float), columns.astype(float))
    compared = kernel.compare(container(rows), kernel.prepare(container(columns)))
    np.testing.assert_allclose(compared, expected, rtol=1e-4, atol=1e-5 * max(expected.max(), 1))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_chi_square_does_not_cancel_on_large_counts(container):
    x = np.full((1, 100), 1e6)
    y = x + np.where(np.arange(100) % 2, 350, -350)
    compared = ChiSquare().compare(container(x), ChiSquare().prepare(container(y)))
    assert compared.item() == pytest.approx(((x - y) ** 2 / (x + y)).sum(), rel=1e-4)


def test_a_cell_seen_only_in_the_new_sample_counts():
    known, new = (sparse.csr_array(([0.5, 0.5], [3, cell], [0, 2]), shape=(1, 16**6)) for cell in (7, 16**6 - 1))
    assert ChiSquare(gamma=1)(new, known).item() == pytest.approx(np.exp(-1))


@pytest.mark.parametrize("kernel", [ChiSquare(gamma=1), Intersection(), Generalized(1, 1, 1)], ids=str)
def test_negative_values_are_refused(kernel):
    with pytest.raises(DataError, match="negative"):
        kernel(np.array([[1.0, -0.5]]), np.ones((1, 2)))
