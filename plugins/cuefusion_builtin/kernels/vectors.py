"""Kernels that are functions of the dot product."""

from collections.abc import Sequence
from typing import Any, Self

import attrs
import numpy as np
from scipy import sparse

from cuefusion.api import Array, Batch, DistanceKernel, Kernel
from cuefusion_builtin.kernels.pair_sums import PRODUCT, arrange, row_sums


@attrs.frozen(eq=False)
class DotColumns:
    """Samples to take dot products with. Double precision keeps a row's result independent of its batch."""

    columns: Any
    squared_norms: Array

    @classmethod
    def of(cls, columns: Batch) -> "DotColumns":
        arranged = arrange(columns) if sparse.issparse(columns) else columns.astype(np.float64, copy=False).T
        return cls(arranged, squared_norms(columns))

    def dots(self, rows: Batch) -> Array:
        if isinstance(self.columns, np.ndarray):
            return rows @ self.columns
        return self.columns.sums(rows, PRODUCT, dtype=np.float64)

    def squared_distances(self, rows: Batch) -> Array:
        distances = self.dots(rows)
        distances *= -2
        distances += self.squared_norms
        distances += squared_norms(rows)[:, None]
        return np.maximum(distances, 0, dtype=np.float32)


def squared_norms(matrix: Batch) -> Array:
    if sparse.issparse(matrix):
        return row_sums(matrix.astype(np.float32).astype(np.float64).power(2))
    return np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64)


@attrs.frozen
class RBF(DistanceKernel):
    """exp(-gamma |x - y|^2).

    Parameters
    ----------
    gamma : float, optional
        Chosen by cross-validation unless given.
    """

    def prepare(self, columns: Batch) -> DotColumns:
        return DotColumns.of(columns)

    def compare(self, rows: Batch, columns: DotColumns) -> Array:
        return columns.squared_distances(rows)


@attrs.frozen
class Laplace(RBF):
    """exp(-gamma |x - y|). Its sharp peak and long tail fit rough boundaries, at nearly any width.

    Parameters
    ----------
    gamma : float, optional
        By default, one over the mean distance between training samples.
    """

    def compare(self, rows: Batch, columns: DotColumns) -> Array:
        return np.sqrt(columns.squared_distances(rows))

    def widths(self, compared: Array) -> Sequence[Self]:
        widths = super().widths(compared)
        return [widths[len(widths) // 2]]


@attrs.frozen
class Linear(Kernel):
    """The dot product."""

    def prepare(self, columns: Batch) -> DotColumns:
        return DotColumns.of(columns)

    def compare(self, rows: Batch, columns: DotColumns) -> Array:
        return columns.dots(rows)


@attrs.frozen
class Cosine(Linear):
    """The cosine of the angle between two vectors, and 0 if either is zero."""

    def compare(self, rows: Batch, columns: DotColumns) -> Array:
        lengths = np.sqrt(np.outer(squared_norms(rows), columns.squared_norms))
        return columns.dots(rows) / np.where(lengths > 0, lengths, 1)
