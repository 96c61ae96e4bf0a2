"""Nearest neighbours, the baseline of Leibe and Schiele 2003."""

from typing import Self

import attrs
import numpy as np

from cuefusion.api import Array, BaseLearner, Task, learned
from cuefusion_builtin.validators import whole


@attrs.frozen
class NearestNeighbor(BaseLearner):
    """The class of the nearest training sample, under the distance behind the branch's kernel.

    A class's margin is minus the distance to its nearest sample (Leibe and Schiele 2003). Given weights, it keeps
    the samples of a draw by weight.

    Parameters
    ----------
    neighbors : int
        Average the distances to this many of each class's nearest samples, or to all that it has.
    """

    neighbors: int = attrs.field(default=1, validator=whole(1))

    labels_: Array = learned()
    support_: Array | None = learned()

    reads = "distance"
    handles_one_class = True

    @property
    def support(self) -> Array | None:
        return self.support_

    def fit(self, data: Array, task: Task) -> Self:
        kept = np.unique(task.resampled())
        return attrs.evolve(self, labels_=task.labels[kept], support_=kept if len(kept) < len(task) else None)

    def margins(self, data: Array) -> Array:
        return -np.column_stack([self._nearest(data[:, self.labels_ == label]) for label in np.unique(self.labels_)])

    def _nearest(self, distances: Array) -> Array:
        if self.neighbors < distances.shape[1]:
            distances = np.partition(distances, self.neighbors - 1, axis=1)[:, : self.neighbors]
        return distances.mean(axis=1, dtype=np.float64)
