"""Tells which samples of an input are equal, and how likely each value is to recur by chance."""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from cuefusion.arrays import Array, Batch, take
from cuefusion.contracts.cue import Cue
from cuefusion.contracts.fingerprints import digest
from cuefusion.contracts.input_kind import Input, Source
from cuefusion.contracts.samples import Samples
from cuefusion.engine.features import Features, extract_together
from cuefusion.engine.jobs import Job, decoded_side
from cuefusion.graph.branch import Fusion

_SKETCHED_COLUMNS = 16
_COLUMNS_AT_ONCE = 8
# Far below any threshold, so further columns could not change the verdict.
_CERTAIN = -60.0
# A word, a piece of a long one, or one character of a script that is written without spaces.
_TOKEN = re.compile(r"[^\W\u0e00-\u0eff\u2e80-\u9fff]{1,12}|\w")


@attrs.frozen(eq=False)
class Identities:
    codes: Array
    """Equal for equal samples, and -1 where the input is missing."""
    source: Source
    rows: Array
    is_file: bool = False
    """Whether whole decoded files were compared, which chance never makes equal."""

    def log_chances(self, distinct: Array, asked: Array) -> Array:
        """For `distinct[asked]`, the log-probability of that value if it were made up from those of `distinct`."""
        present = self.codes[distinct] >= 0
        logs = np.zeros(len(distinct))
        if self.is_file:
            logs[present] = -np.inf
        elif present.any():
            data = take(self.source.data, self.rows[distinct[present]])
            if not isinstance(data, np.ndarray):
                logs[present] = _log_chances(_words(data) if isinstance(data, list) else data)
            for start in range(0, data.shape[1], _COLUMNS_AT_ONCE) if isinstance(data, np.ndarray) else ():
                logs[present] += _log_chances(np.nan_to_num(data[:, start : start + _COLUMNS_AT_ONCE]))
                if logs[asked].max() < _CERTAIN:
                    break
        return logs[asked]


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
            codes[present] = _numbered([each if isinstance(each, str) else digest(each) for each in given])
        elif present.any():
            codes[present] = _row_codes(source.data, samples.rows[present])
        found[input] = Identities(codes, source, samples.rows, input in digests)
    return found


def _numbered(keys: Sequence[Hashable]) -> Array:
    """The position at which each key first occurs. None equals nothing."""
    firsts: dict[Hashable, int] = {}
    return np.array([at if key is None else firsts.setdefault(key, at) for at, key in enumerate(keys)], dtype=np.intp)


def _row_codes(table: Batch, rows: Array) -> Array:
    """A random projection sets nearly all distinct rows apart, and only the rest are compared in full."""
    rng = np.random.default_rng(0)
    if sparse.issparse(table):
        table = table.sorted_indices()
        sketch = np.nan_to_num(table @ rng.random(table.shape[1]))[rows]
    else:
        some = np.nan_to_num(table[:, :: -(-table.shape[1] // _SKETCHED_COLUMNS)][rows])
        sketch = (some * rng.random(some.shape[1])).sum(axis=1)
    _, alike, counts = np.unique(sketch, return_inverse=True, return_counts=True)
    codes, suspects = np.arange(len(rows)), np.flatnonzero(counts[alike] > 1)
    codes[suspects] = suspects[_numbered([_row_key(table, row) for row in rows[suspects]])]
    return codes


def _row_key(table: Batch, row: int) -> bytes:
    if not sparse.issparse(table):
        return hashlib.sha256((table[row] + 0.0).tobytes()).digest()  # Adding 0 makes one zero of the two signs.
    cells = slice(table.indptr[row], table.indptr[row + 1])
    return table.indices[cells].tobytes() + table.data[cells].tobytes()


def _words(samples: list[Any]) -> sparse.csr_array:
    """Which words each sample has, as text."""
    numbers: dict[str, int] = {}
    words = [{numbers.setdefault(word, len(numbers)) for word in _TOKEN.findall(str(each))} for each in samples]
    starts = np.cumsum([0, *map(len, words)])
    cells = np.fromiter(chain.from_iterable(words), dtype=np.intp)
    return sparse.csr_array((np.ones(len(cells)), cells, starts), shape=(len(samples), len(numbers) + 1))


def _log_chances(table: Batch) -> Array:
    """Zeros are left out, or the columns of a one-hot code would each count as more evidence."""
    cells, (count, width) = sparse.coo_array(table), table.shape
    values = np.unique(cells.data, return_inverse=True)[1]
    _, kinds, repeats = np.unique(values * width + cells.col, return_inverse=True, return_counts=True)
    return np.bincount(cells.row, np.log(repeats[kinds] / count), count)
