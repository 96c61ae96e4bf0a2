import json
import shutil

import numpy as np
import pandas as pd
import pytest

from cuefusion import FusionClassifier
from tests.synthetic import table_views


@pytest.fixture
def arrays(tmp_path):
    views, labels = table_views()
    np.savez(tmp_path / "views.npz", **views, y=labels)
    return tmp_path / "views.npz"


def test_it_prints_the_verdict_and_writes_the_report(cli, arrays, tmp_path):
    options = ["--compare", "concatenation", "--integrator", "das", "--folds", 3]
    text = cli("evaluate", arrays, *options, "--report", tmp_path / "report.html")
    result = json.loads(cli("evaluate", arrays, *options, "--json").stdout)
    assert " ".join(text.stdout.split()).startswith(result["verdict"])
    assert (list(result["cues"]), list(result["fusions"]), result["splits"]) == (
        ["a", "b"],
        ["das", "concatenation"],
        3,
    )
    assert f"{result['fusions']['das']['error']:.2%}" in (tmp_path / "report.html").read_text("utf-8")


def test_a_test_folder_is_scored_without_its_copies_of_training_images(cli, photos, tmp_path):
    for number, path in enumerate(sorted(photos.glob("*/*"))):
        target = tmp_path / "split" / ("test" if number % 4 == 0 else "train") / path.parent.name
        target.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, target)
    copy = shutil.copy(path, tmp_path / "split" / "test" / path.parent.name / "copy.png")
    options = ["--recipe", "das-coil", "--compare", "none", "--json"]
    result = json.loads(cli("evaluate", tmp_path / "split", *options).stdout)
    assert (result["samples"], result["left_out"]) == (8, [str(copy)])
    assert cli("evaluate", tmp_path / "split", "--folds", 3).exit_code == 2


def test_bad_options_fail_before_the_work(cli, arrays, tmp_path):
    unwritable = cli("evaluate", arrays, "--report", tmp_path / "absent" / "report.html")
    assert (unwritable.exit_code, unwritable.stdout) == (1, "")
    assert cli("evaluate", arrays, "--compare", "nonsense").exit_code == 2


def test_a_saved_model_is_scored_on_a_table_as_it_stands(cli, tmp_path):
    views, labels = table_views(per_class=40, noise=1.5)
    frame = pd.DataFrame(views["a"], columns=list("pqrst"))
    model = FusionClassifier().fit(frame[:60], labels[:60])
    model.save(tmp_path / "model")
    frame[60:][list("tsrqp")].assign(label=labels[60:]).to_csv(tmp_path / "new.csv", index=False)
    command = "evaluate", tmp_path / "new.csv", "--model", tmp_path / "model"
    result = json.loads(cli(*command, "--json").stdout)
    assert result["fused"]["error"] == pytest.approx((model.predict(frame[60:]) != labels[60:]).mean())
    assert "cannot go with --seed" in cli(*command, "--seed", 0).stderr


def test_a_saved_model_is_scored_on_class_folders_and_names_a_new_one(cli, photos, tmp_path):
    cli("train", photos, "--recipe", "das-coil", "-o", tmp_path / "model")
    cohort = shutil.copytree(photos, tmp_path / "cohort")
    (cohort / "red-rows").rename(cohort / "red_rows")
    done = cli("evaluate", cohort, "--model", tmp_path / "model", "--json", "--report", tmp_path / "report.html")
    result = json.loads(done.stdout)
    assert (result["fused"]["error"], list(result["cues"])) == (0.25, ["color", "shape"])
    assert "'red_rows' (nearest: 'red-rows')" in done.stderr
    assert "never saw" in (tmp_path / "report.html").read_text("utf-8")
