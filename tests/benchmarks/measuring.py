"""Timing and printing for the benchmarks."""

import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return result, time.perf_counter() - start


def best_seconds(function, budget=1.0):
    """The quickest of the runs that fit in `budget` seconds, and at least two unless one takes ten seconds."""
    times = [timed(function)[1]]
    while (len(times) < 2 and times[0] < 10) or sum(times) < budget:
        times.append(timed(function)[1])
    return min(times)


def python(*arguments):
    """A function that runs a new interpreter with these arguments."""
    return partial(subprocess.run, [sys.executable, *map(str, arguments)], check=True, capture_output=True)


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    print_row(*cells)
    print_row(*["---"] * len(cells))


def duration(seconds):
    unit, scale = next(
        pair for pair in [("s", 1), ("ms", 1e3), ("µs", 1e6)] if seconds * pair[1] >= 1 or pair[0] == "µs"
    )
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


class Case(NamedTuple):
    """One row of the speed table at one size. The work is in functions of no arguments."""

    name: str
    size: str
    ours: Callable
    peers: dict[str, Callable]
    floor: Callable | None = None
