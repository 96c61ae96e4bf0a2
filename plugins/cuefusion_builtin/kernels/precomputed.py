"""Kernels for `Precomputed` views, whose comparisons the core reads straight from the user's matrix."""

import attrs

from cuefusion.api import DistanceKernel, Kernel


@attrs.frozen
class PrecomputedKernel(Kernel):
    """A `Precomputed` kernel's own values."""

    accepts = ("precomputed",)


@attrs.frozen
class PrecomputedDistance(DistanceKernel):
    """exp(-gamma d) for `Precomputed` distances d.

    Parameters
    ----------
    gamma : float, optional
        Chosen by cross-validation unless given.
    """

    accepts = ("precomputed",)
