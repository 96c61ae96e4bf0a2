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
from cuefusion.samples.columns import columns_matching, names_a_key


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
        columns = _features(table, _candidates(table, range(len(table.names)), reading), reading, None)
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
    named = [at for at in columns if at not in kept and at not in text and names_a_key(table.names[at])]
    columns = [column for column in columns if column not in text and column not in named]
    values = dict(zip(columns, table.numbers(columns).T, strict=True))
    counting = [at for at in columns if at not in kept and _counts_rows(values[at])]
    _report(table, named + counting, "look like ids or labels", "--keep")
    copies = []
    if labels is not None:
        labelled = labels != ""
        classes = np.unique(labels[labelled], return_inverse=True)[1]
        copies = [at for at in columns if at not in kept and _renames(values[at][labelled], classes)]
        _report(table, copies, "repeat the labels", "--keep")
    return [column for column in columns if column not in counting + copies]


def _counts_rows(values: Array) -> bool:
    """Whether whole numbers never repeat and mostly follow one another, in enough rows to rule chance out."""
    if values[0] % 1 > 0:
        return False
    steps = np.diff(known := np.sort(values[~np.isnan(values)]))
    return len(known) >= 8 and bool(steps.all() and 2 * (steps != 1).sum() <= len(known) - 6 and not (known % 1).any())


def _renames(values: Array, classes: Array) -> bool:
    """Whether each class has one value, and no two have the same, in enough known rows to rule chance out."""
    known = ~np.isnan(values)
    values, classes = values[known], classes[known]
    codes = np.full(classes.max(initial=0) + 1, np.nan)
    codes[classes] = values
    if (values != codes[classes]).any():
        return False
    codes = codes[~np.isnan(codes)]
    return len(values) >= 2 * len(codes) + 8 and len(set(codes)) == len(codes) > 1


def _report(table: Table, columns: Sequence[int], reason: str, remedy: str | None = None) -> None:
    if columns:
        names = listing(repr(table.names[column]) for column in columns)
        advice = f" To use them, give {remedy}." if remedy else ""
        warn(f"These columns of {table.path} {reason}, and are not features: {names}.{advice}")
