"""From margins to probabilities, by a softmax whose scale is fitted on out-of-fold margins."""

from __future__ import annotations

from typing import Any

import attrs
import numpy as np

from cuefusion.arrays import Array
from cuefusion.graph.task import Task


def softmax(scores: Array) -> Array:
    exponentials = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return exponentials / exponentials.sum(axis=-1, keepdims=True)


def fill_missing(margins: Array) -> Array:
    """Margins that can be summed: a missing class scores as that row's average class, and a missing row is zero."""
    missing = np.isnan(margins)
    if not missing.any():
        return margins
    average = np.nansum(margins, axis=-1, keepdims=True) / np.maximum((~missing).sum(axis=-1, keepdims=True), 1)
    return np.where(missing, average, margins)


def softmax_weights(margins: Array, task: Task, ridge: float = 1e-3) -> tuple[Array, float]:
    """The weights a >= 0 that give softmax(sum of a[p] margins[p]) the least log-loss, and that loss.

    `margins` is (branches, samples, classes), with NaN where missing. `ridge` is the precision of a Gaussian prior
    on each weight. As in Platt scaling, the targets stop short of certainty, so separable data keeps them finite.
    The problem is convex, and Newton's method solves it with a non-negative least-squares problem at each step.
    """
    from scipy.optimize import nnls  # Slow to import, and prediction does not need it.

    known: Any = ~np.isnan(margins).all(axis=0)
    usable = known[np.arange(len(task)), task.labels] & (task.weights > 0)
    if not usable.any():
        return np.ones(len(margins)), np.inf
    labels, known, weights = task.labels[usable], known[usable], task.weights[usable] / task.weights[usable].sum()
    scores = fill_missing(margins[:, usable])
    scores -= scores.mean(axis=-1, keepdims=True)
    doubt = 1 / (len(labels) + 2)
    wanted = (1 - doubt) * scores[:, np.arange(len(labels)), labels] @ weights
    flat, excluded, ridge = scores.reshape(len(scores), -1), np.where(known, 0, -np.inf), ridge / len(labels)

    def objective(a: Array) -> tuple[float, Array]:
        summed = (a @ flat).reshape(known.shape) + excluded
        top = summed.max(axis=1, keepdims=True)
        exponentials = np.exp(summed - top, out=summed)
        total = exponentials.sum(axis=1, keepdims=True)
        return weights @ (top + np.log(total))[:, 0] - a @ wanted + ridge * a @ a / 2, exponentials / total

    a = 1 / len(scores) / (np.abs(flat).max(axis=1) + 1e-6) * np.log(task.n_classes) * 2
    loss, probabilities = objective(a)
    for _ in range(50):
        weighted = scores * probabilities
        expected = weighted.sum(axis=-1)
        gradient = expected @ weights - wanted + ridge * a
        weighted *= weights[:, None]
        hessian = weighted.reshape(flat.shape) @ flat.T - (expected * weights) @ expected.T
        hessian += (ridge + 1e-10 * np.trace(hessian)) * np.eye(len(a))
        root = np.linalg.cholesky(hessian)
        step = nnls(root.T, np.linalg.solve(root, hessian @ a - gradient))[0] - a
        if -gradient @ step < 1e-4 * loss:
            break
        while (trial := objective(a + step))[0] > loss and np.abs(step).max() > 1e-9:
            step /= 2
        a, (loss, probabilities) = a + step, trial
    return a, float(loss)


def calibrated_loss(held_out: Array, task: Task) -> float:
    """The log-loss of (samples, classes) margins at their best scale. It ranks settings more finely than errors do."""
    return softmax_weights(held_out[None], task)[1]


@attrs.frozen
class Calibration:
    """softmax(scale * coverage ** exponent * margins), where coverage is the share of the evidence that a sample has.

    The factor is positive, so the likeliest class is always the one with the largest margin.
    """

    scale: float
    exponent: float

    @classmethod
    def fit(cls, held_out: Array, coverage: Array, task: Task) -> Calibration:
        # Independent cues would give an exponent of 1 and identical cues 0. Without examples, go halfway.
        exponents = (0.5,) if np.ptp(coverage) < 1e-9 else (0.0, 0.25, 0.5, 0.75, 1.0)
        fits = [(*softmax_weights((held_out * coverage[:, None] ** power)[None], task), power) for power in exponents]
        scale, _, exponent = min(fits, key=lambda fit: fit[1])
        return cls(max(float(scale[0]), 1e-3), exponent)

    def probabilities(self, margins: Array, coverage: Array) -> Array:
        return softmax(margins * (self.scale * coverage[:, None] ** self.exponent))
