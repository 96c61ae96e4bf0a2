"""Pools a view's margins over the classes that it cannot tell apart.

A view that sees one part of the label still ranks the classes which share that part, by noise. In a sum of such views
the noise can outweigh the parts. Fisher's discriminant of the out-of-fold margins keeps only what parts the classes.
"""

from typing import Self

import attrs
import numpy as np

from cuefusion.api import Array, Task, fill_missing

# Two views with a part each make four classes. With many classes, or few samples of each, the means are too noisy.
_FEWEST_CLASSES, _MOST_CLASSES, _FEWEST_OF_EACH = 4, 64, 5
_SHRINKAGE = 0.01


@attrs.frozen(eq=False)
class Discriminant:
    """Linear discriminant analysis of margins, with equal priors."""

    coefficients: Array
    offsets: Array

    saved_as = "discriminant"

    @classmethod
    def fit(cls, margins: Array, task: Task) -> Self:
        judged, n_classes = ~np.isnan(margins).all(axis=1), task.n_classes
        rows, members = fill_missing(margins[judged]), np.eye(n_classes)[task.labels[judged]]
        means = members.T @ rows / np.maximum(members.sum(axis=0), 1)[:, None]
        residuals = rows - members @ means
        within = residuals.T @ residuals / max(len(rows), 1)
        spread = np.mean(within.diagonal() + means.var(axis=0))
        coefficients = np.linalg.solve(within + (_SHRINKAGE * spread + 1e-12) * np.eye(n_classes), means.T)
        return cls(coefficients, -0.5 * np.einsum("ij,ji->i", means, coefficients))

    def __call__(self, margins: Array) -> Array:
        scores = fill_missing(margins) @ self.coefficients + self.offsets
        return centred(np.where(np.isnan(margins), np.nan, scores))


def centred(margins: Array) -> Array:
    """With a mean of 0 over the classes that each row judges, so that it says nothing for or against the others."""
    return margins - fill_missing(margins).mean(axis=1, keepdims=True)


def can_pool(task: Task) -> bool:
    counts = np.bincount(task.labels, minlength=task.n_classes)
    return bool(_FEWEST_CLASSES <= task.n_classes <= _MOST_CLASSES and np.median(counts) >= _FEWEST_OF_EACH)


def pooled_out_of_fold(margins: Array, task: Task) -> Array:
    return task.out_of_fold(lambda train, test: Discriminant.fit(margins[train], task.take(train))(margins[test]))
