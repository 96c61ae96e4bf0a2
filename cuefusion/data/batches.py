"""Tables with the same columns, which may be batches of samples and not views of them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from cuefusion.arrays import Array
from cuefusion.data.dataset import Reading, Wanted, plain_name, trained_columns
from cuefusion.data.tables import Table
from cuefusion.errors import DataError, listing, warn
from cuefusion.samples.view import ONLY_VIEW


class Batches(Table):
    """Tables read one below the other, with their columns in the order of the first."""

    def __init__(self, tables: Sequence[Table]) -> None:
        first = tables[0]
        self.path, self.names, self.roles, self.stated = first.path, first.names, first.roles, first.stated
        self.stem = first.stem
        self.named_files, self.file_columns = first.named_files, first.file_columns
        self._positions = {table: {name: at for at, name in enumerate(table.names)} for table in tables}

    def typed(self, column: int) -> Any:
        return pd.concat([table.typed(at).astype(object) for table, at in self._own(column)], ignore_index=True)

    def files(self, column: int) -> list[Any]:
        return [file for table, at in self._own(column) for file in table.files(at)]

    def has_files(self, column: int) -> bool:
        return any(table.has_files(at) for table, at in self._own(column))

    def row_names(self) -> list[str]:
        return [f"{table.path}:{row}" for table in self._positions for row in table.row_names()]

    @property
    def lines(self) -> Array:
        return np.concatenate([table.lines for table in self._positions])

    @property
    def parts(self) -> Array:
        return np.repeat(np.arange(len(self._positions)), [len(table.lines) for table in self._positions])

    def is_text(self, column: int) -> bool:
        return any(table.is_text(at) for table, at in self._own(column))

    def decimal(self, column: int) -> str | None:
        marks = {table.decimal(at) for table, at in self._own(column)} - {None}
        return marks.pop() if len(marks) == 1 else None

    def is_empty(self, column: int) -> bool:
        return all(table.is_empty(at) for table, at in self._own(column))

    def numbers(self, columns: Sequence[int]) -> Array:
        names = [self.names[column] for column in columns]
        return np.vstack([table.numbers([own[name] for name in names]) for table, own in self._positions.items()])

    def _own(self, column: int) -> list[tuple[Table, int]]:
        return [(table, own[self.names[column]]) for table, own in self._positions.items()]


def stack_batches(tables: list[Table], reading: Reading, wanted: Wanted | None) -> list[Table]:
    """The tables, with the batches among them made into one. Those that could as well be views are refused."""
    trained = [frozenset(trained_columns(ONLY_VIEW, kinds)) for kinds in (wanted or {}).values()]
    if len(tables) == 1 or len(set(trained)) < len(trained):
        return tables  # A model whose views have the same columns tells their tables apart by name.
    alike = defaultdict(list)
    # One table speaks for all that have its header, since a column may be empty in some of them.
    contents = {frozenset(table.names): _contents(table) for table in tables}
    for table in tables:
        alike[contents[frozenset(table.names)] or table].append(table)
    stacked: list[Table] = []
    for group in alike.values():
        named = len(group) > 1 and all(_has_ids(table, reading) for table in group)
        alone = len(alike) == 1
        if len(group) == 1 or (named and not _disjoint(group, "id") and not (alone and wanted)):
            stacked += group
            continue
        files = listing(table.path for table in group)
        same = len({(frozenset(table.names), frozenset(table.roles)) for table in group}) == 1
        if not same or not (named or (alone and (wanted or _disjoint(group, "label")))):
            raise DataError(
                f"{files} have the same features. If they are batches of samples, put them in one table. If they are "
                "views of the same samples, give each an id column, or name it with --id."
            )
        if not wanted:
            warn(f"{files} have the same columns, and are read as batches of one table.")
        stacked.append(Batches(group))
    return stacked


def _contents(table: Table) -> frozenset[str]:
    """The names of the columns of numbers and files or, if there are none, of the other features."""
    others = {at for role, at in table.roles.items() if role != "image"}
    columns = [at for at in range(len(table.names)) if at not in others and not table.is_empty(at)]
    chosen = [at for at in columns if at in table.file_columns or not table.is_text(at)] or columns
    return frozenset(plain_name(table.names[at]) for at in chosen)


def _has_ids(table: Table, reading: Reading) -> bool:
    """The row numbers that pandas and R write start afresh in every file, and so identify nothing."""
    return "id" in table.roles and (bool(reading.id) or not table.only_counts_rows())


def _disjoint(tables: Sequence[Table], role: str) -> bool:
    if not all(role in table.roles for table in tables):
        return False
    values = [set(table.text(role)) for table in tables]
    return sum(map(len, values)) == len(set().union(*values))
