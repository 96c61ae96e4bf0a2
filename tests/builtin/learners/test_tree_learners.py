import subprocess
import sys

import attrs
import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier

from cuefusion import Branch, FusionClassifier
from cuefusion.api import DataError
from cuefusion_builtin.cues import Ranks
from cuefusion_builtin.learners import BoostedTrees, ExtraTrees, boosted_trees, extra_trees
from cuefusion_builtin.learners.tree_encoding import TreeEncoding
from tests.tasks import task_for

LEARNERS = [BoostedTrees, lambda **settings: ExtraTrees(trees=10, **settings)]


def mixed(n_classes, count=400):
    """Numbers with blanks, a category of 3 values and one of 40, as trees get them in training and afterwards."""
    rng = np.random.default_rng(0)
    table = np.column_stack([rng.normal(size=(2 * count, 3)), rng.integers(0, [3, 40], (2 * count, 2))])
    labels = ((table[:, 0] > 0) + table[:, 3] + (table[:, 4] % 2)).astype(int) % n_classes
    table[rng.random(table.shape) < 0.1] = np.nan
    table[-5:, 3:] = 99
    features = Ranks((3, 4)).fit(table[:count], None, 0).encode(table)
    encoding, rows = TreeEncoding.fit(features[:count], task_for(labels[:count]), (3, 4))
    return rows, labels[:count], np.vstack([rows, encoding(features[count:])])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_arrays_answer_as_scikit_learn_s_boosted_trees_do_after_any_round(n_classes):
    rows, labels, new = mixed(n_classes)
    model = HistGradientBoostingClassifier(max_iter=8, max_leaf_nodes=6).fit(rows, labels)
    forest = boosted_trees.forest_of(model)
    for rounds, expected in enumerate(model.staged_decision_function(new), 1):
        found = forest.first(rounds * model.n_trees_per_iteration_)(new)
        np.testing.assert_allclose(found[:, 1] if n_classes == 2 else found, np.squeeze(expected), atol=1e-5)


@pytest.mark.parametrize("leaf_size", [1, 5, 400])
def test_the_arrays_answer_as_scikit_learn_s_extra_trees_do(leaf_size):
    rows, labels, new = mixed(3)
    model = ExtraTreesClassifier(7, min_samples_leaf=leaf_size, random_state=0).fit(rows, labels)
    for tree in model.estimators_:
        tree.classes_ = np.arange(3)
    np.testing.assert_allclose(extra_trees.forest_of(model.estimators_, 3)(new), model.predict_proba(new), atol=1e-6)


@pytest.mark.parametrize("damage", [{"children": 0}, {"children": -(10**6)}, {"roots": 10**6}, {"columns": -1}])
def test_nodes_that_form_no_tree_are_refused(damage):
    forest = boosted_trees.forest_of(HistGradientBoostingClassifier(max_iter=2).fit(*mixed(2)[:2]))
    with pytest.raises(ValueError, match="do not form trees"):
        attrs.evolve(forest, **{name: np.full_like(getattr(forest, name), value) for name, value in damage.items()})


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_category_of_hundreds_of_values_and_a_blank_are_evidence(learner):
    rng = np.random.default_rng(0)
    codes, blank = rng.integers(0, 200, 3000), rng.random(3000) < 0.3
    labels = np.where(blank, 2, rng.integers(0, 2, 200)[codes])
    table = np.column_stack([codes, np.where(blank, np.nan, rng.normal(size=3000))])
    model = FusionClassifier({"trees": Branch(Ranks(0), learner=learner(categorical=0))}, cv=3)
    assert model.fit(table[:2000], labels[:2000]).score(table[2000:], labels[2000:]) > 0.97


def test_a_category_s_shares_do_not_leak_its_group_s_label():
    groups = np.arange(600) // 6
    labels = np.random.default_rng(0).integers(0, 2, 100)[groups]
    encoding, rows = TreeEncoding.fit(groups[:, None], task_for(labels, groups), (0,))
    assert not rows[:, 1].any()
    assert abs(np.corrcoef(encoding(groups[:, None])[:, 1], labels)[0, 1]) > 0.99


def test_early_stopping_finds_no_skill_in_noise():
    gains = []
    for seed in range(12):
        rng, labels = np.random.default_rng(seed), np.arange(200) % 2
        margins = BoostedTrees().fit_with_folds(rng.normal(size=(200, 5)), task_for(labels))[1]
        gains.append(np.log(2) - np.logaddexp(0, (margins[:, 0] - margins[:, 1]) * (2 * labels - 1)).mean())
    assert np.mean(gains) < 0.003


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_class_of_one_row_has_no_margin_in_its_own_fold_only(learner):
    labels = np.r_[np.arange(40) % 2, 2]
    task, rows = task_for(labels), labels[:, None] + np.random.default_rng(0).normal(0, 0.1, (41, 2))
    fitted, held_out = learner().fit_with_folds(rows, task)
    assert np.array_equal(np.isnan(held_out), (task.folds == task.folds[-1])[:, None] & (np.arange(3) == 2))
    assert np.array_equal(fitted.margins(rows)[:40].argmax(axis=1), labels[:40])


@pytest.mark.parametrize("learner", LEARNERS)
def test_one_useful_column_is_found_in_a_wide_sparse_table(learner):
    labels = np.arange(200) % 2
    rows = sparse.hstack([sparse.random_array((200, 3000), density=0.01, rng=0), labels[:, None]], format="csr")
    assert np.array_equal(learner().fit(rows[:100], task_for(labels[:100])).margins(rows[100:]).argmax(1), labels[100:])


def test_a_category_column_that_the_table_lacks_is_named():
    with pytest.raises(DataError, match="names column 5, but there are only 2"):
        ExtraTrees(5).fit(np.ones((10, 2)), task_for(np.arange(10) % 2))


def test_prediction_imports_none_of_scikit_learn_s_trees(tmp_path):
    rows, labels, _ = mixed(2)
    branches = {
        "boosted": Branch("ranks", learner=BoostedTrees(rounds=3)),
        "extra": Branch("ranks", learner=ExtraTrees(trees=2)),
    }
    FusionClassifier(branches, "das").fit(rows, labels).save(tmp_path / "model")
    program = (
        f"import sys, numpy, cuefusion; cuefusion.load(sys.argv[1]).predict(numpy.ones((1, {rows.shape[1]})));"
        "sys.exit('sklearn.ensemble' in sys.modules or 'sklearn.tree' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program, tmp_path / "model"], check=False).returncode == 0


def test_rows_of_little_weight_hardly_count_in_extra_trees():
    X = np.random.default_rng(0).normal(size=(900, 2))
    truth, is_wrong = X[:, 0] > 0, np.arange(600) % 3 > 0
    model = FusionClassifier({"trees": Branch(learner=ExtraTrees(trees=10))}, cv=3)
    model.fit(X[:600], truth[:600] ^ is_wrong, sample_weight=np.where(is_wrong, 0.001, 1))
    assert model.score(X[600:], truth[600:]) > 0.95
