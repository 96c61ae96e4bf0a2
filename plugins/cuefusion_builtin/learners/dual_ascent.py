"""Multinomial logistic regression by stochastic dual coordinate ascent (Shalev-Shwartz and Zhang 2013).

It minimises sum_i c_i loss_i + |W|^2 / 2. Each row has a distribution q_i over the classes, and W is the sum of
c_i x_i (y_i - q_i)'. A step moves one q_i towards the row's prediction, and reads only that row's stored values.
"""

import numpy as np
from scipy import sparse

from cuefusion.api import Array, Batch, compiled

_MOST_PASSES = 60


class DualAscent:
    """Fits some rows of the data at one cost after another, each starting from the last solution."""

    def __init__(self, data: Batch, labels: Array, weights: Array, rows: Array, n_classes: int, seed: int) -> None:
        self.labels, self.weights, self.rows, self.rng = labels, weights, rows, np.random.default_rng(seed)
        if sparse.issparse(data):
            self.matrix = data.data, data.indices, data.indptr.astype(np.int64), False
        else:
            self.matrix = data.ravel(), np.empty(0, np.int32), np.arange(len(data) + 1) * data.shape[1], True
        self.lengths = _squared_lengths(self.matrix[0], self.matrix[2])
        # Costs are relative to this, so they mean the same at any scale. It also sizes the constant feature.
        self.unit = float(self.lengths[rows].mean()) or 1.0
        self.coefficients = np.zeros((n_classes, data.shape[1]), np.float32)
        totals = np.bincount(labels[rows], weights[rows], n_classes)
        self.biases = np.log(np.maximum(totals / totals.sum(), 1e-12))
        self.residuals, self.cost = np.zeros((len(labels), n_classes)), 0.0

    def solve(self, cost: float, tolerance: float) -> tuple[Array, Array]:
        """(features, classes) coefficients and the biases. `cost` must not be less than the last one."""
        self.residuals *= self.cost / cost
        self.cost, costs = cost, self.weights * cost / self.unit
        problem = *self.matrix, self.lengths, self.unit / 4, self.labels, costs
        for _ in range(_MOST_PASSES):
            gap, loss = _sweep(
                *problem, self.rng.permutation(self.rows), self.residuals, self.coefficients, self.biases
            )
            if gap <= tolerance * loss:
                break
        return self.coefficients.T.copy(), self.biases.copy()


@compiled
def _squared_lengths(values: Array, starts: Array) -> Array:
    lengths = np.zeros(len(starts) - 1)
    for row in range(len(lengths)):
        for cell in range(starts[row], starts[row + 1]):
            lengths[row] += np.float64(values[cell]) ** 2
    return lengths


@compiled
def _sweep(
    values: Array,
    columns: Array,
    starts: Array,
    is_dense: bool,
    lengths: Array,
    constant: float,
    labels: Array,
    costs: Array,
    order: Array,
    residuals: Array,
    coefficients: Array,
    biases: Array,
) -> tuple[float, float]:
    """One step for each row. Gives estimates of the duality gap and of the loss."""
    n_classes, gap, loss = len(biases), 0.0, 0.0
    move = np.empty(n_classes)
    for row in order:
        own, where = values[starts[row] : starts[row + 1]], columns[starts[row] : starts[row + 1]]
        for k in range(n_classes):
            line, score = coefficients[k], np.float32(0)
            if is_dense:
                for cell in range(len(own)):
                    score += own[cell] * line[cell]
            else:
                for cell in range(len(own)):
                    score += own[cell] * line[np.uint32(where[cell])]
            move[k] = score + biases[k]
        top, total = move.max(), 0.0
        for k in range(n_classes):
            move[k] = np.exp(max(move[k] - top, -30.0))
            total += move[k]
        loss -= costs[row] * np.log(move[labels[row]] / total)
        curvature, size = 1e-30, 0.0
        for k in range(n_classes):
            predicted, held = move[k] / total, (k == labels[row]) - residuals[row, k]
            move[k] = held - predicted
            curvature += 2 * move[k] ** 2 / (abs(held) + predicted)
            size += move[k] ** 2
        gap += costs[row] * curvature / 2
        # Newton's step on the dual, with the entropy's curvature taken halfway along the move.
        step = curvature / (curvature + costs[row] * (lengths[row] + constant) * size)
        for k in range(n_classes):
            if abs(move[k]) > 1e-4:
                residuals[row, k] += step * move[k]
                line, change = coefficients[k], np.float32(costs[row] * step * move[k])
                biases[k] += change * constant
                if is_dense:
                    for cell in range(len(own)):
                        line[cell] += change * own[cell]
                else:
                    for cell in range(len(own)):
                        line[np.uint32(where[cell])] += change * own[cell]
    return gap, loss
