"""Tables of numbers."""

import math
import re
from datetime import timedelta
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
    DataError,
    Fusion,
    InputKind,
    Source,
    View,
    are_numbers,
    customary_mark,
    decimal_mark,
    is_missing,
    learned,
    listing,
    parse_number,
    stored_values,
    unmasked,
)
from cuefusion_builtin.inputs.cells import Claim, as_column, check_parsed, is_scalar_column, some_levels
from cuefusion_builtin.inputs.units import Units
from cuefusion_builtin.tables.default import table_branches

# As pandas and Python write them.
_DURATION = re.compile(r"(?:(-?\d+) days?,? ?)?(?:\+?(\d+):(\d\d):(\d\d(?:\.\d+)?))?")
# Leading zeros mark a code, such as a postcode.
_PADDED = re.compile(r"0\d+")


class _NotNumbers(DataError, TypeError):
    """scikit-learn expects a TypeError for a cell such as a dict."""


@attrs.frozen
class Numbers(InputKind):
    """Rows of numbers, with NaN for unknown values. A DataFrame's columns are found again by name, in any order."""

    width_: int = learned()
    """Of the whole view, of which the input has the columns at `positions_`."""
    positions_: Array | None = learned()

    untidy_: bool | None = learned()
    """Whether training had some cells that were no numbers, so that such cells are taken for blanks."""
    units_: Units | None = learned()
    """None if new rows are not checked against them."""
    decimals_: dict[str, str] | None = learned()
    durations_: bool | None = learned()
    """Whether training had durations, which may then come as text, but not as plain numbers."""

    holds, noun, numeric = "vector", "rows of numbers", True

    @property
    def default_branches(self) -> Fusion:
        return table_branches()

    @property
    def n_features(self) -> int:
        return self.width_

    @property
    def decimals(self) -> dict[str, str]:
        return self.decimals_ or {}

    @property
    def takes_words(self) -> bool:
        return bool(self.untidy_ or self.durations_)

    def recognises(self, view: View) -> float:
        if view.cells is not None and view.cells.dtype.kind not in "biufm" and np.ndim(view.first) == 0:
            is_declared = view.cells.dtype.name == "category"
            return Claim.PARSED * (
                is_scalar_column(view) and not is_declared and (_holds_durations(view) or _holds_numbers(view))
            )
        first = view.first
        values = first if isinstance(first, list | tuple) or getattr(first, "ndim", 0) == 1 else [first]
        return Claim.PLAIN * all(value is None or isinstance(value, Number | np.bool_ | timedelta) for value in values)

    def fit(self, view: View) -> Self:
        if _is_typed(view):
            width = view.values.shape[1] if view.values.ndim == 2 else 1
            fitted = attrs.evolve(self, width_=width, positions_=view.positions(width))
            if _holds_durations(view):
                return attrs.evolve(fitted, durations_=True)
            mark = self._mark(view)
            untidy = any(level and math.isnan(parse_number(level, mark or ".")) for level in view.levels[1])
            return attrs.evolve(fitted, untidy_=untidy, decimals_={self._name(view): mark} if mark else None)
        is_table = getattr(view.values, "ndim", None) == 2
        width = (view.values if is_table else _as_matrix(view.values, view.title)).shape[1]
        return attrs.evolve(self, width_=width, positions_=view.positions(width)).with_units(view)

    def with_units(self, view: View) -> Self:
        """With the sizes of the view's plain numbers, and the decimal marks that they had in their file."""
        matrix = self.read(view).data
        marks = {name: view.decimals[name] for name in self.columns_ or () if name in view.decimals}
        return attrs.evolve(self, units_=Units.of(matrix) if all(matrix.shape) else None, decimals_=marks or None)

    def for_one_class(self) -> Self:
        """Rows on another scale are anomalies, to be flagged."""
        return attrs.evolve(self, units_=None)

    def read(self, view: View) -> Source:
        name = view.title
        matrix: Batch
        if self.durations_:
            matrix = _in_seconds(as_column(view, self.columns_))[:, None]
        elif self.columns_ is not None and hasattr(view.values, "columns"):
            matrix = self._from_frame(view)
        elif _is_typed(view) and self.width_ == 1:
            matrix = self._from_cells(view)[:, None]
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
        if self.units_ is not None:
            positions = range(self.width_) if self.positions_ is None else self.positions_.tolist()
            self.units_.check(matrix, self.columns_ or positions, name)
        if sparse.issparse(matrix):
            unknown = sparse.csr_array((np.isnan(matrix.data), matrix.indices, matrix.indptr), shape=matrix.shape)
            return Source(self, matrix, unknown.sum(axis=1) < matrix.shape[1])
        return Source(self, matrix, ~np.isnan(matrix).all(axis=1))

    def _from_frame(self, view: View) -> Array:
        frame = view.select(self.columns_ or ())
        if typed := [at for at, dtype in enumerate(frame.dtypes) if dtype.kind not in "biuf"]:
            frame = frame.copy(deep=False)
            for at in typed:
                frame.isetitem(at, self._from_cells(view.column(str(frame.columns[at]))))
        return _as_matrix(frame, view.title)

    def _from_cells(self, view: View) -> Array:
        if _holds_durations(view):
            raise DataError(
                f"The column {view.name!r} holds durations, but had plain numbers in training. Give it in their unit."
            )
        if not _is_typed(view):
            raise _NotNumbers(f"The column {view.name!r} should hold a number in each row.")
        codes, levels = view.levels
        mark = self._mark(view) or "."
        values = np.array([parse_number(level, mark) for level in levels])
        # A cell that is stored as a number among the text has no mark to doubt.
        if mark != ".":
            for code, cell in zip(codes, view.cells, strict=True):
                if isinstance(cell, float | np.floating):
                    values[code] = cell
        check_parsed(view, values, "numbers", bool(self.untidy_))
        return values[codes]

    def _name(self, view: View) -> str:
        return self.columns_[0] if self.columns_ and len(self.columns_) == 1 else view.name

    def _mark(self, view: View) -> str | None:
        """The column's decimal mark: as it was given, as its cells show it, or as it was in training."""
        name = self._name(view)
        shown, doubtful = decimal_mark(cell.strip() for cell in view.cells.unique() if isinstance(cell, str))
        if (mark := view.decimals.get(name) or shown or self.decimals.get(name)) or not doubtful:
            return mark
        if "," not in doubtful and not customary_mark(doubtful):
            raise DataError(
                f"In the column {name!r}, the point in {doubtful} could mark decimals or thousands. Give the decimal "
                f"mark, as in Views(..., decimals={{{name!r}: ','}}), or convert the column to numbers."
            )
        return "."


def _is_typed(view: View) -> bool:
    """Whether the view is a column of single values that are not stored as numbers."""
    return view.cells is not None and view.cells.dtype.kind not in "biuf" and np.ndim(view.first) == 0


def _in_seconds(column: View) -> Array:
    if column.cells.dtype.kind == "m":
        return column.cells.dt.total_seconds().to_numpy()
    codes, levels = column.levels
    if numbers := [level for level in levels if not math.isnan(parse_number(level, "."))]:
        raise DataError(
            f"The column {column.name!r} had durations in training, but holds plain numbers such as {numbers[0]}, "
            "whose unit is unknown (pandas' to_excel writes days). Give durations, or text such as 1 days 02:30:00."
        )
    values = np.array(list(map(_seconds, levels)))
    check_parsed(column, values, "durations", tolerated=False)
    return values[codes]


def _seconds(text: str) -> float:
    if not text or not (match := _DURATION.fullmatch(text)):
        return math.nan
    return sum(float(part or 0) * size for part, size in zip(match.groups(), (86400, 3600, 60, 1), strict=True))


def _holds_durations(view: View) -> bool:
    return view.cells.dtype.kind == "m" or isinstance(view.first, timedelta)


def _holds_numbers(view: View) -> bool:
    levels, counts = some_levels(view)
    return not any(map(_PADDED.fullmatch, levels)) and are_numbers(dict(zip(levels, counts.tolist(), strict=True)))


def _as_matrix(view: Any, name: str, width: int | None = None) -> Batch:
    if hasattr(view, "columns"):
        if text := [str(column) for column, dtype in view.dtypes.items() if dtype.kind not in "biuf"]:
            raise DataError(f"{name} has columns that are not numbers, as all were in training: {listing(text)}.")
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
