"""Reads some tables as one data set."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import attrs

from cuefusion.contracts.input_kind import InputKind
from cuefusion.data.batches import stack_batches
from cuefusion.data.dataset import Dataset, Reading, Wanted, reads_files_alone, trained_columns
from cuefusion.data.features import Block, check_unused, kept_names, trained_block, training_blocks
from cuefusion.data.formats import file_of, is_sheet
from cuefusion.data.guessed_roles import check_guessed_roles
from cuefusion.data.joining import Join, unannounced_id
from cuefusion.data.table_files import open_tables
from cuefusion.data.tables import Table
from cuefusion.errors import DataError, listing
from cuefusion.samples.view import ONLY_VIEW
from cuefusion.samples.views import Views


def read_tables(paths: Sequence[Path], reading: Reading, wanted: Wanted | None) -> Dataset:
    trained = {
        name: kind for view in wanted or () for name, kind in trained_columns(view, (wanted or {})[view]).items()
    }
    opened = open_tables(paths, reading, trained)
    try:
        return _joined(opened, reading, wanted, trained)
    except DataError as error:
        if len(sheets := [table for table in opened if is_sheet(table.path)]) < 2 or len(paths) == len(opened):
            raise
        widest = max(sheets, key=lambda table: len(table.names))
        raise DataError(f"{error} To read one sheet alone, give it as in {widest.path}.") from error


def _joined(opened: list[Table], reading: Reading, wanted: Wanted | None, trained: Mapping[str, InputKind]) -> Dataset:
    paths = [table.path for table in opened]
    by_subject = {view: kinds for view, kinds in (wanted or {}).items() if kinds[0].subject_ and len(paths) > 1}
    for trained_kinds in by_subject.values():
        reading = attrs.evolve(reading, group=trained_kinds[0].subject_)
        opened = [Table(table.body, reading, trained) for table in opened]
    with _suspecting_a_stray(opened):
        tables = stack_batches(opened, reading, wanted)
    if reading.id is None and not by_subject and (key := unannounced_id(tables, trained)):
        tables = [Table(table.body, attrs.evolve(reading, id=key), trained) for table in opened]
    names = [name for table in tables for name in table.names]
    reading.check_found([role for table in tables for role in table.roles], names, listing(paths))
    blocks = {view: trained_block(tables, reading, view, kinds) for view, kinds in (wanted or {}).items()}
    of_visits = {block.table for view, block in blocks.items() if block and view not in by_subject}
    subjects = [block.table for block in blocks.values() if block and of_visits and block.table not in of_visits]
    with _suspecting_a_stray(opened):
        join = Join(tables, wanted is None, subjects)
        labels = join.shared("label")
    if wanted is None:
        for table in tables:
            check_guessed_roles(table, reading, joined=bool(join.subjects))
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


@contextmanager
def _suspecting_a_stray(tables: Sequence[Table]) -> Iterator[None]:
    """Tables often fail to fit together because a folder holds one that is no data, such as sample_submission.csv."""
    try:
        yield
    except DataError as error:
        if len({file_of(table.path) for table in tables}) < 2:
            raise
        largest = max(tables, key=lambda table: len(table.names) * len(table.lines))
        raise DataError(
            f"{error} If a table is no part of the data, give only those that are, such as {largest.path}."
        ) from error


def _decimals(blocks: Sequence[Block]) -> dict[str, str]:
    """Each column's decimal mark, unless two columns of one name differ."""
    marks: dict[str, str | None] = {}
    for block in blocks:
        for name, at in zip(block.names or (), block.columns, strict=False):
            if (mark := block.table.decimal(at)) and marks.setdefault(name, mark) != mark:
                marks[name] = None
    return {name: mark for name, mark in marks.items() if mark}
