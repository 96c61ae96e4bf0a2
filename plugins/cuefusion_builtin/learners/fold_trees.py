"""What the tree learners share: each keeps the trees of its folds and averages them, so nothing is fitted twice."""

from collections.abc import Callable
from typing import Self, TypeVar

import attrs
import numpy as np

from cuefusion.api import Array, BaseLearner, Batch, Task, learned, parallel_map
from cuefusion_builtin.learners.forest import Forest
from cuefusion_builtin.learners.tree_encoding import TreeEncoding
from cuefusion_builtin.validators import positions_field

Extra = TypeVar("Extra")


@attrs.frozen(eq=False)
class FoldTrees:
    encoding: TreeEncoding
    forest: Forest
    seen: Array
    """For each class, whether the fold's training rows had it. The forest has a column for each that they had."""

    saved_as = "fold-trees"

    def __call__(self, data: Batch) -> Array:
        values = np.full((data.shape[0], len(self.seen)), np.nan)
        values[:, self.seen] = self.forest(self.encoding(data))
        return values


@attrs.frozen(eq=False)
class Labelled:
    """Encoded rows, with labels numbered among the classes that the fold trains on."""

    rows: Array
    labels: Array
    weights: Array
    weights_given: bool = False


@attrs.frozen
class TreeLearner(BaseLearner):
    categorical: tuple[int, ...] = positions_field()

    folds_: list[FoldTrees] = learned()

    def with_categories(self, positions: tuple[int, ...]) -> Self:
        return attrs.evolve(self, categorical=self.categorical or positions)

    def fit(self, data: Batch, task: Task) -> Self:
        return self.fit_with_folds(data, task)[0]

    def fit_with_folds(self, data: Batch, task: Task) -> tuple[Self, Array]:
        splits = [(train, test) for train, test in task.splits() if np.ptp(task.labels[train])]
        if len(np.unique([label for train, _ in splits for label in np.unique(task.labels[train])])) < task.n_classes:
            splits.append((np.arange(len(task)), np.arange(0)))
        folds, held_out = self._folds(data, task, splits), np.full((len(task), task.n_classes), np.nan)
        for fold, (_, test) in zip(folds, splits, strict=True):
            held_out[test] = self._link(fold(data[test]))
        return attrs.evolve(self, folds_=folds), held_out

    def margins(self, data: Batch) -> Array:
        return self._link(np.nanmean([fold(data) for fold in self.folds_], axis=0))

    def _folds(self, data: Batch, task: Task, splits: list[tuple[Array, Array]]) -> list[FoldTrees]:
        raise NotImplementedError

    def _link(self, values: Array) -> Array:
        """Margins from sums of leaves."""
        return values

    def _grown(
        self,
        grow: Callable[[Labelled, Labelled, int], tuple[Forest, Extra]],
        data: Batch,
        task: Task,
        splits: list[tuple[Array, Array]],
    ) -> list[tuple[FoldTrees, Extra]]:
        """What `grow(training, held out, seed)` gives for each split."""

        def one(number: int) -> tuple[FoldTrees, Extra]:
            train, test = splits[number]
            inner, classes = task.take(train).condensed()
            encoding, rows = TreeEncoding.fit(data[train], inner, self.categorical)
            seen = np.isin(np.arange(task.n_classes), classes)
            test = test[seen[task.labels[test]]]
            held = Labelled(encoding(data[test]), np.searchsorted(classes, task.labels[test]), task.weights[test])
            forest, extra = grow(
                Labelled(rows, inner.labels, inner.weights, task.weights_given), held, (task.seed + number) % 2**31
            )
            return FoldTrees(encoding, forest, seen), extra

        return parallel_map(one, range(len(splits)))
