"""The built-ins have no privilege that a third party lacks, and what both may use is documented."""

import ast
import re
from pathlib import Path

import pytest

import cuefusion
from cuefusion import api

ROOT = Path(__file__).parent.parent


def imports_under(folder):
    """(file, dotted name) for each import, wherever in the file it stands."""
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((str(path.relative_to(ROOT)), prefix + alias.name) for alias in node.names)


def test_the_core_imports_no_plugin():
    imports = list(imports_under(ROOT / "cuefusion"))
    assert imports
    assert [(path, name) for path, name in imports if name.startswith("cuefusion_")] == []


def test_plugins_import_only_the_public_names_of_the_core():
    public = {"cuefusion", "cuefusion.api"}
    public |= {f"{module.__name__}.{name}" for module in (cuefusion, api) for name in module.__all__}
    used = [
        (path, name)
        for path, name in imports_under(ROOT / "plugins")
        if name.partition(".")[0] == "cuefusion" and "tests" not in Path(path).parts
    ]
    assert used
    assert [(path, name) for path, name in used if name not in public] == []


@pytest.fixture(scope="module")
def reference():
    """The words that the plugin reference sets as code."""
    text = (ROOT / "docs" / "plugin-reference.md").read_text("utf-8")
    return set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", text))))


def test_the_reference_names_the_whole_api(reference):
    assert sorted(set(api.__all__) - reference) == []


@pytest.mark.parametrize("contract", [api.Component, api.Cue, api.Kernel, api.BaseLearner, api.Integrator])
def test_the_reference_names_every_member_of_each_contract(reference, contract):
    assert [name for name in vars(contract) if not name.startswith("_") and name not in reference] == []
