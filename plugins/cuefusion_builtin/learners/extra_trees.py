"""Extremely randomised trees (Geurts, Ernst and Wehenkel 2006), grown by scikit-learn."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from cuefusion.api import Array, Batch, Task
from cuefusion_builtin.learners.fold_trees import FoldTrees, Labelled, TreeLearner
from cuefusion_builtin.learners.forest import Forest
from cuefusion_builtin.validators import optional, whole

_MOST_ROWS_A_TREE = 20_000
_COLUMNS_AT_A_SPLIT = 0.33
_LIGHTEST_LEAF = 0.5
# A class that no tree votes for is unlikely, not impossible.
_DOUBT = 0.03


@attrs.frozen
class ExtraTrees(TreeLearner):
    """A forest whose splits are the best of a few drawn at random. Margins are logarithms of its votes.

    The model holds the trees of all the inner folds. Each tree sees 20,000 rows at most.

    Parameters
    ----------
    categorical : tuple of int
        The positions of the columns that hold category codes, counted from 0.
    trees : int, optional
        How many in each fold. By default 30 for two classes, and 60 for more, whose shares of the votes are smaller.
    leaf_size : int
        The fewest rows in a leaf.
    """

    trees: int | None = attrs.field(default=None, validator=optional(whole(1)))
    leaf_size: int = attrs.field(default=1, validator=whole(1))

    def _folds(self, data: Batch, task: Task, splits: list[tuple[Array, Array]]) -> list[FoldTrees]:
        return [fold for fold, _ in self._grown(self._grow, data, task, splits)]

    def _link(self, values: Array) -> Array:
        return np.log(values + _DOUBT)

    def _grow(self, training: Labelled, held: Labelled, seed: int) -> tuple[Forest, None]:
        from sklearn import config_context
        from sklearn.tree import ExtraTreeClassifier  # Prediction does not need it.

        rng, (count, width), trees = np.random.RandomState(seed), training.rows.shape, []
        columns = max(round(_COLUMNS_AT_A_SPLIT * width), min(width, 2))
        # A row of little weight must not have a leaf to itself, where it would count as much as any.
        shares = training.weights / training.weights.sum()
        least_share = _LIGHTEST_LEAF * shares @ shares if training.weights_given else 0.0
        settings = {
            "min_samples_leaf": self.leaf_size,
            "min_weight_fraction_leaf": least_share,
            "max_features": columns,
        }
        for _ in range(self.trees or (30 if training.labels.max() == 1 else 60)):
            some = np.sort(rng.choice(count, _MOST_ROWS_A_TREE, False)) if count > _MOST_ROWS_A_TREE else slice(None)
            tree, rows = ExtraTreeClassifier(random_state=rng, **settings), np.asfortranarray(training.rows[some])
            weights = training.weights[some] if np.ptp(training.weights) else None
            with config_context(skip_parameter_validation=True, assume_finite=True):
                trees.append(tree.fit(rows, training.labels[some], weights, check_input=False))
        return forest_of(trees, training.labels.max() + 1), None


def forest_of(trees: Sequence[Any], n_classes: int) -> Forest:
    """The mean probabilities of scikit-learn's fitted trees, whose classes are numbered from 0."""

    def gathered(name: str) -> Array:
        return np.concatenate([getattr(tree.tree_, name) for tree in trees])

    def votes(tree: Any) -> Array:
        own = tree.tree_.value[tree.tree_.children_left < 0, 0]
        shares = np.zeros((len(own), n_classes), np.float32)
        shares[:, tree.classes_] = own / len(trees)
        return shares

    children = np.column_stack([gathered("children_left"), gathered("children_right")])
    nodes = gathered("feature"), gathered("threshold"), children, children[:, 0] < 0
    return Forest.of_nodes([tree.tree_.node_count for tree in trees], *nodes, np.vstack(list(map(votes, trees))))
