"""Measures of a classifier, and how sure a difference between two of them is."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from cuefusion.arrays import Array, blocks, earlier_equals

LEVEL = 0.95
_TAIL = (1 - LEVEL) / 2
_DRAWS = 10_000
_WEIGHTS_AT_ONCE = 2_000_000
_STEPS_IN_A_TYPICAL_TOTAL = 32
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
    """Or, of weighted samples, their weight."""

    @property
    def calibration_error(self) -> float:
        return float(np.average(np.abs(self.confidence - self.accuracy), weights=self.counts))


class Units(NamedTuple):
    """The tests of whole groups. A group that is tested several times has a unit for each, and they count as one."""

    totals: Array
    sizes: Array
    counts: Array
    """What each unit counts for: 1 over the number that its group has."""


def once_weights(rows: Array, weights: Array | None = None) -> Array:
    """Weights for the tests of these samples, under which each sample counts once, or as its own weight says."""
    return (1 if weights is None else weights) / np.bincount(rows)[rows]


def balancing_weights(labels: Array, weights: Array) -> Array:
    """Factors with a weighted mean of 1, under which every class that occurs counts the same."""
    factors = 1 / np.bincount(labels, weights)[labels]
    return factors / np.average(factors, weights=weights)


def log_loss(likelihood: Array, weights: Array) -> float:
    return float(-np.average(np.log(np.maximum(likelihood, _LEAST_LIKELIHOOD)), weights=weights))


def calibration_bins(confidence: Array, correct: Array, count: int = 10, weights: Array | None = None) -> Bins:
    bands = np.unique(np.minimum(confidence * count, count - 1).astype(int), return_inverse=True)[1]
    counts, factors = np.bincount(bands, weights), 1 if weights is None else weights
    return Bins(
        np.bincount(bands, confidence * factors) / counts, np.bincount(bands, correct * factors) / counts, counts
    )


def paired_interval(
    differences: Array,
    groups: Array,
    rows: Array | None = None,
    step: float | None = None,
    weights: Array | None = None,
) -> Interval:
    """The mean of the samples' differences in error, with an interval from a Bayesian bootstrap of whole groups.

    Each end is drawn with one more group, of typical size and difference, that speaks against it. So a little luck
    proves nothing, and without groups the interval excludes zero just when McNemar's exact test rejects. `rows` says
    which tests are of one sample. `step`, if given, is the difference that each sample of the extra group has.
    """
    totals, sizes, counts = by_group(differences, groups, rows, weights)
    usual_size = np.average(sizes, weights=counts)
    typical = np.sqrt(np.average(totals**2, weights=counts * (totals != 0))) if totals.any() else usual_size
    # The weights of groups that are nearly alike add up to one gamma variate.
    size_keys = sizes.round(6) if weights is None else np.round(sizes / usual_size * _STEPS_IN_A_TYPICAL_TOTAL)
    keys = np.column_stack([np.round(totals / typical * _STEPS_IN_A_TYPICAL_TOTAL), size_keys])
    kinds = np.unique(keys, axis=0, return_inverse=True)[1]
    shapes = np.bincount(kinds, counts)
    alike = np.column_stack([np.bincount(kinds, counts * values) / shapes for values in (totals, sizes)])
    rng = np.random.default_rng(0)
    total, size = np.concatenate(
        [
            rng.standard_gamma(shapes, (block.stop - block.start, len(shapes))) @ alike
            for block in blocks(_DRAWS, _WEIGHTS_AT_ONCE // len(shapes))
        ]
    ).T
    extra = rng.standard_exponential(_DRAWS)
    against, size = extra * (typical if step is None else step * usual_size), size + extra * usual_size
    low, high = np.quantile((total - against) / size, _TAIL), np.quantile((total + against) / size, 1 - _TAIL)
    # Rounded, so that wins and losses that cancel give no gain.
    return Interval(round(float(totals @ counts / (sizes @ counts)), 14) + 0.0, float(low), float(high))


def beats_chance(
    predicted: Array, labels: Array, groups: Array, tries: int, rows: Array | None = None, weights: Array | None = None
) -> bool:
    """Whether predictions agree with the labels more than they would if shuffled, as the best of `tries` such tests."""
    once = once_weights(np.arange(len(labels)) if rows is None else rows, weights)
    expected = np.bincount(predicted, once, minlength=labels.max() + 1)[labels] / once.sum()
    return exceeds_luck(by_group((predicted == labels) - expected, groups, rows, weights), tries)


def exceeds_luck(units: Units, tries: int, least_variance: float = 0.0) -> bool:
    """Whether the groups' total is above zero by a one-sided t-test, as the best of `tries` such tests."""
    totals, sizes, counts = units
    total, n_groups = totals @ counts - 1e-9, round(counts.sum())
    if n_groups < 2:
        return bool(total > np.sqrt(least_variance) * -ndtri(_TAIL / tries))
    variance = (totals - sizes * total / (sizes @ counts)) ** 2 @ counts * n_groups / (n_groups - 1)
    # Across folds, two samples each train the other's model, so their luck counts twice.
    return bool(total > stdtrit(n_groups - 1, 1 - _TAIL / tries) * np.sqrt(2 * max(variance, least_variance)))


def by_group(values: Array, groups: Array, rows: Array | None, weights: Array | None = None) -> Units:
    """Sums over each group's first tests of its samples, over its second tests, and so on."""
    rows = np.arange(len(values)) if rows is None else rows
    earlier = earlier_equals(rows)
    turns = earlier.max() + 1
    keys, units = np.unique(np.asarray(groups) * turns + earlier, return_inverse=True)
    repeats = np.bincount(keys // turns)[keys // turns]
    factors = repeats[units] * once_weights(rows, weights)
    return Units(np.bincount(units, values * factors), np.bincount(units, factors), 1 / repeats)
