"""How each input was laid out in training, so that later data is read the same way or refused."""

import warnings
from collections import Counter
from collections.abc import Sequence
from numbers import Number
from os import PathLike
from typing import Any, TypeAlias

import attrs
import numpy as np
from scipy import sparse

from cuefusion.arrays import Array, Batch, stored_values
from cuefusion.data.columns import column_positions, names_a_key
from cuefusion.data.decoding import read_image, settle_ranges
from cuefusion.data.image import Image, Masked
from cuefusion.data.precomputed import Precomputed
from cuefusion.data.ranges import FAMILIES, ValueRange
from cuefusion.data.views import moved_ids, unmasked
from cuefusion.errors import DataError, listing


@attrs.frozen
class Input:
    """What a branch reads: a view, or some of its columns."""

    view: str
    columns: tuple[str | int, ...] | None = None


@attrs.frozen(eq=False)
class TableLayout:
    """Rows of numbers."""

    width: int
    """Of the whole view, of which the input has the columns at `positions`."""
    positions: Array | None
    names: tuple[str, ...] | None

    kind = "table"

    def read(self, view: Any, name: str) -> tuple[Batch, Array]:
        """The input's rows, and which of them are present."""
        if self.names is not None and hasattr(view, "columns"):
            matrix = _as_matrix(_named_columns(view, self.names, name), name)
        else:
            matrix = _as_matrix(view, name, self.width)
            if matrix.shape[1] != self.width:
                raise DataError(
                    f"{name} has {matrix.shape[1]} features, but FusionClassifier is expecting {self.width} "
                    "features as input."
                )
            matrix = matrix if self.positions is None else matrix[:, self.positions]
        if np.isinf(stored_values(matrix)).any():
            row = (abs(matrix) == np.inf).nonzero()[0][0]
            raise DataError(f"{name} contains infinity, first in row {row}. Use NaN for an unknown value.")
        if sparse.issparse(matrix):
            unknown = sparse.csr_array((np.isnan(matrix.data), matrix.indices, matrix.indptr), shape=matrix.shape)
            return matrix, unknown.sum(axis=1) < matrix.shape[1]
        return matrix, ~np.isnan(matrix).all(axis=1)


@attrs.frozen(eq=False)
class ListLayout:
    """One object for each sample: images, or whatever a cue that takes anything understands."""

    kind: str
    """"images" if they look like images, and otherwise "objects"."""
    column: str | None = None
    ranges: dict[str, ValueRange] = attrs.Factory(dict)
    """Black and white in images of more than 8 bits, for each family of types that the training images had."""

    def with_range(self, value_range: ValueRange) -> "ListLayout":
        return attrs.evolve(self, ranges=dict.fromkeys(FAMILIES, (float(value_range[0]), float(value_range[1]))))

    def read(self, view: Any, name: str) -> tuple[Batch, Array]:
        if self.column is not None and hasattr(view, "columns"):
            view = _named_columns(view, [self.column], name).iloc[:, 0]
        shape = getattr(view, "shape", ())
        if self.kind == "images" and (len(shape) == 2 or shape[2:] in ((1,), (3,), (4,))):
            raise DataError(
                f"{name} should hold images, but has the shape of one, {shape}. Put a single image in a list."
            )
        samples = list(view)
        return samples, np.array([not _is_missing(sample) for sample in samples], dtype=bool)

    def image(self, sample: Any, max_side: int | None) -> Image:
        """Decode one sample, at no less than `max_side` pixels a side if it has that many."""
        return read_image(sample, max_side, self.ranges)


@attrs.frozen(eq=False)
class PrecomputedLayout:
    """Kernel values or distances to the training samples."""

    kind: str
    checksum: int
    training_rows: Array
    training_ids: tuple[str, ...] | None = None

    def read(self, view: Any, name: str) -> tuple[Batch, Array]:
        if not isinstance(view, Precomputed) or view.kind != self.kind:
            raise DataError(f"{name} must be Precomputed(matrix, kind={self.kind!r}), as it was in training.")
        if view.checksum == self.checksum:
            matrix = view.matrix[np.ix_(view.rows, self.training_rows)]
        elif view.shape[1] == len(self.training_rows):
            self._check_columns(_given_ids(view.column_ids), name)
            matrix = view.matrix[view.rows]
        else:
            raise DataError(
                f"{name} has {view.shape[1]} columns, but needs one for each of the {len(self.training_rows)} "
                "training samples, in the order given to fit."
            )
        return matrix, ~np.isnan(matrix).all(axis=1)

    def _check_columns(self, ids: Any, name: str) -> None:
        if ids is not None and (moved := moved_ids(ids, type(ids)(self.training_ids or ()))):
            raise DataError(f"{name} has the training samples' columns in another order than fit: {listing(moved, 3)}.")


Layout: TypeAlias = TableLayout | ListLayout | PrecomputedLayout


def learn_layout(
    view: Any, columns: Sequence[str | int] | None, name: str, value_range: ValueRange | None = None
) -> Layout:
    """The layout of a training view, or of the given columns of it. This may read every image."""
    layout = layout_of(view, columns, name)
    names = layout.names if isinstance(layout, TableLayout) and columns is None else None
    if keys := [repr(column) for column in names or () if names_a_key(column)]:
        warnings.warn(f"{name} has features that look like ids or labels: {listing(keys)}.", stacklevel=2)
    if not isinstance(layout, ListLayout) or layout.kind != "images":
        return layout
    if value_range is not None:
        return layout.with_range(value_range)
    samples, present = layout.read(view, name)
    return attrs.evolve(
        layout, ranges=settle_ranges([one if here else None for one, here in zip(samples, present, strict=True)])
    )


def layout_of(view: Any, columns: Sequence[str | int] | None, name: str) -> Layout:
    """What can be told of a layout at a glance, which is all but the value range of images."""
    if isinstance(view, Precomputed):
        if view.matrix.shape[0] != view.matrix.shape[1]:
            raise DataError(f"{name} must be a square matrix for training, not one of shape {view.matrix.shape}.")
        _check_kind(view, name)
        ids = _given_ids(view.index)
        return PrecomputedLayout(view.kind, view.checksum, view.rows, None if ids is None else tuple(ids))
    if hasattr(view, "columns"):
        names = [str(column) for column in view.columns]
        positions = column_positions(columns, names, name)
        chosen = names if positions is None else [names[position] for position in positions]
        first = view.iloc[:, 0 if positions is None else positions[0]]
        if len(chosen) == 1 and (kind := _kind_of_samples(first)) != "table":
            return ListLayout(kind, chosen[0])
        return TableLayout(len(names), positions, tuple(chosen))
    if (kind := _kind_of_samples(view)) != "table":
        return ListLayout(kind)
    width = _as_matrix(view, name).shape[1]
    return TableLayout(width, column_positions(columns, [None] * width, name), None)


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


def _named_columns(frame: Any, columns: Sequence[str], name: str) -> Any:
    counts = Counter(map(str, frame.columns))
    if absent := [column for column in columns if not counts[column]]:
        raise DataError(f"{name} lacks columns that the model was trained on: {listing(absent)}.")
    if repeated := dict.fromkeys(column for column in columns if counts[column] > 1):
        raise DataError(f"{name} has more than one column named {listing(repeated)}, so they cannot be told apart.")
    positions = {str(column): position for position, column in enumerate(frame.columns)}
    return frame.iloc[:, [positions[column] for column in columns]]


def _kind_of_samples(view: Any) -> str:
    if sparse.issparse(view) or getattr(view, "ndim", None) == 2:
        return "table"
    first = next((sample for sample in view if not _is_missing(sample)), 0.0)
    if isinstance(first, str | PathLike | Masked) or hasattr(first, "getbands") or getattr(first, "ndim", 0) > 1:
        return "images"
    numbers = first if isinstance(first, list | tuple | np.ndarray) else [first]
    return "table" if all(value is None or isinstance(value, Number | np.bool_) for value in numbers) else "objects"


def _is_missing(sample: Any) -> bool:
    if isinstance(sample, np.ndarray) and sample.dtype.kind == "f" and sample.size:
        return bool(np.isnan(sample.flat[0]) and np.isnan(sample).all())
    # pandas' NA is recognised by name, since importing pandas is slow.
    return sample is None or (isinstance(sample, float) and np.isnan(sample)) or type(sample).__name__ == "NAType"


def _as_matrix(view: Any, name: str, width: int | None = None) -> Batch:
    if hasattr(view, "columns"):
        if text := [str(column) for column, dtype in view.dtypes.items() if dtype.kind not in "biuf"]:
            raise DataError(f"{name} has columns that are not numbers: {listing(text)}. Drop or encode them.")
        view = view.to_numpy(dtype=np.float64, na_value=np.nan)
    elif not sparse.issparse(view) and getattr(view, "ndim", None) != 2:
        rows = list(map(unmasked, unmasked(view)))
        if any(isinstance(row, PathLike | Masked) for row in rows):
            raise DataError(f"{name} should hold numbers, but holds images.")
        blank = np.full(next((np.shape(row) for row in rows if not _is_missing(row)), width or 1), np.nan)
        rows = [blank if _is_missing(row) else row for row in rows]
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
    except ValueError as error:
        raise DataError(f"{name} should hold numbers: {error}") from error
