import csv
import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from cuefusion import Branch, FusionClassifier, load
from tests.synthetic import striped_images, table_views, write_class_folders

pytestmark = pytest.mark.usefixtures("short_race")


def rows_of(result):
    return list(csv.DictReader(io.StringIO(result.stdout, newline="")))


@pytest.fixture(scope="module")
def image_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "images.cuefusion"
    FusionClassifier.from_recipe("das-coil").fit(*striped_images()).save(path)
    return path


@pytest.fixture
def tables(tmp_path):
    """A folder with a table for each of two views, in different orders, and one of labels."""
    views, labels = table_views(noise=0.2)
    (folder := tmp_path / "tables").mkdir()
    for seed, (name, values) in enumerate({**views, "labels": labels}.items()):
        frame = pd.DataFrame(values).add_prefix(name) if values.ndim == 2 else pd.DataFrame({"label": values})
        frame.sample(frac=1, random_state=seed).to_csv(folder / f"{name}.csv", index_label="id")
    return folder


@pytest.fixture
def never_trained(monkeypatch):
    monkeypatch.setattr(FusionClassifier, "fit", lambda *_: pytest.fail("the long work began"))


def test_class_folders_with_a_test_part(cli, tmp_path):
    write_class_folders(tmp_path / "data/train", *striped_images())
    paths = write_class_folders(tmp_path / "data/test", *striped_images(per_class=2, seed=1))
    trained = cli("train", tmp_path / "data", "-o", tmp_path / "model", "--recipe", "das-coil")
    assert "4 classes, 32 samples" in trained.stderr
    assert "0.0% error on the 8 test samples" in trained.stderr
    result = cli("predict", tmp_path / "model", tmp_path / "data/test")
    assert result.stdout.startswith("input,label,confidence\n")
    assert {row["input"]: row["label"] for row in rows_of(result)} == {str(path): path.parent.name for path in paths}


def test_a_table_for_each_view(cli, tables, tmp_path):
    said = cli("train", tables, "-o", tmp_path / "model").stderr
    assert "a: 5 columns, b: 5 columns" in said
    assert "Taking the label from 'label', the id from 'id'." in said
    rows = rows_of(cli("predict", tmp_path / "model", tables / "b.csv", tables / "a.csv"))
    assert {row["input"]: row["label"] for row in rows} == {str(row): str(row % 3) for row in range(60)}


def test_a_sample_with_no_cue_keeps_its_row(cli, tables, tmp_path):
    cli("train", tables, "-o", tmp_path / "model")
    (tmp_path / "new.csv").write_text("id,a0,a1,a2,a3,a4\nblank,,,,,\nknown,1,2,3,4,5\n")
    result = cli("predict", tmp_path / "model", tmp_path / "new.csv")
    blank, known = rows_of(result)
    assert blank == {"input": "blank", "label": "", "confidence": "", "error": "it has none of the model's cues"}
    assert (bool(known["label"]), known["error"], result.exit_code) == (True, "", 1)


def test_an_array_file_and_exact_json(cli, tmp_path):
    views, labels = table_views()
    np.savez(tmp_path / "data.npz", **views, y=labels)
    cli("train", tmp_path / "data.npz", "-o", tmp_path / "model")
    records = json.loads(cli("predict", tmp_path / "model", tmp_path / "data.npz", "--json").stdout)
    model = load(tmp_path / "model")
    assert [record["label"] for record in records] == model.predict(views).tolist()
    assert [list(record["probabilities"].values()) for record in records] == model.predict_proba(views).tolist()


def test_a_model_trained_on_an_array_reads_a_table_by_position(cli, tables, tmp_path):
    views, labels = table_views(noise=0.2)
    FusionClassifier().fit(views["a"], labels).save(tmp_path / "model")
    rows = rows_of(cli("predict", tmp_path / "model", tables / "a.csv"))
    assert [row["label"] for row in rows] == [str(int(row["input"]) % 3) for row in rows]


def test_images_beside_numbers(cli, photos, tmp_path):
    paths = sorted(photos.glob("*/*.png"))
    lines = [
        f"{path.relative_to(photos)},{path.parent.name},{len(path.parent.name) + n / 99}"
        for n, path in enumerate(paths)
    ]
    (table := photos / "table.csv").write_text("\n".join(["image,label,size", *lines]))
    cli("train", table, "--view", "record=size", "--keep", "size", "-o", tmp_path / "model")
    paths[0].write_text("damaged")
    strict, lenient = (cli("predict", tmp_path / "model", table, *flag) for flag in ([], ["--skip-unreadable"]))
    assert [row["label"] for row in rows_of(strict)] == ["", *(path.parent.name for path in paths[1:])]
    assert rows_of(lenient)[0]["label"] == paths[0].parent.name
    assert "not an image" in rows_of(lenient)[0]["error"]
    assert strict.exit_code == lenient.exit_code == 1


def test_a_model_trained_on_a_frame_of_images_and_numbers(cli, photos, tmp_path):
    paths = sorted(photos.glob("*/*.png"))
    labels = [path.parent.name for path in paths]
    frame = pd.DataFrame({"photo": list(map(str, paths)), "size": list(map(len, labels))})
    branches = {"color": Branch("color-histogram", columns="photo"), "size": Branch(columns="size")}
    FusionClassifier(branches).fit(frame, labels).save(tmp_path / "model")
    frame.to_csv(tmp_path / "new.csv", index=False)
    paths[0].unlink()
    rows = rows_of(cli("predict", tmp_path / "model", tmp_path / "new.csv", "--image", "photo"))
    assert [row["label"] for row in rows] == ["", *labels[1:]]


def test_unreadable_images_are_listed_together_or_skipped(cli, photos, tmp_path):
    bad = [photos / "blue-rows/a.HEIC", photos / "red-rows/z.jpg"]
    for path in bad:
        path.write_text("not a picture")
    arguments = ("train", photos, "-o", tmp_path / "model", "--recipe", "das-coil")
    refused = cli(*arguments)
    assert (refused.exit_code, (tmp_path / "model").exists()) == (1, False)
    skipped = cli(*arguments, "--skip-unreadable")
    assert (skipped.exit_code, "32 samples" in skipped.stderr) == (0, True)
    assert all(str(path) in result.stderr for path in bad for result in (refused, skipped))


def test_every_input_keeps_its_row(cli, image_model, photos):
    (photos / "empty.png").touch()
    inputs = [photos / "absent.png", photos / "red-rows/0.png", photos / "empty.png", photos / "red-rows/0.png"]
    result = cli("predict", image_model, *inputs)
    assert [row["input"] for row in rows_of(result)] == list(map(str, inputs))
    assert [(row["label"], row["error"][:12]) for row in rows_of(result)] == [
        ("", "No such file"),
        ("red-rows", ""),
        ("", "not an image"),
        ("red-rows", ""),
    ]
    assert result.exit_code == 1


def test_only_formulas_are_escaped_and_only_in_csv(cli, tmp_path):
    escaped = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "\tx", " =1"]
    plain = ["-1", "+2.5", "-", "a=b", "[red]x[/red]", 'a,"b"', "a\rb", "\x1b[31m"]
    values, labels = np.eye(14).repeat(4, axis=0), np.repeat(escaped + plain, 4)
    FusionClassifier().fit(values, labels).save(tmp_path / "model")
    np.savez(tmp_path / "new.npz", X=np.eye(14))
    arguments = ("predict", tmp_path / "model", tmp_path / "new.npz")
    assert [row["label"] for row in rows_of(cli(*arguments))] == [f"'{label}" for label in escaped] + plain
    assert [record["label"] for record in json.loads(cli(*arguments, "--json").stdout)] == escaped + plain


def test_explain_and_abstain(cli, image_model, photos):
    (row,) = rows_of(cli("predict", image_model, photos / "red-rows/0.png", "--explain"))
    contributions = [float(value) for key, value in row.items() if key.endswith("_contribution")]
    assert sum(contributions) == pytest.approx(float(row["lead"]))
    result = cli("predict", image_model, photos, "--abstain", "0.001")
    assert f"Abstained on {sum(not row['label'] for row in rows_of(result))} of 32" in result.stderr


def test_one_class(cli, photos, tmp_path):
    options = ("-o", tmp_path / "model", "--one-class", "--recipe", "das-coil")
    assert "good samples alone" in cli("train", photos, *options).stderr
    assert cli("train", photos / "red-rows", *options, "--false-alarm-rate", "0.2").exit_code == 0
    assert load(tmp_path / "model").false_alarm_rate == 0.2
    rows = rows_of(cli("predict", tmp_path / "model", photos / "blue-columns"))
    assert {(row["label"], float(row["score"]) < 0) for row in rows} == {("anomalous", True)}


@pytest.mark.parametrize("output", ["absent/model", "tables/a.csv/model", "x" * 300])
def test_an_unwritable_output_is_refused_before_training(cli, tables, tmp_path, never_trained, output):
    result = cli("train", tables, "-o", tmp_path / output)
    assert (result.exit_code, "Cannot write" in result.stderr) == (1, True)


def test_the_data_is_not_overwritten(cli, tables, never_trained):
    assert cli("train", *tables.iterdir(), "-o", tables / "a.csv").exit_code == 2


def test_the_wrong_kind_of_input_is_named(cli, image_model, tables, photos, tmp_path):
    cli("train", tables, "-o", tmp_path / "model")
    assert (
        "what the model reads: a (rows of numbers), b (rows of numbers)"
        in cli("predict", tmp_path / "model", photos).stderr
    )
    cli("train", tables / "a.csv", tables / "labels.csv", "--view", "X=a*", "-o", tmp_path / "model")
    assert "what the model reads: X (rows of numbers)" in cli("predict", tmp_path / "model", photos).stderr
    assert "a column named image" in cli("predict", image_model, tables / "a.csv").stderr


def test_predicting_an_image_imports_no_heavy_library(image_model, photos):
    script = (
        "import sys; from cuefusion.cli import main; main(sys.argv[1:], standalone_mode=False); "
        "print({'sklearn', 'pandas', 'matplotlib'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, "predict", image_model, photos / "red-rows/0.png"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.endswith("\nset()\n")
