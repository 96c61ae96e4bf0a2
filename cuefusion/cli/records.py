"""Prints records as CSV that is safe to open in a spreadsheet, or as exact JSON."""

import csv
import io
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import click

# A signed number starts like a formula, but a spreadsheet reads it as the number that it is.
_FORMULA = re.compile(r"(?![-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\Z|[-+]\Z)\s*[-+=@]|[\t\r]")


def print_json(records: Sequence[Mapping[str, Any]]) -> None:
    click.echo(json.dumps(records, indent=2))


def print_csv(records: Sequence[Mapping[str, Any]]) -> None:
    """A column for each key that any record has. Confidence is rounded to four places."""
    columns = list(dict.fromkeys(key for record in records for key in record))
    text = io.StringIO()
    # With both characters in the terminator, the writer quotes a cell that holds either.
    writer = csv.writer(text, lineterminator="\r\n")
    for row in (columns, *([record.get(column) for column in columns] for record in records)):
        writer.writerow(map(_cell, columns, row))
        text.seek(text.tell() - 2)
        text.write("\n")
    text.truncate()
    # As bytes, a file name that is not valid text goes out as it came in.
    click.echo(text.getvalue().encode("utf-8", "surrogateescape"), nl=False)


def _cell(column: str, value: Any) -> Any:
    if column == "confidence" and isinstance(value, float):
        return f"{value:.4f}"
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
