import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from cuefusion import FusionClassifier
from cuefusion.cli import main

MANUAL = Path(__file__).parents[3] / "docs" / "deep.md"


@pytest.mark.parametrize(("default", "added"), [("images", "network"), ("text", "meaning")])
def test_a_recipe_is_the_default_with_one_more_branch(default, added):
    deep, classical = (FusionClassifier.from_recipe(name).as_fusion() for name in (f"{default}-deep", default))
    assert deep.branches == {**classical.branches, added: deep.branches[added]}
    assert deep.integrator == classical.integrator


@pytest.mark.parametrize("name", ["images-deep", "text-deep"])
def test_describing_a_recipe_does_not_import_torch(name):
    program = f"import sys, cuefusion; cuefusion.FusionClassifier.from_recipe({name!r}); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


def test_the_manuals_examples_run_with_real_weights(synthetic, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    synthetic["write_class_folders"](Path("photos"), *synthetic["striped_images"](per_class=3))
    text = MANUAL.read_text("utf-8")
    for line in re.findall(r"^cuefusion (.*)", text, re.MULTILINE):
        result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == 0, result.output
    assert "0.png,red-rows," in result.stdout
    names = {}
    for block in re.findall(r"^```py\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        exec(block, names)
    assert names["model"].weights_["network"] > 0
    assert names["answers"].tolist() == ["animal", "food"]
