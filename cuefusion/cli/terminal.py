"""What the commands show while they work, and how they lay out columns of text."""

import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from cuefusion.runtime import progress

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def as_text(value: object) -> str:
    """`value` with control characters spelt out, so that a label or a file name cannot steer the terminal."""
    return _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], str(value))


@contextmanager
def working() -> Iterator[None]:
    """Show warnings as plain lines on standard error and, if that is a terminal, a bar for each stage of the work."""

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        click.echo(as_text(f"Warning: {message}"), err=True)

    with warnings.catch_warnings(), ExitStack() as stack:
        warnings.showwarning = show
        if sys.stderr.isatty():
            stack.enter_context(_bars())
        yield


@contextmanager
def _bars() -> Iterator[None]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    title = TextColumn("{task.description}", markup=False)
    bars = Progress(
        title, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), console=Console(stderr=True), transient=True
    )

    @contextmanager
    def bar(title: str, total: int) -> Iterator[progress.Advance]:
        task = bars.add_task(as_text(title), total=total)
        try:
            yield lambda steps: bars.advance(task, steps)
        finally:
            bars.remove_task(task)

    with bars, progress.watching(bar):
        yield


def print_columns(rows: Sequence[Sequence[object]], indent: str = "") -> None:
    cells = [[as_text(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo(indent + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
