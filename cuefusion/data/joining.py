"""Matches the rows of tables: on their ids, row by row, or many visits to one subject."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import combinations, product
from typing import Any

import attrs
import numpy as np
import pandas as pd

from cuefusion.arrays import Array
from cuefusion.data.dataset import plain_name
from cuefusion.data.features import Block
from cuefusion.data.tables import Table
from cuefusion.errors import DataError, listing, warn


class Join:
    """The samples, in order of first appearance, and which row of each table each sample has, or -1."""

    def __init__(self, tables: Sequence[Table], training: bool, subjects: Sequence[Table] = ()) -> None:
        """`subjects` are the tables that a model is known to read by subject. Otherwise repeats show which are."""
        self.rows: dict[Table, Array] = {}
        visits, role, self.subjects = _many_to_one(tables, training, subjects)
        own = [table for table in tables if table not in self.subjects]
        keys = {table: _ids(table, len(own) > 1) for table in own}
        if len(own) > 1 and (ids := _ids_in_step(keys)):
            self._row_by_row(own, ids)
        elif len(own) > 1 and any(keys.values()):
            self._on_ids(keys)
        else:
            self._row_by_row(own, keys[own[0]])
        self.groups = self.shared("group")
        if visits is not None:
            self._of_samples = pd.Index(self._column(visits, role), name=visits.names[visits.roles[role]])
            for table in self.subjects:
                self._on_subjects(table, _subjects_in(table, role), training)
            self.groups = self._of_samples.to_numpy(str) if self.groups is None else self.groups

    def _row_by_row(self, tables: Sequence[Table], ids: list[str]) -> None:
        if len({len(table.lines) for table in tables}) > 1:
            sizes = listing(f"{table.path} has {len(table.lines)}" for table in tables)
            raise DataError(f"Tables without ids need the same rows, but {sizes}. Name an id column with --id.")
        self.rows = dict.fromkeys(tables, np.arange(len(tables[0].lines)))
        images = next((table.text("image") for table in tables if "image" in table.roles), [])
        self.ids = ids or (images if images and all(images) else tables[0].row_names())

    def _on_ids(self, keys: dict[Table, list[str]]) -> None:
        if lacking := [table.path for table, ids in keys.items() if not ids]:
            raise DataError(f"Some tables have ids, but {listing(lacking)} has none. Name the column with --id.")
        self.ids = list(dict.fromkeys(key for ids in keys.values() for key in ids))
        self.rows = {table: _positions(self.ids, ids) for table, ids in keys.items()}
        tables_with = np.sum([rows >= 0 for rows in self.rows.values()], axis=0)
        for table, rows in self.rows.items():
            if tables_with[rows >= 0].max() == 1:
                raise DataError(
                    f"No other table has any of the ids of {table.path}, such as {listing(keys[table], 3)}."
                )
            if absent := [self.ids[sample] for sample in np.flatnonzero(rows < 0)]:
                warn(f"{table.path} has no row for these ids: {listing(absent)}.")

    def _on_subjects(self, table: Table, keys: list[str], training: bool) -> None:
        if repeated := _repeats(keys):
            raise DataError(f"{table.path} has more than one row for these subjects: {listing(repeated)}.")
        subjects = self._of_samples.to_numpy(object)
        self.rows[table] = rows = _positions(subjects.tolist(), keys)
        if training and (idle := sorted(set(keys) - set(subjects))):
            warn(f"These subjects of {table.path} have no visit, and are left out: {listing(idle)}.")
        if absent := dict.fromkeys(filter(None, subjects[rows < 0])):
            warn(f"{table.path} has no row for these subjects: {listing(absent)}.")

    def _column(self, table: Table, role: str) -> Array:
        return np.array([*table.text(role), ""], dtype=object)[self.rows[table]]

    def shared(self, role: str) -> Array | None:
        """A column that any of the tables may hold, and on which they must agree. It is "" where none does."""
        holders = [table for table in self.rows if role in table.roles]
        values = np.full(len(self.ids), "", dtype=object)
        for table in holders:
            given = self._column(table, role)
            for sample in np.flatnonzero((values != given) & (values != "") & (given != ""))[:1]:
                raise DataError(
                    f"In {table.path}, line {table.lines[self.rows[table][sample]]} has the {role} {given[sample]!r}, "
                    f"but another table has {values[sample]!r} for that sample. If their rows are in different "
                    "orders, give --id."
                )
            values = np.where(given == "", values, given)
        return values.astype(str) if holders else None

    def by_row(self, table: Table, values: Array) -> Array:
        """The samples' values in the order of a table's rows, with "" for a row that no sample has."""
        ordered = np.full(len(table.lines) + 1, "", dtype=values.dtype)
        ordered[self.rows[table]] = values
        return ordered[:-1]

    def values(self, block: Block) -> Any:
        """The block with a row for each sample: a DataFrame, or a list if it has no names."""
        frame = block.table.frame(block.columns).reindex(self.rows[block.table]).reset_index(drop=True)
        if block.table in self.subjects:
            frame.index = self._of_samples  # From this the model learns to read the view by subject.
        if block.names is not None:
            return frame.set_axis(block.names, axis=1)
        cells = frame.iloc[:, 0]
        return cells.astype(object).where(cells.notna(), None).tolist()


def _ids_in_step(keys: dict[Table, list[str]]) -> list[str] | None:
    """The ids, if some tables only count their rows and all the others list the same other ids in the same order."""
    counts = [ids for table, ids in keys.items() if table.only_counts_rows()]
    others = {tuple(ids) for table, ids in keys.items() if not table.only_counts_rows()}
    if not counts or len(others) != 1 or set(ids := list(others.pop())) & set(counts[0]):
        return None
    return ids


def _positions(wanted: Sequence[str], keys: Sequence[str]) -> Array:
    numbers = {key: number for number, key in enumerate(keys) if key}
    return np.array([numbers.get(key, -1) for key in wanted])


def _many_to_one(
    tables: Sequence[Table], training: bool, known: Sequence[Table]
) -> tuple[Table | None, str, list[Table]]:
    """A table of visits, the role of its column of subjects, and the tables that have a row for each subject."""
    if known:
        for visits in (table for table in tables if table not in known and "group" in table.roles):
            return visits, "group", list(known)
        raise DataError(f"The model reads {known[0].path} by subject, but no other table has the column of subjects.")
    for role, visits in product(("group", "id") if len(tables) > 1 else (), tables):
        if role in visits.roles and _repeats(visits.text(role)):
            others = [table for table in tables if table is not visits]
            if subjects := [table for table in others if _lists_subjects(table, visits, role, training)]:
                return visits, role, subjects
    return None, "", []


def _subjects_in(table: Table, role: str) -> list[str]:
    """The column with the role that the visits' has, or else the id. Row names are not subjects."""
    is_named = "id" in table.roles and table.names[table.roles["id"]]
    return table.text(role) if role in table.roles else table.text("id") if is_named else []


def _lists_subjects(table: Table, visits: Table, role: str, training: bool) -> bool:
    keys, subjects = _subjects_in(table, role), visits.text(role)
    if _repeats(keys) or not set(keys) & set(subjects):
        return False
    if role == "id":
        # A few repeats, or repeats that differ in nothing but the label, are more likely a slip than visits.
        is_usual = not training or len(_repeats(subjects)) >= len(set(subjects)) / 4
        return is_usual and len(visits.names) > len(visits.roles)
    if not all("id" in each.roles for each in (table, visits)) or not set(table.text("id")) & set(visits.text("id")):
        return True
    # The ids may be those of the same samples, or both tables may count their rows from 1.
    if role in table.roles:
        subject_of = dict(zip(visits.text("id"), subjects, strict=True))
        return any(subject_of.get(row, key) != key for row, key in zip(table.text("id"), keys, strict=True))
    return plain_name(visits.names[visits.roles[role]]).removesuffix("id") == plain_name(table.stem).rstrip("s")


def _repeats(keys: Sequence[str]) -> list[str]:
    return [key for key, count in Counter(keys).items() if count > 1]


def _ids(table: Table, joined: bool) -> list[str]:
    """A table's ids, if it has any. They need be unique only where they join tables."""
    if "id" not in table.roles:
        return []
    ids = table.text("id")
    if joined and "" in ids:
        raise DataError(f"In {table.path}, line {table.lines[ids.index('')]} has no id.")
    if joined and (repeated := _repeats(ids)):
        raise DataError(
            f"{table.path} has more than one row for these ids: {listing(repeated)}. If its rows are visits of "
            "subjects, name that column with --group."
        )
    return ids


def unannounced_id(tables: Sequence[Table], trained: Collection[str]) -> str | None:
    """An id column with an unusual name. Missing it would join rows that belong to different samples."""
    if len(tables) < 2 or any("id" in table.roles and not table.only_counts_rows() for table in tables):
        return None
    if all("id" in table.roles for table in tables):
        return None
    features = set(map(plain_name, trained))
    keys = [
        {
            plain_name(name): _Key(table, name, ids)
            for name, ids in table.unique_columns()
            if plain_name(name) not in features
        }
        for table in tables
    ]
    for first, second in combinations(keys, 2):
        for name in first:
            if name in second and first[name].overlaps(second[name]):
                return first[name].name
        # Under different names, whole numbers can agree by chance, but words cannot.
        for one, other in product(*([key for key in some.values() if key.has_words] for some in (first, second))):
            if one.overlaps(other) and one.ids != other.ids:
                raise DataError(
                    f"{one.name!r} in {one.table.path} and {other.name!r} in {other.table.path} hold the same ids in "
                    "different rows. Give both columns the name id."
                )
    return None


@attrs.frozen
class _Key:
    """A column that could hold ids."""

    table: Table
    name: str
    ids: list[str]

    @property
    def has_words(self) -> bool:
        return not all(key.lstrip("-").isdigit() for key in self.ids)

    def overlaps(self, other: "_Key") -> bool:
        return len(set(self.ids) & set(other.ids)) > min(len(self.ids), len(other.ids)) / 2
