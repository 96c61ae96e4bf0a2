"""Gives the typed cells of a sheet or a saved DataFrame the form that a delimited file's have once they are parsed."""

from collections.abc import Collection
from datetime import datetime, timedelta
from decimal import Decimal
from numbers import Real
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from cuefusion.data.formats import is_frame
from cuefusion.data.headers import LINES_SAMPLED, find_header
from cuefusion.data.sheets import Sheet
from cuefusion.data.spelling import BLANKS, tidy
from cuefusion.errors import DataError, listing, warn
from cuefusion.samples.view import is_missing

_CELLS_SAMPLED = 100_000


class Typed:
    """Has the members of `Delimited`. A stored number stays one, even among text, so its mark is never in doubt."""

    delimiter = ""

    def __init__(self, path: Path, header: list[str], cells: Any, index: bool = False) -> None:
        self.path, self.header, self.index = path, header, index
        self._cells = cells = cells.set_axis(range(cells.shape[1]), axis=1)
        self.categorical = {at for at, dtype in enumerate(cells.dtypes) if dtype.name == "category"}
        first = _first_rows(cells)
        self.first_rows = [list(map(_as_text, row)) for row in first]
        self.numeric = {at for at, column in enumerate(first.T) if any(map(_is_number, column))}

    @classmethod
    def of_sheet(cls, path: Path, sheet: Sheet) -> Self:
        if sheet.uncomputed:
            raise DataError(
                f"In {path}, line {sheet.uncomputed[0] + 1} has a formula with no stored value. Open the workbook in "
                "Excel or LibreOffice and save it, so that its formulas are computed."
            )
        cells = sheet.cells
        sample = [list(map(_as_text, row)) for row in _first_rows(cells)]
        row, header = find_header(sample, path)
        # Headings that are merged down make a header of several rows, of which the lowest names the columns.
        if (lowest := max((rows[-1] for rows in sheet.merged if row in rows), default=row)) > row:
            row, header = find_header([[]] * lowest + sample[lowest:], path)
        cells = cells.set_axis(cells.index + 1).iloc[row + 1 :]
        filled = cells.map(_as_text).map(str.strip).to_numpy() != ""
        for line, _ in np.argwhere(filled[:, len(header) :])[:1]:
            raise DataError(f"In {path}, line {cells.index[line]} has more cells than the header.")
        if lines := cells.index[cells.isna().any(axis=1)].tolist():
            warn(f"In {path}, errors such as #N/A or #DIV/0! are read as blanks, on lines {listing(lines)}.")
        # A table need not start in the first column.
        start = next(at for at, name in enumerate(header) if name or filled[:, at].any())
        return cls(path, header[start:], cells.iloc[:, start : len(header)])

    @classmethod
    def of_frame(cls, path: Path, frame: Any) -> Self:
        """The index comes first, as in a CSV file, unless it merely counts the rows."""
        if not len(frame):
            raise DataError(f"{path} has no rows.")
        levels = frame[[]].reset_index().set_axis([name or "" for name in frame.index.names], axis=1)
        is_count = isinstance(frame.index, pd.RangeIndex) and not frame.index.name
        levels = levels.loc[:, [not is_count and name not in frame.columns for name in levels.columns]]
        parts = [part.reset_index(drop=True) for part in (levels, *_flat(frame, path)) if part.shape[1]]
        if not parts:
            raise DataError(f"{path} has no column of single values.")
        cells = pd.concat(parts, axis=1).copy()  # This gathers the columns into blocks.
        cells.index += 1
        names_rows = levels.shape[1] == 1 and frame.index.is_unique and frame.index.dtype.kind not in "fMm"
        return cls(path, [str(name) for name in cells.columns], cells, names_rows)

    def read(self, decimal: str, roles: list[int], verbatim: Collection[int], numbered: bool) -> Any:
        """A sheet's empty rows are left out, but for those between rows that are known by number."""
        cells, filled = self._cells, np.zeros(len(self._cells), dtype=bool)
        plain = {at for at, dtype in enumerate(cells.dtypes) if isinstance(dtype, np.dtype) and dtype.kind in "biuf"}
        plain -= {*roles, *verbatim}
        others = {}
        for at in (at for at in range(cells.shape[1]) if at not in plain):
            values = cells[at].astype(object).tolist()
            texts = [_as_text(value) for value in values]
            filled |= [bool(text.strip()) for text in texts]
            column = list(map(tidy, texts)) if at in roles else _column(values, texts, at in verbatim)
            others[at] = pd.Series(column, cells.index, dtype=None if isinstance(column, np.ndarray) else object)
        cells = pd.concat(
            [cells[sorted(plain)], pd.DataFrame(others, cells.index, np.array(list(others), dtype=int))], axis=1
        )[list(cells.columns)]
        if is_frame(self.path):
            return cells
        return cells[np.logical_or.accumulate(filled[::-1])[::-1] if numbered else filled]


def _first_rows(cells: Any) -> Any:
    return cells.iloc[: min(LINES_SAMPLED, max(8, _CELLS_SAMPLED // (cells.shape[1] or 1)))].to_numpy(dtype=object)


def _is_number(cell: Any) -> bool:
    return isinstance(cell, Real | Decimal | np.bool_) and not is_missing(cell)


def _as_text(cell: Any) -> str:
    """A cell as a CSV file would have it. A whole number has no point, though blanks made its column one of floats."""
    if isinstance(cell, str):
        return cell
    if is_missing(cell):
        return ""
    if isinstance(cell, datetime | pd.Period):
        return str(getattr(cell, "start_time", cell)).removesuffix(" 00:00:00")
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _column(values: list[Any], texts: list[str], verbatim: bool) -> Any:
    """An array if all the filled cells are numbers, and otherwise a list. Either has NaN for blanks."""
    cells = [
        np.nan if text.strip() in BLANKS else text if verbatim else _kept(value, text)
        for value, text in zip(values, texts, strict=True)
    ]
    return np.array(cells) if not verbatim and all(isinstance(cell, Real) for cell in cells) else cells


def _kept(value: Any, text: str) -> Any:
    if isinstance(value, Decimal):
        return float(value)
    return value if isinstance(value, Real | timedelta) else text


def _flat(frame: Any, path: Path) -> list[Any]:
    """The plain columns, and then those of each column whose cells are equally long lists of numbers."""
    firsts = {name: frame[name].dropna().head(1) for name, dtype in frame.dtypes.items() if dtype == np.dtype(object)}
    nested = [name for name, first in firsts.items() if any(isinstance(c, np.ndarray | list | dict) for c in first)]
    parts, others = [frame.drop(columns=nested)], []
    for name in nested:
        cells = frame[name].reset_index(drop=True).dropna()
        if len(set(map(np.shape, cells))) == 1 and (rows := np.stack(cells)).ndim == 2 and rows.dtype.kind in "biuf":
            parts.append(pd.DataFrame(rows, cells.index).add_prefix(f"{name}_").reindex(range(len(frame))))
        else:
            others.append(repr(name))
    if others:
        warn(f"These columns of {path} hold lists or records, and are left out: {listing(others)}.")
    return parts
