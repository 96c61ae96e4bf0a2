import numpy as np
import pytest

from cuefusion import FusionClassifier, Views, load
from cuefusion_builtin.integrators import DASTree, Voting
from cuefusion_builtin.integrators.tree_search import grow
from tests.synthetic import table_views
from tests.tasks import task_for

TREES = ["das-dt", "voting"]


def halves_and_parity(seed):
    """One view tells {0, 1} from {2, 3}, and the other even from odd."""
    labels, noise = np.arange(80) % 4, np.random.default_rng(seed).normal(0, 0.1, (2, 80, 2))
    return {"half": labels[:, None] // 2 + noise[0], "parity": labels[:, None] % 2 + noise[1]}, labels


@pytest.mark.parametrize("integrator", TREES)
def test_each_node_turns_to_the_cue_that_knows_its_split(integrator):
    model = FusionClassifier(integrator=integrator).fit(*halves_and_parity(0))
    assert model.score(*halves_and_parity(1)) == 1
    assert len(model.integrator_.nodes_) == 3
    for node in model.integrator_.nodes_:
        halves_differ = not {label // 2 for label in node.split.left} & {label // 2 for label in node.split.right}
        assert node.shares.argmax() == (0 if halves_differ else 1)


@pytest.mark.parametrize("integrator", [DASTree(), Voting(), DASTree(retrain=False)])
def test_the_best_margin_is_the_leaf_that_the_nodes_lead_to(integrator, tmp_path):
    views, labels = table_views(per_class=30, n_classes=5, noise=1.5)
    train, test = Views(views)[:100], Views(views)[100:]
    model = FusionClassifier(integrator=integrator).fit(train, labels[:100])
    margins = model.decision_function(test)
    assert bool(model.integrator_.specialists_) == integrator.retrain
    # Every other class lost at some node on the way down to it.
    assert ((margins > 0).sum(axis=1) == 1).all()
    model.save(tmp_path / "model")
    assert (load(tmp_path / "model").decision_function(test) == margins).all()


@pytest.mark.parametrize("integrator", TREES)
def test_a_missing_cue_leaves_the_decision_to_the_others(integrator):
    views, labels = table_views(per_class=40, noise=0.3)
    views["a"][::7], views["b"][1::7] = np.nan, np.nan
    model = FusionClassifier(integrator=integrator).fit(Views(views)[:80], labels[:80])
    assert model.score(Views(views)[80:], labels[80:]) > 0.9


@pytest.mark.parametrize("integrator", TREES)
def test_held_out_margins_find_nothing_in_noise(integrator):
    views, labels = table_views(per_class=40, n_classes=5, noise=1e3, names="abc")
    assert FusionClassifier(integrator=integrator).fit(views, labels).model_.held_out.error > 0.72


def test_many_classes_are_split_between_those_that_are_confused():
    # Classes 10 apart are often confused, and no others are.
    labels, rng = np.arange(800) % 40, np.random.default_rng(0)
    logits = 10.0 * (labels[:, None] % 10 == np.arange(40) % 10) + rng.random((800, 40))
    splits = grow(logits[None], task_for(labels))
    assert len(splits) == 39
    assert sum(split.errors == 0 for split in splits) == 9


def test_inspect_prints_the_tree(cli, photos, tmp_path):
    cli("train", photos, "-o", tmp_path / "model", "--recipe", "das-coil", "--integrator", "das-dt")
    nodes = [line for line in cli("inspect", tmp_path / "model").stdout.splitlines() if "} or {" in line]
    assert len(nodes) == 3
    assert all("color + " in line for line in nodes)
