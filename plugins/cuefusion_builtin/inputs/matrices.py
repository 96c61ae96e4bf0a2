"""Kernel values or distances that the user computed."""

from typing import Any, Self

import attrs
import numpy as np

from cuefusion import Precomputed
from cuefusion.api import Array, Branch, DataError, InputKind, Source, View, learned, listing, moved_ids


@attrs.frozen
class _Matrix(InputKind):
    checksum_: int = learned()
    training_rows_: Array = learned()
    training_ids_: tuple[str, ...] | None = learned()

    @property
    def default_branches(self) -> Branch:
        return Branch({"name": "cuefusion:precomputed", "holds": self.holds})

    def recognises(self, view: View) -> float:
        return isinstance(view.values, Precomputed) and view.values.kind == self.holds

    def fit(self, view: View) -> Self:
        given = view.values
        if given.matrix.shape[0] != given.matrix.shape[1]:
            raise DataError(
                f"{view.title} must be a square matrix for training, not one of shape {given.matrix.shape}."
            )
        _check_kind(given, view.title)
        ids = None if (index := _given_ids(given.index)) is None else tuple(index)
        return attrs.evolve(self, checksum_=given.checksum, training_rows_=given.rows, training_ids_=ids)

    def read(self, view: View) -> Source:
        given, name = view.values, view.title
        if not isinstance(given, Precomputed) or given.kind != self.holds:
            raise DataError(f"{name} must be Precomputed(matrix, kind={self.holds!r}), as it was in training.")
        if given.checksum == self.checksum_:
            matrix = given.matrix[np.ix_(given.rows, self.training_rows_)]
        elif given.shape[1] == len(self.training_rows_):
            self._check_columns(_given_ids(given.column_ids), name)
            matrix = given.matrix[given.rows]
        else:
            raise DataError(
                f"{name} has {given.shape[1]} columns, but needs one for each of the {len(self.training_rows_)} "
                "training samples, in the order given to fit."
            )
        return Source(self, matrix, ~np.isnan(matrix).all(axis=1))

    def _check_columns(self, ids: Any, name: str) -> None:
        if ids is not None and (moved := moved_ids(ids, type(ids)(self.training_ids_ or ()))):
            raise DataError(f"{name} has the training samples' columns in another order than fit: {listing(moved, 3)}.")


@attrs.frozen
class KernelMatrix(_Matrix):
    """`Precomputed` kernel values: square for training, and against the training samples for prediction."""

    holds, noun = "kernel", "a precomputed kernel"


@attrs.frozen
class DistanceMatrix(_Matrix):
    """`Precomputed` distances: square for training, and to the training samples for prediction."""

    holds, noun = "distance", "precomputed distances"


def _given_ids(index: Any) -> Any:
    """A pandas index as text, unless it merely counts from 0."""
    if index is None or np.array_equal(index, np.arange(len(index))):
        return None
    return index.to_flat_index().map(str)


def _check_kind(view: Precomputed, name: str) -> None:
    """Read as the other kind, a matrix says that the most alike samples are the least so."""
    rows = view.rows[~np.isnan(view.matrix.diagonal()[view.rows])]
    rows = rows[:: len(rows) // 512 + 1]
    if len(rows) < 2:
        return
    values = np.nan_to_num(view.matrix[np.ix_(rows, rows)], posinf=0, neginf=0)
    diagonal = np.abs(values.diagonal())
    if view.kind == "kernel" and diagonal.max() < 0.01 * values.max():
        raise DataError(
            f"{name} has a zero diagonal, unlike a kernel. For distances, give Precomputed(matrix, kind='distance')."
        )
    if view.kind == "distance" and np.median(diagonal) > 0.1 * np.abs(values).mean():
        raise DataError(
            f"{name} should hold distances, but its diagonal is not zero. "
            "For similarities, give Precomputed(matrix, kind='kernel')."
        )
