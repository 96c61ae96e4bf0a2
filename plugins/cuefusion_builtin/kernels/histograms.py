"""Kernels for histograms and other non-negative features."""

from collections.abc import Sequence
from typing import Any, Self

import attrs
import numpy as np
from scipy import sparse

from cuefusion.api import Array, Batch, DataError, DistanceKernel, Kernel, stored_values
from cuefusion_builtin.kernels import pair_sums
from cuefusion_builtin.kernels.pair_sums import DenseColumns, SparseColumns, arrange, row_sums
from cuefusion_builtin.kernels.vectors import DotColumns
from cuefusion_builtin.validators import optional, positive

_UNIT_MASS = 1.001


@attrs.frozen
class ChiSquare(DistanceKernel):
    """exp(-gamma sum (x - y)^2 / (x + y)), with 0/0 = 0.

    Parameters
    ----------
    gamma : float, optional
        Chosen by cross-validation unless given.

    Examples
    --------
    >>> kernel, disjoint = ChiSquare(), np.eye(2)
    >>> kernel.compare(disjoint, kernel.prepare(disjoint)).tolist()
    [[0.0, 2.0], [2.0, 0.0]]
    """

    needs_non_negative = True

    def prepare(self, columns: Batch) -> tuple[DenseColumns | SparseColumns, Array]:
        return arrange(_non_negative(columns, self)), _masses(columns)

    def compare(self, rows: Batch, columns: tuple[DenseColumns | SparseColumns, Array]) -> Array:
        arranged, masses = columns
        row_masses = _masses(_non_negative(rows, self))
        # sum x + sum y - 4 sum xy/(x+y) can skip empty cells, but in single precision it cancels badly on raw counts.
        counts = max(masses.max(), row_masses.max()) > _UNIT_MASS
        if counts and isinstance(arranged, DenseColumns):
            return arranged.sums(rows, pair_sums.CHI_SQUARE)
        distances = arranged.sums(rows, pair_sums.HARMONIC, dtype=np.float64 if counts else np.float32)
        distances *= -4
        distances += masses.astype(distances.dtype)
        distances += row_masses.astype(distances.dtype)[:, None]
        return np.maximum(distances, 0, out=distances)


@attrs.frozen
class Intersection(Kernel):
    """Histogram intersection, sum min(x, y)."""

    needs_non_negative = True

    def prepare(self, columns: Batch) -> DenseColumns | SparseColumns:
        return arrange(_non_negative(columns, self))

    def compare(self, rows: Batch, columns: DenseColumns | SparseColumns) -> Array:
        return columns.sums(_non_negative(rows, self), pair_sums.MINIMUM)


@attrs.frozen
class Generalized(DistanceKernel):
    """exp(-gamma sum |x^a - y^a|^b) (Chapelle, Haffner and Vapnik 1999).

    Parameters
    ----------
    gamma : float, optional
        Chosen by cross-validation unless given.
    a : float, optional
        Chosen among 0.25, 0.5 and 1 unless given.
    b : float, optional
        At most 2. Chosen among 0.5, 1 and 2 unless given.
    """

    a: float | None = attrs.field(default=None, validator=optional(positive))
    b: float | None = attrs.field(default=None, validator=optional([positive, attrs.validators.le(2)]))

    needs_non_negative = True

    def candidates(self) -> Sequence[Self]:
        return [
            attrs.evolve(self, a=a, b=b)
            for a in ((0.25, 0.5, 1) if self.a is None else (self.a,))
            for b in ((0.5, 1, 2) if self.b is None else (self.b,))
        ]

    def prepare(self, columns: Batch) -> Any:
        columns = self._raised(columns)
        if self.b == 2:
            return DotColumns.of(columns)
        return (arrange(columns), self._distances_from_zero(columns)) if sparse.issparse(columns) else arrange(columns)

    def compare(self, rows: Batch, columns: Any) -> Array:
        rows, b = self._raised(rows), float(self.b or 1)
        if isinstance(columns, DotColumns):
            return columns.squared_distances(rows)
        if isinstance(columns, DenseColumns):
            return columns.sums(rows, {1: pair_sums.ABSOLUTE, 0.5: pair_sums.ROOT}.get(b, pair_sums.POWER), b)
        index, from_zero = columns
        overlap = index.sums(rows, pair_sums.POWER_OVERLAP, b, np.float64)
        return np.maximum(self._distances_from_zero(rows)[:, None] + from_zero - overlap, 0)

    def _raised(self, matrix: Batch) -> Batch:
        return _non_negative(matrix, self).astype(np.float32) ** np.float32(self.a or 1)

    def _distances_from_zero(self, matrix: Batch) -> Array:
        return row_sums(matrix.astype(np.float64) ** (self.b or 1))


def _masses(matrix: Batch) -> Array:
    return row_sums(matrix.astype(np.float32, copy=False))


def _non_negative(matrix: Batch, kernel: Kernel) -> Batch:
    if (stored_values(matrix) < 0).any():
        raise DataError(
            f"The kernel {kernel} cannot take negative features, but was given {stored_values(matrix).min():.3g}. "
            "Use rbf, or a cue that gives histograms."
        )
    return matrix
