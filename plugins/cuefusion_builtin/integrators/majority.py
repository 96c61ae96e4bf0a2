"""Plain and weighted votes."""

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np

from cuefusion.api import Array, MarginIntegrator, Samples, Task, learned
from cuefusion_builtin.integrators.given_weights import formula
from cuefusion_builtin.integrators.probabilistic import calibration_scales, log_probabilities

# The part of each vote that is spread by the cue's probabilities. It is too small to do more than break ties.
_TIE_BREAK = 1e-3
_LEAST_VOTE = 1e-3


@attrs.frozen
class Majority(MarginIntegrator):
    """Each cue votes for its best class. A tie goes to the class that the cues find likelier on average.

    A margin is a class's share of the votes. A missing cue abstains.

    Parameters
    ----------
    weighted : bool
        With M classes, a vote counts log((M - 1) p / (1 - p)), where p is the cue's out-of-fold accuracy. That is
        the best weight for cues that err independently (Nitzan and Paroush 1982).
    """

    weighted: bool = attrs.field(default=False, validator=attrs.validators.instance_of(bool))

    votes_: Array = learned()
    scales_: Array = learned()

    handles_missing = True

    def learn(self, margins: Array, task: Task) -> Self:
        votes = np.ones(len(margins))
        if self.weighted:
            counted = ~np.isnan(margins).all(axis=2) * task.weights / task.weights.mean()
            right = _choices(margins) == task.labels
            odds = ((counted * right).sum(axis=1) + 0.5) / ((counted * ~right).sum(axis=1) + task.n_classes / 2 - 0.5)
            votes = np.log(odds * (task.n_classes - 1)).clip(min=_LEAST_VOTE)
        return attrs.evolve(self, votes_=votes / votes.sum(), scales_=calibration_scales(margins, task))

    def combine(self, margins: Array) -> Array:
        return self._terms(margins).sum(axis=0)

    def contributions(self, samples: Samples) -> dict[str, Array]:
        return dict(zip(self.members_, self._terms(self.member_margins(samples)), strict=True))

    def shares(self) -> dict[str, float]:
        return dict(zip(self.members_, self.votes_.tolist(), strict=True))

    def details(self, classes: Sequence[str]) -> list[str]:
        return [f"votes = {formula(self.shares())}"] if self.weighted else []

    def _terms(self, margins: Array) -> Array:
        missing = np.isnan(margins)
        chosen = _choices(margins)[:, :, None] == np.arange(margins.shape[2])
        ballots = (1 - _TIE_BREAK) * chosen + _TIE_BREAK * np.exp(log_probabilities(margins, self.scales_))
        votes = self.votes_[:, None, None] * ~missing.all(axis=2, keepdims=True)
        return np.where(missing.all(axis=0), np.nan, ballots * votes / np.maximum(votes.sum(axis=0), 1e-12))


def _choices(margins: Array) -> Array:
    return np.where(np.isnan(margins), -np.inf, margins).argmax(axis=2)
