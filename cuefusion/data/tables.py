"""Reads one table's columns as numbers, text or files."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cuefusion.arrays import Array
from cuefusion.data.cells import Delimited
from cuefusion.data.decimal_marks import DecimalMarks
from cuefusion.data.spelling import BLANKS, ends_in_totals, tidy
from cuefusion.data.table_head import TableHead
from cuefusion.errors import DataError, warn
from cuefusion.runtime.inputs import protect
from cuefusion.samples.image import Masked
from cuefusion.samples.numerals import are_numbers, decimal_mark, is_number, parse_number


class Table(TableHead):
    """A header, which is read at once, and the cells below it, which are read when first asked for."""

    def text(self, role: str) -> list[str]:
        """The column with this role, as it was typed."""
        return self.typed(self.roles[role]).tolist()

    def typed(self, column: int) -> Any:
        cells = self._cells[column].reset_index(drop=True)
        is_declared = column in self.body.categorical and column not in {*self.roles.values(), *self.file_columns}
        return cells.astype("category") if is_declared else cells

    def files(self, column: int) -> list[Any]:
        """The files that a column names. Those with the role of the image come with their masks."""
        if column not in self._files:
            self._files[column] = self._located(column)
        return list(self._files[column])

    @cached_property
    def _files(self) -> dict[int, list[Any]]:
        return {}

    def _located(self, column: int) -> list[Any]:
        cells = self.typed(column).fillna("").map(tidy).tolist()
        role = "mask" if column == self.roles.get("mask") else "image"
        hints = f"{self.stem} {self.names[column]} {role}"
        paths = list(
            map(self._listed.locate([cell for cell in cells if cell not in BLANKS], hints, self.path).get, cells)
        )
        protect(filter(None, paths))
        if column != self.roles.get("image") or "mask" not in self.roles:
            return paths
        pairs = zip(paths, self.files(self.roles["mask"]), strict=True)
        return [Masked(image, mask) if image and mask else image for image, mask in pairs]

    def frame(self, columns: Sequence[int]) -> Any:
        """Some columns as a DataFrame of numbers, paths and text, whose columns have their positions for names."""
        numeric = [at for at in columns if not self.is_text(at)]
        frame = pd.DataFrame(self.numbers(numeric), columns=pd.Index(numeric, dtype=int), copy=False)
        others = {
            at: pd.Series(self.files(at), dtype=object) if at in self.file_columns else self.typed(at)
            for at in columns
            if self.is_text(at)
        }
        return pd.concat([frame, pd.DataFrame(others)], axis=1)[list(columns)] if others else frame

    def only_counts_rows(self) -> bool:
        """Whether its ids are the row numbers that pandas and R write under no heading."""
        if "id" not in self.roles or self.names[self.roles["id"]]:
            return False
        ids = self.text("id")
        return any(ids == [str(start + row) for row in range(len(ids))] for start in (0, 1))

    def row_names(self) -> list[str]:
        return [str(row + 1) for row in range(len(self.lines))]

    @property
    def lines(self) -> Array:
        """Where each row is in the file, counting from 1."""
        return self._cells.index.to_numpy()

    @property
    def parts(self) -> Array | None:
        """Which file each row is from, if there are several."""
        return None

    def is_text(self, column: int) -> bool:
        """Whether a column is handed on as it was typed, as against numbers of which a few may be mistyped."""
        if self._kinds[column] in "biuf":
            return False
        if column not in self._is_text:
            if column in self._verbatim:
                self._is_text[column] = True
            elif kind := self._known.get(column):
                is_lenient = column in self.stated or kind.takes_words
                self._is_text[column] = is_lenient and not all(map(is_number, self._counts(column)))
            else:
                self._is_text[column] = not are_numbers(self._counts(column))
        return self._is_text[column]

    def _counts(self, column: int) -> Counter[str]:
        """The filled cells of a column that pandas did not parse."""
        cells = self._cells[column].dropna().tolist()
        # A workbook may store some cells as numbers, which stand here for one that shows no mark.
        texts = (f"{cell * 1e9:.0f}e-9" if isinstance(cell, float) else str(cell).strip() for cell in cells)
        return Counter(text for text in texts if text not in BLANKS)

    @cached_property
    def _is_text(self) -> dict[int, bool]:
        return {}

    def unique_columns(self) -> Iterator[tuple[str, list[str]]]:
        """The columns of words or whole numbers, under a word, in which no two cells are the same."""
        named = [
            at for at, name in enumerate(self.names) if at not in self.roles.values() and any(map(str.isalpha, name))
        ]
        exact = [at for at in named if self._kinds[at] != "f" and not any(self._evidence.get(at, ()))]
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
        typed, mark = self._cells[column], self.decimal(column) or "."
        text = typed.fillna("").astype(str).str.strip()
        values = text.map({cell: parse_number(cell, mark) for cell in text.unique()})
        if stored := [row for row, cell in enumerate(typed.tolist()) if isinstance(cell, float)]:
            values.iloc[stored] = typed.iloc[stored].to_numpy(dtype=float)
        for row in np.flatnonzero(values.isna() & ~text.isin(BLANKS))[:1]:
            raise DataError(
                f"{self._place(row, column)} is {typed.iloc[row]!r}, which is not a number with {mark!r} as "
                "its decimal mark. Correct it, give --decimal or --kind, or leave the column out with --ignore."
            )
        return values

    def _place(self, row: int, column: int) -> str:
        return f"In {self.path}, line {self.lines[row]}, {self.names[column]!r}"

    def decimal(self, column: int) -> str | None:
        """The decimal mark of a column of numbers. None if the column is text, or if nothing shows the mark."""
        if self.is_text(column) and (column in self._verbatim or column not in self._known):
            return None
        if self._kinds[column] in "biuf" and not self.body.delimiter:
            return None
        if self._reading.decimal or self._kinds[column] == "f":
            return self._plain_mark
        shown, doubtful = self._evidence.get(column, (None, None))
        if not doubtful:
            return shown or self._marks.common
        # One slip such as 2,5 must not turn 1.250 into thousands, as 1.959,58 rightly does.
        if shown and (
            shown in doubtful or decimal_mark(c for c in self._counts(column) if c.count(".") + c.count(",") > 1)[0]
        ):
            return shown
        if (mark := self._marks.settle(column, doubtful)) and shown in (None, mark):
            return mark
        row = self._cells[column].astype(str).str.strip().tolist().index(doubtful)
        raise DataError(
            f"{self._place(row, column)} is {doubtful!r}. The {'point' if '.' in doubtful else 'comma'} in {doubtful} "
            "could mark decimals or thousands. Give the decimal mark with --decimal . or --decimal ,"
        )

    @cached_property
    def _evidence(self) -> dict[int, tuple[str | None, str | None]]:
        """What `decimal_mark` finds in each column of numbers that pandas did not parse."""
        typed = [at for at in range(len(self.names)) if self._kinds[at] not in "biuf" and at not in self._verbatim]
        return {at: decimal_mark(self._counts(at)) for at in typed if at in self._known or not self.is_text(at)}

    @cached_property
    def _marks(self) -> DecimalMarks:
        shown = {at: mark for at, mark in self._first_marks.items() if self._kinds[at] == "f"}
        for at, (mark, _) in self._evidence.items():
            if mark and at in self._witnesses and all(map(is_number, self._counts(at))):
                shown[at] = mark
        return DecimalMarks(self.body.delimiter, shown, self._trained_marks)

    @cached_property
    def _cells(self) -> Any:
        body, mark = self.body, self._plain_mark
        cells = body.read(mark, list(set(self.roles.values())), self._verbatim, self._is_new and not self.roles)
        if ends_in_totals(cells):
            warn(f"In {self.path}, line {cells.index[-1]} is a row of totals, and is left out.")
            cells = cells.iloc[:-1]
        if not isinstance(body, Delimited):
            return cells
        marks, dtypes = DecimalMarks(body.delimiter, self._first_marks, self._trained_marks), list(cells.dtypes)

        def is_misread(at: int) -> bool:
            """pandas may have taken thousands for decimals, or parsed only some stretches of a long column."""
            if dtypes[at].kind != "f":
                return dtypes[at] == np.dtype(object) and pd.api.types.infer_dtype(cells[at]) != "string"
            return not (self._reading.decimal or at in self._first_marks or marks.settle(at, f"1{mark}250") == mark)

        if again := list(filter(is_misread, self._features)):
            typed = body.as_typed(again).loc[cells.index]
            cells = pd.concat([cells.drop(columns=again), typed], axis=1)[list(cells.columns)]
        return cells
