"""Outputs that are inputs, and streams and machines that fail."""

import os
import subprocess
import sys
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pytest

from cuefusion import FusionClassifier, api, load
from cuefusion.cli import main


def write_table(path, names=("low", "high")):
    rng = np.random.default_rng(0)
    kinds = np.arange(12 * len(names)) % len(names)
    labels = np.array(names)[kinds]
    pd.DataFrame({"width": rng.normal(20 * kinds), "depth": rng.normal(size=len(kinds)), "label": labels}).to_csv(
        path, index=False
    )


def shell(line, **variables):
    done = subprocess.run(
        f"{sys.executable} -m cuefusion {line}", shell=True, capture_output=True, env=os.environ | variables
    )
    return done.returncode, done.stdout.decode("cp1252"), done.stderr.decode("cp1252")


@pytest.fixture
def files(tmp_path, monkeypatch, photos):
    monkeypatch.chdir(tmp_path)
    Path("set").mkdir()
    for name in ("d.csv", "t.csv", "set/train.csv", "set/test.csv", "set/val.csv"):
        write_table(name)
    Path("link").symlink_to("d.csv")
    Path("hard").hardlink_to("d.csv")
    Path("r.toml").write_text(FusionClassifier({"table": "vector"}).to_recipe())
    first, second, *_ = sorted(photos.rglob("*.*"))
    Path("i.png").write_bytes(first.read_bytes())
    Path("mask.png").write_bytes(first.read_bytes())
    Path("list.csv").write_text("image,mask,label\ni.png,mask.png,a\ni.png,mask.png,b\n")
    Path("photo").symlink_to(second)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("command", ["train -o", "evaluate --report"])
@pytest.mark.parametrize(
    ("output", "data"),
    [
        ("d.csv", "d.csv"),
        ("absent/../d.csv", "d.csv"),
        ("link", "d.csv"),
        ("hard", "link"),
        ("t.csv", "d.csv --test t.csv"),
        ("r.toml", "d.csv --recipe r.toml"),
        ("set/test.csv", "set"),
        ("set/val.csv", "set"),
        ("photo", "photos"),
        ("i.png", "list.csv"),
        ("mask.png", "list.csv"),
    ],
)
def test_an_input_is_refused_as_an_output_before_the_work(cli, files, monkeypatch, command, output, data):
    monkeypatch.setattr("cuefusion.engine.problem.Problem.pose", None)
    result = cli(*command.split(), output, *data.split())
    assert result.exit_code == 2
    assert f"Cannot write {output}: it is" in result.stderr


def test_an_earlier_output_in_the_data_folder_is_replaced(cli, files):
    Path("set/val.csv").unlink()
    assert [cli("train", "set", "-o", "set/model").exit_code for _ in range(2)] == [0, 0]


def test_a_program_may_save_a_model_over_the_file_that_it_came_from(cli, files):
    cli("train", "d.csv", "-o", "model")
    load("model").save("model")
    assert list(load("model").classes_) == ["high", "low"]


@pytest.mark.parametrize(("kind", "read"), [(click.Path(exists=True), len), (str, api.read_dataset)])
def test_a_plugins_command_cannot_replace_its_input(cli, files, monkeypatch, kind, read):
    @click.command()
    @click.argument("source", type=kind)
    def command(source):
        read(source)
        with api.replacing("hard") as file:
            file.write(b"lost")

    monkeypatch.setattr(type(main), "resolve_command", lambda self, ctx, args: ("copy", command, args[1:]))
    assert "it is the input d.csv" in cli("copy", "d.csv").stderr
    assert Path("hard").samefile("d.csv")


def test_a_chart_cannot_replace_an_image_of_the_experiments(cli, files):
    Path("data/caltech/background").mkdir(parents=True)
    Path("i.png").rename(image := "data/caltech/background/1.png")
    assert "it is an input" in cli("reproduce", "data", "--table", "figure-3", "--chart", image).stderr


@pytest.mark.parametrize(
    ("names", "scored"),
    [
        (("low", "high", "High."), "0.0% error on the 24 test samples whose"),
        (("low.", "High."), "Those samples are not scored"),
    ],
)
def test_test_labels_that_training_never_saw_are_named_and_not_scored(cli, files, names, scored):
    write_table("t.csv", names)
    said = cli("train", "d.csv", "--test", "t.csv", "-o", "model").stderr
    assert "'High.' (nearest: 'high')" in said
    assert scored in said
    assert "100.0%" not in said


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
class TestStreams:
    def test_the_report_outlives_a_failed_print(self, files):
        status, _, said = shell("evaluate d.csv --recipe r.toml --compare none --report r.html > /dev/full")
        assert status == 1
        assert said.endswith("Wrote r.html\nError: Cannot write to standard output: No space left on device.\n")

    @pytest.mark.parametrize("redirection", ["2> /dev/full", ">&- 2>&-"])
    def test_training_needs_no_streams(self, files, redirection):
        assert shell(f"train d.csv --recipe r.toml -o model {redirection}")[0] == 0
        assert list(load("model").classes_) == ["high", "low"]

    def test_a_closed_stream_is_named(self):
        assert shell("--help >&-") == (1, "", "Error: Cannot write to standard output: It is closed.\n")

    def test_what_the_encoding_lacks_is_escaped(self, cli, files):
        write_table("d.csv", ("猫", "é"))
        cli("train", "d.csv", "-o", "model")
        status, shown, _ = shell("inspect model", PYTHONIOENCODING="cp1252")
        assert (status, "\\u732b" in shown, "é" in shown) == (0, True, True)


def test_too_little_memory_is_one_line(cli, files, monkeypatch):
    monkeypatch.setattr(FusionClassifier, "fit", lambda *_, **__: np.empty(2**58))
    result = cli("train", "d.csv", "-o", "model")
    assert result.exit_code == 1
    assert result.stderr.splitlines()[-1].startswith("Error: There is not enough memory (Unable to allocate")


def test_a_path_object_in_the_import_path_is_harmless():
    code = "import sys, pathlib; sys.path.append(pathlib.Path()); import cuefusion.cli as c; c.main(['list-plugins'])"
    assert b"receptive-field-histogram" in subprocess.check_output([sys.executable, "-c", code])


def test_code_runs_when_its_cache_cannot_be_read_or_saved(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    double = api.compiled(lambda x: 2 * x)
    (folder,) = (tmp_path / "cache").iterdir()
    folder.rmdir()
    folder.touch()
    assert double(21) == 42
