"""Ways to learn DAS's weights from (branches, samples, classes) margins."""

import numpy as np
from scipy import sparse

from cuefusion.api import Array, Task, calibrated_loss, fill_missing, fit_softmax

_NUS = (0.05, 0.1, 0.2, 0.4, 0.8)
_PULL_TO_SHARED = 1.0
_CONVINCING_T, _CLOSE_TO_BEST = 3.5, 0.6


def credible(margins: Array, task: Task) -> Array:
    """Which branches deserve a weight: not one that chance could explain, if another is clearly more convincing.

    The statistic is Student's t, over the groups, of how much a class's own samples raise its margin.
    """
    judged = ~np.isnan(margins).all(axis=2)
    scores = fill_missing(margins)
    means = scores.sum(axis=1) / np.maximum(judged.sum(axis=1, keepdims=True), 1)
    own = scores[:, np.arange(len(task)), task.labels] - scores.mean(axis=2)
    own -= (means - means.mean(axis=1, keepdims=True))[:, task.labels] * judged
    groups = np.unique(task.groups, return_inverse=True)[1]
    by_group = np.array([np.bincount(groups, raised) for raised in own * task.weights])
    t = by_group.mean(axis=1) * np.sqrt(groups.max()) / (by_group.std(axis=1) + 1e-12)
    return t >= min(_CONVINCING_T, _CLOSE_TO_BEST * t.max()) if t.max() > 0 else np.ones(len(t), dtype=bool)


def class_weights(margins: Array, task: Task, shared: Array) -> Array:
    """Non-negative (branches, classes) weights of least log-loss, under a Gaussian prior around the `shared` ones."""
    # With this precision, the prior is about as wide as one unit of log-odds.
    precision = _PULL_TO_SHARED * ((fill_missing(margins) ** 2).mean(axis=(1, 2)) + 1e-12)
    weights, _ = fit_softmax(
        margins, task, len(margins), shared.repeat(task.n_classes), precision.repeat(task.n_classes), smoothed=False
    )
    return weights.reshape(len(margins), task.n_classes)


def lp_weights(margins: Array, task: Task, nu: float | None, per_class: bool) -> Array:
    """LP-beta's weights, or LP-B's (Gehler and Nowozin 2009). They sum to 1 over the branches.

    Maximise rho - mean(xi) / nu, where each sample's true class must lead every rival by rho - xi, and xi >= 0.
    """
    scores, known, usable = _usable(margins, task)
    rivals = known & (np.arange(task.n_classes) != usable.labels[:, None])
    if not len(usable):
        weights = np.full((len(margins), task.n_classes if per_class else 1), 1 / len(margins))
    else:
        # Few rivals ever bind, so the program starts with each sample's strongest and adds those it finds violated.
        active = np.zeros_like(rivals)
        active[np.arange(len(usable)), np.where(rivals, scores.sum(axis=0), -np.inf).argmax(axis=1)] = True
        solutions = [_lp(scores, usable, rivals, active, share, per_class) for share in ([nu] if nu else _NUS)]
        weights = min(solutions, key=lambda found: calibrated_loss((scores * found[:, None]).sum(axis=0), usable))
    return weights if per_class else weights[:, 0]


def _usable(margins: Array, task: Task) -> tuple[Array, Array, Task]:
    """For the samples with margins for their own class and another: those filled, which are known, and the task."""
    known = np.asarray(~np.isnan(margins).all(axis=0))
    usable = known[np.arange(len(task)), task.labels] & (known.sum(axis=1) > 1)
    return fill_missing(margins[:, usable]), known[usable], task.take(usable)


def _lp(scores: Array, task: Task, rivals: Array, active: Array, nu: float, per_class: bool) -> Array:
    """Solve by adding constraints to `active` until no other is violated."""
    everyone = np.arange(len(task))
    while True:
        weights, least_leads = _lp_on(scores, task, active, nu, per_class)
        summed = (scores * weights[:, None]).sum(axis=0)
        unheeded = np.where(rivals & ~active, summed, -np.inf)
        violated = summed[everyone, task.labels] - unheeded.max(axis=1) < least_leads - 1e-7
        if not violated.any():
            return weights
        active[violated, unheeded[violated].argmax(axis=1)] = True


def _lp_on(scores: Array, task: Task, active: Array, nu: float, per_class: bool) -> tuple[Array, Array]:
    """The weights and each rho - xi, under the `active` constraints. The variables are the weights, xi, and rho."""
    from scipy.optimize import linprog  # Slow to import, and prediction does not need it.

    rows, rivals = np.nonzero(active)
    n_branches, n_columns = len(scores), task.n_classes if per_class else 1
    n_weights, constraints = n_branches * n_columns, np.arange(len(rows))

    def weighted(classes: Array) -> sparse.coo_array:
        columns = np.arange(n_branches)[:, None] * n_columns + classes * per_class
        cells = np.tile(constraints, n_branches), columns.ravel()
        return sparse.coo_array((scores[:, rows, classes].ravel(), cells), shape=(len(rows), n_weights))

    slack = sparse.coo_array((-np.ones(len(rows)), (constraints, rows)), shape=(len(rows), len(task)))
    solution = linprog(
        np.concatenate([np.zeros(n_weights), task.weights / task.weights.sum() / nu, [-1]]),
        A_ub=sparse.hstack([weighted(rivals) - weighted(task.labels[rows]), slack, np.ones((len(rows), 1))]),
        b_ub=np.zeros(len(rows)),
        A_eq=sparse.hstack([sparse.eye_array(n_columns)] * n_branches + [sparse.coo_array((n_columns, len(task) + 1))]),
        b_eq=np.ones(n_columns),
        bounds=[(0, None)] * (n_weights + len(task)) + [(None, None)],
    )
    weights, slacks, rho = np.split(solution.x, [n_weights, -1])
    return weights.clip(0).reshape(n_branches, n_columns), rho - slacks
