"""Gradient-boosted trees, grown by scikit-learn."""

from functools import cache
from typing import Any

import attrs
import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

from cuefusion.api import Array, Batch, Task
from cuefusion_builtin.learners.fold_trees import FoldTrees, Labelled, TreeLearner
from cuefusion_builtin.learners.forest import Forest
from cuefusion_builtin.validators import optional, positive, whole

_PATIENCE = 10
_LEAST_GAIN = 2e-4
_ROUNDS_WITHOUT_FOLDS = 30
_COLUMNS_AT_A_SPLIT = 0.3


@attrs.frozen
class BoostedTrees(TreeLearner):
    """Histogram gradient boosting on the log-loss. The model is the mean of those of the inner folds.

    Each fold stops once its held-out loss no longer falls. All are then cut to the one number of rounds that suits
    them together, so that no fold's margins are tuned to its own labels.

    Parameters
    ----------
    categorical : tuple of int
        The positions of the columns that hold category codes, counted from 0.
    rounds : int
        The most trees for each class.
    learning_rate : float
        The share of each tree that is added.
    leaves : int, optional
        The most in a tree. By default the square root of the number of rows over 4, from 4 to 64.
    """

    rounds: int = attrs.field(default=500, validator=whole(1))
    learning_rate: float = attrs.field(default=0.15, validator=positive)
    leaves: int | None = attrs.field(default=None, validator=optional(whole(2)))

    def _folds(self, data: Batch, task: Task, splits: list[tuple[Array, Array]]) -> list[FoldTrees]:
        grown = self._grown(self._grow, data, task, splits)
        longest = max(len(losses) for _, losses in grown)
        rounds = 1 + int(np.argmin(sum(np.pad(losses, (0, longest - len(losses)), "edge") for _, losses in grown)))
        if not any(losses.any() for _, losses in grown):
            rounds = longest
        return [
            attrs.evolve(fold, forest=fold.forest.first(rounds * (1 if fold.seen.sum() == 2 else fold.seen.sum())))
            for fold, _ in grown
        ]

    def _grow(self, training: Labelled, held: Labelled, seed: int) -> tuple[Forest, Array]:
        """The trees, and the held-out rows' total loss after each round."""
        from sklearn.ensemble import HistGradientBoostingClassifier  # Prediction does not need it.

        count, stops = len(training.rows), len(held.rows) > 0
        model = HistGradientBoostingClassifier(
            learning_rate=self.learning_rate,
            max_iter=self.rounds if stops else min(self.rounds, _ROUNDS_WITHOUT_FOLDS),
            max_leaf_nodes=self.leaves or int(np.clip(count**0.5 / 4, 4, 64)),
            min_samples_leaf=int(np.clip(count // 40, 1, 10)),
            l2_regularization=1.0,
            max_features=max(_COLUMNS_AT_A_SPLIT, min(3 / training.rows.shape[1], 1.0)),
            early_stopping=stops,
            n_iter_no_change=_PATIENCE,
            tol=_LEAST_GAIN,
            random_state=seed,
        )
        validation = {"X_val": held.rows, "y_val": held.labels, "sample_weight_val": held.weights} if stops else {}
        weights = training.weights / training.weights.mean() if np.ptp(training.weights) else None
        # OpenMP's limit belongs to the calling thread, so each of ours must set it.
        with _thread_pools().limit(limits=1, user_api="openmp"):
            model.fit(training.rows, training.labels, weights, **validation)
        return forest_of(model), -model.validation_score_[1:] * held.weights.sum() if stops else np.zeros(model.n_iter_)


def forest_of(model: Any) -> Forest:
    """A fitted `HistGradientBoostingClassifier`'s log-odds. Only private attributes hold its trees."""
    trees = [predictor.nodes for each_class in model._predictors for predictor in each_class]
    nodes, sizes, width = np.concatenate(trees), [len(tree) for tree in trees], model.n_trees_per_iteration_
    is_leaf = nodes["is_leaf"].astype(bool)
    rounds, classes = np.divmod(np.arange(len(trees)).repeat(sizes)[is_leaf], width)
    values = nodes["value"][is_leaf] + (rounds == 0) * model._baseline_prediction[0, classes]
    cells = values, (np.arange(len(values)), classes + (width == 1))
    leaves = sparse.coo_array(cells, shape=(len(values), max(width, 2)))
    children = np.column_stack([nodes["left"], nodes["right"]])
    return Forest.of_nodes(sizes, nodes["feature_idx"], nodes["num_threshold"], children, is_leaf, leaves)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
