"""Reads one delimited text file, as spreadsheets and scripts write them."""

from __future__ import annotations

import csv
import os
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from cuefusion.arrays import Array
from cuefusion.contracts.component import resolve
from cuefusion.contracts.input_kind import InputKind
from cuefusion.data.dataset import Reading, names_a_role, plain_name, position_of
from cuefusion.data.folders import is_sample
from cuefusion.data.headers import find_header
from cuefusion.data.spelling import (
    BLANKS,
    DECIMAL_COMMA,
    DECIMAL_POINT,
    GROUPED,
    NUMBER,
    PADDED,
    THOUSANDS,
    are_swallowed_rows,
    looks_like_numbers,
    made_unique,
    split_lines,
    tidy,
)
from cuefusion.errors import DataError
from cuefusion.runtime.inputs import protect
from cuefusion.samples.columns import columns_matching
from cuefusion.samples.image import Masked
from cuefusion.samples.view import UNKNOWN

_LINES_SAMPLED, _CELLS_SAMPLED = 200, 20_000
_VAGUE = ("path", "file")


class Table:
    """A header, which is read at once, and the cells below it, which are read when first asked for."""

    def __init__(self, path: Path, reading: Reading, trained: Mapping[str, InputKind] | None = None) -> None:
        """`trained` has the kinds of the columns that a model needs, so that they are read as in its training."""
        self.path, self._reading, trained = path, reading, trained or {}
        with self._explaining_failure(), path.open(encoding=reading.encoding, newline="") as file:
            self._delimiter, self._sample = split_lines(list(islice(file, _LINES_SAMPLED)))
        self._header_row, header = find_header(self._sample, path)
        self.names = made_unique(header := list(map(tidy, header)))
        features = [name for name, kind in trained.items() if not kind.suffixes and names_a_role(name)]
        with self._explaining_failure():
            self.roles = attrs.evolve(reading, keep=[*reading.keep, *features]).roles(header)
        if not header[0] and 0 not in self.roles.values():
            self.roles.setdefault("id", 0)  # pandas and R write row names under an empty heading.
        self.stated = {at: name for pattern, name in reading.kinds.items() for at in self.matching([pattern])}
        self._known = {at: trained[name] for name, at in self.by_name(trained).items()}
        self._known |= {at: resolve("input", name) for at, name in self.stated.items()}
        self.named_files = [at for name in reading.images if (at := position_of(name, header)) is not None]
        self.file_columns = self._find_files()

    def by_name(self, names: Collection[str]) -> dict[str, int]:
        """Where those of these columns are that the table has."""
        positions = {plain_name(name): at for at, name in enumerate(self.names if names else ())}
        positions |= {name: at for at, name in enumerate(self.names)}
        return {name: at for name in names if (at := positions.get(name, positions.get(plain_name(name)))) is not None}

    def matching(self, patterns: Sequence[str]) -> list[int]:
        """The columns that names, patterns or ranges stand for."""
        found = [
            columns_matching(pattern, self.names)
            or [at for at, name in enumerate(self.names) if fnmatchcase(plain_name(name), plain_name(pattern))]
            for pattern in patterns
        ]
        return list(dict.fromkeys(column for columns in found for column in columns))

    def _find_files(self) -> list[int]:
        """The columns that name files. Unless one has the role of the image, the first that could takes it."""
        if (image := self.roles.get("image")) is not None and self._is_no_file(image):
            del self.roles["image"]
        taken = {*self.roles.values(), *self._known, *self.matching(self._reading.ignore)}
        guessed = [
            at
            for at, cells in enumerate(self._first_cells)
            if at not in taken and cells and "." in cells[0][-6:] and all(is_sample(Path(cell)) for cell in cells)
        ]
        if "image" not in self.roles and not self._reading.images:
            is_manifest = not any(map(NUMBER.fullmatch, self._feature_cells(self._sample)))
            for at in (at for at in guessed if is_manifest or (not self._reading.views and self.has_files(at))):
                self.roles.setdefault("image", at)
        if "image" not in self.roles and self._reading.mask is None:
            self.roles.pop("mask", None)
        known = [at for at, kind in self._known.items() if kind.suffixes]
        return sorted(
            {*guessed, *known, *self.named_files, *(at for role, at in self.roles.items() if role == "image")}
        )

    @cached_property
    def _first_cells(self) -> list[list[str]]:
        """For each column, those of its first cells that are not blank."""
        rows = self._sample[self._header_row + 1 :][: max(2, _CELLS_SAMPLED // len(self.names))]
        columns = zip_longest(self.names, *rows, fillvalue="")
        return [[text for cell in cells if (text := cell.strip()) not in BLANKS] for _, *cells in columns]

    def _is_no_file(self, column: int) -> bool:
        """A column that is only called "path" or "file" may hold pages of a site, or case numbers."""
        is_vague = self.names[column].lower() in _VAGUE and not self._reading.images and self._first_cells[column]
        return (
            bool(is_vague)
            and not any(map(is_sample, map(Path, self._first_cells[column])))
            and not self.has_files(column)
        )

    def has_files(self, column: int) -> bool:
        """Whether any of the first files that a column names is there."""
        return any(os.path.isfile(self._path(cell)) for cell in self._first_cells[column])  # noqa: PTH113

    def _path(self, typed: str) -> Path:
        return self.path.parent / typed.replace("\\", "/")

    def text(self, role: str) -> list[str]:
        """The column with this role, as it was typed."""
        return self.typed(self.roles[role]).tolist()

    def typed(self, column: int) -> Any:
        return self._cells[column].reset_index(drop=True)

    def files(self, column: int) -> list[Any]:
        """The files that a column names. Those with the role of the image come with their masks."""
        paths = [None if cell in BLANKS else self._path(cell) for cell in self.typed(column).fillna("").map(tidy)]
        protect(filter(None, paths))
        if column != self.roles.get("image") or "mask" not in self.roles:
            return paths
        pairs = zip(paths, self.files(self.roles["mask"]), strict=True)
        return [Masked(image, mask) if image and mask else image for image, mask in pairs]

    def frame(self, columns: Sequence[int]) -> Any:
        """Some columns as a DataFrame of numbers, paths and text, whose columns have their positions for names."""
        numeric = [at for at in columns if not self.is_text(at)]
        frame = pd.DataFrame(self.numbers(numeric), columns=numeric, copy=False)
        others = {
            at: pd.Series(self.files(at), dtype=object) if at in self.file_columns else self.typed(at)
            for at in columns
            if self.is_text(at)
        }
        return pd.concat([frame, pd.DataFrame(others)], axis=1)[list(columns)] if others else frame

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
        """Whether a column is handed on as it was typed, as against numbers of which a few may be mistyped."""
        if self._kinds[column] in "biuf":
            return False
        if column not in self._is_text:
            # A kind that is known judges for itself such cells as "$5", unless the decimal mark is not its own.
            with_slips = column not in self._known or self._decimal == ","
            self._is_text[column] = column in self._verbatim or not looks_like_numbers(self._cells[column], with_slips)
        return self._is_text[column]

    @cached_property
    def _is_text(self) -> dict[int, bool]:
        return {}

    @cached_property
    def _verbatim(self) -> set[int]:
        """The columns that are no numbers however they look. Leading zeros mark a code, such as a postcode."""
        padded = {at for at, cells in enumerate(self._first_cells) if any(map(PADDED.fullmatch, cells))}
        return (padded - set(self._known)) | self._stated_text | set(self.file_columns)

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
        text = text.str.replace("\N{MINUS SIGN}", "-")
        if (grouped := text.str.fullmatch(GROUPED, na=False)).any() and (
            self._reading.decimal == "." or not text[grouped].str.fullmatch(THOUSANDS).all()
        ):
            text = text.mask(grouped, text.str.replace(",", ""))
        values = pd.to_numeric(text, errors="coerce")
        for row in np.flatnonzero(values.isna() & typed.notna() & ~text.isin(UNKNOWN))[:1]:
            raise DataError(
                f"{self._place(row, column)} is {typed.iloc[row]!r}, which is not a number with {self._decimal!r} as "
                "its decimal mark. Correct it, give --decimal or --kind, or leave the column out with --ignore."
            )
        return values

    def _place(self, row: int, column: int) -> str:
        return f"In {self.path}, line {self.lines[row]}, {self.names[column]!r}"

    @cached_property
    def _decimal(self) -> str:
        if self._reading.decimal:
            return self._reading.decimal
        commas = filter(DECIMAL_COMMA.fullmatch, self._feature_cells(self._sample))
        if any(self._delimiter == ";" or not THOUSANDS.fullmatch(cell) for cell in commas):
            return ","
        if self._delimiter == ";":
            self._check_points()
        return "."

    def _check_points(self) -> None:
        """Where semicolons delimit, a point often marks thousands. One number such as 0.5 shows that it does not."""
        in_doubt = None
        with self.path.open(encoding=self._reading.encoding, newline="") as file:
            cells = self._feature_cells(csv.reader(file, delimiter=";", skipinitialspace=True))
            for cell in filter(DECIMAL_POINT.fullmatch, cells):
                if not THOUSANDS.fullmatch(cell.replace(".", ",")):
                    return
                in_doubt = in_doubt or cell
        if in_doubt:
            raise DataError(
                f"the point in {in_doubt} could mark decimals or thousands. Give --decimal . or save the table "
                "without thousands separators."
            )

    @property
    def _stated_text(self) -> set[int]:
        return {at for at, kind in self._known.items() if not kind.numeric}

    def _feature_cells(self, rows: Iterable[list[str]]) -> Iterator[str]:
        typed, below = {*self.roles.values(), *self._stated_text}, islice(rows, self._header_row + 1, None)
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
                dtype=dict.fromkeys(self._verbatim - set(typed), object),
                converters=dict.fromkeys(typed, tidy),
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
        for column in cells.select_dtypes(exclude=["number", "bool"]).columns:
            for row, cell in cells[column][cells[column].astype(str).str.contains("\n", regex=False)].items():
                rows = [line.split(self._delimiter) for line in cell.splitlines() if line]
                if len(rows) > 1 and are_swallowed_rows(rows, column, cells.iloc[:_LINES_SAMPLED, : len(self.names)]):
                    raise DataError(
                        f"In {self.path}, a quotation mark on line {row + self._header_row + 2} makes one cell of "
                        f"{len(rows)} lines that look like rows. Remove the mark, or the line breaks in the cell."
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
