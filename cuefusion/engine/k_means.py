"""Lloyd's algorithm."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from cuefusion.arrays import Array, blocks
from cuefusion.runtime.threads import parallel_map

_POINTS_AT_ONCE = 1024


class Clusters(NamedTuple):
    members: sparse.csr_array
    """(clusters, points), 1 where a point belongs. Clusters that emptied are left out."""
    variants: Array
    """Which variant of each point joined its cluster."""

    def means(self, points: Array) -> Array:
        """Each cluster's mean of these (variants, points, values)."""
        chosen = points[self.variants, np.arange(points.shape[1])] if len(points) > 1 else points[0]
        return self.members @ chosen / self.members.sum(axis=1)[:, None]


def k_means(points: Array, centres: Array, rounds: int, spherical: bool = False) -> Clusters:
    """Cluster (variants, points, values) from these first centres. Threads do not change the result.

    A point joins a cluster in whichever of its variants, such as a patch and its mirror image, is nearest. With
    `spherical`, or with several variants, it is the angle that counts and not the distance.

    >>> k_means(np.array([[[0.0], [1], [8], [9]]]), np.array([[0.0], [1]]), rounds=2).members.toarray().astype(int)
    array([[1, 1, 0, 0],
           [0, 0, 1, 1]])
    """

    def nearest(block: slice) -> Array:
        if spherical or len(points) > 1:
            likeness = points[:, block] @ (centres.T / (np.linalg.norm(centres, axis=1) + 1e-6))
        else:
            likeness = points[:, block] @ centres.T - (centres**2).sum(axis=1) / 2
        variants = likeness.max(axis=2).argmax(axis=0)
        return np.array([variants, likeness[variants, np.arange(len(variants))].argmax(axis=1)])

    count = points.shape[1]
    for _ in range(rounds):
        variants, assigned = np.hstack(parallel_map(nearest, blocks(count, _POINTS_AT_ONCE)))
        cells = np.unique(assigned, return_inverse=True)[1], np.arange(count)
        clusters = Clusters(sparse.csr_array((np.ones(count, np.float32), cells)), variants)
        centres = clusters.means(points)
    return clusters
