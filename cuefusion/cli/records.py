"""Prints records as CSV that is safe to open in a spreadsheet, or as exact JSON."""

import csv
import io
import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import click

from cuefusion.cli.terminal import as_text

# A signed number starts like a formula, but a spreadsheet reads it as the number that it is.
_FORMULA = re.compile(r"(?![-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\Z|[-+]\Z)\s*[-+=@]|[\t\r]")


def print_json(records: Sequence[Mapping[str, Any]]) -> None:
    click.echo(json.dumps(records, indent=2))


def print_csv(records: Sequence[Mapping[str, Any]]) -> None:
    """A column for each key that any record has. Confidence is rounded to four places."""
    columns = list(dict.fromkeys(key for record in records for key in record))
    rows: list[list[Any]] = [columns, *([record.get(column) for column in columns] for record in records)]
    text = "".join(_line(map(_cell, columns, row)) for row in rows)
    # As bytes, a file name that is not valid text goes out as it came in.
    click.echo(as_text(text) if sys.stdout.isatty() else text.encode("utf-8", "surrogateescape"), nl=False)


def _line(cells: Iterable[Any]) -> str:
    # The writer quotes only the line ends that its own terminator has, so it keeps the one that has both.
    csv.writer(line := io.StringIO()).writerow(cells)
    return line.getvalue().removesuffix("\r\n") + "\n"


def _cell(column: str, value: Any) -> Any:
    if column == "confidence" and isinstance(value, float):
        return f"{value:.4f}"
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
