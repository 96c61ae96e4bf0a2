"""Opens the tables that some paths stand for. A workbook stands for its sheets."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import attrs

from cuefusion.contracts.input_kind import InputKind
from cuefusion.data.cells import Delimited
from cuefusion.data.dataset import Reading
from cuefusion.data.formats import (
    is_frame,
    is_sheet,
    is_workbook,
    read_frame,
    refuse_other_formats,
    stem_of,
)
from cuefusion.data.sheets import read_sheets
from cuefusion.data.tables import Table
from cuefusion.data.typed_cells import Typed
from cuefusion.errors import DataError, listing, warn


def open_tables(paths: Sequence[Path], reading: Reading, trained: Mapping[str, InputKind]) -> list[Table]:
    tables = []
    for path in paths:
        if is_workbook(path) or is_sheet(path):
            tables += _sheets(path, reading, trained)
        else:
            refuse_other_formats(path)
            body = Typed.of_frame(path, read_frame(path)) if is_frame(path) else Delimited(path, reading.encoding)
            tables.append(Table(body, reading, trained))
    if len(tables) == 1 and (name := tables[0].id_of_files()):
        return [Table(tables[0].body, attrs.evolve(reading, image=name), trained)]
    return tables


def _sheets(path: Path, reading: Reading, trained: Mapping[str, InputKind]) -> list[Table]:
    """The sheets that hold samples, and not notes: those with a role or a model's column, and any of their length."""
    sheets = {sheet: content for sheet, content in read_sheets(path).items() if content.height}
    if len(sheets) < 2:
        if not sheets:
            raise DataError(f"{path} is empty.")
        return [Table(Typed.of_sheet(path, sheets.popitem()[1]), reading, trained)]
    tables, faults = {}, {}
    for sheet, content in sheets.items():
        try:
            tables[sheet] = Table(Typed.of_sheet(sheet, content), reading, trained)
        except DataError as error:
            faults[sheet] = error
    lengths = {len(table.lines) for table in tables.values() if _has_samples(table, trained)}
    used = {sheet: table for sheet, table in tables.items() if not lengths or len(table.lines) in lengths}
    for sheet, fault in faults.items():
        # One that is shorter than any table is a note. A longer one may be the data, with a slip in it.
        if 2 * sheets[sheet].height >= min((len(table.lines) for table in used.values()), default=0):
            raise fault
    if notes := [sheet.name for sheet in sheets if sheet not in used]:
        warn(f"These sheets of {path} hold no samples, and are left out: {listing(notes)}.")
    if len(used) == 1:
        next(iter(used.values())).stem = stem_of(path)
    return list(used.values())


def _has_samples(table: Table, trained: Mapping[str, InputKind]) -> bool:
    return any(table.names[at] for at in table.roles.values()) or bool(table.by_name(trained))
