"""Tables of numbers."""

from numbers import Number
from os import PathLike
from typing import Any, Self

import attrs
import numpy as np
from scipy import sparse

from cuefusion import Masked
from cuefusion.api import (
    Array,
    Batch,
    Branch,
    DataError,
    InputKind,
    Source,
    View,
    is_missing,
    learned,
    listing,
    stored_values,
    unmasked,
)


class _NotNumbers(DataError, TypeError):
    """scikit-learn expects a TypeError for a cell such as a dict."""


@attrs.frozen
class Numbers(InputKind):
    """Rows of numbers, with NaN for unknown values. A DataFrame's columns are found again by name, in any order."""

    width_: int = learned()
    """Of the whole view, of which the input has the columns at `positions_`."""
    positions_: Array | None = learned()

    holds, noun = "vector", "rows of numbers"

    @property
    def default_branches(self) -> Branch:
        return Branch()

    @property
    def n_features(self) -> int:
        return self.width_

    def recognises(self, view: View) -> float:
        values = (
            view.first if isinstance(view.first, list | tuple) or getattr(view.first, "ndim", 0) == 1 else [view.first]
        )
        return all(value is None or isinstance(value, Number | np.bool_) for value in values)

    def fit(self, view: View) -> Self:
        is_table = getattr(view.values, "ndim", None) == 2
        width = (view.values if is_table else _as_matrix(view.values, view.title)).shape[1]
        return attrs.evolve(self, width_=width, positions_=view.positions(width))

    def read(self, view: View) -> Source:
        name = view.title
        if self.columns_ is not None and hasattr(view.values, "columns"):
            matrix = _as_matrix(view.select(self.columns_), name)
        else:
            matrix = _as_matrix(view.values, name, self.width_)
            if matrix.shape[1] != self.width_:
                raise DataError(
                    f"{name} has {matrix.shape[1]} features, but FusionClassifier is expecting {self.width_} "
                    "features as input."
                )
            matrix = matrix if self.positions_ is None else matrix[:, self.positions_]
        if np.isinf(stored_values(matrix)).any():
            row = (abs(matrix) == np.inf).nonzero()[0][0]
            raise DataError(f"{name} contains infinity, first in row {row}. Use NaN for an unknown value.")
        if sparse.issparse(matrix):
            unknown = sparse.csr_array((np.isnan(matrix.data), matrix.indices, matrix.indptr), shape=matrix.shape)
            return Source(self, matrix, unknown.sum(axis=1) < matrix.shape[1])
        return Source(self, matrix, ~np.isnan(matrix).all(axis=1))


def _as_matrix(view: Any, name: str, width: int | None = None) -> Batch:
    if hasattr(view, "columns"):
        if text := [str(column) for column, dtype in view.dtypes.items() if dtype.kind not in "biuf"]:
            raise DataError(f"{name} has columns that are not numbers: {listing(text)}. Drop or encode them.")
        view = view.to_numpy(dtype=np.float64, na_value=np.nan)
    elif not sparse.issparse(view) and getattr(view, "ndim", None) != 2:
        rows = list(map(unmasked, unmasked(view)))
        if any(isinstance(row, PathLike | Masked) for row in rows):
            raise DataError(f"{name} should hold numbers, but holds images.")
        blank = np.full(next((np.shape(row) for row in rows if not is_missing(row)), width or 1), np.nan)
        rows = [blank if is_missing(row) else row for row in rows]
        if len({np.shape(row) for row in rows}) > 1 or blank.ndim > 1:
            raise DataError(f"{name} should be a table, with the same number of values in every row.")
        view = np.array(rows).reshape(len(rows), -1)
    matrix = sparse.csr_array(view) if sparse.issparse(view) else np.asarray(unmasked(view))
    if matrix.dtype.kind == "c":
        raise DataError(f"Complex data not supported, and {name} holds some.")
    if not matrix.shape[1]:
        raise DataError(f"{name} has 0 feature(s) (shape={matrix.shape}) while a minimum of 1 is required.")
    try:
        return matrix if matrix.dtype == np.float32 else matrix.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise _NotNumbers(f"{name} should hold numbers: {error}") from error
