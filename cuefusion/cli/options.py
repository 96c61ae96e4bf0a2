"""Options that every command with heavy work shares."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click


def heavy_work(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that say where the work runs, and run the command under them."""

    @click.option("--jobs", type=click.IntRange(1), help="Threads. By default, one for each core.")
    @wraps(command)
    def run(*, jobs: int | None, **others: Any) -> None:
        from cuefusion.threads import using_threads

        with using_threads(jobs):
            command(**others)

    return run
