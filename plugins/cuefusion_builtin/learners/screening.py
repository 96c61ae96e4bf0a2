"""Finds the few useful columns among thousands, by a one-way analysis of variance of each."""

import numpy as np
from scipy import sparse

from cuefusion.api import Array, Batch, Task

_FALSE_DISCOVERY_RATE = 0.1
_FEWEST_KEPT = 10


def strongest_columns(data: Batch, task: Task, count: int) -> Array:
    """Ascending positions of the `count` columns whose means differ most between the classes."""
    if data.shape[1] <= count:
        return np.arange(data.shape[1])
    return np.sort(np.argsort(-_explained(data, task), kind="stable")[:count])


def significant_columns(data: Batch, task: Task) -> Array:
    """Ascending positions of the columns that pass Benjamini and Hochberg's rule, or of the best few."""
    from scipy.special import betainc  # Slow to import, and prediction does not need it.

    explained = _explained(data, task)
    order = np.argsort(-explained, kind="stable")
    chance = betainc(max(len(task) - task.n_classes, 1) / 2, (task.n_classes - 1) / 2, 1 - explained[order])
    passed = np.flatnonzero(chance <= _FALSE_DISCOVERY_RATE * np.arange(1, len(order) + 1) / len(order))
    return np.sort(order[: max(passed.max(initial=0) + 1, _FEWEST_KEPT)])


def _explained(data: Batch, task: Task) -> Array:
    """The share of each column's variance that lies between the classes."""
    members = sparse.csr_array((task.weights / task.weights.sum(), (task.labels, np.arange(len(task)))))
    sums, shares = members @ data, members.sum(axis=1)
    sums = sums.toarray() if sparse.issparse(sums) else sums
    means, squares = sums.sum(axis=0), members.sum(axis=0) @ (data * data)
    between = shares @ (sums / shares[:, None] - means) ** 2
    return np.minimum(between / (np.maximum(squares - means**2, 0) + 1e-6 * squares + 1e-30), 1)
