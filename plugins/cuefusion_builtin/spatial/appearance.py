"""Gaussian appearance. Parts share the background's covariance, so a log-likelihood ratio is a linear filter.

log N(p; m, V) - log N(p; b, V) = w . (p - b) - d / 2, where w = V^-1 (m - b) and the strength d is w . (m - b).
"""

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np

from cuefusion.api import Array, compiled
from cuefusion_builtin.spatial.pyramid import PATCH, View

_SHRINKAGE = 0.1
_PATCHES_OF_A_VIEW = 200
_LEAST_SHARE_OF_VARIANCE = 0.5


@attrs.frozen(eq=False)
class Appearance:
    """Some parts of one cue."""

    means: Array
    """(parts, channels, PATCH, PATCH), less the background's mean."""
    filters: Array
    biases: Array
    strengths: Array

    saved_as = "appearance"

    def __len__(self) -> int:
        return len(self.filters)

    def first(self, count: int) -> Self:
        return type(self)(*(values[:count] for values in attrs.astuple(self, recurse=False)))

    def scores_of(self, patches: Array) -> Array:
        """Each part's log-likelihood ratio for a patch of its own."""
        return np.sum(self.filters.reshape(patches.shape) * patches, axis=1) + self.biases

    def scores(self, cells: Array) -> Array:
        """The (parts, rows, columns) log-likelihood ratios at every position."""
        _, height, width = cells.shape
        flat = _correlate(cells.reshape(len(cells), -1), width, self.filters, self.biases)
        return flat.reshape(len(self), height - PATCH + 1, width)[:, :, : width - PATCH + 1]


@attrs.frozen(eq=False)
class Background:
    """The Gaussian of one cue's patches in images without the object."""

    mean: Array
    whitener: Array
    """The symmetric inverse square root of the covariance."""
    noise: float
    """The strength that one background patch has on average, if taken for a part's mean."""

    @classmethod
    def of(cls, views: Sequence[View], objects: Sequence[View], cue: int, rng: np.random.Generator) -> Self:
        """From views of the background. Those of `objects` set a floor on its variance, in case it is plain."""
        patches = np.concatenate(
            [view.patches(cue, rng.integers(view.shape[::-1], size=(_PATCHES_OF_A_VIEW, 2))) for view in views]
        )
        mean = patches.mean(axis=0)
        patches -= mean
        variances, axes = np.linalg.eigh(patches.T @ patches / len(patches))
        of_objects = float(np.mean([view.cells[cue].var() for view in objects]))
        lacking = max(_LEAST_SHARE_OF_VARIANCE * of_objects - variances.mean(), 0)
        shrunk = variances + _SHRINKAGE * variances.mean() + 5e-3 + lacking
        return cls(mean, axes / np.sqrt(shrunk) @ axes.T, float(np.sum(variances / shrunk)))

    def whiten(self, patches: Array) -> Array:
        return (patches - self.mean) @ self.whitener

    def parts(self, means: Array, count: int) -> Appearance:
        """The parts with these (parts, values) means, each of `count` patches."""
        white = self.whiten(means)
        filters = white @ self.whitener
        # A mean of few patches looks distinct by chance alone.
        strengths = np.maximum(np.sum(white**2, axis=1) - self.noise / count, 0)
        shape = len(means), -1, PATCH, PATCH
        biases = -filters @ self.mean - strengths / 2
        return Appearance((means - self.mean).reshape(shape), filters.reshape(shape), biases, strengths)


@compiled
def _correlate(planes: Array, width: int, filters: Array, biases: Array) -> Array:
    """Filter flat planes as one long row each, which vectorises well. The ends of the true rows come out as junk."""
    size = planes.shape[1] - (PATCH - 1) * width
    scores = np.empty((len(filters), size), np.float32)
    for part in range(len(filters)):
        total = scores[part]
        total[:] = biases[part]
        for channel in range(len(planes)):
            for row in range(0, PATCH, 2):
                upper, lower = planes[channel, row * width :], planes[channel, (row + 1) * width :]
                a0, a1, a2, a3, a4, a5, a6, a7 = filters[part, channel, row]
                b0, b1, b2, b3, b4, b5, b6, b7 = filters[part, channel, row + 1]
                for i in range(size - PATCH + 1):
                    total[i] += (
                        (a0 * upper[i] + a1 * upper[i + 1] + a2 * upper[i + 2] + a3 * upper[i + 3])
                        + (a4 * upper[i + 4] + a5 * upper[i + 5] + a6 * upper[i + 6] + a7 * upper[i + 7])
                        + (b0 * lower[i] + b1 * lower[i + 1] + b2 * lower[i + 2] + b3 * lower[i + 3])
                        + (b4 * lower[i + 4] + b5 * lower[i + 5] + b6 * lower[i + 6] + b7 * lower[i + 7])
                    )
    return scores
