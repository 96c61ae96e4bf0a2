"""Many squared-hinge machines at once, in the span of a few landmark samples.

Each machine minimises sum_i c_i max(0, 1 - t_i f_i)^2 + a'La/2 with f = Ka + b, where K holds the kernel values of the
samples to the landmarks and L those among the landmarks. The method is nonlinear conjugate gradients, preconditioned
by the least-squares Hessian of some of the rows (as in FALKON; Rudi, Carratino and Rosasco 2017). An iteration reads
K twice, for all classes and folds together.
"""

import warnings
from contextlib import suppress

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from cuefusion.api import Array, blocks, compiled, parallel_map
from cuefusion_builtin.learners.smo import ConvergenceWarning

_ROWS_AT_ONCE = 2048
_MOST_ITERATIONS = 300
# A guess, which affects only how fast the solver converges.
_SHARE_INSIDE_MARGIN = 0.1


class SquaredHingeSolver:
    def __init__(self, kernel: Array, among_landmarks: Array, costs: Array, tolerance: float) -> None:
        self.kernel, self.costs, self.tolerance = kernel, costs.astype(np.float32), tolerance
        self.blocks = blocks(len(kernel), _ROWS_AT_ONCE)
        # Rounding leaves a wide kernel slightly indefinite, and the objective would then fall forever.
        jitter = 2e-7 * np.trace(among_landmarks) * np.eye(len(among_landmarks))
        self.among_landmarks = (among_landmarks + jitter).astype(np.float32)
        self.preconditioner = self._factorised_hessian()

    def solve(self, targets: Array) -> tuple[Array, Array, Array]:
        """Coefficients, biases and margins, with a column for each column of +1 and -1. A target of 0 is held out."""
        n_machines = targets.shape[1]
        coefficients = np.zeros((self.kernel.shape[1] + 1, n_machines), np.float32)  # The last row is the bias.
        margins, change = np.zeros(targets.shape, np.float32), np.empty(targets.shape, np.float32)
        penalty_gradient, direction, previous = np.zeros_like(coefficients), np.zeros_like(coefficients), None
        for _ in range(_MOST_ITERATIONS):
            loss, gradient = self._loss_and_gradient(margins, targets)
            gradient += penalty_gradient
            loss += _dots(coefficients, penalty_gradient) / 2
            scaled = cho_solve(self.preconditioner, gradient, check_finite=False).astype(np.float32)
            if previous is not None:
                direction *= np.maximum(_dots(scaled, gradient - previous[0]) / previous[1], 0)
            direction -= scaled
            previous = gradient, _dots(scaled, gradient) + 1e-30

            self._apply(direction, out=change)
            penalty_change = np.vstack([self.among_landmarks @ direction[:-1], np.zeros(n_machines, np.float32)])
            slope, curvature = _dots(direction, penalty_gradient), _dots(direction, penalty_change)
            step = _line_search(margins, change, targets, self.costs, slope, curvature)
            coefficients += step * direction
            penalty_gradient += step * penalty_change
            margins += step * change
            if (-step * _dots(direction, gradient) / 2 <= self.tolerance * loss + 1e-12).all():
                break
        else:
            warnings.warn("The low-rank SVM stopped before it converged. Lower C.", ConvergenceWarning, stacklevel=2)
        return coefficients[:-1], coefficients[-1], margins

    def _factorised_hessian(self) -> tuple[Array, bool]:
        count = min(len(self.kernel), 3 * self.kernel.shape[1])
        rows = np.sort(np.random.default_rng(0).choice(len(self.kernel), count, replace=False))
        mean = self.kernel[rows[::4]].mean(axis=0, dtype=np.float64)

        # Wide kernels are nearly constant, and single precision keeps their variation only once that is taken out.
        def scatter(block: slice) -> Array:
            centred = self.kernel[rows[block]] - mean.astype(np.float32)
            return centred.T @ centred

        hessian = np.zeros((len(mean) + 1,) * 2)
        total = _SHARE_INSIDE_MARGIN * 2 * float(self.costs.sum())
        hessian[:-1, :-1] = sum(parallel_map(scatter, blocks(count, _ROWS_AT_ONCE))) * np.float32(total / count)
        hessian[:-1, :-1] += self.among_landmarks
        # Rounding errors grow with the largest eigenvalue, which in a kernel of low rank dwarfs the mean one.
        ridge = max(1e-5 * hessian.trace() / len(mean), 1e-6 * np.linalg.norm(hessian)) + 1e-12
        # A larger ridge only slows the solver: the solution stays the same.
        while True:
            hessian[np.diag_indices(len(mean))] += ridge
            with suppress(LinAlgError):
                return cho_factor(hessian + total * np.outer(np.append(mean, 1), np.append(mean, 1)))
            ridge *= 10

    def _loss_and_gradient(self, margins: Array, targets: Array) -> tuple[Array, Array]:
        def part(rows: slice) -> Array:
            shortfall = np.maximum(np.abs(targets[rows]) - targets[rows] * margins[rows], 0)
            pull = -2 * self.costs[rows, None] * shortfall * targets[rows]
            return np.vstack([(pull.T @ self.kernel[rows]).T, pull.sum(axis=0), self.costs[rows] @ shortfall**2])

        totals = np.sum(parallel_map(part, self.blocks), axis=0)
        return totals[-1], totals[:-1]

    def _apply(self, coefficients: Array, out: Array) -> None:
        parallel_map(
            lambda rows: np.add(self.kernel[rows] @ coefficients[:-1], coefficients[-1], out[rows]), self.blocks
        )


def _dots(left: Array, right: Array) -> Array:
    return np.einsum("ij,ij->j", left, right)


@compiled
def _line_search(margins: Array, change: Array, targets: Array, costs: Array, slope: Array, curvature: Array) -> Array:
    """Each machine's best step, by Newton's method on its piecewise quadratic objective."""
    step = np.zeros(margins.shape[1], np.float32)
    for _ in range(4):
        first, second = slope + step * curvature, curvature + np.float32(1e-30)
        for i in range(len(margins)):
            for k in range(len(step)):
                rate = targets[i, k] * change[i, k]
                shortfall = np.float32(1) - targets[i, k] * margins[i, k] - step[k] * rate
                pull = np.float32(2) * costs[i] * rate if shortfall > 0 else np.float32(0)
                first[k] -= pull * shortfall
                second[k] += pull * rate
        step -= first / second
    return step
