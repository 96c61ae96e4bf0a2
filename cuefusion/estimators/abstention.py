"""Leaves doubtful samples unanswered, so that the answered ones have a stated error rate."""

import numpy as np

from cuefusion.arrays import Array, earlier_equals
from cuefusion.engine.model import Model
from cuefusion.errors import GraphError, warn
from cuefusion.graph.branch import Fusion

_RISK = 0.1
# A race picks its winners on the same held-out samples, which flatters them, so half the risk is set aside for that.
_RISK_AFTER_A_RACE = 0.05
_COVERAGE_LEVELS = 20
_FEWEST_THRESHOLDS = 20
_GROUPS_BETWEEN_THRESHOLDS = 20


def abstains(model: Model, confidence: Array, coverage: Array, error_rate: float) -> Array:
    """Which samples, with these confidences and shares of the evidence, are too doubtful for `error_rate`."""
    if not 0 < error_rate < 1:
        raise GraphError(f"The error rate to abstain at is between 0 and 1, such as 0.01, not {error_rate!r}.")
    held_out, risk = model.held_out, _RISK_AFTER_A_RACE if _has_race(model.graph) else _RISK
    groups = np.arange(len(held_out.correct)) if held_out.groups is None else held_out.groups
    overall = least_confidence(held_out.confidence, held_out.correct, groups, error_rate, risk)
    if np.isinf(overall):
        needed = int(np.ceil(np.log(risk) / np.log1p(-error_rate)))
        grouped = "" if held_out.groups is None else f", in {len(np.unique(groups))} groups,"
        warn(
            f"The {len(groups)} training samples{grouped} cannot assure an error rate of {error_rate:g}, so every "
            f"sample is left unanswered. That rate needs at least {needed} confident and right answers on the inner "
            f"folds{', from as many groups' * bool(grouped)}."
        )
    # The held-out confidences have single precision, in which many are exactly 1.
    rounded = confidence.astype(np.float32)
    doubtful = rounded < overall
    fullest = float(held_out.coverage.max())
    known_levels, levels = _level(held_out.coverage / fullest), _level(coverage / fullest)
    for level in np.unique(levels[levels < _COVERAGE_LEVELS]):
        # Only training samples that lacked as much can vouch for these.
        alike, own = known_levels <= level, levels == level
        least = least_confidence(held_out.confidence[alike], held_out.correct[alike], groups[alike], error_rate, risk)
        vouched = rounded[own] >= least
        # Otherwise the confidence is unchecked, so its logarithm is trusted only in proportion to the coverage.
        sure = np.maximum(1 - confidence[own], 1e-12) < error_rate ** (fullest / coverage[own])
        doubtful[own] |= ~(vouched | sure)
    return doubtful


def _has_race(graph: Fusion) -> bool:
    return len(list(graph.plain().leaves())) < len(list(graph.leaves()))


def _level(coverage: Array) -> Array:
    return np.floor(coverage * _COVERAGE_LEVELS + 1e-4)


def least_confidence(confidence: Array, correct: Array, groups: Array, error_rate: float, risk: float = _RISK) -> float:
    """A confidence from which up the error is within `error_rate`, nine times in ten. Infinity if there is none.

    Thresholds are tested from high to low, up to the first that fails, as in Learn then Test (Angelopoulos and
    others). Only that order, fixed without a look at the mistakes, lets each test have the whole `risk`.
    """
    from scipy.special import betainc  # Slow to import, and plain prediction does not need it.

    if not len(confidence):
        return np.inf
    order = np.argsort(-confidence, kind="stable")
    confidence, correct, groups = confidence[order], correct[order], groups[order]
    # Each threshold is a chance to fail by bad luck, so they are some way apart. None parts equal confidences.
    steps = max(_FEWEST_THRESHOLDS, len(np.unique(groups)) // _GROUPS_BETWEEN_THRESHOLDS)
    thresholds = np.unique(confidence[(np.arange(1, steps + 1) * len(order) - 1) // steps])[::-1]
    counts = np.searchsorted(-confidence, -thresholds, side="right")
    evidence = _effective_sizes(groups)[counts - 1]

    def p_values(wrong: Array) -> Array:
        """The binomial chance of so few mistakes above each threshold, if the error there were `error_rate`."""
        mistakes = np.cumsum(wrong, dtype=np.float64)[counts - 1] / counts * evidence
        return betainc(np.maximum(evidence - mistakes, 1e-9), mistakes + 1, 1 - error_rate)

    # The highest thresholds keep too few samples to pass. The start is where the confidences promise the surest pass.
    possible = p_values(np.zeros(len(order))) <= risk
    start = np.where(possible, p_values(1 - confidence), np.inf).argmin()
    passed = np.logical_and.accumulate(p_values(~correct)[start:] <= risk)
    return float(thresholds[start:][passed].min(initial=np.inf))


def _effective_sizes(groups: Array) -> Array:
    """How many independent samples the first 1, 2, ... are worth, if those of a group are right or wrong together.

    This is Kish's effective size: the square of the number of samples, over the sum of the groups' squared sizes.
    """
    return np.arange(1, len(groups) + 1) ** 2 / np.cumsum(2 * earlier_equals(groups) + 1)
