"""One pool of threads for all parallel work. Results never depend on how many there are."""

import contextvars
import os
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

import cv2
import joblib
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_thread_count = contextvars.ContextVar[int | None]("thread_count", default=None)
_enclosing_stops = contextvars.ContextVar[tuple[threading.Event, ...]]("enclosing_stops", default=())


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`[function(item) for item in items]`, on all threads. It may be nested, and pays off where the GIL is released.

    A nested caller is one of the pool's threads. It works through the items too, and waits only for helpers that have
    begun, so it cannot deadlock. The outermost caller only waits, which leaves it free to notice an interrupt.
    """
    items = list(items)
    count = min(_thread_count.get() or _cores(), len(items))
    enclosing = _enclosing_stops.get()
    if count <= 1 and not enclosing:
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)
    pending = iter(range(len(items)))
    failures: list[BaseException] = []
    stop = threading.Event()

    def work() -> None:
        _enclosing_stops.set(stops := (*enclosing, stop))
        try:
            for index in pending:
                if any(event.is_set() for event in stops):
                    raise CancelledError
                results[index] = function(items[index])
        except BaseException as error:
            failures.append(error)
            stop.set()

    pool = _pool(_thread_count.get() or _cores())
    try:
        # A cancelled helper stays queued while the pool is busy, and must not keep this call's data alive.
        helpers = [
            pool.submit(contextvars.copy_context().run, weakref.proxy(work)) for _ in range(count - bool(enclosing))
        ]
        if enclosing:
            contextvars.copy_context().run(work)
            helpers = [helper for helper in helpers if not helper.cancel()]
        if helpers:
            wait(helpers)
    finally:
        stop.set()
    if failures:
        raise failures[0]
    return results


@contextmanager
def using_threads(n_jobs: int | None) -> Iterator[None]:
    """Run the block on `n_jobs` threads: None or -1 is one for each core, -2 one fewer, and so on."""
    if n_jobs is not None and n_jobs < 0:
        n_jobs = max(_cores() + 1 + n_jobs, 1)
    token = _thread_count.set(n_jobs or _thread_count.get())
    try:
        with _single_threaded_libraries:
            yield
    finally:
        _thread_count.reset(token)


class _SingleThreadedLibraries:
    """Holds BLAS and OpenCV to one thread while any caller is inside, since our pool already fills the cores."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.callers = 0
        self.restore = ExitStack()

    def __enter__(self) -> None:
        with self.lock:
            if not self.callers:
                self.restore.enter_context(_native_pools().limit(limits=1, user_api="blas"))
                self.restore.callback(cv2.setNumThreads, cv2.getNumThreads())
                cv2.setNumThreads(1)
            self.callers += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.callers -= 1
            if not self.callers:
                self.restore.close()


_single_threaded_libraries = _SingleThreadedLibraries()


@cache
def _native_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (scipy has a BLAS of its own, which must be loaded to be found)

    return ThreadpoolController()


@cache
def _cores() -> int:
    return joblib.cpu_count()


@cache
def _pool(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, thread_name_prefix="cuefusion")


def _forget_parent_threads() -> None:
    _pool.cache_clear()
    _single_threaded_libraries.lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parent_threads)
