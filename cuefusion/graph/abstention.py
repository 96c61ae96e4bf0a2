"""Leaves doubtful samples unanswered, so that the answered ones have a stated error rate."""

import warnings

import numpy as np

from cuefusion.arrays import Array
from cuefusion.errors import GraphError
from cuefusion.graph.model import HeldOut

_ASSURANCE = 0.9


def abstains(held_out: HeldOut, confidence: Array, error_rate: float) -> Array:
    """Which of these confidences are too low for `error_rate`."""
    # The held-out confidences have single precision, in which many are exactly 1.
    return confidence.astype(np.float32) < least_confidence(held_out, error_rate)


def least_confidence(held_out: HeldOut, error_rate: float) -> float:
    """The lowest threshold above which the held-out error is within `error_rate`, or infinity if there is none.

    It is the error's upper Clopper-Pearson limit that must be within the rate, so few samples promise little.
    """
    from scipy.special import bdtr  # Slow to import, and plain prediction does not need it.

    if not 0 < error_rate < 1:
        raise GraphError(f"The error rate to abstain at is between 0 and 1, such as 0.01, not {error_rate!r}.")
    order = np.argsort(-held_out.confidence, kind="stable")
    confidence, mistakes = held_out.confidence[order], np.cumsum(~held_out.correct[order])
    # A threshold cannot part equal confidences.
    can_cut = np.append(confidence[1:] < confidence[:-1], True)
    assured = can_cut & (bdtr(mistakes, np.arange(1, len(order) + 1), error_rate) <= 1 - _ASSURANCE)
    if not assured.any():
        needed = int(np.ceil(np.log(1 - _ASSURANCE) / np.log1p(-error_rate)))
        warnings.warn(
            f"The {len(order)} training samples cannot assure an error rate of {error_rate:g}, so every sample is left "
            f"unanswered. That rate needs at least {needed} confident and right answers on the inner folds.",
            stacklevel=2,
        )
        return np.inf
    return 0.0 if assured[-1] else float(confidence[assured][-1])
