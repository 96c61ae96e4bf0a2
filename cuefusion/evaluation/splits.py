"""The outer splits. No group, and so no image, is ever scored by a model that was trained on it."""

from typing import Any

import attrs
import numpy as np
from sklearn.utils import check_random_state

from cuefusion.arrays import Array
from cuefusion.engine.folds import assign_folds
from cuefusion.engine.problem import Problem
from cuefusion.errors import DataError, GraphError


@attrs.frozen(eq=False)
class Splits:
    """Everything is a position in the problem."""

    pairs: list[tuple[Array, Array]]
    left_out: Array
    """Samples that the user put in a test set, but whose group was in its training set."""

    @property
    def tested(self) -> Array:
        return np.concatenate([test for _, test in self.pairs])


def dealt_splits(problem: Problem, count: int, random_state: Any) -> Splits:
    if count < 2:
        raise GraphError(f"The number of folds is at least 2, and cannot be {count}.")
    if (n_groups := problem.groups.max() + 1) < 3:
        raise DataError(f"With groups and identical samples kept together, the samples come in only {n_groups} pieces.")
    folds = assign_folds(problem.labels, problem.groups, count, check_random_state(random_state).randint(2**31 - 1))
    pairs = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]
    return Splits(pairs, np.array([], dtype=np.intp))


def given_splits(problem: Problem, pairs: Any, count: int) -> Splits:
    """The user's (train, test) pairs, each part a mask or positions among the `count` rows of the data."""
    kept, left_out = [], []
    for pair in pairs:
        train, test = (np.flatnonzero(row_mask(part, count)[problem.samples.rows]) for part in pair)
        if not len(train) or not len(test):
            raise DataError(f"A split has {len(train)} training and {len(test)} test samples, but needs some of each.")
        leaked = np.isin(problem.groups[test], problem.groups[train])
        left_out.append(test[leaked])
        if not leaked.all():
            kept.append((train, test[~leaked]))
    if not kept:
        raise DataError(
            "There is nothing to score: every test sample is in a training sample's group, or is a copy of one. "
            "Test on other groups or, if the overlap is meant, give no groups."
        )
    return Splits(kept, np.unique(np.concatenate(left_out)))


def row_mask(rows: Any, count: int) -> Array:
    mask = np.zeros(count, dtype=bool)
    try:
        mask[rows if isinstance(rows, slice) else np.asarray(rows)] = True
    except (IndexError, ValueError) as error:
        raise DataError(
            f"A test or training set is a mask or positions among the {count} rows of X: {error}"
        ) from error
    return mask
