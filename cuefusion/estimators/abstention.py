"""Leaves doubtful samples unanswered, so that the answered ones have a stated error rate."""

import numpy as np

from cuefusion.arrays import Array
from cuefusion.engine.held_out import HeldOut
from cuefusion.errors import GraphError, warn

_ASSURANCE = 0.9
_COVERAGE_LEVELS = 20


def abstains(held_out: HeldOut, confidence: Array, coverage: Array, error_rate: float) -> Array:
    """Which samples, with these confidences and shares of the evidence, are too doubtful for `error_rate`."""
    if not 0 < error_rate < 1:
        raise GraphError(f"The error rate to abstain at is between 0 and 1, such as 0.01, not {error_rate!r}.")
    overall = least_confidence(held_out.confidence, held_out.correct, error_rate)
    if np.isinf(overall):
        needed = int(np.ceil(np.log(1 - _ASSURANCE) / np.log1p(-error_rate)))
        warn(
            f"The {len(held_out.correct)} training samples cannot assure an error rate of {error_rate:g}, so every "
            f"sample is left unanswered. That rate needs at least {needed} confident and right answers on the inner "
            "folds."
        )
    # The held-out confidences have single precision, in which many are exactly 1.
    rounded = confidence.astype(np.float32)
    doubtful = rounded < overall
    fullest = float(held_out.coverage.max())
    known_levels, levels = _level(held_out.coverage / fullest), _level(coverage / fullest)
    for level in np.unique(levels[levels < _COVERAGE_LEVELS]):
        # Only training samples that lacked as much can vouch for these.
        alike, own = known_levels <= level, levels == level
        vouched = rounded[own] >= least_confidence(held_out.confidence[alike], held_out.correct[alike], error_rate)
        # Otherwise the confidence is unchecked, so its logarithm is trusted only in proportion to the coverage.
        sure = np.maximum(1 - confidence[own], 1e-12) < error_rate ** (fullest / coverage[own])
        doubtful[own] |= ~(vouched | sure)
    return doubtful


def _level(coverage: Array) -> Array:
    return np.floor(coverage * _COVERAGE_LEVELS + 1e-4)


def least_confidence(confidence: Array, correct: Array, error_rate: float) -> float:
    """The lowest of these confidences from which up the error is within `error_rate`, or infinity if there is none.

    It is the error's upper Clopper-Pearson limit that must be within the rate, so few samples promise little.
    """
    from scipy.special import bdtr  # Slow to import, and plain prediction does not need it.

    order = np.argsort(-confidence, kind="stable")
    confidence, mistakes = confidence[order], np.cumsum(~correct[order])
    # A threshold cannot part equal confidences.
    can_cut = np.diff(confidence, append=-1) < 0
    assured = can_cut & (bdtr(mistakes, np.arange(1, len(order) + 1), error_rate) <= 1 - _ASSURANCE)
    return float(confidence[assured].min(initial=np.inf))
