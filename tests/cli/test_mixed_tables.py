"""Tables with several kinds of column, from their files to the answers."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from cuefusion import FusionClassifier, Views, load
from cuefusion.data.datasets import read_dataset
from cuefusion.errors import DataError
from tests.synthetic import mixed_table

pytestmark = pytest.mark.usefixtures("short_race")


def answers(result):
    assert result.stdout, result.stderr
    return pd.read_csv(io.StringIO(result.stdout))


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(name, count, seed=0, photos=None):
    frame, labels = mixed_table(count, seed, photos)
    if photos:
        frame["photo"] = frame.photo.str.removeprefix(f"{photos}/")
    frame.assign(label=labels).to_csv((photos / name) if photos else name, index=False)
    return frame, labels


def test_a_table_trains_and_predicts_as_it_is(cli, tmp_path):
    (folder := tmp_path / "parts").mkdir()
    written("old.csv", 320, photos=folder)
    _, labels = written("new.csv", 60, 1, folder)
    trained = cli("train", "parts/old.csv", "-o", "model", "--recipe", "das-coil", "--test", "parts/new.csv")
    taken = ["numbers: size", "categories: line", "dates: day", "text: note", "image: photo"]
    for said in (trained.stderr, cli("inspect", "model").stdout):
        assert all(f"Columns taken for {columns}\n" in said for columns in taken)
    assert "hold ids, and are not features: 'serial'" in trained.stderr
    assert "on the 60 test samples" in trained.stderr
    assert (answers(cli("predict", "model", "parts/new.csv")).label == labels).mean() > 0.9

    (folder / "1-2.png").write_text("no image")
    result = cli("predict", "model", "parts/new.csv", "--skip-unreadable", "--explain")
    assert answers(result).error.notna().tolist() == [row == 2 for row in range(60)]
    assert answers(result).label.notna().all()


def test_a_file_gives_the_model_that_its_dataframe_does(cli):
    frame, labels = written("old.csv", 120)
    new, _ = written("new.csv", 10, 1)
    cli("train", "old.csv", "-o", "model")
    with pytest.warns(UserWarning, match="serial"):
        direct = FusionClassifier().fit(frame, labels)
    np.testing.assert_allclose(load("model").predict_proba(new), direct.predict_proba(new), atol=1e-5)


def test_evaluate_scores_each_kind_of_column_and_writes_a_report(cli, tmp_path):
    written("old.csv", 130, photos=tmp_path)
    result = cli("evaluate", "old.csv", "--recipe", "das-coil", "--folds", 2, "--json", "--report", "report.html")
    assert result.exit_code == 0
    assert all(f'"{name}"' in json.dumps(json.loads(result.stdout)) for name in ("table", "note", "photo"))
    assert "<img" in (tmp_path / "report.html").read_text()


def test_a_small_file_is_read_as_training_was(cli, tmp_path):
    rows = [f"{['007', '7.0', 'X1'][n % 3]},{['cat', 'dog'][n % 3 == 0]},{n % 7},${n % 5}" for n in range(60)]
    (tmp_path / "old.csv").write_text("\n".join(["category,target,zip,price", *rows]))
    (tmp_path / "new.csv").write_text("target,zip,price,category\n,1,$2,007\n,1,2,7.0\n")
    trained = cli("train", "old.csv", "-o", "model", "--label", "target", "--kind", "zip=categories")
    assert "taken for categories: category, zip\n" in trained.stderr
    assert answers(cli("predict", "model", "new.csv")).label.tolist() == ["dog", "cat"]


@pytest.mark.parametrize(
    ("option", "message"),
    [("line", "zip=categories"), ("line=colour", "No input is named 'colour'"), ("lime=text", "no column 'lime'")],
)
def test_a_faulty_kind_is_named(cli, option, message):
    written("old.csv", 40)
    result = cli("train", "old.csv", "-o", "model", "--kind", option)
    assert result.exit_code
    assert message in result.stderr


def test_every_column_that_is_named_an_image_is_used(cli, tmp_path):
    frame, labels = mixed_table(40, photos=tmp_path)
    for path in frame.photo:
        (tmp_path / path).rename(path.removesuffix(".png"))
    bare = frame.photo.str.removesuffix(".png")
    pd.DataFrame({"top": bare, "side": bare, "label": [one[-1] for one in labels]}).to_csv("t.csv")
    cli("train", "t.csv", "-o", "model", "--image", "top", "--image", "side", "--recipe", "das-coil")
    assert set(load("model").weights_) == {"top", "side"}
    assert answers(cli("predict", "model", "t.csv")).label.tolist() == [int(one[-1]) for one in labels]


def test_names_of_files_that_are_elsewhere_are_no_feature(tmp_path):
    (tmp_path / "t.csv").write_text("source,size,label\na.png,1.5,x\nb.png,2.5,y\n")
    with pytest.warns(UserWarning, match="name files that are not beside it.*'source'"):
        assert list(read_dataset("t.csv").data["X"]) == ["size"]


def test_a_path_and_a_mask_that_name_no_files_are_features(tmp_path):
    (tmp_path / "t.csv").write_text("path,mask,label\n/shop/cart,yes,x\n/shop/help,no,y\n")
    assert read_dataset("t.csv").data["X"].to_dict("list") == {
        "path": ["/shop/cart", "/shop/help"],
        "mask": ["yes", "no"],
    }


def test_a_test_part_may_lack_a_view_and_labels_may_go_by_row(cli, tmp_path):
    rng, labels = np.random.default_rng(0), np.array(["a", "b"] * 15)
    for part, views in {"train": ["rna", "mirna", "protein"], "test": ["rna", "mirna"]}.items():
        pd.DataFrame({"subtype": labels}).to_csv(f"{part}_subtype.csv")
        for view in views:
            values = {f"{view}{n}": rng.normal(9 * (labels == "a")) for n in range(3)}
            pd.DataFrame({"key": [f"{part}{n}" for n in range(30)], **values}).to_csv(f"{part}_{view}.csv", index=False)
    said = cli("train", tmp_path, "--label", "subtype", "-o", "model").stderr
    assert "train_protein: 3 columns" in said
    assert "0.0% error on the 30 test samples" in said


def test_a_model_of_a_list_of_texts_reads_a_table(cli):
    frame, labels = mixed_table(60)
    sounds = [label[-1] for label in labels]
    FusionClassifier().fit(Views({"note": frame.note.tolist()}), sounds).save("model")
    frame.to_csv("new.csv", index=False)
    assert answers(cli("predict", "model", "new.csv")).label.astype(str).tolist() == sounds


def test_texts_may_have_commas_and_several_lines(tmp_path):
    texts = ["Well, fine.\nWould buy again", "No,\nno,\nnever", 'It said "big",\n\nit was not', "ok"]
    pd.DataFrame({"review": texts, "label": list("abab")}).to_csv("t.csv", index=False)
    assert read_dataset("t.csv").data["X"].review.tolist() == texts


def test_thousands_are_read_where_they_cannot_be_decimals(tmp_path):
    (tmp_path / "t.csv").write_text('pay,label\n"1,200",a\n950,b\n"2,300,000",a\n')
    assert read_dataset("t.csv").data["X"].pay.tolist() == [1200, 950, 2300000]
    (tmp_path / "t.csv").write_text('pay,label\n"1,200",a\n950,b\n')
    with pytest.raises(DataError, match=r"line 2.*--decimal"):
        read_dataset("t.csv")
    assert read_dataset("t.csv", decimal=".").data["X"].pay.tolist() == [1200, 950]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("visits", "subjects", "ids", "options"),
    [
        ("subject,pulse,label", "subject,sex", [], {}),
        ("id,patient_id,pulse,label", "patient_id,sex", "1234", {}),
        ("id,subject_id,pulse,label", "id,sex", "1234", {}),
        ("id,pulse,label", "id,sex", [], {}),
        ("customer,pulse,label", "customer,sex", [], {"id": "customer"}),
        ("customer,pulse,label", "customer,sex", [], {"group": "customer"}),
    ],
)
def test_visits_join_their_subjects(tmp_path, visits, subjects, ids, options):
    rows = ["2,60.5,a", "1,70.5,b", "2,80.5,a", "3,90.5,b"]
    rows = [f"{key},{row}" for key, row in zip(ids, rows, strict=True)] if ids else rows
    (tmp_path / "visits.csv").write_text("\n".join([visits, *rows]))
    (tmp_path / "subjects.csv").write_text(f"{subjects}\n3,x\n1,f\n2,m\n")
    dataset = read_dataset(["subjects.csv", "visits.csv"], **options)
    assert dataset.data["subjects"].sex.tolist() == list("mfmx")
    assert dataset.data["visits"].pulse.tolist() == [60.5, 70.5, 80.5, 90.5]
    assert dataset.groups.tolist() == list("2123")


@pytest.mark.parametrize("own_id", ["", "id"])
def test_a_column_of_subjects_goes_before_the_numbers_of_rows(tmp_path, own_id):
    (tmp_path / "visits.csv").write_text("id,patient,pulse,label\n1,2,60.5,a\n2,1,70.5,b\n3,2,80.5,a\n")
    (tmp_path / "people.csv").write_text(f"{own_id},patient,sex\n1,1,f\n2,2,m\n")
    assert read_dataset(["visits.csv", "people.csv"]).data["people"].sex.tolist() == list("mfm")


@pytest.mark.parametrize("visits", [[7, 4, 99], [7, 4, *range(100, 140), 99]])
def test_new_visits_find_their_subjects_as_in_training(cli, visits):
    rng, subject = np.random.default_rng(0), np.repeat(np.arange(40), 3)
    people = pd.DataFrame({"client": range(40), "age": rng.normal(40 + 30 * (np.arange(40) % 2), 3)})
    people.assign(label=np.arange(40) % 2).to_csv("people.csv", index=False)
    pd.DataFrame({"client": subject, "pulse": rng.normal(size=120)}).to_csv("visits.csv", index=False)
    assert (
        "120 samples in 40 groups"
        in cli("train", "visits.csv", "people.csv", "-o", "model", "--group", "client").stderr
    )
    pd.DataFrame({"client": visits, "pulse": 0.5}).to_csv("new.csv", index=False)
    result = cli("predict", "model", "people.csv", "new.csv")
    assert f"no row for these subjects: {visits[2]}" in result.stderr
    assert (len(answers(result)), *answers(result).label[:2]) == (len(visits), 1, 0)
