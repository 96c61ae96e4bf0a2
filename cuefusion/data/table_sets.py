"""Reads some tables as one data set."""

from collections.abc import Sequence
from pathlib import Path

import attrs
import pandas as pd

from cuefusion.data.batches import stack_batches
from cuefusion.data.dataset import Dataset, Reading, Wanted, plain_name, reads_files_alone, trained_columns
from cuefusion.data.features import Block, check_unused, kept_names, trained_block, training_blocks
from cuefusion.data.joining import Join, unannounced_id
from cuefusion.data.tables import Table
from cuefusion.errors import DataError, listing
from cuefusion.samples.view import ONLY_VIEW, UNKNOWN
from cuefusion.samples.views import Views


def read_tables(paths: Sequence[Path], reading: Reading, wanted: Wanted | None) -> Dataset:
    trained = {
        name: kind for view in wanted or () for name, kind in trained_columns(view, (wanted or {})[view]).items()
    }
    by_subject = {view: kinds for view, kinds in (wanted or {}).items() if kinds[0].subject_ and len(paths) > 1}
    for trained_kinds in by_subject.values():
        reading = attrs.evolve(reading, group=trained_kinds[0].subject_)
    tables = stack_batches([Table(path, reading, trained) for path in paths], reading, wanted)
    if reading.id is None and not by_subject and (key := unannounced_id(tables, trained)):
        tables = [Table(path, attrs.evolve(reading, id=key), trained) for path in paths]
    names = [name for table in tables for name in table.names]
    reading.check_found([role for table in tables for role in table.roles], names, listing(paths))
    blocks = {view: trained_block(tables, reading, view, kinds) for view, kinds in (wanted or {}).items()}
    of_visits = {block.table for view, block in blocks.items() if block and view not in by_subject}
    subjects = [block.table for block in blocks.values() if block and of_visits and block.table not in of_visits]
    join = Join(tables, wanted is None, subjects)
    labels = join.shared("label")
    if wanted is None:
        for table in tables:
            if "label" in table.roles and reading.label is None:
                _check_guessed_label(table)
        own_labels = {} if labels is None else {table: join.by_row(table, labels) for table in tables}
        blocks |= training_blocks(tables, reading, own_labels)
        if len(blocks) == 1 and not reading.views and (len(tables) == 1 or any("image" in t.roles for t in tables)):
            blocks = {ONLY_VIEW: blocks.popitem()[1]}
    if not (found := list(filter(None, blocks.values()))):
        needs = "the columns that the model was trained on" if wanted else "a column that could be a feature"
        needs = "a column named image" if wanted and all(map(reads_files_alone, wanted.values())) else needs
        raise DataError(f"{listing(paths)} needs {needs}, but has only {listing(map(repr, names))}.")
    # Without --view, each column that is left out of training has been named already.
    if wanted is not None or reading.views:
        check_unused([table for table in tables if all(block.table is not table for block in found)], wanted or {})
    kinds = {
        b.table.names[at]: b.table.stated[at] for b in found if b.names for at in b.columns if at in b.table.stated
    }
    views = {name: block and join.values(block) for name, block in blocks.items()}
    roles = {role: table.names[at] for table in reversed(tables) for role, at in table.roles.items()}
    if any(block.names and block.table.roles.get("image") in block.columns for block in found):
        del roles["image"]  # It is one of the features, whose kinds the model reports.
    data = Views(views, keep=kept_names(tables, reading), kinds=kinds, decimals=_decimals(found))
    return Dataset(data, join.ids, labels, join.groups, roles=roles)


def _decimals(blocks: Sequence[Block]) -> dict[str, str]:
    """Each column's decimal mark, unless two columns of one name differ."""
    marks: dict[str, str | None] = {}
    for block in blocks:
        for name, at in zip(block.names or (), block.columns, strict=False):
            if (mark := block.table.decimal(at)) and marks.setdefault(name, mark) != mark:
                marks[name] = None
    return {name: mark for name, mark in marks.items() if mark}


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
