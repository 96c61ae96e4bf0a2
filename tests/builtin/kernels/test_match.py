import numpy as np
import pytest

from cuefusion.api import DataError
from cuefusion_builtin.kernels import Match


def by_definition(first, second):
    correlations = np.corrcoef(first, second)[: len(first), len(first) :]
    return (correlations.max(axis=1).mean() + correlations.max(axis=0).mean()) / 2


@pytest.mark.parametrize("width", [3, 9, 20])
def test_it_equals_its_definition_on_sets_of_any_size(width):
    rng = np.random.default_rng(width)
    rows, columns = ([rng.normal(size=(rng.integers(1, 200), width)) for _ in range(count)] for count in (5, 19))
    expected = [[by_definition(row, column) for column in columns] for row in rows]
    np.testing.assert_allclose(Match()(rows, columns), expected, atol=1e-5)
    np.testing.assert_allclose(Match()([row[::-1] for row in rows], rows).diagonal(), 1, atol=1e-5)


def test_it_is_not_positive_definite():
    a, b = [1, -1, 0], [1, 1, -2]
    sets = [np.array([a]), np.array([b]), np.array([a, b])]
    assert np.linalg.eigvalsh(Match()(sets, sets))[0] == pytest.approx(1 - 0.75 * np.sqrt(2), abs=1e-5)
    assert not Match.definite


def test_empty_sets_and_constant_points_match_nothing():
    sets = [np.empty((0, 9)), np.full((2, 9), 0.1), np.arange(9.0)[None]]
    np.testing.assert_allclose(Match()(sets, sets), np.diag([0, 0, 1]), atol=1e-6)


def test_descriptors_of_different_lengths_are_refused():
    with pytest.raises(DataError, match="of one width"):
        Match().prepare([np.eye(3), np.eye(4)])
