"""Splits a set of classes in two, again and again, where they are least confused (Leibe and Schiele 2003)."""

from functools import cache

import attrs
import numpy as np

from cuefusion.api import Array, Task, softmax

_MOST_CLASSES_TO_ENUMERATE = 10
_SPECTRAL_ORDERS = 3


@attrs.frozen
class Split:
    """Two groups of classes, as ascending positions. The left one has the first class."""

    left: tuple[int, ...]
    right: tuple[int, ...]
    errors: float = attrs.field(eq=False)
    """The weight of the samples that were sent to the wrong side."""

    saved_as = "split"

    @property
    def sides(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        return self.left, self.right


def grow(logits: Array, task: Task) -> list[Split]:
    """The splits of a tree over the task's classes, each before those below it.

    `logits` is (judges, samples, classes), calibrated and out of fold. A node takes the split with the fewest errors
    under any one judge, and of equals, the one with the least probability across it for each pair of classes.
    """
    splits, pending = [], [tuple(range(task.n_classes))]
    while pending:
        if len(classes := pending.pop()) > 1:
            splits.append(_best_split(logits, task, np.array(classes)))
            pending += reversed(splits[-1].sides)
    return splits


def _best_split(logits: Array, task: Task, classes: Array) -> Split:
    rows = np.flatnonzero(np.isin(task.labels, classes))
    labels, weights, count = np.searchsorted(classes, task.labels[rows]), task.weights[rows], len(classes)
    cells = (labels[:, None] * count + np.arange(count)).ravel()
    found = []
    for scores in logits[:, rows[:, None], classes]:
        mistakes = np.bincount(labels * count + scores.argmax(axis=1), weights, count * count).reshape(count, count)
        doubts = np.bincount(cells, (softmax(scores) * weights[:, None]).ravel(), count * count).reshape(count, count)
        sides = _all_splits(count) if count <= _MOST_CLASSES_TO_ENUMERATE else _likely_splits(mistakes + doubts)
        errors = _crossing(mistakes, sides).round(9)
        closeness = _crossing(doubts, sides) / (sides.sum(axis=1) * (~sides).sum(axis=1))
        best = np.lexsort((closeness, errors))[0]
        found.append((errors[best], closeness[best], sides[best] == sides[best, 0]))
    fewest, _, left = min(found, key=lambda candidate: candidate[:2])
    return Split(tuple(classes[left].tolist()), tuple(classes[~left].tolist()), float(fewest))


def _crossing(confusion: Array, sides: Array) -> Array:
    """How much of the confusion lies between the two sides, for each row of `sides`."""
    return ((sides @ (confusion + confusion.T)) * ~sides).sum(axis=1)


@cache
def _all_splits(count: int) -> Array:
    return (np.arange(1, 2 ** (count - 1))[:, None] >> np.arange(count)) % 2 == 1


def _likely_splits(confusion: Array) -> Array:
    """Each class against the rest, and every cut along the first eigenvectors of the confusion graph's Laplacian."""
    affinity = confusion + confusion.T
    vectors = np.linalg.eigh(np.diag(affinity.sum(axis=1)) - affinity)[1][:, 1 : _SPECTRAL_ORDERS + 1]
    ranks = vectors.argsort(axis=0).argsort(axis=0).T
    cuts = ranks[:, None, :] < np.arange(2, len(confusion) - 1)[:, None]
    return np.vstack([np.eye(len(confusion), dtype=bool), *cuts])
