"""The one fitter of softmax models: non-negative weights on margins, temperatures, and offsets for each class."""

from __future__ import annotations

from typing import Any

import numpy as np

from cuefusion.arrays import Array
from cuefusion.contracts.task import Task

# In a term's own units, no coefficient that means anything is this far below zero.
_UNBOUNDED = -1e3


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
    on each weight.
    """
    weights, loss = fit_softmax(margins, task, precision=ridge)
    return weights if np.isfinite(loss) else np.ones(len(margins)), loss


def calibrated_loss(held_out: Array, task: Task) -> float:
    """The log-loss of (samples, classes) margins at their best temperature. It is finer than counting errors."""
    return softmax_weights(held_out[None], task)[1]


def fit_softmax(
    terms: Array,
    task: Task,
    per_class: int = 0,
    mean: Any = 0.0,
    precision: Any = 1e-3,
    signed: Any = False,
    smoothed: bool = True,
) -> tuple[Array, float]:
    """The coefficients that give softmax(sum of coefficient * term) the least log-loss, and that loss.

    `terms` is (terms, samples, classes), with NaN where missing. Each has one coefficient, but the last `per_class`
    have one for each class. The coefficients come as one flat array, and `mean`, `precision` and `signed` have a value
    for all or for each: their Gaussian prior, and whether they may be negative. If no sample can be judged, the
    result is `mean` and the loss is infinite.

    As in Platt scaling, `smoothed` targets stop short of certainty, so separable data keeps the coefficients finite.
    The problem is convex, and Newton's method solves it with a non-negative least-squares problem at each step.
    """
    shared = len(terms) - per_class
    mean = np.zeros(shared + per_class * task.n_classes) + mean
    known: Any = ~np.isnan(terms).all(axis=0)
    usable = known[np.arange(len(task)), task.labels] & (task.weights > 0)
    if not usable.any():
        return mean, np.inf
    loss = _LogLoss(
        terms if usable.all() else terms[:, usable], shared, known[usable], task.take(usable), mean, precision, smoothed
    )
    least, a = np.where(signed, _UNBOUNDED, np.zeros(len(mean))), loss.mean.copy()
    a[:shared][a[:shared] == 0] = 2 * np.log(task.n_classes) / max(shared, 1)
    value, probabilities = loss(a)
    for _ in range(50):
        gradient, hessian = loss.derivatives(a, probabilities)
        step = _least_non_negative(hessian, hessian @ (a - least) - gradient, free=a > least) + least - a
        # A rare class's own coefficient moves the loss little, and so needs a finer tolerance.
        if -gradient @ step <= (1e-6 if per_class else 1e-4) * value:
            break
        while (trial := loss(a + step))[0] > value and np.abs(step).max() > 1e-6:
            step /= 2
        a, (value, probabilities), stalled = a + step, trial, trial[0] >= value
        if stalled:
            break
    return a / loss.units, value


def _least_non_negative(hessian: Array, pull: Array, free: Array) -> Array:
    """The x >= 0 that minimises x'Hx / 2 - pull'x. `free` is a guess at which are not 0."""
    from scipy.optimize import nnls  # Slow to import, and prediction does not need it.

    # With hundreds of coefficients, mending the guess is much quicker than freeing them one by one as nnls does.
    for _ in range(8 if len(pull) > 32 else 0):
        x = np.zeros(len(pull))
        x[free] = np.linalg.solve(hessian[np.ix_(free, free)], pull[free])
        if np.array_equal(free, free := np.where(free, x > 0, pull > hessian @ x)):
            return x
    root = np.linalg.cholesky(hessian)
    return nnls(root.T, np.linalg.solve(root, pull))[0]


class _LogLoss:
    """The objective of `fit_softmax`, laid out for speed: single precision, with samples along the last axis."""

    def __init__(
        self, terms: Array, shared: int, known: Array, task: Task, mean: Array, precision: Any, smoothed: bool
    ) -> None:
        filled, samples = fill_missing(terms), np.arange(len(task))
        self.weights = task.weights / task.weights.sum()
        self.excluded = None if known.all() else np.where(known.T, 0, -np.inf).astype(np.float32)
        # A shared term is taken relative to the true class's value, so that the Hessian does not cancel.
        scores = np.empty((len(terms), task.n_classes, len(task)), dtype=np.float32)
        true = filled[:, samples, task.labels] * (np.arange(len(terms)) < shared)[:, None]
        np.subtract(filled.transpose(0, 2, 1), true[:, None], out=scores, casting="same_kind")
        # Each term is scaled to a mean size of 1, which is its unit.
        units = np.abs(scores).mean(axis=(1, 2)).astype(np.float64) + 1e-12
        scores /= units.astype(np.float32)[:, None, None]
        self.shared, self.own = scores[:shared], scores[shared:]
        self.units = np.concatenate([units[:shared], units[shared:].repeat(task.n_classes)])
        self.mean, self.ridge = mean * self.units, precision / len(task) / self.units**2
        # What each coefficient multiplies, averaged under the targets: the true class, and a little of every class.
        doubt = smoothed / (len(task) + 2)
        self.wanted = self.shared.mean(axis=1) @ self.weights * doubt
        if len(self.own):
            targets = (np.arange(task.n_classes)[:, None] == task.labels) * (1 - doubt) + doubt / task.n_classes
            self.wanted = np.append(self.wanted, (self.own * np.where(known.T, targets, 0)) @ self.weights)

    def __call__(self, a: Array) -> tuple[float, Array]:
        """The loss, and the (classes, samples) probabilities."""
        shared, own = np.split(a.astype(np.float32), [len(self.shared)])
        summed = np.einsum("p,pcn->cn", shared, self.shared)
        if len(own):
            summed += np.einsum("pc,pcn->cn", own.reshape(self.own.shape[:2]), self.own)
        if self.excluded is not None:
            summed += self.excluded
        top = summed.max(axis=0)
        summed -= top
        # The floor avoids subnormal numbers, on which arithmetic is many times slower.
        np.exp(np.maximum(summed, np.float32(-30), out=summed), out=summed)
        total = summed.sum(axis=0)
        summed /= total
        penalty = self.ridge @ (a - self.mean) ** 2 / 2
        return float(self.weights @ (top + np.log(total)) - a @ self.wanted + penalty), summed

    def derivatives(self, a: Array, probabilities: Array) -> tuple[Array, Array]:
        """The gradient is the terms' mean under the probabilities less `wanted`, and the Hessian their covariance."""
        weighted = probabilities * self.weights.astype(np.float32)
        expected = np.einsum("pcn,cn->pn", self.shared, probabilities)
        deviations, roots = self.shared - expected[:, None], np.sqrt(weighted)
        deviations *= roots
        flat = deviations.reshape(len(deviations), weighted.size)
        means, hessian = expected @ self.weights, (flat @ flat.T).astype(np.float64)
        if len(self.own):
            own = (self.own * probabilities).reshape(-1, len(self.weights))
            scaled = own * np.sqrt(self.weights)
            across = np.einsum("pcn,qcn->pqc", deviations, self.own * roots).reshape(len(flat), len(own))
            within = np.einsum("pcn,qcn->pcq", self.own * weighted, self.own, dtype=np.float64)
            within = (within[..., None] * np.eye(len(weighted))[:, None]).reshape(len(own), len(own))
            means = np.append(means, own @ self.weights)
            hessian = np.block([[hessian, across], [across.T, within - scaled @ scaled.T]])
        # Identical branches make it singular, and rounding could then make it indefinite.
        hessian += np.diag(self.ridge + 1e-4 * np.abs(hessian.diagonal()) + 1e-12)
        return means - self.wanted + self.ridge * (a - self.mean), hessian
