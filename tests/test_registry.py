import json
import shutil
import subprocess
import sys

import entrypoints
import numpy as np
import pytest

from cuefusion import Branch, FusionClassifier, load
from cuefusion.contracts.registry import Registry, registry
from cuefusion.errors import GraphError, ModelFileError, PluginError
from tests.synthetic import table_views

VIEWS, LABELS = table_views(per_class=8)

SQUARES = """
    @attrs.frozen
    class It(Cue):
        takes = "vector"

        def extract(self, sample):
            return sample**2
"""


def hook(body, name="cuefusion_cues", marker="@hookimpl", arguments=""):
    return f"from cuefusion import Entry, hookimpl\n{marker}\ndef {name}({arguments}):\n    {body}"


LISTS_ONE = "return [Entry('squares', 'A summary.', 'acme.part:It')]"


def trained(branch, integrator="das"):
    return FusionClassifier({"a": branch, "b": Branch()}, integrator, cv=3).fit(VIEWS, LABELS)


def test_a_component_is_listed_without_being_imported(site, cli):
    site.provide("acme", "cue", "squares", SQUARES)
    listed = json.loads(cli("list-plugins", "--json").stdout)["components"]
    fields = {"kind": "cue", "name": "squares", "summary": "A summary.", "distribution": "acme", "version": "1.0"}
    assert fields in listed
    assert "acme.part" not in sys.modules
    assert Branch("squares").cue.extract(3) == 9


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("import no_such_module", "No module named 'no_such_module'"),
        ("def (", "SyntaxError"),
        ("raise SystemExit(3)", "SystemExit: 3"),
        (hook("raise SystemExit('no licence')"), "no licence"),
        (hook("yield 1 / 0"), "ZeroDivisionError"),
        (hook(LISTS_ONE, name="cuefusion_cue"), "no hook named 'cuefusion_cue'. Did you mean 'cuefusion_cues'?"),
        (hook(LISTS_ONE, marker=""), "cuefusion_cues must be marked"),
        (hook(LISTS_ONE, arguments="manager"), "manager"),
        (hook("pass"), "provides nothing"),
        (hook("return 7"), "must return a list"),
        (hook("return Entry('a', 'b', 'c:D')"), "must return a list"),
        (hook("return ['abc']"), "three strings, not 'abc'"),
        (hook("return [Entry('a', 'b', dict)]"), "three strings"),
        (hook("return [Entry('a:b', 'b', 'c:D')]"), "'a:b', but a name has only"),
        (hook("return [Entry('a', 'b', 'c.D')]"), "not 'module:Class'"),
        (hook("return [Entry('a', 'b', 'c:D')] * 2"), "'a' twice"),
    ],
)
def test_a_broken_plugin_is_named_and_harms_nothing_else(site, cli, source, reason):
    site.install("acme", source)
    listing = cli("list-plugins")
    assert listing.exit_code == 0
    assert "acme 1.0 did not load" in listing.stdout
    [broken] = json.loads(cli("list-plugins", "--json").stdout)["broken"]
    assert reason in broken["reason"]
    assert not [entry for entry in registry().entries if entry.distribution == "acme"]
    assert cli("describe", "svm").exit_code == 0
    with pytest.raises(PluginError, match="needs acme, which did not load"):
        Branch("acme:squares")
    with pytest.raises(GraphError, match=r"acme 1\.0 did not load"):
        Branch("squares")


def test_training_and_prediction_work_beside_broken_and_noisy_plugins(site, cli, photos):
    site.install("quitter", "raise SystemExit")
    site.install("acme", "print('Welcome!')\n" + hook(LISTS_ONE))
    assert cli("train", photos, "--recipe", "das-coil", "-o", photos.parent / "model").exit_code == 0
    site.restart()
    result = cli("predict", photos.parent / "model", photos / "red-rows" / "0.png")
    assert result.stdout.startswith("input,label")
    assert "Welcome!" in result.stderr


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("import no_such_module", "'acme:squares' failed to load: ModuleNotFoundError"),
        ("raise SystemExit", "'acme:squares' failed to load: SystemExit"),
        ("", "'acme:squares' failed to load: AttributeError"),
        ("It = Kernel", "acme:squares is registered as a cue, but acme.part:It is not one"),
    ],
)
def test_a_broken_component_fails_only_when_it_is_used(site, source, reason):
    site.provide("acme", "cue", "squares", source)
    assert not registry().unavailable
    with pytest.raises(PluginError, match=reason):
        Branch("squares")


FAULTS = {
    "cue": ("Cue", "takes = 'vector'; extract = lambda self, sample: {}", "sample"),
    "kernel": ("Kernel", "compare = lambda self, rows, columns: {}", "(rows @ columns.T)"),
    "learner": ("BaseLearner", "fit = lambda self, *_: self; margins = lambda self, data: {}", "data[:, :3]"),
    "integrator": ("MarginIntegrator", "combine = lambda self, margins: {}", "margins.sum(axis=0)"),
}


@pytest.mark.parametrize("kind", FAULTS)
@pytest.mark.parametrize(
    ("result", "reason"),
    [("{} * np.nan", "NaN"), ("{}[None]", "shape"), ("{} + 1 / 0", "ZeroDivision"), ("exit({})", "SystemExit")],
)
def test_a_component_that_breaks_its_contract_is_named(site, kind, result, reason):
    base, body, sound = FAULTS[kind]
    site.provide("acme", kind, "faulty", f"from sys import exit\nclass It({base}): {body.format(result.format(sound))}")
    with pytest.raises(PluginError, match=f"The {kind} faulty .*{reason}"):
        trained(Branch(), "faulty") if kind == "integrator" else trained(Branch(**{kind: "faulty"}))


def test_a_name_claimed_twice_needs_qualifying(site, cli):
    site.provide("acme", "cue", "squares", SQUARES)
    site.provide("other-maker", "cue", "squares", SQUARES)
    with pytest.raises(GraphError, match="More than one plugin") as refusal:
        Branch("squares")
    assert "'acme:squares'" in str(refusal.value)
    assert "'other-maker:squares'" in str(refusal.value)
    assert type(Branch("Other_Maker:squares").cue).__module__ == "other_maker.part"
    assert "More than one cue is named squares" in cli("list-plugins").stdout
    [clash] = json.loads(cli("list-plugins", "--json").stdout)["clashes"]
    assert sorted(clash["names"]) == ["acme:squares", "other-maker:squares"]


def test_claiming_every_built_in_name_changes_no_default_recipe_or_model(site, tmp_path):
    model = FusionClassifier().fit(VIEWS, LABELS)
    model.save(tmp_path / "model")
    entries = registry().entries
    recipes = {entry.qualified_name for entry in entries if entry.kind == "recipe"}
    hooks = [
        hook(f"return [Entry(name, '', 'no:No') for name in {names}]", f"cuefusion_{kind}s")
        for kind in {entry.kind for entry in entries}
        for names in [{entry.name for entry in entries if entry.kind == kind}]
    ]
    site.install("acme", "\n".join(hooks))
    assert len(registry().clashes()) == len(entries)
    for recipe in recipes:
        FusionClassifier.from_recipe(recipe)
    for same in (load(tmp_path / "model"), FusionClassifier().fit(VIEWS, LABELS)):
        np.testing.assert_array_equal(same.predict_proba(VIEWS), model.predict_proba(VIEWS))


def test_a_distribution_on_the_path_twice_counts_once(site, tmp_path):
    site.provide("acme-cues", "cue", "squares", SQUARES)
    shutil.copytree(site.folder / "acme_cues-1.0.dist-info", tmp_path / "later" / "Acme.Cues-0.9.dist-info")
    points = entrypoints.get_group_all("cuefusion", [str(site.folder), str(tmp_path / "later")])
    assert len(points) == 2
    assert Registry(points).find("cue", "squares").version == "1.0"


def test_damaged_metadata_is_named(site, cli):
    site.declare("acme", "1.0", {"twice": "a", "twice ": "b"})
    assert "acme-1.0.dist-info" in cli("list-plugins").stderr


def test_a_blocked_plugin_is_never_imported(site, cli, monkeypatch):
    site.provide("acme-cues", "cue", "squares", SQUARES)
    site.provide("other", "cue", "squares", SQUARES)
    monkeypatch.setenv("CUEFUSION_BLOCK", "absent, Acme_Cues")
    assert "acme-cues 1.0 did not load: blocked by CUEFUSION_BLOCK" in cli("list-plugins").stdout
    assert "acme_cues" not in sys.modules
    assert type(Branch("squares").cue).__module__ == "other.part"
    with pytest.raises(PluginError, match="blocked by CUEFUSION_BLOCK"):
        Branch("acme-cues:squares")


def test_a_model_names_the_distribution_that_it_lacks(site, tmp_path):
    site.provide("acme", "cue", "squares", SQUARES)
    trained(Branch("squares")).save(tmp_path / "model")
    site.uninstall("acme")
    with pytest.raises(PluginError, match="needs the distribution acme, which is not installed"):
        load(tmp_path / "model")


def test_an_older_state_is_migrated_and_a_newer_one_refused(site, tmp_path):
    first = "@attrs.frozen\nclass It(Cue):\n  power: int = 2\n  takes = 'vector'\n  extract = lambda s, x: x**s.power\n"
    unable = first.replace("power", "exponent") + "  state_version = 2\n"
    second = unable + "  migrate = classmethod(lambda cls, state, version: {'exponent': state['power']})"

    def upgrade(source):
        (site.folder / "acme" / "part.py").write_text(f"import attrs\nfrom cuefusion import Cue\n{source}")
        site.restart()

    site.provide("acme", "cue", "powers", first)
    (model := trained(Branch({"name": "powers", "power": 3}))).save(tmp_path / "old")
    expected = model.predict_proba(VIEWS)
    upgrade(unable)
    with pytest.raises(ModelFileError, match=r"acme:powers.*cannot read state version 1"):
        load(tmp_path / "old")
    upgrade(second)
    np.testing.assert_array_equal(load(tmp_path / "old").predict_proba(VIEWS), expected)
    load(tmp_path / "old").save(tmp_path / "new")
    upgrade(first)
    with pytest.raises(ModelFileError, match=r"acme:powers.*newer"):
        load(tmp_path / "new")


@pytest.mark.parametrize("argument", ["list-plugins", "--help"])
def test_listing_and_help_import_neither_numpy_nor_scikit_learn(argument):
    command = [sys.executable, "-X", "importtime", "-m", "cuefusion", argument]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "sklearn"}
