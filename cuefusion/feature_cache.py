"""Image features on disk, one file for each image and cue, named by a hash of everything that they depend on.

Files appear whole by renaming and carry a checksum, so concurrent runs and kills need no locks and no clean-up.
"""

import hashlib
import json
import sys
import uuid
import zlib
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import attrs
import cv2
import numpy as np
from scipy import sparse

from cuefusion.arrays import Batch, stack
from cuefusion.components.cue import Cue
from cuefusion.data.image import Masked
from cuefusion.data.layouts import ListLayout
from cuefusion.errors import DataError, ModelFileError
from cuefusion.state import StateWriter


def cue_key(cue: Cue, layout: ListLayout, decoded_side: int | None) -> bytes | None:
    """A hash of the cue's settings, fitted state and code, and of how images are decoded, if it can have one."""
    writer = StateWriter([ListLayout])
    try:
        # The core's own few cues are not registered, and have only plain settings.
        state = writer.write(
            [
                repr(cue) if type(cue).__module__.startswith("cuefusion.") else cue,
                layout,
                decoded_side,
                cue.depends_on(),
            ]
        )
    except ModelFileError:
        return None
    code = [_code_hash("cuefusion"), _code_hash(type(cue).__module__.partition(".")[0]), _library_versions()]
    return _hash(json.dumps([state, code]).encode(), *map(_array_hash, writer.arrays))


def content_key(sample: Any, layout: ListLayout) -> bytes | None:
    """A hash of what the image holds, whatever it is called. None if it cannot be read."""
    try:
        if isinstance(sample, Masked):
            parts = [content_key(part, layout) for part in (sample.image, sample.mask)]
            return None if None in parts else _hash(b"masked", *filter(None, parts))
        if isinstance(sample, str | PathLike):
            return _hash(b"file", Path(sample).read_bytes())
        if isinstance(sample, np.ndarray):
            return _array_hash(sample)
        return _hash(b"decoded", _array_hash(layout.image(sample, None).pixels))
    except (OSError, DataError):
        return None


@attrs.frozen
class FeatureCache:
    folder: Path

    def read(self, cue: bytes, contents: Sequence[bytes]) -> tuple[Batch, float] | None:
        """The features of all these images and the seconds that each took, or None unless all are there."""
        try:
            items, seconds = zip(
                *(_unpacked(self._path(cue, content).read_bytes()) for content in contents), strict=True
            )
        except (OSError, ValueError):
            return None
        return stack(items), min(seconds)

    def write(self, cue: bytes, contents: Sequence[bytes], batch: Batch, seconds: float) -> None:
        for row, content in enumerate(contents):
            item = batch[[row]] if sparse.issparse(batch) else batch[row]
            if not (sparse.issparse(item) or (isinstance(item, np.ndarray) and item.dtype.kind in "biuf")):
                return
            path = self._path(cue, content)
            draft = path.with_suffix(f".{uuid.uuid4().hex}")
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(_packed(item, seconds))
                draft.replace(path)
            except OSError as error:
                raise DataError(f"Cannot write to the cache {self.folder}: {error.strerror}.") from error

    def _path(self, cue: bytes, content: bytes) -> Path:
        return self.folder / cue.hex()[:32] / content.hex()[:32]


def _packed(item: Any, seconds: float) -> bytes:
    """A checksum, a line of JSON and the numbers. Reading `.npy` files takes longer than most cues do."""
    values, cells = (item.data, item.indices.astype("<i8").tobytes()) if sparse.issparse(item) else (item, b"")
    header = [values.dtype.str, values.shape, int(item.shape[1]) if sparse.issparse(item) else None, seconds]
    body = json.dumps(header).encode() + b"\n" + values.tobytes() + cells
    return zlib.crc32(body).to_bytes(4) + body


def _unpacked(content: bytes) -> tuple[Any, float]:
    if zlib.crc32(content[4:]).to_bytes(4) != content[:4]:
        raise ValueError("damaged")
    header, _, numbers = content[4:].partition(b"\n")
    dtype, shape, sparse_width, seconds = json.loads(header)
    values = np.frombuffer(numbers, dtype, count=int(np.prod(shape))).reshape(shape).copy()
    if sparse_width is None:
        return values, seconds
    cells = np.frombuffer(numbers, "<i8", offset=values.nbytes)
    return sparse.csr_array((values, cells, [0, len(values)]), shape=(1, sparse_width)), seconds


@cache
def _code_hash(package: str) -> str:
    """A plugin under development changes without a new version number."""
    source = Path(sys.modules[package].__file__ or "")
    files = sorted(source.parent.rglob("*.py")) if source.name == "__init__.py" else [source]
    return _hash(*(file.read_bytes() for file in files if file.is_file())).hex()


@cache
def _library_versions() -> list[str]:
    return [cv2.__version__, *map(version, ("numpy", "numba"))]


def _array_hash(array: Any) -> bytes:
    return _hash(f"{array.dtype.str}{array.shape}".encode(), array.tobytes())


def _hash(*parts: bytes) -> bytes:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).digest()
