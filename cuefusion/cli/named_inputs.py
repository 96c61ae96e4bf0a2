"""Finds the input files that a command line names, for the core's commands and for plugins' alike."""

import os
from collections.abc import Iterator
from pathlib import Path

import click


def named_inputs(seen: set[Path]) -> Iterator[Path]:
    """The files behind each `click.Path` that must exist and is not for writing, less the paths `seen` before."""
    context = click.get_current_context(silent=True)
    while context is not None:
        for parameter in context.command.params:
            if isinstance(kind := parameter.type, click.Path) and kind.exists and not kind.writable:
                given = context.params.get(parameter.name or "") or ()
                for path in {Path(os.fsdecode(one)) for one in (given if isinstance(given, tuple) else [given])} - seen:
                    seen.add(path)
                    yield from _files_of(path)
        context = context.parent


def _files_of(path: Path) -> list[Path]:
    from cuefusion.data.folders import data_files_under
    from cuefusion.data.formats import file_of

    return data_files_under(path) if path.is_dir() else [file_of(path)]
