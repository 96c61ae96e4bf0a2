"""Keeps a command from replacing a file that it reads, under any name or link.

Readers call `protect` and writers call `check_not_input`, in either order. Outside a command both do nothing, since a
program may well load a model and save it again.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import chain
from os import PathLike
from typing import TypeAlias

import attrs

from cuefusion.errors import OverwriteError

FilePath: TypeAlias = str | PathLike[str]


@attrs.define
class _Files:
    named: Callable[[], Iterable[FilePath]]
    unseen: list[Iterable[FilePath]] = attrs.Factory(list)
    """Inputs are looked at only once an output turns out to exist, so most runs pay nothing."""
    inputs: dict[tuple[int, int], FilePath] = attrs.Factory(dict)
    planned: set[FilePath] = attrs.Factory(set)

    def check(self, output: FilePath) -> None:
        if (identity := _identity(output)) is None:
            return
        unseen, self.unseen = chain(*self.unseen, self.named()), []
        self.inputs |= {key: path for path in unseen if (key := _identity(path))}
        # An input that has been deleted since may have left its number to another file.
        if (path := self.inputs.get(identity)) and _identity(path) == identity:
            which = "an input" if os.fspath(path) == os.fspath(output) else f"the input {path}"
            raise OverwriteError(f"Cannot write {output}: it is {which} of this command. Choose another path.")


_current = ContextVar[_Files | None]("files", default=None)


@contextmanager
def guarding_inputs(named: Callable[[], Iterable[FilePath]]) -> Iterator[None]:
    """Run a command. `named` gives the input files on its command line that it has not given before."""
    token = _current.set(_Files(named))
    try:
        yield
    finally:
        _current.reset(token)


def protect(paths: Iterable[FilePath]) -> None:
    """State that the running command reads these files, so that none of its outputs may replace them."""
    if files := _current.get():
        files.unseen.append(paths)
        for output in list(files.planned):
            files.check(output)


def check_not_input(output: FilePath, *, planned: bool = False) -> None:
    """Refuse an output that is an input. One that is `planned` for later is also held against inputs yet to be read."""
    if files := _current.get():
        (files.planned.add if planned else files.planned.discard)(os.fspath(output))
        files.check(output)


def _identity(path: FilePath) -> tuple[int, int] | None:
    with suppress(OSError, ValueError):
        # Writing resolves "absent/../data.csv", which the system alone would not.
        status = os.stat(os.path.realpath(path) if ".." in os.fspath(path) else path)  # noqa: PTH116
        return status.st_dev, status.st_ino or hash(os.path.realpath(path))  # Some network drives number no files.
    return None
