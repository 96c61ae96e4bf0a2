"""Cuts a delimited file into cells, and refuses one whose rows are broken."""

import csv
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from cuefusion.data.spelling import are_swallowed_rows, tidy
from cuefusion.errors import DataError
from cuefusion.samples.view import UNKNOWN

LINES_SAMPLED = 200


@attrs.frozen
class Body:
    """The rows of a file below its header."""

    path: Path
    encoding: str
    delimiter: str
    start: int
    """How many rows come before them."""
    width: int
    """Of the longest of the first rows."""
    headings: int

    def read(self, decimal: str, roles: list[int], verbatim: Collection[int], numbered: bool) -> Any:
        """A DataFrame, with plain numbers parsed. If rows are known by number, bare delimiters between rows are one."""
        cells = self._parse(
            decimal=decimal,
            dtype=dict.fromkeys(set(verbatim) - set(roles), object),
            converters=dict.fromkeys(roles, tidy),
            na_values={column: UNKNOWN for column in range(self.width) if column not in roles},
        ).copy()  # This gathers the columns into blocks, which halves the time for a wide table.
        self._check_quotes(cells)
        filled = cells.notna().to_numpy(copy=True)
        filled[:, roles] &= (cells[roles] != "").to_numpy(dtype=bool)
        for row, _ in np.argwhere(filled[:, self.headings :])[:1]:
            raise DataError(f"In {self.path}, line {row + self.start + 1} has more cells than the header.")
        if not (kept := filled.any(axis=1)).all():
            written, delimited = self._written(len(cells)).T
            kept |= written
            if numbered:
                kept |= delimited & np.logical_or.accumulate(kept[::-1])[::-1]
        return cells[kept]

    def as_typed(self, columns: list[int]) -> Any:
        """Some columns as text."""
        return self._parse(dtype=dict.fromkeys(columns, object), na_values=UNKNOWN)[columns]

    def _parse(self, **options: Any) -> Any:
        with explaining_failure(self.path, self.encoding), warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            warnings.simplefilter("error", pd.errors.ParserWarning)
            return pd.read_csv(
                self.path,
                encoding=self.encoding,
                sep=self.delimiter,
                skiprows=self.start,
                names=range(self.width),
                index_col=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                **options,
            )

    def _written(self, count: int) -> Any:
        """Whether each row has anything in its cells, and whether it has all its cells. pandas reads NA as nothing."""
        found, limit = np.zeros((count, 2), dtype=bool), csv.field_size_limit(2**31 - 1)
        try:
            with explaining_failure(self.path, self.encoding), self.path.open(encoding=self.encoding, newline="") as f:
                rows = csv.reader(f, delimiter=self.delimiter, skipinitialspace=True)
                for at, row in enumerate(islice(rows, self.start, self.start + count)):
                    found[at] = any(map(str.strip, row)), len(row) >= self.headings
        finally:
            csv.field_size_limit(limit)
        return found

    def _check_quotes(self, cells: Any) -> None:
        """Two stray quotation marks make one cell of all the rows between them."""
        for column in cells.select_dtypes(exclude=["number", "bool"]).columns:
            for row, cell in cells[column][cells[column].astype(str).str.contains("\n", regex=False)].items():
                rows = [line.split(self.delimiter) for line in cell.splitlines() if line]
                if len(rows) > 1 and are_swallowed_rows(rows, column, cells.iloc[:LINES_SAMPLED, : self.headings]):
                    raise DataError(
                        f"In {self.path}, a quotation mark on line {row + self.start + 1} makes one cell of "
                        f"{len(rows)} lines that look like rows. Remove the mark, or the line breaks in the cell."
                    )


@contextmanager
def explaining_failure(path: Path, encoding: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise DataError(
            f"{path} is not text in the encoding {encoding.removesuffix('-sig')}. Save it as "
            "CSV in UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from error
    except (csv.Error, LookupError, ValueError, pd.errors.ParserWarning) as error:
        raise DataError(f"Cannot read {path}: {str(error).strip()}") from error
