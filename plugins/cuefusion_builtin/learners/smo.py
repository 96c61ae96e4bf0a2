"""Sequential minimal optimisation on a shared Gram matrix, with the pair selection of Fan, Chen and Lin (2005).

It maximises t.c - c'Kc/2 over coefficients c within a box, keeping their sum. For a classifier t is the labels and
c = alpha * t. The Gram matrix is only read, so every class and fold can use the same one; a sample is held out by
closing its box to zero, and its margin is then read off the gradient t - Kc.
"""

import warnings

import attrs
import numpy as np

from cuefusion.api import Array, compiled

_FAR = np.float32(1e30)
_WORK_BETWEEN_INTERRUPTS = 500_000_000
_MOST_STEPS_A_SAMPLE = 5000


class ConvergenceWarning(UserWarning):
    """The solver stopped before it reached its tolerance."""


@attrs.frozen(eq=False)
class Solution:
    coefficients: Array
    bias: float
    margins: Array
    """Kc + bias, for every sample."""


class Solver:
    def __init__(self, gram: Array, tolerance: float = 1e-3) -> None:
        self.gram = np.ascontiguousarray(gram, dtype=np.float32)
        self.diagonal = self.gram.diagonal().copy()
        self.tolerance = tolerance

    def solve(self, targets: Array, low: Array, high: Array, start: Array) -> Solution:
        """Solve from `start`, which must lie in the box [low, high] and is overwritten."""
        gradient = np.empty(len(targets))
        most_steps = _MOST_STEPS_A_SAMPLE * len(targets)
        steps_at_once = min(_WORK_BETWEEN_INTERRUPTS // len(targets) + 1, most_steps)
        for _ in range(0, most_steps, steps_at_once):
            gap, bias = _optimise(
                self.gram, self.diagonal, targets, low, high, start, gradient, self.tolerance, steps_at_once
            )
            if gap < self.tolerance:
                break
        else:
            warnings.warn(
                f"The SVM stopped with a gap of {gap:.2g}, above its tolerance of {self.tolerance:g}. "
                "Scale the features, or lower C.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return Solution(start, bias, targets - gradient + bias)


@compiled
def _optimise(
    gram: Array,
    diagonal: Array,
    targets: Array,
    low: Array,
    high: Array,
    coefficients: Array,
    gradient: Array,
    tolerance: float,
    steps: int,
) -> tuple[float, float]:
    """Take steps in single precision, and judge the result in double. Returns the optimality gap and the bias."""
    n = len(targets)
    while True:
        for k in range(n):
            gradient[k] = targets[k]
        for support in range(n):
            if coefficients[support] != 0:
                coefficient, row = coefficients[support], gram[support]
                for k in range(n):
                    gradient[k] -= coefficient * row[k]

        top, bottom, free_sum, free_count, first = -np.inf, np.inf, 0.0, 0, 0
        for k in range(n):
            can_rise, can_fall = coefficients[k] < high[k], coefficients[k] > low[k]
            if can_rise and gradient[k] > top:
                top, first = gradient[k], k
            if can_fall and gradient[k] < bottom:
                bottom = gradient[k]
            if can_rise and can_fall:
                free_sum, free_count = free_sum + gradient[k], free_count + 1
        if top - bottom < tolerance or steps <= 0:
            ends = (top if top > -np.inf else bottom) + (bottom if bottom < np.inf else top)
            return top - bottom, free_sum / free_count if free_count else ends / 2
        steps -= _take_steps(gram, diagonal, low, high, coefficients, gradient, first, 0.95 * tolerance, steps)


@compiled
def _take_steps(
    gram: Array,
    diagonal: Array,
    low: Array,
    high: Array,
    coefficients: Array,
    exact_gradient: Array,
    i: int,
    tolerance: float,
    steps: int,
) -> int:
    """Raise coefficient i and lower j, until no pair violates optimality by `tolerance`. Returns the steps taken.

    A loop that tracks where its maximum lies does not vectorise, but a maximum of integers does. Non-negative floats
    order as their bits do, so each search maximises a score's bits with the position written over the lowest ones.
    """
    n, zero = len(diagonal), np.float32(0)
    position_bits = np.int32((1 << int(np.log2(n) + 1)) - 1)
    score_bits = np.int32(~position_bits)
    gradient, cannot_rise, cannot_fall = np.empty(n, np.float32), np.empty(n, np.float32), np.empty(n, np.float32)
    # Only differences matter, and near zero they keep their precision.
    for k in range(n):
        gradient[k] = exact_gradient[k] - exact_gradient[i]
        cannot_rise[k] = zero if coefficients[k] < high[k] else _FAR
        cannot_fall[k] = zero if coefficients[k] > low[k] else _FAR

    for step in range(steps):
        row_i, top, own = gram[i], gradient[i], diagonal[i]
        best, widest = np.int32(0), np.int32(0)
        for k in range(n):
            gap = top - gradient[k] - cannot_fall[k]
            gap = gap if gap > zero else zero
            curvature = own + diagonal[k] - row_i[k] - row_i[k]
            gain = gap * gap / (curvature if curvature > np.float32(1e-12) else np.float32(1e-12))
            best = max(best, np.int32(_bits(gain) & score_bits | np.int32(k)))
            widest = max(widest, _bits(gap))
        if _number(widest) < tolerance:
            return step + 1

        j = best & position_bits
        row_j, floor = gram[j], top - _number(widest)
        room_i, room_j = high[i] - coefficients[i], coefficients[j] - low[j]
        move = min((top - gradient[j]) / max(np.float64(own) + diagonal[j] - 2.0 * row_i[j], 1e-12), room_i, room_j)
        coefficients[i] = high[i] if move == room_i else coefficients[i] + move
        coefficients[j] = low[j] if move == room_j else coefficients[j] - move
        cannot_rise[i], cannot_fall[i] = _FAR if move == room_i else zero, zero
        cannot_fall[j], cannot_rise[j] = _FAR if move == room_j else zero, zero

        best, rounded_move = np.int32(0), np.float32(move)
        for k in range(n):
            gradient[k] -= rounded_move * (row_i[k] - row_j[k])
            height = gradient[k] - floor - cannot_rise[k]
            height = height if height > zero else zero
            best = max(best, np.int32(_bits(height) & score_bits | np.int32(k)))
        if not best & score_bits:
            return step + 1
        i = int(best & position_bits)
    return steps


@compiled
def _bits(number: np.float32) -> np.int32:
    return np.float32(number).view(np.int32)


@compiled
def _number(bits: np.int32) -> np.float32:
    return np.int32(bits).view(np.float32)
