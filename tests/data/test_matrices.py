import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat

from cuefusion.data.datasets import read_dataset, read_inputs
from cuefusion.errors import DataError
from tests.data.test_tables import kinds_of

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
        ({"X": FIRST, "y": np.ones((4, 2))}, "one value for each sample"),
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


def save(path, **arrays):
    savemat(path, arrays) if path.suffix == ".mat" else np.savez(path, **arrays)
    return path


@pytest.mark.parametrize(
    "names",
    [
        "X_train y_train X_test y_test",
        "train_x train_y test_x test_y",
        "trainX trainY testX testY",
        "Xtr Ytr Xte Yte",
        "X y X_test y_test",
        "Xtrain1 ytrain Xtest1 ytest",
        "trX trY teX teY",
        "train_images train_labels val_images val_labels",
        "train_set_x train_set_y test_set_x test_set_y",
        "training_data training_targets Testing_Data Testing_Targets",
        "train train_labels test test_labels",
        "state_train y_train state_test y_test",
    ],
)
def test_namings_of_parts(tmp_path, names):
    arrays = dict(zip(names.split(), [FIRST, LABELS[:, None], FIRST[:2], LABELS[:2, None]], strict=True))
    dataset = read_dataset(save(tmp_path / "a.npz", **arrays))
    assert (dataset.labels.tolist(), dataset.test.labels.tolist()) == ([1, 2, 1, 2], [1, 2])
    (name,) = dataset.data.views
    np.testing.assert_array_equal(dataset.test.data[name], FIRST[:2])


def test_parts_as_structs_or_as_files(tmp_path):
    structs = save(tmp_path / "a.mat", train={"X": FIRST, "y": LABELS}, test={"X": FIRST[:2], "y": LABELS[:2]})
    files = [save(tmp_path / f"{part}.npz", **{f"X_{part}": FIRST, f"y_{part}": LABELS}) for part in ("train", "test")]
    assert [read_dataset(path).test.data["X"].shape for path in (structs, files)] == [(2, 3), (4, 3)]


def test_a_word_for_a_part_may_be_chance(tmp_path):
    path = save(tmp_path / "a.npz", test_scores=FIRST, values=SECOND, y=LABELS)
    assert list(read_dataset(path).data.views) == ["test_scores", "values"]


def test_no_array_vanishes_beside_parts(tmp_path):
    parts = {"x_train": FIRST, "y_train": LABELS, "x_test": FIRST[:2], "y_test": LABELS[:2]}
    path = save(tmp_path / "a.npz", **parts, x_val=FIRST, y_val=LABELS, subjects=[5, 5, 6, 6], mean=FIRST)
    with pytest.warns(UserWarning, match="part") as caught:
        assert read_dataset(path, label="y_train").groups.tolist() == [5, 5, 6, 6]
    said = str([str(warning.message) for warning in caught])
    assert all(word in said for word in ("validation part", "'subjects'", "left out: mean"))
    with pytest.raises(DataError, match=r"'groups' names no part, and its 6 values.*groups_train"):
        read_dataset(save(path, **parts, groups=np.arange(6)))


@pytest.mark.parametrize("form", [np.asarray, np.transpose, sparse.csc_array])
def test_one_hot_labels(tmp_path, form):
    path = save(tmp_path / "a.mat", X=FIRST, Y=form(np.eye(3)[[2, 0, 1, 2]]))
    assert read_dataset(path).labels.tolist() == [2, 0, 1, 2]


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize(
    ("shape", "order"),
    [
        ((5, 8, 9, 3), (0, 1, 2, 3)),
        ((5, 8, 9, 3), (0, 3, 1, 2)),
        ((5, 8, 8, 6), (0, 3, 1, 2)),
        ((7, 12, 16, 5), (0, 3, 1, 2)),
        ((5, 8, 8, 13), (0, 3, 1, 2)),
        ((5, 8, 9, 3), (1, 2, 3, 0)),
        ((8, 8, 8, 3), (1, 2, 3, 0)),
        ((3, 8, 8, 3), (1, 2, 3, 0)),
        ((5, 8, 8), (1, 2, 0)),
    ],
)
def test_orders_of_axes(tmp_path, shape, order, labelled):
    images = np.arange(np.prod(shape)).reshape(shape)
    path = save(tmp_path / "a.mat", X=images.transpose(order), **{"y": np.arange(shape[0])} if labelled else {})
    np.testing.assert_array_equal(read_dataset(path, labelled=labelled).data["X"], images)


def test_samples_in_columns_are_known_from_training(tmp_path):
    square = FIRST[:3]
    dataset = read_dataset(save(tmp_path / "a.mat", Xtr=FIRST.T, ytr=LABELS, Xte=square.T, yte=LABELS[:3]))
    np.testing.assert_array_equal(dataset.test.data["X"], square)
    new = read_inputs(save(tmp_path / "new.mat", X_test=FIRST.T), kinds_of(dataset.data))
    np.testing.assert_array_equal(new.data["X"], FIRST)


def test_a_matlab_list_is_no_view(tmp_path):
    with pytest.warns(UserWarning, match="left out: order"):
        assert list(read_dataset(save(tmp_path / "a.mat", X=FIRST, y=LABELS, order=np.arange(4))).data.views) == ["X"]


def test_labels_as_bytes_or_with_an_empty_cell(tmp_path):
    path = save(tmp_path / "a.npz", X=FIRST, y=["é".encode(), b"b"] * 2)
    assert read_dataset(path).labels.tolist() == ["é", "b"] * 2
    with pytest.warns(UserWarning, match="no label, and are left out: 2"):
        dataset = read_dataset(save(tmp_path / "a.mat", X=FIRST, y=cells("a", "", "b", "a")))
    np.testing.assert_array_equal(dataset.data["X"], FIRST[[0, 2, 3]])


@pytest.mark.parametrize("name", ["a.npy", "a.npz"])
def test_a_lone_array_is_told_how_to_be_saved(tmp_path, name):
    with (tmp_path / name).open("wb") as file:
        np.save(file, FIRST)
    with pytest.raises(DataError, match=r"np\.savez"):
        read_dataset(tmp_path / name)
