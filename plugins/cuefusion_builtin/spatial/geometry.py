"""The Gaussian spatial prior, for any choice of root and parts, from where the parts lay in the training images."""

from collections.abc import Sequence

import attrs
import numpy as np

from cuefusion.api import Array
from cuefusion_builtin.spatial.appearance import Appearance
from cuefusion_builtin.spatial.constellation import Constellation, Search, Star

_LEAST_VARIANCE = 0.3
_FIRST_VARIANCE = 1.5
_MOST_VARIANCE = 6.0
_OUTLYING = 9.2  # The 99th percentile of chi-square with two degrees of freedom.


@attrs.frozen(eq=False)
class LocatedParts:
    """Each cue's parts, from the most distinct, which is its landmark, to the least."""

    appearances: list[Appearance]
    positions: list[Array]
    """For each cue, (images, parts, 2) positions in cells."""
    area: float
    """How many positions a training image has."""

    def tree(self, search: Search, weight: float, root: int = 0, counts: Sequence[int] | None = None) -> Constellation:
        stars = []
        for cue, (appearance, positions) in enumerate(zip(self.appearances, self.positions, strict=True)):
            count = len(appearance) if counts is None else counts[cue]
            offsets = positions[:, :count] - positions[:, :1]
            offsets[:, 0] = positions[:, 0] - self.positions[root][:, 0]
            means, covariances = trimmed_gaussians(offsets)
            density = self.area / (2 * np.pi * np.sqrt(np.linalg.det(covariances)))
            rewards = np.log(density * (1 - search.occlusion) / search.occlusion).astype(np.float32)
            stars.append(Star(appearance.first(count), means, covariances, rewards))
        return Constellation(tuple(stars), root, weight, search)


def trimmed_gaussians(offsets: Array) -> tuple[Array, Array]:
    """Each part's mean and covariance from (images, parts, 2) offsets, of which some are wrong."""
    kept = np.ones(offsets.shape[:2])
    # One layout alone says nothing of how parts move, so they get room to show it.
    floor = _LEAST_VARIANCE if len(offsets) > 1 else _FIRST_VARIANCE
    for _ in range(2):
        shares = kept / kept.sum(axis=0)
        means = np.einsum("ip,ipx->px", shares, offsets)
        errors = offsets - means
        covariances = np.einsum("ip,ipx,ipy->pxy", shares, errors, errors) + floor * np.eye(2)
        kept = np.einsum("ipx,pxy,ipy->ip", errors, np.linalg.inv(covariances), errors) < _OUTLYING
    variances, axes = np.linalg.eigh(covariances)
    return means, axes * np.minimum(variances, _MOST_VARIANCE)[:, None] @ axes.transpose(0, 2, 1)
