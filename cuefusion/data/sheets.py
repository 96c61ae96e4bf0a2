"""Reads the sheets of a workbook, with what pandas shows only as blanks: merged cells and uncomputed formulas."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias
from xml.etree.ElementTree import iterparse

from cuefusion.data.formats import explaining_failure, file_of, is_sheet

_MERGE_OR_FORMULA = re.compile(rb"[<:](mergeCell|f)\b")
# The first row, the row after the last, and the first column of each merged cell; the row of each uncomputed formula.
_Hidden: TypeAlias = tuple[list[tuple[int, int, int]], list[int]]


class Sheet(NamedTuple):
    """Rows count from 0."""

    cells: Any
    """With the types that they are stored in. A cell that is merged down is repeated in each of its rows."""
    merged: list[range]
    """The rows of each merged cell."""
    uncomputed: list[int]
    """The row of each formula that has no stored value, as when a program wrote it."""

    @property
    def height(self) -> int:
        return max(len(self.cells), max(self.uncomputed, default=-1) + 1)


def sheets_of(path: Path) -> list[Path]:
    with _opened(path) as book:
        return [path / name for name in book.sheet_names]


def read_sheets(path: Path) -> dict[Path, Sheet]:
    """One sheet, or each sheet of a workbook."""
    with _opened(file := file_of(path)) as book:
        return {file / name: _sheet(book, file, name) for name in ([path.name] if is_sheet(path) else book.sheet_names)}


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import pandas as pd  # Importing pandas takes longer than predicting an image.

    with explaining_failure(path), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # It remarks on each style that it does not know.
        warnings.filterwarnings("ignore", "The xlrd engine")
        with pd.ExcelFile(path.absolute()) as book:
            yield book


def _sheet(book: Any, file: Path, name: str) -> Sheet:
    import pandas as pd

    cells = pd.read_excel(book, name, header=None, dtype=object, na_filter=False)
    if book.engine == "xlrd":
        merged, uncomputed = _in_xls(file, name)
    else:
        merged, uncomputed = (_in_ods if book.engine == "odf" else _in_xlsx)(book.book, name)
    for top, stop, column in merged:
        if top < len(cells) and column < cells.shape[1]:
            cells.iloc[top:stop, column] = cells.iat[top, column]
    return Sheet(cells, [range(top, stop) for top, stop, _ in merged], uncomputed)


def _in_xlsx(book: Any, name: str) -> _Hidden:
    from openpyxl.utils import range_boundaries

    merged, uncomputed, row = [], [], 0
    # To tell both, openpyxl would have to load the whole workbook twice more.
    with book[name]._get_source() as source:
        xml = source.read()
    for _, element in iterparse(BytesIO(xml)) if _MERGE_OR_FORMULA.search(xml) else ():
        if element.tag.endswith("}mergeCell"):
            left, top, _, bottom = range_boundaries(element.attrib["ref"])
            merged.append((top - 1, bottom, left - 1))
        elif element.tag.endswith("}row"):
            row = int(element.get("r", row + 1))
            formulas = element.iterfind("{*}c/{*}f/..")
            # One that gave an empty text has been computed.
            if any(not cell.findtext("{*}v") and cell.get("t", "n") == "n" for cell in formulas):
                uncomputed.append(row - 1)
            element.clear()
    return merged, uncomputed


def _in_xls(file: Path, name: str) -> _Hidden:
    import xlrd

    with xlrd.open_workbook(file, formatting_info=True, on_demand=True) as book:
        return [area[:3] for area in book.sheet_by_name(name).merged_cells], []


def _in_ods(book: Any, name: str) -> _Hidden:
    from odf.table import Table, TableRow

    table = next(each for each in book.getElementsByType(Table) if each.getAttribute("name") == name)
    merged, uncomputed, top = [], [], 0
    for row in table.getElementsByType(TableRow):
        column = 0
        for cell in (child for child in row.childNodes if child.tagName.endswith("table-cell")):
            given = {key: value for (_, key), value in cell.attributes.items()}
            if (height := int(given.get("number-rows-spanned", 1))) > 1:
                merged.append((top, top + height, column))
            if "formula" in given and "value-type" not in given and not cell.childNodes:
                uncomputed.append(top)
            column += int(given.get("number-columns-repeated", 1))
        top += int(row.getAttribute("numberrowsrepeated") or 1)
    return merged, uncomputed
