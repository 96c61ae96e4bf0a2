"""Cuts a delimited file into cells, and refuses one whose rows are broken."""

import csv
import warnings
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cuefusion.data.formats import open_text
from cuefusion.data.headers import LINES_SAMPLED, find_header
from cuefusion.data.spelling import are_swallowed_rows, split_lines, tidy
from cuefusion.errors import DataError
from cuefusion.samples.view import UNKNOWN

# Of a wide table, fewer lines are sampled.
_CHARACTERS_SAMPLED, _FEWEST_LINES = 10**6, 8
# pandas parses in stretches of rows, each with an array for every column, which is slow for more columns than this.
_WIDE = 2000


class Delimited:
    """A file of text. Its columns go by position, and its rows by their lines, counting from 1."""

    index = False
    """Whether its first column is the index of the DataFrame that was saved."""
    categorical: Collection[int] = ()
    numeric: Collection[int] = ()
    """The columns that are stored as numbers, and so show no decimal mark."""

    def __init__(self, path: Path, encoding: str) -> None:
        self.path, self._encoding = path, encoding
        with open_text(path, encoding) as file:
            lines = [*islice(file, _FEWEST_LINES), *file.readlines(_CHARACTERS_SAMPLED)]
            self.delimiter, sample = split_lines(lines[:LINES_SAMPLED])
        row, self.header = find_header(sample, path)
        self._start, self._width, self.first_rows = row + 1, max(map(len, sample)), sample[row + 1 :]

    def read(self, decimal: str, roles: list[int], verbatim: Collection[int], numbered: bool) -> Any:
        """A DataFrame, with plain numbers parsed. If rows are known by number, bare delimiters between rows are one."""
        cells = self._parse(
            decimal=decimal,
            dtype=dict.fromkeys(set(verbatim) - set(roles), object),
            # The space keeps a label such as NA from being a blank. Blanks by column cost a wide table 300 MB.
            converters=dict.fromkeys(roles, lambda cell: f" {tidy(cell)}"),
        ).copy()  # This gathers the columns into blocks, which halves the time for a wide table.
        for role in roles:
            cells[role] = cells[role].str[1:]
        self._check_quotes(cells)
        filled = cells.notna().to_numpy(copy=True)
        filled[:, roles] &= (cells[roles] != "").to_numpy(dtype=bool)
        for row, _ in np.argwhere(filled[:, len(self.header) :])[:1]:
            raise DataError(f"In {self.path}, line {cells.index[row]} has more cells than the header.")
        if (kept := filled.any(axis=1)).all():
            return cells
        written, delimited = self._written(len(cells)).T
        kept |= written
        if numbered:
            kept |= delimited & np.logical_or.accumulate(kept[::-1])[::-1]
        return cells[kept]

    def as_typed(self, columns: list[int]) -> Any:
        """Some columns as text."""
        return self._parse(dtype=dict.fromkeys(columns, object))[columns]

    def _parse(self, **options: Any) -> Any:
        with open_text(self.path, self._encoding) as file, warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            warnings.simplefilter("error", pd.errors.ParserWarning)
            cells = pd.read_csv(
                file,
                sep=self.delimiter,
                skiprows=self._start,
                names=range(self._width),
                index_col=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=UNKNOWN,
                low_memory=self._width < _WIDE,
                **options,
            )
        cells.index += self._start + 1
        return cells

    def _written(self, count: int) -> Any:
        """Whether each row has anything in its cells, and whether it has all its cells. pandas reads NA as nothing."""
        found = np.zeros((count, 2), dtype=bool)
        with open_text(self.path, self._encoding) as file:
            rows = csv.reader(file, delimiter=self.delimiter, skipinitialspace=True)
            for at, row in enumerate(islice(rows, self._start, self._start + count)):
                found[at] = any(map(str.strip, row)), len(row) >= len(self.header)
        return found

    def _check_quotes(self, cells: Any) -> None:
        """Two stray quotation marks make one cell of all the rows between them."""
        for column in cells.select_dtypes(exclude=["number", "bool"]).columns:
            for line, cell in cells[column][cells[column].astype(str).str.contains("\n", regex=False)].items():
                rows = [row.split(self.delimiter) for row in cell.splitlines() if row]
                if len(rows) > 1 and are_swallowed_rows(rows, column, cells.iloc[:LINES_SAMPLED, : len(self.header)]):
                    raise DataError(
                        f"In {self.path}, a quotation mark on line {line} makes one cell of "
                        f"{len(rows)} lines that look like rows. Remove the mark, or the line breaks in the cell."
                    )
