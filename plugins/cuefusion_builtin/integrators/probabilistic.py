"""The sum and product rules (Kittler et al. 1998)."""

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np

from cuefusion.api import Array, MarginIntegrator, Samples, Task, fill_missing, learned, softmax_weights
from cuefusion_builtin.validators import one_of


@attrs.frozen
class Probabilistic(MarginIntegrator):
    """The sum or the product of the branches' probabilities (Kittler et al. 1998).

    Each branch's margins become probabilities by a softmax, whose scale is fitted to its out-of-fold margins. A fused
    margin is the logarithm of the fused probability, up to a constant. A missing cue is left out.

    Parameters
    ----------
    rule : {"product", "sum"}
        The product takes the cues to be independent given the class: P = prior * product of (P_p / mean P_p). The
        sum, which averages over the cues, suffers less from one cue that is sure and wrong.
    """

    rule: str = attrs.field(default="product", validator=[attrs.validators.instance_of(str), one_of("product", "sum")])

    scales_: Array = learned()
    log_priors_: Array = learned()
    log_means_: Array = learned()
    """(branches, classes): the mean probability that each branch gives each class, which is the prior it assumes."""
    shares_: Array = learned()
    """How far each branch's probabilities move from sample to sample."""

    handles_missing = True

    def learn(self, margins: Array, task: Task) -> Self:
        counts = np.bincount(task.labels, task.weights / task.weights.mean(), task.n_classes)
        scales, weights = calibration_scales(margins, task), ~np.isnan(margins).all(axis=2) * task.weights
        probabilities = np.exp(log_probabilities(margins, scales))
        totals = np.einsum("bs,bsc->bc", weights, probabilities) / task.weights.mean()
        shares = np.sqrt(probabilities.var(axis=1).mean(axis=1))
        return attrs.evolve(
            self, scales_=scales, log_priors_=_log_shares(counts), log_means_=_log_shares(totals), shares_=shares
        )

    def combine(self, margins: Array) -> Array:
        if self.rule == "product":
            return self._terms(margins).sum(axis=0)
        missing = np.isnan(margins)
        present = ~missing.all(axis=2, keepdims=True)
        logarithms = np.where(present, log_probabilities(margins, self.scales_), -np.inf)
        mean = np.logaddexp.reduce(logarithms) - np.log(np.maximum(present.sum(axis=0), 1))
        return np.where(missing.all(axis=0), np.nan, mean)

    def contributions(self, samples: Samples) -> dict[str, Array] | None:
        if self.rule == "sum":
            return None
        return dict(zip(self.members_, self._terms(self.member_margins(samples)), strict=True))

    def shares(self) -> dict[str, float]:
        return dict(zip(self.members_, self.shares_.tolist(), strict=True))

    def details(self, classes: Sequence[str]) -> list[str]:
        terms = (f"softmax({scale:.3g} {name})" for name, scale in zip(self.members_, self.scales_, strict=True))
        return ["probability ~ " + (" * " if self.rule == "product" else " + ").join(terms)]

    def _terms(self, margins: Array) -> Array:
        """Each cue's log likelihood ratio, with its part of the prior."""
        missing = np.isnan(margins)
        present = ~missing.all(axis=2, keepdims=True)
        ratios = log_probabilities(margins, self.scales_) - self.log_means_[:, None]
        terms = (ratios + self.log_priors_ / np.maximum(present.sum(axis=0), 1)) * present
        return np.where(missing.all(axis=0), np.nan, terms)


def _log_shares(counts: Array) -> Array:
    return np.log((counts + 0.5) / (counts + 0.5).sum(axis=-1, keepdims=True))


def calibration_scales(margins: Array, task: Task) -> Array:
    """For each branch, the factor that makes a softmax of its margins honest. It is positive, to keep their order."""
    return np.array([max(softmax_weights(own[None], task)[0][0], 1e-6) for own in margins])


def log_probabilities(margins: Array, scales: Array) -> Array:
    """(branches, samples, classes). A missing cue finds all classes equally likely."""
    scores = fill_missing(margins) * scales[:, None, None]
    scores -= scores.max(axis=2, keepdims=True)
    return scores - np.log(np.exp(scores).sum(axis=2, keepdims=True))
