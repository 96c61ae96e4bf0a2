"""The discriminative accumulation scheme (Nilsback and Caputo 2004, section 2.2)."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import attrs
import numpy as np

from cuefusion.api import Array, MarginIntegrator, Samples, Task, fill_missing, learned, softmax_weights
from cuefusion_builtin.integrators.given_weights import LEAST_WEIGHT, formula, refusal_of_weights, weights_field
from cuefusion_builtin.integrators.good_scores import GoodScores
from cuefusion_builtin.integrators.weight_solvers import class_weights, credible, lp_weights
from cuefusion_builtin.validators import one_of, optional, positive


@attrs.frozen
class DAS(MarginIntegrator):
    """The class j with the largest sum a_p D_j(p) over the cues' margins D (Nilsback and Caputo 2004).

    A cue whose margins chance could explain gets no weight. Where cues are missing, the others' weights are rescaled.
    So they are for a class that some cue was never trained on.
    For one class, each cue's margins are first standardised by their out-of-fold mean and spread.

    Parameters
    ----------
    weights : dict of float, optional
        A non-negative a_p for each branch. By default they are learned from the out-of-fold margins.
    ridge : float
        How strongly weights learned by log-loss are drawn towards each other.
    objective : {"log-loss", "lp-beta"}
        Minimise the log-loss of a softmax, or maximise the soft margin by a linear program (Gehler and Nowozin 2009).
    per_class : bool
        Learn a weight for each cue and class. With "lp-beta" this is LP-B. It needs more samples than shared weights.
    nu : float, optional
        For "lp-beta", the share of samples that may fall inside the margin. By default, the one of least log-loss.
    """

    weights: dict[str, float] | None = weights_field()
    ridge: float = attrs.field(default=0.1, validator=positive)
    objective: str = attrs.field(default="log-loss", validator=one_of("log-loss", "lp-beta"))
    per_class: bool = attrs.field(default=False, validator=attrs.validators.instance_of(bool))
    nu: float | None = attrs.field(default=None, validator=optional([positive, attrs.validators.le(1)]))

    coefficients_: Array = learned()
    """The paper's a_p, scaled to sum to 1. With `per_class`, (branches, classes), summing to 1 on average."""
    shares_: Array = learned()
    good_: GoodScores | None = learned()
    """For one class only."""

    handles_missing = handles_one_class = True

    def refusal_to_fuse(self, branches: Mapping[str, Any]) -> str | None:
        if self.weights is not None and (self.per_class or self.objective != "log-loss"):
            return "its weights are given, so there are none for `per_class` or `objective` to learn."
        if self.nu is not None and self.objective != "lp-beta":
            return "`nu` goes with objective='lp-beta'."
        return refusal_of_weights(self.weights, branches)

    def learn(self, margins: Array, task: Task) -> Self:
        good = GoodScores.of(margins[:, :, 0]) if not task.target.supervised else None
        if self.weights is not None or good is not None:
            # Without a second class nothing tells which cue is better, so by default each counts equally.
            shares = np.array([self.weights[name] if self.weights else 1 for name in self.members_], dtype=float)
            weights = shares if good is None else shares / good.spreads
        else:
            weights = self._solve(margins, task) + LEAST_WEIGHT
            # Margins differ in scale, so a cue's share is how far its weighted margins move from sample to sample.
            terms = fill_missing(margins) * weights.reshape(len(margins), 1, -1)
            terms -= terms.mean(axis=2, keepdims=True)
            shares = np.sqrt(terms.var(axis=1).mean(axis=1))
        return attrs.evolve(self, coefficients_=weights / weights.sum(axis=0).mean(), shares_=shares, good_=good)

    def combine(self, margins: Array) -> Array:
        return self.terms(margins).sum(axis=0)

    def contributions(self, samples: Samples) -> dict[str, Array]:
        return dict(zip(self.members_, self.terms(self.member_margins(samples)), strict=True))

    def shares(self) -> dict[str, float]:
        return dict(zip(self.members_, self.shares_.tolist(), strict=True))

    def details(self, classes: Sequence[str]) -> list[str]:
        titles = [f"margin of {name}" for name in classes] if self.coefficients_.ndim == 2 else ["margin"]
        columns = self.coefficients_.reshape(len(self.members_), -1).T
        return [
            f"{title} = {formula(dict(zip(self.members_, column, strict=True)))}"
            for title, column in zip(titles, columns, strict=True)
        ]

    def terms(self, margins: Array) -> Array:
        """Each branch's weighted margins."""
        if self.good_ is not None:
            return self.good_.terms(margins[:, :, 0], np.maximum(self.coefficients_, LEAST_WEIGHT))[:, :, None]
        return fill_missing(margins) * self.factors(margins)

    def factors(self, margins: Array) -> Array:
        """What each margin is multiplied by: 0 where it is missing, and NaN for a class that no cue can judge."""
        missing = np.isnan(margins)
        full = np.maximum(self.coefficients_, LEAST_WEIGHT).reshape(len(margins), 1, -1)
        weights = full * ~missing
        weights *= full.sum(axis=0) / np.maximum(weights.sum(axis=0), LEAST_WEIGHT)
        unjudged = missing.all(axis=0)
        return np.where(unjudged, np.nan, weights) if unjudged.any() else weights

    def _solve(self, margins: Array, task: Task) -> Array:
        weights = np.zeros((len(margins), task.n_classes) if self.per_class else len(margins))
        chosen = credible(margins, task)
        if self.objective == "lp-beta":
            weights[chosen] = lp_weights(margins[chosen], task, self.nu, self.per_class)
        else:
            shared = softmax_weights(margins[chosen], task, self.ridge)[0]
            weights[chosen] = class_weights(margins[chosen], task, shared) if self.per_class else shared
        return weights
