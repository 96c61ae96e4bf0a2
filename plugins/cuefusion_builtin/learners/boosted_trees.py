"""Gradient-boosted trees, grown by scikit-learn."""

import threading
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
_COLUMNS_AT_A_SPLIT = 0.5
# While it bins, scikit-learn empties and refills the process's warning filters, which two threads must not do at once.
_binning = threading.Lock()


@attrs.frozen
class BoostedTrees(TreeLearner):
    """Histogram gradient boosting on the log-loss. The model is the mean of those of the inner folds.

    Each fold stops once its held-out loss no longer falls. All are then cut to the one number of rounds that suits
    them together, so that no fold's margins are tuned to its own labels.

    Parameters
    ----------
    categorical : tuple of int
        The positions of the columns that hold category codes, counted from 0.
    rounds : int, optional
        The most trees for each class. By default there are about 500 trees in all, and up to 2,000 for a large table.
    learning_rate : float
        The share of each tree that is added.
    leaves : int, optional
        The most in a tree. By default the square root of the number of rows over 4, from 4 to 64.
    """

    rounds: int | None = attrs.field(default=None, validator=optional(whole(1)))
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
        count, stops = len(training.rows), len(held.rows) > 0
        trees_a_round = 1 if (n_classes := training.labels.max() + 1) == 2 else n_classes
        rounds = self.rounds or int(-(-np.clip(count // 40, 500, 2000) // trees_a_round))
        rows, bins = _coarsened(training.rows, int(np.clip(count // 50, 32, 255)))
        model = _booster()(
            learning_rate=self.learning_rate,
            max_iter=rounds if stops else min(rounds, _ROUNDS_WITHOUT_FOLDS),
            max_bins=bins,
            max_leaf_nodes=self.leaves or int(np.clip(count**0.5 / 4, 4, 64)),
            min_samples_leaf=int(np.clip(count // 40, 1, 5)),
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
            model.fit(rows, training.labels, weights, **validation)
        return forest_of(model), -model.validation_score_[1:] * held.weights.sum() if stops else np.zeros(model.n_iter_)


def _coarsened(rows: Array, most: int) -> tuple[Array, int]:
    """Each value as the nearest of at most `most` in its column, and the most that any column has.

    scikit-learn then splits halfway between them. Its own bins take longer than the trees if rows have weights.
    """
    coarse, bins = np.empty(rows.shape, order="F"), 2
    for column, out in zip(rows.T, coarse.T, strict=True):
        ordered = np.sort(column).astype(np.float64)
        if len(values := np.unique(ordered)) > most:
            values = np.unique(ordered[np.linspace(0, len(ordered) - 1, most).round().astype(int)])
        out[:], bins = values[np.searchsorted((values[1:] + values[:-1]) / 2, column)], max(bins, len(values))
    return coarse, bins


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
def _booster() -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier  # Prediction does not need it.

    class Booster(HistGradientBoostingClassifier):  # type: ignore[misc]
        def _bin_data(self, *given: Any, **named: Any) -> Any:
            with _binning:
                return super()._bin_data(*given, **named)

    return Booster


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
