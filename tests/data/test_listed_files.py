import unicodedata

import pytest

from cuefusion.data.datasets import read_dataset
from cuefusion.errors import DataError
from tests.data.test_folders import touch

pytestmark = pytest.mark.filterwarnings("error", "ignore:The files that")


def listed(root, table, cells, heading="filename", **options):
    (root / table).write_text(f"{heading},label\n" + "".join(f"{cell},x\n" for cell in cells), "utf-8")
    return [path.relative_to(root).as_posix() for path in read_dataset(root / table, **options).data["X"]]


@pytest.mark.parametrize(
    ("table", "wanted", "others"),
    [
        ("labels.csv", ["pictures/0.png", "pictures/1.png"], []),
        ("test.csv", ["test/0.png", "test/1.png"], ["train/0.png", "train/1.png"]),
        ("train.csv", ["data/train/a/0.png", "data/train/b/1.png"], ["data/test/0.png", "data/test/1.png"]),
        ("train.csv", ["train_images/0.png", "train_images/1.png"], ["train_masks/0.png", "test_images/1.png"]),
        ("labels.csv", ["all/0.png", "all/1.png"], ["some/0.png"]),
        ("labels.csv", ["0.png", "1.png"], ["images/0.png", "images/1.png"]),
    ],
)
def test_bare_names_are_found_in_the_folder_that_holds_them(tmp_path, table, wanted, others):
    assert listed(touch(tmp_path, *wanted, *others), table, ["0.png", "1.png"]) == wanted


def test_a_name_that_is_missing_from_its_folder_is_not_taken_from_another(tmp_path):
    touch(tmp_path, "train/0.png", "test/0.png", "test/1.png")
    assert listed(tmp_path, "train.csv", ["0.png", "1.png"]) == ["train/0.png", "train/1.png"]


def test_a_folder_that_the_table_is_not_named_after_is_named(tmp_path):
    with pytest.warns(UserWarning, match=r"new\.csv names are taken from .*train\.$") as caught:
        listed(touch(tmp_path, "train/0.png"), "new.csv", ["0.png"])
    assert len(caught) == 1


def test_a_stray_workbook_changes_no_folder(tmp_path):
    touch(tmp_path, "train/0.png", "test/1.png", "notes.xlsx")
    with pytest.warns(UserWarning, match="beside the images is left out"):
        assert read_dataset(tmp_path, labelled=False).test.data["X"] == [tmp_path / "test/1.png"]


def test_names_that_two_folders_have_are_refused(tmp_path):
    touch(tmp_path, "cat/0.png", "cat/1.png", "dog/0.png")
    with pytest.raises(DataError, match=r"'0\.png' could be any of .*cat.0\.png, .*dog.0\.png"):
        listed(tmp_path, "d.csv", ["0.png", "1.png", "0.png"])


def test_names_may_lack_their_suffix(tmp_path):
    touch(tmp_path, "train/a1.jpg", "train/b2.png")
    assert listed(tmp_path, "d.csv", ["a1", "b2"], "id", image="id") == ["train/a1.jpg", "train/b2.png"]


def test_images_and_masks_have_their_own_folders(tmp_path):
    (touch(tmp_path, "images/0.png", "masks/0.png") / "d.csv").write_text("file,mask,label\n0.png,0.png,x\n")
    (sample,) = read_dataset(tmp_path / "d.csv").data["X"]
    assert (sample.image, sample.mask) == (tmp_path / "images/0.png", tmp_path / "masks/0.png")


def test_a_table_labels_a_bare_folder_named_train(tmp_path):
    (touch(tmp_path, "train/0.png", "test/0.png") / "train.csv").write_text("filename,label\n0.png,x\n")
    with pytest.warns(UserWarning, match="not in the table.*test"):
        assert read_dataset(tmp_path).data["X"] == [tmp_path / "train/0.png"]


@pytest.mark.parametrize(("stored", "typed"), [("NFD", "NFC"), ("NFC", "NFD"), ("NFD", "NFD")])
@pytest.mark.parametrize("cell", ["été/pièce.png", "pièce.png", "Été\\PIÈCE.PNG"])
def test_names_as_a_mac_or_windows_takes_them(tmp_path, stored, typed, cell):
    name = unicodedata.normalize(stored, "été/pièce.png")
    touch(tmp_path, name, f"__MACOSX/{name}")
    (found,) = listed(tmp_path, "d.csv", [unicodedata.normalize(typed, cell)])
    assert (tmp_path / found).samefile(tmp_path / name)


@pytest.mark.parametrize(("heading", "suffix"), [("id", ".jpg"), ("id", ""), ("image_id", "")])
def test_the_ids_of_a_table_of_labels_may_name_files(tmp_path, heading, suffix):
    wanted = ["images/01.jpg", "images/02.jpg"]
    assert listed(touch(tmp_path, *wanted), "d.csv", [f"01{suffix}", f"02{suffix}"], heading) == wanted
    assert read_dataset(tmp_path).labels.tolist() == ["x", "x"]


def test_a_measurement_names_no_files_and_labels_are_not_dropped_in_silence(tmp_path):
    (touch(tmp_path, "a/1.png", "b/2.png") / "d.csv").write_text("size,label\n1,x\n2,y\n")
    assert read_dataset(tmp_path / "d.csv").roles == {"label": "label"}
    with pytest.warns(UserWarning, match=r"labels in .*d\.csv are left out"):
        assert read_dataset(tmp_path).labels.tolist() == ["a", "b"]
