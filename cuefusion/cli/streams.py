"""Standard streams that never raise, so that a failed print cannot stop a command before its files are written."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any

import click


class _Sink(io.RawIOBase):
    """Passes bytes on to a stream, which is None if closed. It keeps the first failure, and drops all that follows."""

    def __init__(self, stream: Any) -> None:
        self.stream = None if stream is None or stream.closed else stream
        self.failure: OSError | None = None

    def as_text(self) -> Any:
        if self.stream is not None and not hasattr(self.stream, "buffer"):
            return self.stream  # A caller's own StringIO, or a notebook's.
        encoding = getattr(self.stream, "encoding", "utf-8")
        return io.TextIOWrapper(self, encoding, "backslashreplace", write_through=True)

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self.stream is not None and self.stream.isatty()

    def fileno(self) -> int:
        return super().fileno() if self.stream is None else self.stream.fileno()

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        try:
            while rest and self.failure is None:
                if self.stream is None:
                    raise OSError(errno.EBADF, "It is closed")
                self.stream.flush()
                rest = rest[self.stream.buffer.write(rest) :]
                self.stream.flush()
        except OSError as error:
            self.failure = error
            # Python would flush the rest at exit, and fail aloud.
            with suppress(OSError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self.fileno())
        return len(data)


@contextmanager
def forgiving_streams() -> Iterator[None]:
    """Escape what the encoding lacks. If results could not be printed, say so at the end, and exit with status 1."""
    # A file must not get the number of a closed stream, or a library's messages would end up in it.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)
    results = _Sink(sys.stdout)
    with redirect_stdout(results.as_text()), redirect_stderr(_Sink(sys.stderr).as_text()):
        try:
            yield
        except SystemExit as ending:
            if ending.code or results.failure is None:
                raise
        finally:
            # A reader that has had enough, as `head` has, is no news.
            if results.failure is not None and results.failure.errno != errno.EPIPE:
                click.echo(f"Error: Cannot write to standard output: {results.failure.strerror}.", err=True)
    if results.failure is not None:
        sys.exit(1)
