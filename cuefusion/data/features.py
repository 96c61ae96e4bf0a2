"""Decides which columns of which tables make each view."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import product

import attrs
import numpy as np

from cuefusion.arrays import Array
from cuefusion.contracts.input_kind import InputKind
from cuefusion.data.dataset import Reading, Wanted, plain_name
from cuefusion.data.tables import Table
from cuefusion.errors import DataError, listing, suggestion, warn
from cuefusion.samples.columns import columns_matching
from cuefusion.samples.leaks import Leak, find_leaks, names_a_key, report_leaks


@attrs.frozen(eq=False)
class Block:
    """Some columns of a table, under the names that the model knows them by."""

    table: Table
    columns: list[int]
    names: list[str]


def training_blocks(tables: Sequence[Table], reading: Reading, labels: dict[Table, Array]) -> dict[str, Block]:
    """The views that `reading` asks for, or else one for each table. `labels` are in each table's own order."""
    _check_patterns([*reading.ignore, *reading.keep], tables)
    chosen = {}
    for name, patterns in reading.views.items():
        _check_patterns(patterns, tables)
        found = {table: columns for table in tables if (columns := _matching(patterns, table))}
        if len(found) > 1:
            raise DataError(f"The view {name!r} has columns in several tables: {listing(t.path for t in found)}.")
        chosen[name] = found.popitem()
    for table in () if reading.views else tables:
        if table.path.stem in chosen:
            raise DataError(f"Views are named after their files, and two files are named {table.path.stem}.")
        if "image" not in table.roles:
            chosen[table.path.stem] = table, list(range(len(table.names)))
        elif others := _candidates(table, range(len(table.names)), reading):
            _report(table, others, "are beside images", "--view NAME=COLUMNS")
    blocks = {}
    for name, (table, columns) in chosen.items():
        if columns := _features(table, _candidates(table, columns, reading), reading, labels.get(table)):
            blocks[name] = Block(table, columns, [table.names[column] for column in columns])
        elif reading.views:
            raise DataError(f"The view {name!r} has no column of numbers that could be a feature.")
    return blocks


def trained_block(tables: Sequence[Table], reading: Reading, view: str, kinds: Sequence[InputKind]) -> Block | None:
    """The columns that a trained view needs, wherever they are, or None if no table has any of them."""
    names = trained_names(kinds)
    own = [table for table in tables if table.path.stem == view]
    if not names:
        if not own and len(tables) > 1:
            return None
        table = (own or tables)[0]
        columns = _candidates(table, range(len(table.names)), reading)
        numbers = [column for column in columns if not table.is_text(column)]
        # A model that left out columns of an array skips them by position, and so needs them all.
        skips = any(getattr(kind, "positions_", None) is not None for kind in kinds)
        is_whole = skips and any(getattr(kind, "width_", None) == len(numbers) for kind in kinds)
        columns = numbers if is_whole else _features(table, columns, reading, None)
        return Block(table, columns, [table.names[column] for column in columns])
    found = {table: _by_name(names, table) for table in own or tables}
    complete = [table for table, columns in found.items() if len(columns) == len(names)]
    if len(complete) > 1:
        complete = [table for table in complete if view in table.path.stem] or complete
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


def check_unused(tables: Sequence[Table], wanted: Wanted) -> None:
    """Name the tables that gave no view. One that has a view's columns holds samples which would be lost."""
    for table, (view, kinds) in product(tables, wanted.items()):
        if (names := trained_names(kinds)) and len(_by_name(names, table)) == len(names):
            raise DataError(f"Both {table.path} and another table have the columns of {view!r}. Give one at a time.")
    if idle := [table.path for table in tables if not table.roles.keys() & {"label", "group"}]:
        warn(f"These tables are in no view, and are left out: {listing(idle)}.")


def kept_names(tables: Sequence[Table], reading: Reading) -> list[str]:
    """The columns that `keep` stands for. `fit` needs them by name, or would leave them out after all."""
    return [table.names[column] for table in tables for column in _matching(reading.keep, table)]


def trained_names(kinds: Sequence[InputKind]) -> list[str]:
    named = (kind.columns_ for kind in kinds if kind.holds == "vector" and kind.columns_)
    return list(dict.fromkeys(name for names in named for name in names))


def _by_name(names: Sequence[str], table: Table) -> dict[str, int]:
    positions = {plain_name(name): at for at, name in enumerate(table.names)}
    positions |= {name: at for at, name in enumerate(table.names)}
    return {name: at for name in names if (at := positions.get(name, positions.get(plain_name(name)))) is not None}


def _matching(patterns: Sequence[str], table: Table) -> list[int]:
    plain = [plain_name(name) for name in table.names]
    found = [
        columns_matching(pattern, table.names)
        or [at for at, name in enumerate(plain) if fnmatchcase(name, plain_name(pattern))]
        for pattern in patterns
    ]
    return list(dict.fromkeys(column for columns in found for column in columns))


def _check_patterns(patterns: Sequence[str], tables: Sequence[Table]) -> None:
    for pattern in patterns:
        if not any(_matching([pattern], table) for table in tables):
            hint = suggestion(pattern, (name for table in tables for name in table.names))
            raise DataError(f"There is no column {pattern!r} in {listing(table.path for table in tables)}. {hint}")


def _candidates(table: Table, columns: Sequence[int], reading: Reading) -> list[int]:
    excluded = {*table.roles.values(), *_matching(reading.ignore, table)}
    return [column for column in columns if column not in excluded and not table.is_empty(column)]


def _features(table: Table, columns: list[int], reading: Reading, labels: Array | None) -> list[int]:
    """The columns less those that hold text, and those that would give the answer away."""
    text = [column for column in columns if table.is_text(column)]
    _report(table, text, "hold text")
    kept = set(_matching(reading.keep, table))
    # These are not even parsed, since ids such as 12a are no numbers.
    named = [at for at in columns if at not in kept and at not in text and names_a_key(table.names[at])]
    columns = [column for column in columns if column not in text and column not in named]
    names = [table.names[column] for column in columns]
    classes = None if labels is None else np.where(labels == "", -1, np.unique(labels, return_inverse=True)[1])
    found = find_leaks(table.numbers(columns), names, classes, table.parts)
    leaks = {columns[at]: leak for at, leak in found.items() if columns[at] not in kept}
    leaks |= dict.fromkeys(named, Leak.KEY)
    report_leaks(leaks, table.names, str(table.path), "--keep", "Leave them out with --ignore")
    return [column for column in columns if column not in leaks]


def _report(table: Table, columns: Sequence[int], reason: str, remedy: str | None = None) -> None:
    if columns:
        names = listing(repr(table.names[column]) for column in columns)
        advice = f" To use them, give {remedy}." if remedy else ""
        warn(f"These columns of {table.path} {reason}, and are not features: {names}.{advice}")
