"""From fused margins to answers, by what the training samples' out-of-fold margins showed."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TypeAlias

import attrs
import numpy as np

from cuefusion.arrays import Array
from cuefusion.contracts.task import Task
from cuefusion.engine.held_out import HeldOut
from cuefusion.engine.priors import Priors
from cuefusion.engine.softmax import fill_missing, softmax, softmax_weights

# Cues that repeat each other call for an exponent of 0, and independent ones for up to 1.
_EXPONENTS: tuple[float, ...] = (0.0, 0.125, 0.25, 0.5, 0.75, 1.0)
_USUAL_EXPONENT = 0.25
_FEWEST_INCOMPLETE = 30


@attrs.frozen(eq=False)
class TemperatureScaling:
    """Probabilities softmax(b * coverage ** exponent * margins), where coverage is a sample's share of the evidence.

    The inverse temperature b is positive, so the likeliest class is always the one with the largest margin.
    """

    inverse_temperature: float
    exponent: float
    held_out: HeldOut
    priors: Priors | None = None
    """For imbalanced classes. A model applies it to the fused margins before anything else sees them."""

    saved_as = "temperature-scaling"

    @classmethod
    def fit(cls, margins: Array, coverage: Array, task: Task, members: Sequence[Array]) -> TemperatureScaling:
        """From the fusion's out-of-fold margins, and its branches' own if it has any."""
        if np.count_nonzero(coverage < coverage.max() - 1e-9) >= _FEWEST_INCOMPLETE:
            exponents = _EXPONENTS
        else:
            exponents = (_simulated_exponent(np.stack(members), task) if len(members) > 1 else _USUAL_EXPONENT,)
        fits = [(*softmax_weights((margins * coverage[:, None] ** power)[None], task), power) for power in exponents]
        (factor,), _, exponent = min(fits, key=lambda fit: fit[1])
        factor = max(float(factor), 1e-3)
        probabilities = softmax(np.nan_to_num(margins, nan=-1e6) * (factor * coverage[:, None] ** exponent))
        return cls(factor, exponent, HeldOut.of(probabilities, coverage, task))

    def __call__(self, margins: Array, coverage: Array) -> Array:
        return softmax(margins * (self.inverse_temperature * coverage[:, None] ** self.exponent))


@attrs.frozen(eq=False)
class AlarmThreshold:
    """Scores less the one below which `false_alarm_rate` of new good samples fall. A negative result is an alarm."""

    false_alarm_rate: float
    held_out: Array
    """The training samples' scores, each from a fit that left out its fold."""

    priors = None
    saved_as = "alarm-threshold"

    @cached_property
    def threshold(self) -> float:
        # A new score falls below the k-th of n with probability k / (n + 1), which is this method's definition.
        return float(np.quantile(self.held_out, self.false_alarm_rate, method="weibull"))

    def __call__(self, margins: Array, coverage: Array) -> Array:
        return margins[:, 0] - self.threshold


Calibration: TypeAlias = TemperatureScaling | AlarmThreshold


def _simulated_exponent(members: Array, task: Task) -> float:
    """The exponent that suits a weighted mean of these branches' margins when some are withheld at random."""
    weights = softmax_weights(members, task, ridge=1.0)[0][:, None] + 1e-9
    draws = np.random.default_rng(task.seed).random(members.shape[:2])
    kept = (draws > 0.4) | (draws == draws.max(axis=0))
    scores = np.einsum(
        "pn,pnc->nc", kept * weights * weights.sum() / (kept * weights).sum(axis=0), fill_missing(members)
    )
    coverage = (kept * (weights / weights.sum() + 1 / len(weights)) / 2).sum(axis=0)

    def loss(exponent: float) -> float:
        probabilities = softmax(scores * coverage[:, None] ** exponent)
        return float(-task.weights @ np.log(probabilities[np.arange(len(task)), task.labels] + 1e-12))

    return min(_EXPONENTS, key=loss)
