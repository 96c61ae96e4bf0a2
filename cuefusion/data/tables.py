"""Reads one delimited text file, as spreadsheets and scripts write them."""

from __future__ import annotations

import csv
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cuefusion.arrays import Array
from cuefusion.data.dataset import Reading
from cuefusion.errors import DataError

_LINES_SAMPLED = 200
_UNKNOWN = ["", *"NA na N/A n/a #N/A <NA> NaN nan NAN NULL null None ? - .".split()]  # noqa: SIM905
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


class Table:
    """A header, which is read at once, and the cells below it, which are read when first asked for."""

    def __init__(self, path: Path, reading: Reading) -> None:
        self.path, self._reading = path, reading
        with self._explaining_failure(), path.open(encoding=reading.encoding, newline="") as file:
            self._delimiter, self._sample = _split(list(islice(file, _LINES_SAMPLED)))
        extents = [_extent(row) for row in self._sample]
        if sum(map(bool, extents)) < 2:
            raise DataError(f"{path} needs a header and at least one row below it.")
        # A title reaches less far across than the rows do.
        usual = Counter(filter(None, reversed(extents))).most_common(1)[0][0]
        self._header_row = next(row for row, extent in enumerate(extents) if extent >= usual)
        header = [_tidy(cell) for cell in self._sample[self._header_row][: extents[self._header_row]]]
        if _looks_like_data(header):
            raise DataError(f"{path} needs a header that names its columns, but starts with {', '.join(header[:4])}.")
        with self._explaining_failure():
            self.roles = reading.roles(header)
        if not header[0] and 0 not in self.roles.values():
            self.roles.setdefault("id", 0)  # pandas and R write row names under an empty heading.
        self.names = _made_unique(header)

    def text(self, role: str) -> list[str]:
        """The column with this role, as it was typed."""
        return self._cells[self.roles[role]].tolist()

    @property
    def lines(self) -> Array:
        """Where each row is in the file, counting from 1."""
        return self._cells.index.to_numpy() + self._header_row + 2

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
        for row in np.flatnonzero(values.isna() & typed.notna() & ~text.isin(_UNKNOWN))[:1]:
            raise DataError(
                f"{self._place(row, column)} is {typed.iloc[row]!r}, which is not a number with {self._decimal!r} as "
                "its decimal mark. Correct it, give --decimal, or leave the column out with --ignore."
            )
        return values

    def _place(self, row: int, column: int) -> str:
        return f"In {self.path}, line {self.lines[row]}, {self.names[column]!r}"

    @cached_property
    def _decimal(self) -> str:
        rows = self._sample[self._header_row + 1 :]
        cells = (cell.strip() for row in rows for at, cell in enumerate(row) if at not in self.roles.values())
        commas = filter(_DECIMAL_COMMA.fullmatch, cells)
        sure = any(self._delimiter == ";" or not _THOUSANDS.fullmatch(cell) for cell in commas)
        return self._reading.decimal or ("," if sure else ".")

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
                na_values={column: _UNKNOWN for column in columns if column not in typed},
            ).copy()  # This gathers the columns into blocks, which halves the time for a wide table.
        filled = cells.notna().to_numpy(copy=True)
        filled[:, typed] &= (cells[typed] != "").to_numpy(dtype=bool)
        for row, _ in np.argwhere(filled[:, len(self.names) :])[:1]:
            raise DataError(f"In {self.path}, line {row + self._header_row + 2} has more cells than the header.")
        return cells[filled.any(axis=1)]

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


def _extent(row: Sequence[str]) -> int:
    return max((at for at, cell in enumerate(row, 1) if cell.strip()), default=0)


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())


def _looks_like_data(header: Sequence[str]) -> bool:
    """Numbers can name columns, as positions or wavelengths do, but then they run one way. A label may follow."""
    numbers = pd.to_numeric(pd.Series(header[:-1], dtype=str).str.replace(",", "."), errors="coerce")
    steps = {np.sign(after - before) for before, after in pairwise(numbers)}
    return bool(numbers.notna().all()) and steps not in (set(), {1}, {-1})


def _made_unique(names: Sequence[str]) -> list[str]:
    """Repeats are numbered as pandas numbers them, so that a model trained on its DataFrame finds its columns."""
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        unique.append(f"{name}.{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return unique
