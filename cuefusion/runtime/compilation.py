"""Compiles hot loops with numba, in the one way that suits cuefusion's threads."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from cuefusion.runtime.progress import logger

Function = TypeVar("Function", bound=Callable[..., Any])

# All of fastmath but its promise of no NaN or infinity: enough to vectorise sums, and safe on any input.
_RELAXED_ARITHMETIC = {"nsz", "arcp", "contract", "afn", "reassoc"}


def compiled(function: Function) -> Function:
    """Compile `function` on first use, keep the machine code on disk, and release the GIL while it runs."""
    dispatcher = numba.njit(nogil=True, fastmath=_RELAXED_ARITHMETIC, error_model="numpy")(function)
    with suppress(RuntimeError):  # Where no folder can be written, each run compiles afresh.
        dispatcher.enable_caching()
    _ours.add(dispatcher)
    return cast(Function, dispatcher)


class _Announcer(event.Listener):
    def on_start(self, event: event.Event) -> None:
        if event.data["dispatcher"] in _ours:
            _announce()

    def on_end(self, event: event.Event) -> None:
        pass


@cache
def _announce() -> None:
    logger.warning("Compiling cuefusion's numerical code. This takes a few seconds, and later runs skip it.")


_ours: set[object] = set()
event.register("numba:compile", _Announcer())
