"""Reads one delimited text file, as spreadsheets and scripts write them."""

from __future__ import annotations

import csv
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cuefusion.arrays import Array
from cuefusion.data.dataset import Reading
from cuefusion.data.folders import is_sample
from cuefusion.data.headers import find_header
from cuefusion.errors import DataError
from cuefusion.runtime.inputs import protect
from cuefusion.samples.view import UNKNOWN

_LINES_SAMPLED = 200
_NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?|True|False")
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_DECIMAL_POINT = re.compile(r"[-+]?\d*\.\d+([eE][-+]?\d+)?")


class Table:
    """A header, which is read at once, and the cells below it, which are read when first asked for."""

    def __init__(self, path: Path, reading: Reading) -> None:
        self.path, self._reading = path, reading
        with self._explaining_failure(), path.open(encoding=reading.encoding, newline="") as file:
            self._delimiter, self._sample = _split(list(islice(file, _LINES_SAMPLED)))
        self._header_row, header = find_header(self._sample, path)
        header = list(map(_tidy, header))
        with self._explaining_failure():
            self.roles = reading.roles(header)
        if not header[0] and 0 not in self.roles.values():
            self.roles.setdefault("id", 0)  # pandas and R write row names under an empty heading.
        if "image" not in self.roles and reading.image is None and (column := self._column_of_files()) is not None:
            self.roles["image"] = column
        self.names = _made_unique(header)

    def _column_of_files(self) -> int | None:
        """The first column that names files of a known kind, in a table that has no numbers to learn from instead."""
        if any(map(_NUMBER.fullmatch, self._feature_cells(self._sample))):
            return None
        for at, column in enumerate(zip_longest(*self._sample[self._header_row + 1 :], fillvalue="")):
            files = [Path(name) for cell in column if (name := cell.strip()) not in UNKNOWN]
            if at not in self.roles.values() and files and all(map(is_sample, files)):
                return at
        return None

    def text(self, role: str) -> list[str]:
        """The column with this role, as it was typed."""
        return self._cells[self.roles[role]].tolist()

    def paths(self, role: str) -> list[Path | None]:
        """The files that the column with this role names."""
        paths = [self.path.parent / typed.replace("\\", "/") if typed else None for typed in self.text(role)]
        protect(filter(None, paths))
        return paths

    def row_names(self) -> list[str]:
        return [str(row + 1) for row in range(len(self.lines))]

    @property
    def lines(self) -> Array:
        """Where each row is in the file, counting from 1."""
        return self._cells.index.to_numpy() + self._header_row + 2

    @property
    def parts(self) -> Array | None:
        """Which file each row is from, if there are several."""
        return None

    def is_text(self, column: int) -> bool:
        """Whether a column holds words alone, as against numbers of which some may be mistyped."""
        if self._kinds[column] in "biuf":
            return False
        return not self._cells[column].dropna().astype(str).str.match(r"\W*(\d|True$|False$)").any()

    def unique_columns(self) -> Iterator[tuple[str, list[str]]]:
        """The columns of words or whole numbers, under a word, in which no two cells are the same."""
        named = [
            at for at, name in enumerate(self.names) if at not in self.roles.values() and any(map(str.isalpha, name))
        ]
        exact = [at for at in named if self._kinds[at] != "f"]
        # The first rows rule out nearly every column of counts.
        for at, first in zip(exact, self._cells.head(1000)[exact].to_numpy(dtype=object).T.tolist(), strict=True):
            if len(set(first)) == len(first):
                cells = first if len(first) == len(self._cells) else self._cells[at].tolist()
                if len(set(cells)) == len(cells):
                    yield self.names[at], [str(cell).strip() for cell in cells]

    def is_empty(self, column: int) -> bool:
        return column in self._empty_columns

    @cached_property
    def _kinds(self) -> list[str]:
        """Taking one column from a DataFrame is slow, which tells on a table of 20,000 genes."""
        return [dtype.kind for dtype in self._cells.dtypes]

    @cached_property
    def _empty_columns(self) -> set[int]:
        return set(np.flatnonzero(self._cells.isna().all()).tolist())

    def numbers(self, columns: Sequence[int]) -> Array:
        """Some columns as a matrix, with NaN for unknown values."""
        cells = self._cells[list(columns)]
        clean = np.array([self._kinds[column] in "biuf" for column in columns], dtype=bool)
        matrix = np.empty(cells.shape, order="F")
        matrix[:, clean] = cells.iloc[:, clean].to_numpy(dtype=np.float64)
        for at in np.flatnonzero(~clean).tolist():
            matrix[:, at] = self._parsed(columns[at])
        for row, at in np.argwhere(np.isinf(matrix))[:1]:
            raise DataError(f"{self._place(row, columns[at])} is infinite. Leave it empty if it is unknown.")
        return matrix

    def _parsed(self, column: int) -> Any:
        typed = self._cells[column]
        text = typed.astype(str).str.strip().replace({"True": "1", "False": "0"})
        if self._decimal == ",":
            # A point among decimal commas marks thousands, or is a slip. Swapping the two makes it fail.
            text = text.where(typed.map(lambda cell: isinstance(cell, str)), text.str.replace(".", ","))
            text = text.str.translate(str.maketrans(",.", ".,"))
        values = pd.to_numeric(text.str.replace("\N{MINUS SIGN}", "-"), errors="coerce")
        for row in np.flatnonzero(values.isna() & typed.notna() & ~text.isin(UNKNOWN))[:1]:
            raise DataError(
                f"{self._place(row, column)} is {typed.iloc[row]!r}, which is not a number with {self._decimal!r} as "
                "its decimal mark. Correct it, give --decimal, or leave the column out with --ignore."
            )
        return values

    def _place(self, row: int, column: int) -> str:
        return f"In {self.path}, line {self.lines[row]}, {self.names[column]!r}"

    @cached_property
    def _decimal(self) -> str:
        if self._reading.decimal:
            return self._reading.decimal
        commas = filter(_DECIMAL_COMMA.fullmatch, self._feature_cells(self._sample))
        if any(self._delimiter == ";" or not _THOUSANDS.fullmatch(cell) for cell in commas):
            return ","
        if self._delimiter == ";":
            self._check_points()
        return "."

    def _check_points(self) -> None:
        """Where semicolons delimit, a point often marks thousands. One number such as 0.5 shows that it does not."""
        in_doubt = None
        with self.path.open(encoding=self._reading.encoding, newline="") as file:
            cells = self._feature_cells(csv.reader(file, delimiter=";", skipinitialspace=True))
            for cell in filter(_DECIMAL_POINT.fullmatch, cells):
                if not _THOUSANDS.fullmatch(cell.replace(".", ",")):
                    return
                in_doubt = in_doubt or cell
        if in_doubt:
            raise DataError(
                f"the point in {in_doubt} could mark decimals or thousands. Give --decimal . or save the table "
                "without thousands separators."
            )

    def _feature_cells(self, rows: Iterable[list[str]]) -> Iterator[str]:
        typed, below = set(self.roles.values()), islice(rows, self._header_row + 1, None)
        return (cell.strip() for row in below for at, cell in enumerate(row) if at not in typed)

    @cached_property
    def _cells(self) -> Any:
        typed, columns = list(set(self.roles.values())), range(max(map(len, self._sample)))
        with self._explaining_failure(), warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            warnings.simplefilter("error", pd.errors.ParserWarning)
            cells = pd.read_csv(
                self.path,
                encoding=self._reading.encoding,
                sep=self._delimiter,
                decimal=self._decimal,
                skiprows=self._header_row + 1,
                names=columns,
                index_col=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                converters=dict.fromkeys(typed, _tidy),
                keep_default_na=False,
                na_values={column: UNKNOWN for column in columns if column not in typed},
            ).copy()  # This gathers the columns into blocks, which halves the time for a wide table.
        self._check_quotes(cells)
        filled = cells.notna().to_numpy(copy=True)
        filled[:, typed] &= (cells[typed] != "").to_numpy(dtype=bool)
        for row, _ in np.argwhere(filled[:, len(self.names) :])[:1]:
            raise DataError(f"In {self.path}, line {row + self._header_row + 2} has more cells than the header.")
        return cells[filled.any(axis=1)]

    def _check_quotes(self, cells: Any) -> None:
        """Two stray quotation marks make one cell of all the rows between them."""
        for (row, _), cell in np.ndenumerate(cells.select_dtypes(exclude=["number", "bool"]).to_numpy()):
            lines = list(filter(None, cell.splitlines())) if isinstance(cell, str) else []
            if len(lines) > 1 and cell.count(self._delimiter) >= max(len(lines) - 2, 1) * (len(self.names) - 1):
                raise DataError(
                    f"In {self.path}, a quotation mark on line {row + self._header_row + 2} makes one cell of "
                    f"{len(lines)} lines that look like rows. Remove the mark, or the line breaks in the cell."
                )

    @contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise DataError(f"Cannot read {self.path}: {error.strerror}.") from error
        except UnicodeError as error:
            raise DataError(
                f"{self.path} is not text in the encoding {self._reading.encoding.removesuffix('-sig')}. Save it as "
                "CSV in UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16."
            ) from error
        except (csv.Error, LookupError, ValueError, pd.errors.ParserWarning) as error:
            raise DataError(f"Cannot read {self.path}: {str(error).strip()}") from error


def _split(lines: list[str]) -> tuple[str, list[list[str]]]:
    """The delimiter that cuts most lines into equally many cells, and those cells.

    `csv.Sniffer` will not do: a title defeats it, and it takes decimal commas for delimiters.
    """

    def agreement(rows: list[list[str]]) -> int:
        width, count = Counter(len(row) for row in rows if row).most_common(1)[0] if any(rows) else (0, 0)
        return count if width > 1 else 0

    splits = {mark: list(csv.reader(lines, delimiter=mark, skipinitialspace=True)) for mark in "\t;,|"}
    return max(splits.items(), key=lambda split: agreement(split[1]))


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())


def _made_unique(names: Sequence[str]) -> list[str]:
    """Repeats are numbered as pandas numbers them, so that a model trained on its DataFrame finds its columns."""
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        unique.append(f"{name}.{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return unique
