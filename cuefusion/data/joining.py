"""Joins tables, on their ids or row by row, into one data set."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations, product
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from cuefusion.arrays import Array
from cuefusion.contracts.reading import recognise
from cuefusion.data.batches import stack_batches
from cuefusion.data.dataset import Dataset, Reading, Wanted, plain_name
from cuefusion.data.features import Block, check_unused, kept_names, trained_block, trained_names, training_blocks
from cuefusion.data.tables import Table
from cuefusion.errors import DataError, listing, warn
from cuefusion.samples.image import Masked
from cuefusion.samples.view import ONLY_VIEW, UNKNOWN, View
from cuefusion.samples.views import Views


def read_tables(paths: Sequence[Path], reading: Reading, wanted: Wanted | None) -> Dataset:
    tables = stack_batches([Table(path, reading) for path in paths], reading, wanted)
    if reading.id is None and (key := _unannounced_id(tables, wanted or {})):
        tables = [Table(path, attrs.evolve(reading, id=key)) for path in paths]
    names = [name for table in tables for name in table.names]
    reading.check_found([role for table in tables for role in table.roles], names, listing(paths))
    join = _Join(tables)
    labels, groups = join.shared("label"), join.shared("group")
    pictured = [table for table in tables if "image" in table.roles]
    views: dict[str, Any] = {}
    used: list[Table] = []
    if wanted is None:
        for table in tables:
            if "label" in table.roles and reading.label is None:
                _check_guessed_label(table)
        views = {table.path.stem: join.images(table) for table in pictured}
        if len(pictured) == 1:
            (files,) = views.values()
            views = {recognise(View(ONLY_VIEW, files)).holds if any(files) else "image": files}
        own_labels = {} if labels is None else {table: labels[join.rows[table]] for table in tables}
        blocks = training_blocks(tables, reading, own_labels)
        views |= {name: join.frame(block) for name, block in blocks.items()}
        # Without --view, each column that is left out has been named already.
        used = [*pictured, *(block.table for block in blocks.values())] if reading.views else tables
        if len(views) == 1 and not reading.views and (pictured or len(tables) == 1):
            views = {ONLY_VIEW: views.popitem()[1]}
    for view, kinds in (wanted or {}).items():
        own = [table for table in pictured if len(pictured) == 1 or table.path.stem == view]
        images = join.images(own[0]) if own else None
        used += own[:1]
        if any(kind.holds == "vector" for kind in kinds):
            block = trained_block(tables, reading, view, kinds)
            used += [block.table] if block else []
            # A model that was trained on a DataFrame may take its images from a column among the numbers.
            columns = [name for kind in kinds if kind.suffixes and images for name in kind.columns_ or ()]
            views[view] = block and join.frame(block).assign(**dict.fromkeys(columns, images))
        else:
            views[view] = images
    if all(view is None for view in views.values()):
        needs = "a column named image, or columns of numbers"
        if wanted:
            numeric = any(kind.holds == "vector" for kinds in wanted.values() for kind in kinds)
            needs = "the columns that the model was trained on" if numeric else "a column named image"
        raise DataError(f"{listing(paths)} needs {needs}, but has only {listing(map(repr, names))}.")
    check_unused([table for table in tables if table not in used], wanted or {})
    roles = {role: table.names[at] for table in reversed(tables) for role, at in table.roles.items()}
    return Dataset(Views(views, keep=kept_names(tables, reading)), join.ids, labels, groups, roles=roles)


def _check_guessed_label(table: Table) -> None:
    """A column named y or target may be a measurement, and then every value would become a class."""
    name, cells = table.names[table.roles["label"]], pd.Series(table.text("label"), dtype=str)
    values = pd.to_numeric(cells[~cells.isin(UNKNOWN)].str.replace(",", "."), errors="coerce")
    if values.isna().any():
        return
    count, others = (
        values.nunique(),
        [plain_name(n) for at, n in enumerate(table.names) if at not in table.roles.values()],
    )
    thin = count > len(values) / 3 and plain_name(name) not in ("label", "labels", "class")
    coordinate = plain_name(name) == "y" and "x" in others and len(others) > 1
    if coordinate or (count > 10 and (thin or (values % 1).any())):
        raise DataError(
            f"In {table.path}, {name!r} would be the label, but looks like a measurement, with {count} values in "
            f"{len(values)} rows. Name the column of labels with --label, or make this one a feature with --keep."
        )


class _Join:
    """The samples, in order of first appearance, and which of them each table's rows are."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self.tables = tables
        keys = {table: _ids(table, len(tables) > 1) for table in tables}
        if len(tables) > 1 and any(keys.values()):
            self._on_ids(keys)
            return
        if len({len(table.lines) for table in tables}) > 1:
            sizes = listing(f"{table.path} has {len(table.lines)}" for table in tables)
            raise DataError(f"Tables without ids need the same rows, but {sizes}. Name an id column with --id.")
        count = len(tables[0].lines)
        self.rows = dict.fromkeys(tables, np.arange(count))
        images = next((table.text("image") for table in tables if "image" in table.roles), None)
        self.ids = keys[tables[0]] or images or tables[0].row_names()

    def _on_ids(self, keys: dict[Table, list[str]]) -> None:
        if lacking := [table.path for table, ids in keys.items() if not ids]:
            raise DataError(f"Some tables have ids, but {listing(lacking)} has none. Name the column with --id.")
        self.ids = list(dict.fromkeys(key for ids in keys.values() for key in ids))
        numbers = {key: number for number, key in enumerate(self.ids)}
        self.rows = {table: np.array([numbers[key] for key in ids]) for table, ids in keys.items()}
        tables_with = np.bincount(np.concatenate(list(self.rows.values())))
        for table, rows in self.rows.items():
            if tables_with[rows].max() == 1:
                raise DataError(
                    f"No other table has any of the ids of {table.path}, such as {listing(keys[table], 3)}."
                )
            if absent := [self.ids[row] for row in np.setdiff1d(np.arange(len(self.ids)), rows)]:
                warn(f"{table.path} has no row for these ids: {listing(absent)}.")

    def shared(self, role: str) -> Array | None:
        """A column that any of the tables may hold, and on which they must agree. It is "" where none does."""
        holders = [table for table in self.tables if role in table.roles]
        values = np.full(len(self.ids), "", dtype=object)
        for table in holders:
            known, given = values[self.rows[table]], np.array(table.text(role), dtype=object)
            for row in np.flatnonzero((known != given) & (known != "") & (given != ""))[:1]:
                raise DataError(
                    f"In {table.path}, line {table.lines[row]} has the {role} {given[row]!r}, but another table "
                    f"has {known[row]!r} for that sample. If their rows are in different orders, give --id."
                )
            values[self.rows[table]] = np.where(given == "", known, given)
        return values.astype(str) if holders else None

    def frame(self, block: Block) -> Any:
        matrix = np.full((len(self.ids), len(block.columns)), np.nan)
        matrix[self.rows[block.table]] = block.table.numbers(block.columns)
        return pd.DataFrame(matrix, columns=block.names, copy=False)

    def images(self, table: Table) -> list[Any]:
        images: list[Any] = [None] * len(self.ids)
        masks = table.paths("mask") if "mask" in table.roles else [None] * len(table.lines)
        for row, image, mask in zip(self.rows[table], table.paths("image"), masks, strict=True):
            images[row] = Masked(image, mask) if image and mask else image
        return images


def _unannounced_id(tables: Sequence[Table], wanted: Wanted) -> str | None:
    """An id column with an unusual name. Missing it would join rows that belong to different samples."""
    if len(tables) < 2 or any("id" in table.roles for table in tables):
        return None
    features = {plain_name(name) for kinds in wanted.values() for name in trained_names(kinds)}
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


def _ids(table: Table, joined: bool) -> list[str]:
    """A table's ids, if it has any. They need be unique only where they join tables."""
    if "id" not in table.roles:
        return []
    ids = table.text("id")
    if joined and "" in ids:
        raise DataError(f"In {table.path}, line {table.lines[ids.index('')]} has no id.")
    if joined and (repeated := [key for key, count in Counter(ids).items() if count > 1]):
        raise DataError(f"{table.path} has more than one row for these ids: {listing(repeated)}.")
    return ids
