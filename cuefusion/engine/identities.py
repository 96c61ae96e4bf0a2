"""Tells which samples of an input are equal."""

from __future__ import annotations

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from itertools import chain, count
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from cuefusion.arrays import Array, Batch, take
from cuefusion.contracts.cue import Cue
from cuefusion.contracts.fingerprints import digest
from cuefusion.contracts.input_kind import Input
from cuefusion.contracts.samples import Samples
from cuefusion.engine.features import Features, extract_together
from cuefusion.engine.jobs import Job, decoded_side
from cuefusion.graph.branch import Fusion

_SKETCHED_COLUMNS = 16
# A word, a piece of a long one, or one character of a script that is written without spaces.
_TOKEN = re.compile(r"[^\W\u0e00-\u0eff\u2e80-\u9fff]{1,12}|\w")


@attrs.frozen(eq=False)
class Identities:
    codes: Array
    """Equal for equal samples, and -1 where the input is missing."""
    data: Batch
    rows: Array
    is_file: bool = False
    """Whether whole decoded files were compared, which chance never makes equal."""

    @classmethod
    def of_table(cls, table: Batch, rows: Array, present: Array) -> Identities:
        codes = np.full(len(rows), -1)
        codes[present] = _row_codes(table, rows[present])
        return cls(codes, table, rows)

    def table(self, positions: Array) -> Batch:
        """These samples as rows: their numbers, or which words they have. A missing sample is a row of zeros."""
        present = self.codes[positions] >= 0
        if isinstance(self.data, list):
            table = self._tabulated[np.cumsum(self.codes >= 0)[positions[present]] - 1]
        else:
            table = take(self.data, self.rows[positions[present]]) if present.any() else _words([])
        return table if present.all() else sparse.eye_array(len(present), format="csc")[:, present].tocsr() @ table

    @cached_property
    def _tabulated(self) -> Batch:
        """The present samples of a list. Making it is slow, and they are compared both alone and with the rest."""
        data = take(self.data, self.rows[self.codes >= 0])
        return getattr(next(iter(data), None), "tabulated", _words)(data)


@attrs.frozen
class _Digest(Cue):
    """A hash of the decoded sample. As a cue, it is computed while the sample is decoded for the others."""

    max_side: int | None = None

    def extract(self, sample: Any) -> Array:
        return np.frombuffer(digest(sample) or bytes(32), np.uint8)

    def refusal_to_save(self) -> None:
        """None, so that the feature cache keeps it along with the other cues."""


def identities(graph: Fusion, samples: Samples, also: Iterable[Features]) -> dict[Input, Identities]:
    """For each of the graph's inputs. Its stateless cues, and `also`, are extracted while the files are decoded."""
    jobs: dict[Input, list[Job]] = defaultdict(list)
    for _, branch in graph.leaves():
        jobs[branch.input] += map(Job, branch.cues)
    digests = {
        input: Features(input, _Digest(decoded_side(own)))
        for input, own in jobs.items()
        if samples.sources[input].kind.suffixes and any(job.decodes for job in own)
    }
    stateless = [Features(input, job.cue) for input in digests for job in jobs[input] if job.cue.fit_size is None]
    extract_together([*stateless, *also, *digests.values()], samples)
    found = {}
    for input in jobs:
        source, present, codes = samples.sources[input], samples.present(input), np.full(len(samples), -1)
        if present.any() and input in digests:
            hashes = digests[input].extracted(samples.take(present))
            codes[present] = _numbered([row.tobytes() if row.any() else None for row in hashes])
        elif isinstance(source.data, list):
            given = take(source.data, samples.rows[present])
            codes[present] = _numbered([_plain(each) if isinstance(each, str) else digest(each) for each in given])
        elif present.any():
            codes[present] = _row_codes(source.data, samples.rows[present])
        found[input] = Identities(codes, source.data, samples.rows, input in digests)
    return found


def _numbered(keys: Sequence[Hashable]) -> Array:
    """The position at which each key first occurs. None equals nothing."""
    firsts: dict[Hashable, int] = {}
    return np.array([at if key is None else firsts.setdefault(key, at) for at, key in enumerate(keys)], dtype=np.intp)


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def _row_codes(table: Batch, rows: Array) -> Array:
    """A random projection sets nearly all distinct rows apart, and only the rest are compared in full."""
    rng = np.random.default_rng(0)
    if sparse.issparse(table):
        table = sparse.csr_array(table).sorted_indices()
        some = sparse.csr_array((_single(table.data), table.indices, table.indptr), shape=table.shape)
        sketch = np.nan_to_num(some @ rng.random(table.shape[1]))[rows]
    else:
        some = _single(table[:, :: -(-table.shape[1] // _SKETCHED_COLUMNS)][rows])
        sketch = (np.nan_to_num(some) * rng.random(some.shape[1])).sum(axis=1)
    _, alike, counts = np.unique(sketch, return_inverse=True, return_counts=True)
    codes, suspects = np.arange(len(rows)), np.flatnonzero(counts[alike] > 1)
    keys = [_row_key(*_cells(table, row)) for row in rows[suspects]]
    # A row that went through float32 is its original. Merely being that close, as two timestamps can be, is not enough.
    distinct = dict(zip(keys, zip(rows[suspects], alike[suspects], strict=True), strict=True))
    rivals, rounded = Counter(bucket for _, bucket in distinct.values()), {}
    for key, (row, bucket) in distinct.items():
        if rivals[bucket] > 1:
            where, values = _cells(table, row)
            if (values % 1 > 0).any() and (single := _row_key(where, _single(values))) in distinct:
                rounded[key] = single
    codes[suspects] = suspects[_numbered([rounded.get(key, key) for key in keys])]
    return codes


def _single(values: Array) -> Array:
    """Rounded to single precision."""
    with np.errstate(over="ignore"):
        return np.asarray(values.astype(np.float32), dtype=np.float64).clip(-1e39, 1e39)


def _cells(table: Batch, row: int) -> tuple[bytes, Array]:
    """Where a row's values are, and what they are."""
    if isinstance(table, np.ndarray):
        return b"", table[row]
    cells = slice(table.indptr[row], table.indptr[row + 1])
    return table.indices[cells].tobytes(), table.data[cells]


def _row_key(where: bytes, values: Array) -> bytes:
    # Adding 0 makes one zero of the two signs.
    return hashlib.sha256(where + np.add(values, 0.0, dtype=np.float64).tobytes()).digest()


def _words(samples: list[Any]) -> sparse.csr_array:
    """Which words each sample has, as text."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    words = [set(map(numbers.__getitem__, _TOKEN.findall(str(each).casefold()))) for each in samples]
    starts = np.cumsum([0, *map(len, words)])
    cells = np.fromiter(chain.from_iterable(words), dtype=np.intp)
    return sparse.csr_array((np.ones(len(cells)), cells, starts), shape=(len(samples), len(numbers) + 1))
