import numpy as np
import pytest
from scipy import sparse
from sklearn.decomposition import PCA

from cuefusion.api import DataError, dense
from cuefusion_builtin.cues import Ranks, Splines

nan = np.nan


def test_ranks_share_ties_keep_codes_and_mark_blanks():
    table = np.array([[1, 2], [1, 0], [5, nan], [9, 1], [nan, 0], [nan, 0], [nan, 0]])
    found = Ranks(1).fit(table, None, 0).encode(np.array([[1, 2], [3, nan], [nan, 7], [10, 0]]))
    np.testing.assert_array_equal(found, [[0.25, 2, 0], [0.4375, -1, 0], [0.625, 7, 1], [0.875, 0, 0]])


def test_a_blank_is_a_category_and_an_unseen_code_is_none():
    table = np.array([[0], [0], [1], [1], [nan], [nan], [2]])
    found = Splines(0).fit(table, None, 0).encode(np.array([[nan], [0], [1], [2], [9]]))
    np.testing.assert_array_equal(found > 0, np.eye(5, 3))


def test_a_wild_cell_hardly_moves_the_other_rows():
    table = np.random.default_rng(0).normal(size=(300, 1))
    wild = np.vstack([table, [[-1e9]]])
    clean, found = (Splines().fit(each, None, 0).encode(table) for each in (table, wild))
    np.testing.assert_allclose(found, clean, atol=0.1)


@pytest.mark.parametrize("cue", [Ranks, Splines])
@pytest.mark.parametrize("width", [6, 600])
def test_sparse_and_dense_tables_give_the_same_features(cue, width):
    table = np.random.default_rng(0).poisson(0.1, (50, width)).astype(float)
    table[:4, :2] = nan
    expected = dense(cue(1).fit(table, None, 0).encode(table))
    found = dense(cue(1).fit(sparse.csr_array(table), None, 0).encode(sparse.csr_array(table)))
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("cue", [Ranks, Splines])
def test_a_category_column_that_the_table_lacks_is_named(cue):
    with pytest.raises(DataError, match="names column 2, but the table has only 2"):
        cue(2).fit(np.ones((4, 2)), None, 0)


def test_components_follow_the_ranks_along_their_main_axis():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(200, 1)) * [1, -1, 0] + rng.normal(0, 0.2, (200, 3))
    found = Ranks(components=1).fit(table, None, 0).encode(table)
    assert found.shape == (200, 4)
    assert abs(np.corrcoef(found[:, 3], PCA(1).fit_transform(found[:, :3])[:, 0])[0, 1]) > 0.9999


def test_whitening_takes_the_square_root_of_the_principal_variances():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(500, 1)) + rng.normal(0, 0.7, (500, 3))
    plain, whitened = (Splines(pieces=0, whiten=each).fit(table, None, 0).encode(table) for each in (False, True))
    before, after = (PCA().fit(each).explained_variance_ for each in (plain, whitened))
    np.testing.assert_allclose(after, np.sqrt(before), rtol=0.05)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_splines_do_not_depend_on_the_unit(unit):
    table = np.random.default_rng(0).normal(size=(50, 2))
    plain, scaled = (Splines().fit(each, None, 0).encode(each) for each in (table, table * unit))
    np.testing.assert_allclose(scaled, plain, atol=1e-6)


@pytest.mark.parametrize("width", [5, 20, 100, 300])
def test_whitening_puts_new_rows_no_further_out_than_those_of_training(width):
    table = np.random.default_rng(0).normal(size=(1200, width))
    squares = Splines(pieces=0, whiten=True).fit(table[:200], None, 0).encode(table) ** 2
    assert squares[200:].mean() < 1.15 * squares[:200].mean()
