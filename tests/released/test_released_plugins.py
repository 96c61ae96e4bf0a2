"""Plugins that were written against the release must go on working without an edit."""

import csv
import runpy
import shutil
import sys
import tomllib
from pathlib import Path
from string import Template

import pytest

from cuefusion import load
from tests.test_docs import BLOCK


@pytest.fixture
def install(site, monkeypatch):
    """Puts a plugin's sources first on the path, so that they hide any newer copy that is installed."""

    def install(root):
        project = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"]
        points = project["entry-points"]["cuefusion"]
        for module in [name for name in sys.modules if name.partition(".")[0] in points.values()]:
            monkeypatch.delitem(sys.modules, module)
        monkeypatch.syspath_prepend(root.resolve() / "src")
        site.declare(project["name"], project["version"], points)

    return install


def run_own_tests(root):
    [path] = root.glob("tests/test_*.py")
    tests = [test for name, test in runpy.run_path(str(path)).items() if name.startswith("test_")]
    assert tests
    for test in tests:
        test()


def train_and_predict(cli, recipe):
    """Gives the recipe of the saved model."""
    trained = cli("train", "photos", "--recipe", recipe, "-o", "model.cuefusion")
    assert trained.exit_code == 0, trained.output
    predicted = cli("predict", "model.cuefusion", "photos/red-rows", "photos/blue-columns")
    assert predicted.exit_code == 0, predicted.output
    labels = [row["label"] for row in csv.DictReader(predicted.stdout.splitlines())]
    assert labels == ["red-rows"] * 8 + ["blue-columns"] * 8
    return load("model.cuefusion").to_recipe()


def scaffold(released, name, kind):
    """The package that the release's `new-plugin` wrote."""
    root, package = Path(name), f"cuefusion_{name.replace('-', '_')}"
    cls = name.title().replace("-", "") + kind.title()
    values = {"distribution": name, "name": name, "package": package, "kind": kind, "cls": cls, "summary": "Mine."}
    paths = {
        "pyproject.toml": root / "pyproject.toml",
        "hooks.py": root / "src" / package / "__init__.py",
        f"{kind}.py": root / "src" / package / f"{kind}.py",
        "test.py": root / "tests" / f"test_{package}.py",
    }
    for template, path in paths.items():
        text = (released / "cuefusion" / "scaffold" / "templates" / f"{template}.txt").read_text("utf-8")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(Template(text).substitute(values), "utf-8")
    return root


@pytest.mark.usefixtures("photos")
def test_the_example_plugin(released, install, cli, tmp_path):
    root = shutil.copytree(released / "plugins" / "cuefusion-example", tmp_path / "example")
    install(root)
    run_own_tests(root)
    assert "cuefusion-example:least-squares" in train_and_predict(cli, "moments")
    assert Path(sys.modules["cuefusion_example"].__file__).is_relative_to(root.resolve())


@pytest.mark.parametrize("kind", ["cue", "kernel", "learner", "integrator"])
def test_a_generated_plugin(kind, released, install):
    install(root := scaffold(released, "mine", kind))
    run_own_tests(root)


@pytest.mark.usefixtures("photos")
def test_the_plugin_of_the_tutorial(released, install, cli):
    root = scaffold(released, "color-moments", "cue")
    for _, title, text in BLOCK.findall((released / "docs" / "writing-a-plugin.md").read_text("utf-8")):
        if title:
            Path(title).write_text(text, "utf-8")
    install(root)
    run_own_tests(root)
    assert "color-moments:color-moments" in train_and_predict(cli, "moments.toml")
