"""Decides which columns of which tables make each view."""

from collections.abc import Mapping, Sequence
from itertools import product

import attrs
import numpy as np

from cuefusion.arrays import Array
from cuefusion.contracts.input_kind import InputKind
from cuefusion.contracts.reading import recognise
from cuefusion.data.dataset import Reading, Wanted, reads_files_alone, trained_columns
from cuefusion.data.tables import Table
from cuefusion.errors import DataError, listing, suggestion, warn
from cuefusion.samples.leaks import Leak, find_leaks, names_a_key, report_leaks
from cuefusion.samples.view import ONLY_VIEW, View


@attrs.frozen(eq=False)
class Block:
    """Some columns of a table, under the names that the model knows them by. Without names, it is a list of files."""

    table: Table
    columns: list[int]
    names: list[str] | None = None


def training_blocks(tables: Sequence[Table], reading: Reading, labels: dict[Table, Array]) -> dict[str, Block]:
    """The views that `reading` asks for, or else one for each table. `labels` are in each table's own order."""
    _check_patterns([*reading.ignore, *reading.keep, *reading.kinds], tables)
    chosen = {}
    for name, patterns in reading.views.items():
        _check_patterns(patterns, tables)
        found = {table: columns for table in tables if (columns := table.matching(patterns))}
        if len(found) > 1:
            raise DataError(f"The view {name!r} has columns in several tables: {listing(t.path for t in found)}.")
        chosen[name] = found.popitem()
    for table in () if reading.views else tables:
        if table.stem in chosen:
            raise DataError(f"Views are named after their files, and two files are named {table.stem}.")
        chosen[table.stem] = table, list(range(len(table.names)))
    blocks = {}
    for name, (table, columns) in chosen.items():
        if columns := _features(table, _candidates(table, columns, reading), reading, labels.get(table)):
            blocks[name] = Block(table, columns, [table.names[column] for column in columns])
        elif reading.views:
            raise DataError(f"The view {name!r} has no column that could be a feature.")
    return _with_lists_of_files(blocks, tables)


def _with_lists_of_files(blocks: dict[str, Block], tables: Sequence[Table]) -> dict[str, Block]:
    """A table's image is a list where it is a view alone. So is each column of files that was named and is in none."""
    pictured = [table for table in tables if "image" in table.roles]
    blocks = {
        name: block
        for name, block in blocks.items()
        if name != block.table.stem or block.columns != [block.table.roles.get("image")]
    }
    used = {(block.table, column) for block in blocks.values() for column in block.columns}
    lists = {}
    for table in tables:
        role = table.roles.get("image")
        for column in dict.fromkeys([*([] if role is None else [role]), *table.named_files]):
            if (table, column) not in used:
                name = table.names[column] if len(table.named_files) > 1 else table.stem
                if len(pictured) == 1 and len(table.named_files) < 2:
                    files = table.files(column)
                    name = recognise(View(ONLY_VIEW, files)).holds if any(files) else "image"
                lists[name] = Block(table, [column])
    return lists | blocks


def trained_block(tables: Sequence[Table], reading: Reading, view: str, kinds: Sequence[InputKind]) -> Block | None:
    """The columns that a trained view needs, wherever they are, or None if no table has any of them."""
    needed = trained_columns(view, kinds)
    names = list(needed) if any(kind.columns_ for kind in kinds) else []
    own = [table for table in tables if table.stem == view]
    if not names and not kinds[0].numeric:
        return _unnamed_column(own or tables, reading, view, kinds[0])
    if not names:
        if not own and len(tables) > 1:
            return None
        table = (own or tables)[0]
        numbers = [at for at in _candidates(table, range(len(table.names)), reading) if not table.is_text(at)]
        # A model that left out columns of an array skips them by position, and so needs them all.
        skips = any(getattr(kind, "positions_", None) is not None for kind in kinds)
        is_whole = skips and any(getattr(kind, "width_", None) == len(numbers) for kind in kinds)
        columns = numbers if is_whole else _features(table, numbers, reading, None)
        return Block(table, columns, [table.names[column] for column in columns])
    found = {table: _by_name(needed, table) for table in own or tables}
    complete = [table for table, columns in found.items() if len(columns) == len(names)]
    if len(complete) > 1:
        complete = [table for table in complete if view in table.stem] or complete
    if len(complete) > 1:
        files = listing(table.path for table in complete)
        raise DataError(f"The view {view!r} could be any of {files}. Name its file after it.")
    if complete:
        return Block(complete[0], list(found[complete[0]].values()), names)
    nearest = max(found, key=lambda table: len(found[table]))
    if own or found[nearest]:
        absent = listing(name for name in names if name not in found[nearest])
        raise DataError(f"{nearest.path} lacks columns that the model was trained on: {absent}.")
    return None


def _unnamed_column(tables: Sequence[Table], reading: Reading, view: str, kind: InputKind) -> Block | None:
    """For a view that training gave as a list: the column of the view's name, or else the only one that could be."""
    found = [(table, at) for table in tables for at in table.by_name([view] if view != ONLY_VIEW else []).values()]
    for table in () if found else tables:
        if reads_files_alone([kind]):
            found += [(table, at) for role, at in table.roles.items() if role == "image"]
        else:
            columns = _candidates(table, range(len(table.names)), reading)
            found += [(table, at) for at in columns if table.is_text(at) and at not in table.file_columns]
    if len(found) > 1 and not kind.suffixes:
        names = listing(repr(table.names[at]) for table, at in found)
        raise DataError(f"The model reads {kind.noun}, which could be any of {names}. Leave only that column.")
    return Block(found[0][0], [found[0][1]]) if len(found) == 1 else None


def check_unused(tables: Sequence[Table], wanted: Wanted) -> None:
    """Name the tables that gave no view. One that has a view's columns holds samples which would be lost."""
    for table, (view, kinds) in product(tables, wanted.items()):
        if (names := trained_columns(ONLY_VIEW, kinds)) and len(table.by_name(names)) == len(names):
            raise DataError(f"Both {table.path} and another table have the columns of {view!r}. Give one at a time.")
    if idle := [table.path for table in tables if not table.roles.keys() & {"label", "group"}]:
        warn(f"These tables are in no view, and are left out: {listing(idle)}.")


def kept_names(tables: Sequence[Table], reading: Reading) -> list[str]:
    """The columns that `keep` stands for. `fit` needs them by name, or would leave them out after all."""
    return [table.names[column] for table in tables for column in table.matching(reading.keep)]


def _by_name(needed: Mapping[str, InputKind], table: Table) -> dict[str, int]:
    """A model's only column of files is the table's image, whatever that is called."""
    found, files = table.by_name(needed), [name for name, kind in needed.items() if kind.suffixes]
    if len(files) == 1 and "image" in table.roles and (table.named_files or files[0] not in found):
        found[files[0]] = table.roles["image"]
    return {name: found[name] for name in needed if name in found}


def _check_patterns(patterns: Sequence[str], tables: Sequence[Table]) -> None:
    for pattern in patterns:
        if not any(table.matching([pattern]) for table in tables):
            hint = suggestion(pattern, (name for table in tables for name in table.names))
            raise DataError(f"There is no column {pattern!r} in {listing(table.path for table in tables)}. {hint}")


def _candidates(table: Table, columns: Sequence[int], reading: Reading) -> list[int]:
    excluded = {*(at for role, at in table.roles.items() if role != "image"), *table.matching(reading.ignore)}
    return [column for column in columns if column not in excluded and not table.is_empty(column)]


def _features(table: Table, columns: list[int], reading: Reading, labels: Array | None) -> list[int]:
    """The columns less those that would give the answer away, and those that name files which are not there."""
    kept = {*table.matching(reading.keep), *table.named_files, *table.roles.values()}
    stated = {*kept, *table.stated}
    if absent := [at for at in table.file_columns if at in columns and at not in stated and not table.has_files(at)]:
        listed = listing(repr(table.names[at]) for at in absent)
        warn(f"These columns of {table.path} name files that are not beside it, and are not features: {listed}.")
    # These are not even parsed, since ids such as 12a are no numbers.
    named = [at for at in columns if at not in stated and at not in table.file_columns and names_a_key(table.names[at])]
    left_out = {*absent, *named}
    numeric = [at for at in columns if at not in left_out and not table.is_text(at)]
    classes = None if labels is None else np.where(labels == "", -1, np.unique(labels, return_inverse=True)[1])
    names, known = [table.names[at] for at in numeric], [n for n, at in enumerate(numeric) if at in table.stated]
    found = find_leaks(table.numbers(numeric), names, classes, table.parts, stated=known)
    leaks = {numeric[at]: leak for at, leak in found.items() if numeric[at] not in kept}
    leaks |= dict.fromkeys(named, Leak.KEY)
    report_leaks(leaks, table.names, str(table.path), "--keep", "Leave them out with --ignore")
    return [column for column in columns if column not in leaks and column not in left_out]
