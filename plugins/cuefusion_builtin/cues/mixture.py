"""A Gaussian mixture with diagonal covariances, and the gradient of its likelihood."""

from typing import Self

import attrs
import numpy as np

from cuefusion.api import Array

_ITERATIONS = 15
_VARIANCE_FLOOR = 0.01


@attrs.frozen(eq=False)
class Mixture:
    priors: Array
    """(components, 1)."""
    means: Array
    variances: Array

    saved_as = "mixture"

    @classmethod
    def fit(cls, points: Array, components: int, rng: np.random.Generator) -> Self:
        """A fixed number of steps of expectation-maximisation, from randomly chosen points."""
        spread = points.var(axis=0).mean() + np.float32(1e-6)
        means = points[rng.choice(len(points), components, replace=len(points) < components)]
        mixture = cls(np.full((components, 1), 1 / components, np.float32), means, np.full_like(means, spread))
        for _ in range(_ITERATIONS):
            counts, sums, squares = mixture._moments(points, np.ones(len(points), np.float32))
            counts += np.float32(1e-3)
            means = sums / counts
            variances = np.maximum(squares / counts - means * means, 0) + _VARIANCE_FLOOR * spread
            mixture = cls(counts / counts.sum(), means, variances)
        return mixture

    def fisher_scores(self, points: Array, weights: Array) -> Array:
        """(components, 2 x dimensions): the whitened gradient of the weighted log-likelihood, by means then widths."""
        counts, sums, squares = self._moments(points, weights)
        offsets = sums - counts * self.means
        by_means = offsets / np.sqrt(self.variances)
        by_widths = ((squares - self.means * (sums + offsets)) / self.variances - counts) / np.float32(np.sqrt(2))
        return np.hstack([by_means, by_widths]) / np.sqrt(self.priors)

    def _moments(self, points: Array, weights: Array) -> tuple[Array, Array, Array]:
        """The sums of 1, x and x^2 over the points that each component is responsible for."""
        powers = np.hstack([points, points * points])
        precisions = 1 / self.variances
        logs = np.hstack([self.means * precisions, -precisions / 2]) @ powers.T
        logs += np.log(self.priors) - (self.means**2 * precisions + np.log(self.variances)).sum(1, keepdims=True) / 2
        logs -= logs.max(axis=0)
        # The floor keeps out subnormal numbers, on which arithmetic is many times slower.
        responsibilities = np.exp(np.maximum(logs, -30, out=logs), out=logs)
        responsibilities *= weights / responsibilities.sum(axis=0)
        sums, squares = np.hsplit(responsibilities @ powers, 2)
        return responsibilities.sum(axis=1, keepdims=True), sums, squares
