"""Tells whoever is watching how long work is going. The library shows nothing itself; the CLI draws bars."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeAlias

Advance: TypeAlias = Callable[[int], None]
Watcher: TypeAlias = Callable[[str, int], AbstractContextManager[Advance]]

logger = logging.getLogger("cuefusion")
_watcher = ContextVar[Watcher | None]("watcher", default=None)


def stage(title: str, total: int) -> AbstractContextManager[Advance]:
    """A piece of work with `total` steps. The context gives a function to call with the steps just done."""
    watcher = _watcher.get()
    return watcher(title, total) if watcher else nullcontext(lambda steps: None)


@contextmanager
def watching(watcher: Watcher | None) -> Iterator[None]:
    """Send the stages that begin inside this block to `watcher`."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)
