import json
import shutil

import numpy as np
import pytest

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
