import unicodedata

import pytest

from cuefusion.data.datasets import read_dataset
from cuefusion.errors import DataError

pytestmark = pytest.mark.filterwarnings("error")


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def labelled(dataset, root):
    paths = [path.relative_to(root).as_posix() for path in dataset.data["X"]]
    return dict(zip(paths, dataset.labels, strict=True))


def test_folders_as_people_have_them(tmp_path):
    root = tmp_path / ".cache" / "my data"
    wanted = {"007/A.JPG": "007", "007/day 2/b.Png": "007", "crème brûlée/é.tiff": "crème brûlée"}
    litter = ["007/Thumbs.db", "007/.DS_Store", "007/._A.JPG", "__MACOSX/007/A.JPG", ".ipynb_checkpoints/a.png"]
    touch(root, *wanted, *litter, "007/.ipynb_checkpoints/b.png", "README.txt")
    assert labelled(read_dataset(root), root) == wanted


def test_an_accent_is_one_letter_however_it_is_stored(tmp_path):
    touch(tmp_path, unicodedata.normalize("NFD", "café/1.png"), "tea/1.png")
    assert read_dataset(tmp_path).labels.tolist() == ["café", "tea"]


def test_links_are_followed_but_not_in_circles(tmp_path):
    root = touch(tmp_path, "elsewhere/1.png", "data/cat/2.png") / "data"
    (root / "dog").symlink_to(tmp_path / "elsewhere")
    (root / "cat/3.png").symlink_to(tmp_path / "elsewhere/1.png")
    (root / "cat/all").symlink_to(root)
    assert labelled(read_dataset(root), root) == {"cat/2.png": "cat", "cat/3.png": "cat", "dog/1.png": "dog"}


def test_whatever_is_left_out_is_named(tmp_path):
    touch(tmp_path, "cat/1.png", "cat/2.HEIC", "cat/scan", "dog/1.png", "empty/notes.txt", "loose.png")
    with pytest.warns(UserWarning, match="left out") as caught:
        dataset = read_dataset(tmp_path)
    assert list(labelled(dataset, tmp_path)) == ["cat/1.png", "cat/2.HEIC", "dog/1.png"]
    assert all(name in str([str(warning.message) for warning in caught]) for name in ("scan", "empty.", "loose.png"))


@pytest.mark.parametrize("held_out", ["test", "Test", "val"])
def test_train_and_test_are_parts_and_not_classes(tmp_path, held_out):
    dataset = read_dataset(touch(tmp_path, "train/cat/1.png", "train/dog/2.png", f"{held_out}/dog/3.png"))
    assert labelled(dataset, tmp_path) == {"train/cat/1.png": "cat", "train/dog/2.png": "dog"}
    assert labelled(dataset.test, tmp_path) == {f"{held_out}/dog/3.png": "dog"}


def test_a_train_can_be_a_class(tmp_path):
    dataset = read_dataset(touch(tmp_path, "bus/1.png", "train/2.png"))
    assert (dataset.labels.tolist(), dataset.test) == (["bus", "train"], None)


def test_a_test_part_without_labels_is_left_out(tmp_path):
    with pytest.warns(UserWarning, match="test part has no labels"):
        assert read_dataset(touch(tmp_path, "train/cat/1.png", "train/dog/2.png", "test/3.png")).test is None


def test_a_table_of_images_speaks_for_its_folder(tmp_path):
    touch(tmp_path, "images/1.png", "masks/1.png")
    (tmp_path / "labels.csv").write_text("image,label\nimages/1.png,cat\n")
    with pytest.warns(UserWarning, match="not in the table.*masks/1.png"):
        assert labelled(read_dataset(tmp_path), tmp_path) == {"images/1.png": "cat"}


def test_a_table_that_omits_images_of_its_classes_is_in_doubt(tmp_path):
    touch(tmp_path, "cat/1.png", "cat/2.png", "dog/1.png")
    (table := tmp_path / "labels.csv").write_text("image,label\ncat/1.png,cat\ndog/1.png,dog\n")
    with pytest.raises(DataError, match=r"omits images.*cat/2.png\. Give the table"):
        read_dataset(tmp_path)
    assert len(read_dataset(table)) == 2


@pytest.mark.parametrize("name", ["seg_{}", "{}_images", "{}2017", "{}ing Set"])
def test_parts_may_have_longer_names(tmp_path, name):
    train, test = name.format("train"), name.format("test")
    dataset = read_dataset(touch(tmp_path, f"{train}/cat/1.png", f"{train}/dog/2.png", f"{test}/dog/3.png"))
    assert (dataset.labels.tolist(), dataset.test.labels.tolist()) == (["cat", "dog"], ["dog"])


def test_a_folder_beside_the_parts_is_named_and_refused_if_it_has_their_classes(tmp_path):
    touch(tmp_path, "train/cat/1.png", "train/dog/2.png", "test/dog/3.png", "unsorted/4.png")
    with pytest.warns(UserWarning, match="neither part.*unsorted"):
        assert len(read_dataset(tmp_path)) == 2
    with pytest.raises(DataError, match=r"extra could belong to either part.*--test"):
        read_dataset(touch(tmp_path, "extra/cat/5.png"))


@pytest.mark.parametrize("content", ["image,left,top\ncat/1.png,3,4\n", "", "1,5,2\n"])
def test_another_table_does_not(tmp_path, content, recwarn):
    (touch(tmp_path, "cat/1.png", "dog/2.png") / "boxes.csv").write_text(content)
    assert read_dataset(tmp_path).labels.tolist() == ["cat", "dog"]


def test_a_plain_folder_has_no_labels(tmp_path):
    assert len(read_dataset(touch(tmp_path, "1.png", "2.png"), labelled=False)) == 2
    with pytest.raises(DataError, match="a folder for each class"):
        read_dataset(tmp_path)
