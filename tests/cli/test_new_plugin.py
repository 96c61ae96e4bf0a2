import re
import runpy
import shlex
import tomllib
from pathlib import Path

import pytest

from cuefusion import load
from tests.test_docs import BLOCK, ROOT


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("name", "kind", "listed"),
    [
        ("glow", "cue", "glow"),
        ("cuefusion-city-block", "kernel", "city-block"),
        ("My_Learner", "learner", "my-learner"),
        ("integrator", "integrator", "integrator"),
    ],
)
def test_a_new_plugin_is_listed_and_passes_its_own_test(site, cli, name, kind, listed):
    assert cli("new-plugin", name, "--kind", kind).exit_code == 0
    site.install_editable(Path(name))
    assert re.search(rf"^{kind} +{listed} ", cli("list-plugins").stdout, re.MULTILINE)
    [test] = Path(name).glob("tests/test_*.py")
    runpy.run_path(str(test))["test_conformance"]()


def test_no_plugin_asks_pip_for_cuefusion(cli):
    cli("new-plugin", "glow")
    for root in (Path("glow"), ROOT / "plugins" / "cuefusion-example"):
        project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
        assert not [name for name in project["dependencies"] if "cuefusion" in name]


@pytest.mark.parametrize("name", ["../up", "two words", "3d", "café", "a--b", "", "numpy", "cuefusion", "builtin"])
def test_an_unusable_name_is_refused(cli, name):
    result = cli("new-plugin", name)
    assert result.exit_code == 2
    assert repr(name) in result.stderr
    assert not list(Path().iterdir())


def test_nothing_is_overwritten(cli):
    cli("new-plugin", "glow")
    Path("glow/README.md").write_text("Mine.")
    Path("file").write_text("Mine.")
    assert "already has files" in cli("new-plugin", "glow").stderr
    assert "Cannot write file" in cli("new-plugin", "file").stderr
    assert Path("glow/README.md").read_text() == Path("file").read_text() == "Mine."


def test_the_tutorial_reaches_a_saved_model_in_twenty_lines(site, cli, photos):
    written = 0
    for language, title, text in BLOCK.findall((ROOT / "docs" / "writing-a-plugin.md").read_text("utf-8")):
        if title:
            before = Path(title).read_text().splitlines() if Path(title).exists() else []
            written += sum(bool(line) and line not in before for line in text.splitlines())
            Path(title).write_text(text)
            site.restart()
        for line in text.splitlines() if language == "sh" else []:
            words = shlex.split(line, comments=True)
            if words[:3] == ["pip", "install", "-e"]:
                site.install_editable(Path(words[3]))
            elif words[0] == "cuefusion":
                written += 1
                assert (result := cli(*words[1:])).exit_code == 0, result.output
    assert written <= 20
    assert "color-moments:color-moments" in load("moments.cuefusion").to_recipe()
