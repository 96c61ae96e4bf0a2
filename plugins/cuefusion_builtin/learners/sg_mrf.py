"""Spin glass-Markov random fields (Caputo and Dorko 2002)."""

from typing import Self

import attrs
import numpy as np

from cuefusion.api import Array, BaseLearner, Task, learned
from cuefusion_builtin.learners.energies import LeftOut, Search, log_energies
from cuefusion_builtin.validators import optional, positive


@attrs.frozen
class SGMRF(BaseLearner):
    """The class of least energy, E = -sum K(x, g)^2 over its training samples g, with K = exp(-rho d).

    d is the distance behind the branch's kernel (Caputo and Dorko 2002). A margin is log(-E), since E itself
    underflows. As rho grows, this becomes the nearest-neighbour rule.

    Parameters
    ----------
    rho : float, optional
        Unless given, it is chosen by leaving out each sample, or each group, in turn.
    average : bool
        Take the mean over a class's samples in place of the sum, which favours large classes.
    """

    rho: float | None = attrs.field(default=None, validator=optional(positive))
    average: bool = attrs.field(default=False, validator=attrs.validators.instance_of(bool))

    labels_: Array = learned()
    strengths_: Array = learned()
    """What each training sample counts: its class weight, over its class's size if `average`."""

    reads = "distance"

    def fit(self, data: Array, task: Task) -> Self:
        if (rho := self.rho) is None:
            left_out = self.left_out(data, np.ones(len(task), dtype=bool), task)
            (rho,) = Search([left_out], ["sum"], task).best(task.weights).rhos
        return attrs.evolve(self, rho=rho, labels_=task.labels, strengths_=self._strengths(task))

    def margins(self, data: Array) -> Array:
        assert self.rho is not None
        return next(log_energies(data, self.labels_, self.strengths_, [self.rho]))

    def left_out(self, distances: Array, present: Array, task: Task) -> LeftOut:
        """What the search for rho needs, from the distances among the samples that `present` marks."""
        return LeftOut.of(distances, present, self._strengths(task.take(present)), self.rho, task)

    def _strengths(self, task: Task) -> Array:
        return task.weights / np.bincount(task.labels)[task.labels] if self.average else task.weights
