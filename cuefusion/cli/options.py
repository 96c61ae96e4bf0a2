"""Options that every command with heavy work shares."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click


def heavy_work(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that say where the work runs, and run the command under them."""

    @click.option("--jobs", type=click.IntRange(1), help="Threads. By default, one for each core.")
    @click.option("--memory", type=click.FloatRange(0, min_open=True), metavar="GB", help="For Gram matrices. [auto]")
    @click.option("--cache", type=click.Path(file_okay=False), help="A folder that keeps image features between runs.")
    @click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler, whose workers then do the heavy work.")
    @wraps(command)
    def run(*, jobs: int | None, memory: float | None, cache: str | None, scheduler: str | None, **others: Any) -> None:
        from cuefusion.runtime.execution import executing

        with executing(jobs, memory, cache, scheduler):
            command(**others)

    return run
