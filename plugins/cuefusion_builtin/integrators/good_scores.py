"""How several members' scores of one class vary, so that any subset of them can be summed on one scale."""

from typing import Self

import attrs
import numpy as np

from cuefusion.api import Array

_LEAST_SPREAD = 1e-9


@attrs.frozen(eq=False)
class GoodScores:
    """The means, standard deviations and correlations of the members' out-of-fold scores."""

    centres: Array
    spreads: Array
    correlations: Array

    saved_as = "good-scores"

    @classmethod
    def of(cls, scores: Array) -> Self:
        """From a (members, samples) array, with NaN where a cue is missing."""
        known = ~np.isnan(scores)
        pairs = np.maximum(known.astype(float) @ known.T, 1)
        centres = np.nansum(scores, axis=1) / pairs.diagonal()
        centred = np.where(known, scores - centres[:, None], 0)
        covariances = centred @ centred.T / pairs
        spreads = np.sqrt(covariances.diagonal())
        spreads = np.where(spreads > _LEAST_SPREAD, spreads, 1)
        # Pairs are measured on different samples, so negative values could give a sum a negative variance.
        correlations = (covariances / np.outer(spreads, spreads)).clip(0, 1)
        np.fill_diagonal(correlations, 1)
        return cls(centres, spreads, correlations)

    def terms(self, scores: Array, coefficients: Array) -> Array:
        """Weighted, centred scores. On good samples their sum has one mean and spread, whichever cues are missing."""
        known = ~np.isnan(scores)
        weights = coefficients * self.spreads
        present = weights[:, None] * known
        variances = np.where(known.any(axis=0), (self.correlations @ present * present).sum(axis=0), np.nan)
        stretch = np.sqrt(weights @ self.correlations @ weights / variances)
        return np.where(known, scores - self.centres[:, None], 0) * coefficients[:, None] * stretch
