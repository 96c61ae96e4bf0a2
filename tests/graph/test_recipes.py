import tomllib

import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

from cuefusion import Branch, CuefusionError, FusionClassifier
from cuefusion.contracts.fingerprints import fingerprint
from cuefusion.contracts.registry import registry
from cuefusion.errors import GraphError
from cuefusion.graph.branch import Fusion
from cuefusion.graph.recipes import MAX_NESTING, Recipe, read_recipe, recipe_text, write_recipe
from tests.limits import run_capped
from tests.test_model_file import NOISE, places

SHIPPED = [entry.qualified_name for entry in registry().entries if entry[0::4] == ("recipe", "cuefusion")]
POSITIVE = st.floats(1e-9, 1e9)
NAMES = st.text(min_size=1, max_size=6).filter(lambda name: "__" not in name) | st.sampled_from(["branches", "cue"])


def named(kind):
    adapters = ("function", "transformer", "sklearn")
    found = [entry for entry in registry().entries if (entry.kind, entry.distribution) == (kind, "cuefusion")]
    return st.sampled_from([entry.qualified_name for entry in found if entry.name not in adapters])


BRANCHES = st.builds(
    Branch,
    st.sampled_from(["vector", "pixels"])
    | st.fixed_dictionaries({"name": st.just("color-histogram"), "bins": st.integers(2, 16)}),
    st.none() | named("kernel") | st.fixed_dictionaries({"name": st.just("rbf"), "gamma": POSITIVE}),
    named("learner") | st.fixed_dictionaries({"name": st.just("svm"), "C": st.lists(POSITIVE, min_size=1, max_size=3)}),
    view=st.none() | st.text(max_size=4),
    columns=st.none() | st.lists(st.integers(-5, 5) | st.text(max_size=4), min_size=1, max_size=3),
)


def fusions(nodes):
    return st.builds(Fusion, st.dictionaries(NAMES, nodes, min_size=1, max_size=3), named("integrator"))


OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "cv": st.integers(2, 20),
        "random_state": st.none() | st.integers(0, 2**32 - 1),
        "class_weight": st.just("balanced")
        | st.dictionaries(st.text(max_size=3), POSITIVE, min_size=1)
        | st.dictionaries(st.integers(-9, 9), POSITIVE, min_size=1),
    },
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("recipes") / "recipe.toml"

    def read(text):
        path.write_bytes(text.encode())
        return read_recipe(path)

    return read


@settings(max_examples=80)
@given(st.builds(Recipe, fusions(st.recursive(BRANCHES, fusions, max_leaves=4)), OPTIONS))
def test_any_graph_survives_exactly(read, recipe):
    again = read(write_recipe(recipe))
    assert (fingerprint(again.graph), again.options) == (fingerprint(recipe.graph), recipe.options)


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_recipes_survive_exactly(read, name):
    recipe = read_recipe(name)
    assert fingerprint(read(write_recipe(recipe))) == fingerprint(recipe)


def assert_refused_or_valid(read, text):
    try:
        recipe = read(text)
    except CuefusionError:
        return
    assert write_recipe(read(write_recipe(recipe))) == write_recipe(recipe)


@settings(max_examples=300)
@given(st.sampled_from(SHIPPED), st.data(), NOISE | st.dates())
def test_a_changed_value(read, name, data, noise):
    table = {"cv": 3, "class_weight": {"a": 2}, "random_state": 1} | tomllib.loads(recipe_text(name))
    container, key = data.draw(st.sampled_from(list(places(table))))
    if noise is None:
        del container[key]
    else:
        container[key] = noise
    assert_refused_or_valid(read, tomli_w.dumps(table))


@settings(max_examples=150)
@given(st.sampled_from(SHIPPED), st.randoms(use_true_random=False), st.text('[]{}=".,#\n a1', max_size=2))
def test_a_slip_of_the_keyboard(read, name, random, typed):
    text = write_recipe(read_recipe(name))
    at = random.randrange(len(text))
    assert_refused_or_valid(read, text[:at] + typed + text[at + 1 :])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('integrater = "das"\n[branches.a]', "'integrater'. Did you mean 'integrator'"),
        ("[branch.a]", "Did you mean 'branches'"),
        ('[branches.a]\nkernal = "rbf"', r"\[branches.a\].*Did you mean 'kernel'"),
        ('[branches.a]\nkernel = { name = "rbf", gama = 1 }', "Did you mean 'gamma'"),
        ('[branches.a]\ncue = "colour-histogram"', "Did you mean 'color-histogram'"),
        ('cv = "3"\n[branches.a]', "cv is the number of inner folds"),
        ("random_state = -1\n[branches.a]", "random_state is a whole number"),
        ("branches.a = 0", "must be a table"),
        ("", "at least one"),
        ("[branches.a", "not valid TOML"),
    ],
)
def test_a_mistake_is_named(read, text, cause):
    with pytest.raises(GraphError, match=cause):
        read(text)


def test_a_windows_file_without_a_suffix(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").write_bytes("\ufeffcv = 3\r\n[branches.a]\r\n".encode())
    assert FusionClassifier.from_recipe("./mine").cv == 3


def test_recipes_over_the_limits_are_refused_in_little_memory_and_time(tmp_path):
    def nested(levels):
        return f"[{'.'.join(['branches.a'] * levels)}]"

    texts = [nested(MAX_NESTING), nested(MAX_NESTING + 1), nested(80_000), "a = " + "[" * 10**5, "#" * 10**7]
    for number, text in enumerate(texts):
        (tmp_path / str(number)).write_text(text)
    accepted, *refusals = run_capped("cuefusion.graph.recipes", "read_recipe", sorted(tmp_path.iterdir()))
    assert accepted == "accepted"
    assert ["limit of" in message for message in refusals] == [True] * 4
