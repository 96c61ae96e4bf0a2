"""Where and within what limits heavy work runs. It is set around the work, and changes nothing that a plugin sees."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any

import attrs

from cuefusion.errors import GraphError
from cuefusion.runtime.executors import Context, DaskExecutor, Executor, wait_for_a_worker
from cuefusion.runtime.memory import default_budget
from cuefusion.runtime.threads import using_threads

# Threads that wait for a cluster cost nothing, so there may be more than there are cores.
_MOST_WAITING_THREADS = 32


@attrs.frozen
class Execution:
    memory: float = attrs.field(factory=default_budget)
    """Gigabytes for Gram matrices."""
    cache: Path | None = None
    """The folder of the feature cache."""
    executor: Executor = Executor()


_current = ContextVar("execution", default=Execution())  # noqa: B039  (it is immutable)


def execution() -> Execution:
    return _current.get()


@contextmanager
def executing(
    n_jobs: int | None = None,
    memory: float | None = None,
    cache: str | PathLike[str] | None = None,
    scheduler: Any = None,
) -> Iterator[None]:
    """Run the block under these settings. Those left as None stay as the enclosing block has them."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or not n_jobs):
        raise GraphError(f"n_jobs is a number of threads, or None or -1 for all cores, and cannot be {n_jobs!r}.")
    if memory is not None and not (isinstance(memory, Real) and memory > 0):
        raise GraphError(f"memory is a positive number of gigabytes, and cannot be {memory!r}.")
    with ExitStack() as stack:
        client = None if scheduler is None else stack.enter_context(_connected(scheduler))
        if client is not None and n_jobs is None:
            n_jobs = max(os.cpu_count() or 1, min(sum(client.nthreads().values()), _MOST_WAITING_THREADS))
        given: dict[str, Any] = {
            "memory": memory,
            "cache": None if cache is None else Path(cache).expanduser().absolute(),
            "executor": client and DaskExecutor(client, _same_limits),
        }
        token = _current.set(
            attrs.evolve(execution(), **{key: value for key, value in given.items() if value is not None})
        )
        stack.callback(_current.reset, token)
        stack.enter_context(using_threads(n_jobs))
        yield


def _same_limits() -> Context:
    return partial(executing, memory=execution().memory, cache=execution().cache)


@contextmanager
def _connected(address: object) -> Iterator[Any]:
    if not isinstance(address, str):
        raise GraphError(f"scheduler is the address of a Dask scheduler, and cannot be {address!r}.")
    try:
        from distributed import Client
    except ImportError as error:
        raise GraphError("A scheduler needs Dask. Install cuefusion with its `cluster` extra.") from error
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise GraphError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        wait_for_a_worker(client)
        yield client
