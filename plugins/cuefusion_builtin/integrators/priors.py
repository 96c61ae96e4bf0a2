"""Imbalanced classes: machines learn with their costs evened out, and offsets then restore the classes' priors."""

from typing import Self

import attrs
import numpy as np

from cuefusion.api import Array, Task, fill_missing, softmax

_MOST_BALANCED_RATIO = 1.5
_PULL_TO_PRIORS = 10.0
_LEAST_SCALE = 1e-3


def is_imbalanced(task: Task) -> bool:
    """Whether some class outweighs another by half, and by a sample more than that."""
    totals = np.bincount(task.labels, task.weights)
    return bool(totals.max() - task.weights.mean() > _MOST_BALANCED_RATIO * totals[totals > 0].min())


def evened(task: Task) -> Task:
    """The task with its classes' weights halfway to equal, on a log scale. Going all the way overfits rare classes."""
    weights = task.weights / np.sqrt(np.bincount(task.labels, task.weights)[task.labels])
    return attrs.evolve(task, weights=weights * task.weights.sum() / weights.sum())


@attrs.frozen(eq=False)
class Priors:
    """scale * margins + offsets, which are log-probabilities up to a constant."""

    scale: float
    offsets: Array

    @classmethod
    def fit(cls, held_out: Array, task: Task) -> Self:
        """Those of least log-loss, with the offsets shrunk towards a multiple of the classes' log-frequencies."""
        from scipy.optimize import minimize  # Slow to import, and prediction does not need it.

        weights = task.weights / task.weights.mean()
        logs = np.log(np.bincount(task.labels, weights, task.n_classes) + 0.5)
        logs -= logs.mean()
        usable = ~np.isnan(held_out[np.arange(len(task)), task.labels])
        if not usable.any():
            return cls(1.0, np.zeros(task.n_classes))
        known, margins = ~np.isnan(held_out[usable]), fill_missing(held_out[usable])
        margins -= margins.mean(axis=1, keepdims=True)
        unit, weights = margins.std() or 1.0, weights[usable, None]
        # As in Platt scaling, the targets stop short of certainty, so separable data keeps the scale finite.
        doubt = known / known.sum(axis=1, keepdims=True) / (len(task) + 2)
        targets = np.eye(task.n_classes)[task.labels[usable]] * (1 - 1 / (len(task) + 2)) + doubt

        def objective(values: Array) -> tuple[float, Array]:
            scale, power, own = values[0] / unit, values[1], values[2:]
            probabilities = softmax(np.where(known, scale * margins + power * logs + own, -np.inf))
            loss = -(weights * targets * np.log(probabilities + 1e-300)).sum()
            errors = weights * (probabilities - targets)
            totals = errors.sum(axis=0)
            gradient = [[(errors * margins).sum() / unit, totals @ logs + power - 1], totals + _PULL_TO_PRIORS * own]
            return loss + ((power - 1) ** 2 + _PULL_TO_PRIORS * own @ own) / 2, np.concatenate(gradient)

        start = np.concatenate([[1, 0.5], np.zeros(task.n_classes)])
        bounds = [(_LEAST_SCALE, None)] + [(None, None)] * (task.n_classes + 1)
        found = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6).x
        return cls(float(found[0] / unit), found[1] * logs + found[2:])

    def __call__(self, margins: Array) -> Array:
        return self.scale * margins + self.offsets
