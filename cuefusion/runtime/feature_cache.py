"""Features on disk, one file for each sample and cue, named by a hash of everything that they depend on.

Files appear whole by renaming and carry a checksum, so concurrent runs and kills need no locks and no clean-up.
"""

import json
import uuid
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from cuefusion.arrays import Batch, stack
from cuefusion.errors import DataError
from cuefusion.runtime.inputs import check_not_input


@attrs.frozen
class FeatureCache:
    folder: Path

    def read(self, cue: bytes, contents: Sequence[bytes]) -> tuple[Batch, float] | None:
        """The features of all these samples and the seconds that each took, or None unless all are there."""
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
            check_not_input(path := self._path(cue, content))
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
