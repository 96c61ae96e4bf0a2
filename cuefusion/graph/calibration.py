"""From margins to probabilities, by a softmax whose scale is fitted on out-of-fold margins."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from cuefusion.arrays import Array
from cuefusion.graph.task import Task

# Cues that repeat each other call for an exponent of 0, and independent ones for up to 1.
_EXPONENTS: tuple[float, ...] = (0.0, 0.125, 0.25, 0.5, 0.75, 1.0)
_USUAL_EXPONENT = 0.25
_FEWEST_INCOMPLETE = 30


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
    loss = _LogLoss.of(margins if usable.all() else margins[:, usable], known[usable], task.take(usable), ridge)
    a = np.full(len(margins), 2 * np.log(task.n_classes) / len(margins))
    value, probabilities = loss(a)
    for _ in range(50):
        gradient, hessian = loss.derivatives(a, probabilities)
        root = np.linalg.cholesky(hessian)
        step = nnls(root.T, np.linalg.solve(root, hessian @ a - gradient))[0] - a
        if -gradient @ step <= 1e-4 * value:
            break
        while (trial := loss(a + step))[0] > value and np.abs(step).max() > 1e-6:
            step /= 2
        a, (value, probabilities) = a + step, trial
    return a / loss.units, value


@attrs.frozen(eq=False)
class _LogLoss:
    """The objective of `softmax_weights`, laid out for speed: single precision, with samples along the last axis."""

    scores: Array
    """(branches, classes, samples) margins in `units`, less the true class's. So the Hessian does not cancel."""
    units: Array
    excluded: Array | None
    weights: Array
    wanted: Array
    ridge: Array

    @classmethod
    def of(cls, margins: Array, known: Array, task: Task, ridge: float) -> _LogLoss:
        filled = fill_missing(margins)
        scores = np.empty((len(margins), task.n_classes, len(task)), dtype=np.float32)
        true = filled[:, np.arange(len(task)), task.labels]
        np.subtract(filled.transpose(0, 2, 1), true[:, None], out=scores, casting="same_kind")
        units = np.abs(scores).mean(axis=(1, 2)).astype(np.float64) + 1e-12
        scores /= units.astype(np.float32)[:, None, None]
        weights = task.weights / task.weights.sum()
        wanted = scores.mean(axis=1) @ weights / (len(task) + 2)
        excluded = None if known.all() else np.where(known.T, 0, -np.inf).astype(np.float32)
        return cls(scores, units, excluded, weights, wanted, ridge / len(task) / units**2)

    def __call__(self, a: Array) -> tuple[float, Array]:
        summed = np.einsum("p,pcn->cn", a.astype(np.float32), self.scores)
        if self.excluded is not None:
            summed += self.excluded
        top = summed.max(axis=0)
        summed -= top
        # The floor avoids subnormal numbers, on which arithmetic is many times slower.
        np.exp(np.maximum(summed, np.float32(-30), out=summed), out=summed)
        total = summed.sum(axis=0)
        summed /= total
        return float(self.weights @ (top + np.log(total)) - a @ self.wanted + self.ridge @ a**2 / 2), summed

    def derivatives(self, a: Array, probabilities: Array) -> tuple[Array, Array]:
        expected = np.einsum("pcn,cn->pn", self.scores, probabilities)
        deviations = self.scores - expected[:, None]
        deviations *= np.sqrt(probabilities * self.weights.astype(np.float32))
        flat = deviations.reshape(len(a), -1)
        hessian = (flat @ flat.T).astype(np.float64)
        # Identical branches make it singular, and rounding could then make it indefinite.
        hessian += np.diag(self.ridge + 1e-4 * hessian.diagonal() + 1e-12)
        return expected @ self.weights - self.wanted + self.ridge * a, hessian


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
    def fit(cls, held_out: Array, coverage: Array, task: Task, members: Sequence[Array] = ()) -> Calibration:
        """`members` are the branches' own out-of-fold margins, if the fusion has any."""
        if np.count_nonzero(coverage < coverage.max() - 1e-9) >= _FEWEST_INCOMPLETE:
            exponents = _EXPONENTS
        else:
            exponents = (_rehearsed_exponent(np.stack(members), task) if len(members) > 1 else _USUAL_EXPONENT,)
        fits = [(*softmax_weights((held_out * coverage[:, None] ** power)[None], task), power) for power in exponents]
        scale, _, exponent = min(fits, key=lambda fit: fit[1])
        return cls(max(float(scale[0]), 1e-3), exponent)

    def probabilities(self, margins: Array, coverage: Array) -> Array:
        return softmax(margins * (self.scale * coverage[:, None] ** self.exponent))


def _rehearsed_exponent(members: Array, task: Task) -> float:
    """The exponent that suits a weighted mean of these branches' margins when some are withheld at random."""
    weights = softmax_weights(members, task, ridge=1.0)[0][:, None] + 1e-9
    draws = np.random.default_rng(task.seed).random(members.shape[:2])
    kept = (draws > 0.4) | (draws == draws.max(axis=0))
    scores = np.einsum(
        "pn,pnc->nc", kept * weights * weights.sum() / (kept * weights).sum(axis=0), fill_missing(members)
    )
    coverage = (kept * (weights / weights.sum() + 1 / len(weights)) / 2).sum(axis=0)

    def loss(exponent: float) -> float:
        probabilities = softmax(scores * coverage[:, None] ** exponent)
        return float(-task.weights @ np.log(probabilities[np.arange(len(task)), task.labels] + 1e-12))

    return min(_EXPONENTS, key=loss)
