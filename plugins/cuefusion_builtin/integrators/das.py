"""The discriminative accumulation scheme (Nilsback and Caputo 2004, section 2.2)."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import attrs
import numpy as np

from cuefusion.api import Array, MarginIntegrator, Samples, Task, fill_missing, learned, listing, softmax_weights
from cuefusion_builtin.validators import positive

# A cue of no weight must still decide a sample that has no other.
_LEAST_WEIGHT = 1e-9


@attrs.frozen
class DAS(MarginIntegrator):
    """The class with the largest weighted sum of margins. Where cues are missing, the others' weights are rescaled.

    Parameters
    ----------
    weights : dict of float, optional
        A non-negative weight for each branch. By default they minimise the softmax log-loss of the out-of-fold margins.
    ridge : float
        How strongly learned weights are drawn towards each other.
    """

    weights: dict[str, float] | None = attrs.field(default=None, converter=attrs.converters.optional(dict))
    ridge: float = attrs.field(default=0.1, validator=positive)

    coefficients_: Array = learned()
    """The paper's a_p, scaled to sum to 1."""
    shares_: Array = learned()

    handles_missing = True

    def objection(self, branches: Mapping[str, Any]) -> str | None:
        if self.weights is None:
            return None
        if set(self.weights) != set(branches):
            return f"its weights name {listing(self.weights)}, but the branches are {listing(branches)}."
        values = list(self.weights.values())
        if not all(isinstance(value, int | float) and 0 <= value < np.inf for value in values) or not any(values):
            return "its weights must be non-negative numbers, and not all zero."
        return None

    def learn(self, margins: Array, task: Task) -> Self:
        if self.weights is not None:
            weights = shares = np.array([self.weights[name] for name in self.members_], dtype=float)
        else:
            weights = softmax_weights(margins, task, self.ridge)[0] + _LEAST_WEIGHT
            # Margins differ in scale, so a cue's share is how far its weighted margins move from sample to sample.
            filled = fill_missing(margins)
            shares = weights * np.sqrt((filled - filled.mean(axis=2, keepdims=True)).var(axis=1).mean(axis=1))
        return attrs.evolve(self, coefficients_=weights / weights.sum(), shares_=shares)

    def combine(self, margins: Array) -> Array:
        return self._terms(margins).sum(axis=0)

    def contributions(self, samples: Samples) -> dict[str, Array]:
        return dict(zip(self.members_, self._terms(self.member_margins(samples)), strict=True))

    def shares(self) -> dict[str, float]:
        return dict(zip(self.members_, self.shares_.tolist(), strict=True))

    def details(self, classes: Sequence[str]) -> list[str]:
        terms = (f"{weight:.3f} {name}" for name, weight in zip(self.members_, self.coefficients_, strict=True))
        return ["margin = " + " + ".join(terms)]

    def _terms(self, margins: Array) -> Array:
        missing = np.isnan(margins)
        weights = np.maximum(self.coefficients_, _LEAST_WEIGHT)[:, None] * ~missing.all(axis=2)
        terms = fill_missing(margins) * (weights / np.maximum(weights.sum(axis=0), _LEAST_WEIGHT))[:, :, None]
        terms[:, missing.all(axis=0)] = np.nan
        return terms
