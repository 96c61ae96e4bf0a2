"""The built-ins have no privilege that a third party lacks, and what both may use is documented."""

import ast
import inspect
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


CLASSES = [value for name in api.__all__ if isinstance(value := getattr(api, name), type)]
# Members that the layers of the core share among themselves. Plugins may not count on them.
INTERNAL = {
    "cache", "cache_key", "subject", "sources", "keeps_comparisons", "gram", "narrower_by", "shares_fit",
    "saved_as", "bound", "with_leaves", "learner_cues", "effective_kernel", "name_of", "seconds",
    "joined", "on_support", "plain", "fused_by",
}  # fmt: skip


def members_of(cls):
    own = (base for base in cls.__mro__ if base.__module__.startswith("cuefusion."))
    return {name for base in own for name in (*vars(base), *inspect.get_annotations(base)) if not name.startswith("_")}


@pytest.mark.parametrize("cls", CLASSES, ids=lambda cls: cls.__name__)
def test_every_member_of_the_api_is_documented_or_known_to_be_internal(reference, cls):
    assert sorted(members_of(cls) - reference - INTERNAL) == []


def test_plugins_use_no_internal_member():
    """Types are not known here, so a plugin may have such a name only for an attribute of `self`."""
    private = {
        name for cls in CLASSES for base in cls.__mro__ for name in vars(base) if re.fullmatch(r"_[a-z]\w+", name)
    }
    used = [
        (path.name, node.attr)
        for path in (ROOT / "plugins").rglob("*.py")
        if "tests" not in path.parts
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Attribute)
        and (node.attr in private or (node.attr in INTERNAL and ast.unparse(node.value) != "self"))
    ]
    assert used == []
