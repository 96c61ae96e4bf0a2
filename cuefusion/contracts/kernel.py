"""The contract for comparing the features of two samples."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import attrs
import numpy as np

from cuefusion.arrays import Array, Batch
from cuefusion.contracts.component import Component


@attrs.frozen
class Kernel(Component):
    """A similarity in two steps: a costly symmetric comparison, and a cheap function of it that may have a width.

    One matrix of comparisons serves every width, fold, class and tree node. The core cuts it into tiles and
    spreads them over its threads.
    """

    kind: ClassVar[str] = "kernel"
    accepts: ClassVar[tuple[str, ...]] = ("vector", "histogram")
    definite: ClassVar[bool] = True
    """False if Gram matrices can have negative eigenvalues. The core then clips them, inside each fold."""
    needs_non_negative: ClassVar[bool] = False

    def prepare(self, columns: Batch) -> Any:
        """Arrange training samples for many calls of `compare`, for example as an index."""
        return columns

    def compare(self, rows: Batch, columns: Any) -> Array:
        """The (rows, columns) matrix of comparisons, where `columns` came from `prepare`."""
        raise NotImplementedError(f"{type(self).__name__} must implement compare")

    def widths(self, compared: Array) -> Sequence[Self]:
        """Settings that share the training matrix `compared`, in order. The search starts from the middle one."""
        return [self]

    def similarity(self, compared: Array) -> Array:
        """Kernel values from comparisons, element by element. It must not change its argument."""
        return compared

    def __call__(self, rows: Batch, columns: Batch) -> Array:
        return self.similarity(self.compare(rows, self.prepare(columns)))


@attrs.frozen
class DistanceKernel(Kernel):
    """exp(-gamma d) for the distance d that `compare` gives. Learners that read distances need such a kernel."""

    gamma: float | None = attrs.field(
        default=None,
        converter=attrs.converters.optional(float),
        validator=attrs.validators.optional(attrs.validators.gt(0)),
    )

    def widths(self, compared: Array) -> Sequence[Self]:
        if self.gamma is not None:
            return [self]
        mean_distance = float(compared.mean(dtype=np.float64)) or 1.0
        return [attrs.evolve(self, gamma=4.0**power / mean_distance) for power in range(-4, 5)]

    def similarity(self, compared: Array) -> Array:
        if self.gamma is None:
            raise ValueError("Give gamma to use this kernel outside a model.")
        exponent = compared * np.float32(-self.gamma)
        # Far pairs would otherwise give subnormal numbers, on which arithmetic is many times slower.
        np.maximum(exponent, np.float32(-40), out=exponent)
        return np.exp(exponent, out=exponent)
