"""Measures of a classifier, and how sure a difference between two of them is."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from cuefusion.arrays import Array, blocks

LEVEL = 0.95
_TAIL = (1 - LEVEL) / 2
_DRAWS = 10_000
_WEIGHTS_AT_ONCE = 2_000_000
_LEAST_LIKELIHOOD = 1e-7


class Interval(NamedTuple):
    """An estimate, and the ends of its 95% confidence interval."""

    value: float
    low: float
    high: float


class Bins(NamedTuple):
    """The samples sorted into bands of confidence. Empty bands are left out."""

    confidence: Array
    accuracy: Array
    counts: Array

    @property
    def calibration_error(self) -> float:
        return float(np.average(np.abs(self.confidence - self.accuracy), weights=self.counts))


def balancing_weights(labels: Array) -> Array:
    """Weights with a mean of 1, under which every class that occurs counts the same."""
    weights = 1 / np.bincount(labels)[labels]
    return weights / weights.mean()


def log_loss(likelihood: Array) -> float:
    return float(-np.log(np.maximum(likelihood, _LEAST_LIKELIHOOD)).mean())


def calibration_bins(confidence: Array, correct: Array, count: int = 10) -> Bins:
    bands = np.unique(np.minimum(confidence * count, count - 1).astype(int), return_inverse=True)[1]
    counts = np.bincount(bands)
    return Bins(np.bincount(bands, confidence) / counts, np.bincount(bands, correct) / counts, counts)


def paired_interval(differences: Array, groups: Array) -> Interval:
    """The mean of the samples' differences in error, with an interval from a Bayesian bootstrap of whole groups.

    Each end is drawn with one more group, of typical size and difference, that speaks against it. So a little luck
    proves nothing, and without groups the interval excludes zero just when McNemar's exact test rejects.
    """
    totals, sizes = _by_group(differences, groups)
    typical = np.sqrt(np.mean(totals[totals != 0] ** 2)) if totals.any() else 1.0
    # The weights of groups that are alike add up to one gamma variate.
    alike, counts = np.unique(np.column_stack([totals, sizes]), axis=0, return_counts=True)
    rng = np.random.default_rng(0)
    total, size = np.concatenate(
        [
            rng.standard_gamma(counts, (block.stop - block.start, len(counts))) @ alike
            for block in blocks(_DRAWS, _WEIGHTS_AT_ONCE // len(counts))
        ]
    ).T
    extra = rng.standard_exponential(_DRAWS)
    size = size + extra * sizes.mean()
    low = np.quantile((total - extra * typical) / size, _TAIL)
    high = np.quantile((total + extra * typical) / size, 1 - _TAIL)
    return Interval(float(differences.mean()), float(low), float(high))


def beats_chance(predicted: Array, labels: Array, groups: Array, tries: int) -> bool:
    """Whether predictions agree with the labels more than they would if shuffled, as the best of `tries` such tests."""
    expected = np.bincount(predicted, minlength=labels.max() + 1)[labels] / len(labels)
    totals, sizes = _by_group((predicted == labels) - expected, groups)
    if len(totals) < 2:
        return bool(totals.sum() > 0)
    variance = (totals - sizes * totals.sum() / sizes.sum()).var(ddof=1) * len(totals)
    # Across folds, two samples each train the other's model, so their luck counts twice.
    return bool(totals.sum() > stdtrit(len(totals) - 1, 1 - _TAIL / tries) * np.sqrt(2 * variance))


def _by_group(values: Array, groups: Array) -> tuple[Array, Array]:
    numbers = np.unique(groups, return_inverse=True)[1]
    return np.bincount(numbers, values), np.bincount(numbers)
