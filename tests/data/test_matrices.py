import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat

from cuefusion.data.datasets import read_dataset
from cuefusion.errors import DataError

pytestmark = pytest.mark.filterwarnings("error")

FIRST, SECOND = np.arange(12.0).reshape(4, 3), np.arange(20.0).reshape(4, 5)
LABELS = np.array([1, 2, 1, 2])


def cells(*items):
    return np.fromiter(items, dtype=object)


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("labels", [{"y": LABELS[:, None] * 1.0}, {"Y": LABELS}, {"truelabel": cells(LABELS, LABELS)}])
def test_a_matlab_cell_array_of_views(tmp_path, turned, labels):
    views = [view.T if turned else view for view in (FIRST, sparse.csc_array(SECOND))]
    savemat(tmp_path / "a.mat", {"X": cells(*views), **labels})
    dataset = read_dataset(tmp_path / "a.mat")
    np.testing.assert_array_equal(dataset.labels, LABELS, strict=True)
    np.testing.assert_array_equal(dataset.data["X1"], FIRST)
    np.testing.assert_array_equal(dataset.data["X2"].toarray(), SECOND)


def test_npz_with_names_groups_and_a_stray_column(tmp_path):
    np.savez(tmp_path / "a.npz", rna=FIRST, labels=list("abab"), groups=LABELS, ids=list("wxyz"), order=np.arange(4))
    with pytest.warns(UserWarning, match="order"):
        dataset = read_dataset(tmp_path / "a.npz")
    assert (list(dataset.data.views), dataset.ids, dataset.labels.tolist()) == (["rna"], list("wxyz"), list("abab"))
    np.testing.assert_array_equal(dataset.groups, LABELS)


def test_npz_with_a_test_part(tmp_path):
    np.savez(tmp_path / "a.npz", x_train=FIRST, y_train=LABELS, x_test=FIRST[:1], y_test=LABELS[:1])
    dataset = read_dataset(tmp_path / "a.npz")
    assert (dataset.data["x"].shape, dataset.test.data["x"].shape) == ((4, 3), (1, 3))


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"X": FIRST, "y": LABELS[:2]}, r"shape \(4, 3\), but there are 2 samples"),
        ({"X": FIRST, "y": np.eye(4)}, "one value for each sample"),
        ({"X": cells(FIRST, SECOND), "y": LABELS}, "allow_pickle"),
        ({"y": LABELS}, "no matrix"),
    ],
)
def test_arrays_that_cannot_be_used(tmp_path, arrays, cause):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(DataError, match=cause):
        read_dataset(tmp_path / "a.npz")


@pytest.mark.parametrize("name", ["a.npz", "a.mat"])
def test_a_damaged_file(tmp_path, name):
    (tmp_path / name).write_bytes(b"PK\x03\x04" * 50)
    with pytest.raises(DataError, match="Cannot read"):
        read_dataset(tmp_path / name)


def test_a_public_collection(data):
    dataset = read_dataset(data / "multiview/ProteinFold.mat")
    assert (dataset.data.shape, len(set(dataset.labels))) == ((694, 12), 27)
