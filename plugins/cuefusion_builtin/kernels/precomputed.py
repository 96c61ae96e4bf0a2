"""Kernels for `Precomputed` views, whose comparisons the core reads straight from the user's matrix."""

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np

from cuefusion.api import Array, DistanceKernel, Kernel, learned

_LEAST_VALUE, _MOST_VARIANCE = 0.01, 1000


@attrs.frozen
class PrecomputedKernel(Kernel):
    """A `Precomputed` kernel's own values, rescaled only if they are too small or too large for a learner's cost.

    That is if all are under 0.01, or if the samples' variance in feature space is over 1000.
    """

    factor_: float | None = learned()

    accepts = ("precomputed",)

    def widths(self, compared: Array) -> Sequence[Self]:
        step = compared.shape[1] // 512 + 1
        values = compared[::step, ::step].astype(np.float64)
        largest = np.abs(values).max(initial=0)
        if 0 < largest < _LEAST_VALUE:
            return [attrs.evolve(self, factor_=float(1 / largest))]
        centred = values - values.mean(axis=0) - values.mean(axis=1, keepdims=True) + values.mean()
        # Against landmarks there is no diagonal, and each column's largest value stands in for it.
        variance = centred.max(axis=0).mean()
        return [attrs.evolve(self, factor_=float(1 / variance)) if variance > _MOST_VARIANCE else self]

    def similarity(self, compared: Array) -> Array:
        return compared if self.factor_ is None else compared * np.float32(self.factor_)


@attrs.frozen
class PrecomputedDistance(DistanceKernel):
    """exp(-gamma d) for `Precomputed` distances d.

    Parameters
    ----------
    gamma : float, optional
        Chosen by cross-validation unless given.
    """

    accepts = ("precomputed",)
