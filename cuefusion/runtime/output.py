"""Writes files so that a kill or a full disk never leaves half of one."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import IO

from cuefusion.errors import ModelFileError
from cuefusion.runtime.inputs import check_not_input


def check_writable(path: str | PathLike[str]) -> None:
    """Refuse now, before the long work, a path that `replacing` could not write."""
    check_not_input(path, planned=True)
    with _writing_to(path) as target:
        tempfile.TemporaryFile(dir=target.parent).close()


@contextmanager
def replacing(path: str | PathLike[str]) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole and on disk."""
    check_not_input(path)
    with _writing_to(path) as target:
        draft = target.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def _writing_to(path: str | PathLike[str]) -> Iterator[Path]:
    try:
        target = Path(os.path.realpath(path))
        # Renaming needs no permission on the old file, and would replace even a device.
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise ModelFileError(f"Cannot write {path}: it is read-only, or not an ordinary file.")
        yield target
    except OSError as error:
        raise ModelFileError(f"Cannot write {path}: {error.strerror}.") from error
