"""Compiles hot loops with numba, in the one way that suits cuefusion's threads."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache

from cuefusion.runtime.progress import logger

Function = TypeVar("Function", bound=Callable[..., Any])

# All of fastmath but its promise of no NaN or infinity: enough to vectorise sums, and safe on any input.
_RELAXED_ARITHMETIC = {"nsz", "arcp", "contract", "afn", "reassoc"}


def compiled(function: Function) -> Function:
    """Compile `function` on first use, keep the machine code on disk, and release the GIL while it runs."""
    dispatcher = numba.njit(nogil=True, fastmath=_RELAXED_ARITHMETIC, error_model="numpy")(function)
    with suppress(RuntimeError, OSError):  # Where no folder can be written, each run compiles afresh.
        dispatcher._cache = _OptionalCache(function)  # type: ignore[attr-defined, no-untyped-call]
    _ours.add(dispatcher)
    return cast(Function, dispatcher)


class _OptionalCache(FunctionCache):
    """What `enable_caching` sets, except that a full disk or a damaged file only costs a compilation."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(Exception):
            return super().load_overload(sig, target_context)  # type: ignore[no-untyped-call]
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]
        except Exception:
            # The index is written first, and may now point at the code of an older source.
            with suppress(OSError):
                self.flush()  # type: ignore[no-untyped-call]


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
