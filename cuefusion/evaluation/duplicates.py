"""Finds identical images and table rows, which would give away the answer from both sides of a split."""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import compress
from typing import Any

import attrs
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from cuefusion.arrays import Array, Batch
from cuefusion.contracts.cue import Cue
from cuefusion.contracts.fingerprints import digest
from cuefusion.contracts.input_kind import Input
from cuefusion.engine.features import Features, extract_together
from cuefusion.engine.jobs import Job, decoded_side
from cuefusion.engine.problem import Problem

_FEWEST_DISTINCT_ROWS = 20
_MOST_CHANCE_TWINS = 0.05


@attrs.frozen
class _Digest(Cue):
    """A hash of the decoded sample. As a cue, it is computed while the sample is decoded for the others."""

    max_side: int | None = None

    def extract(self, sample: Any) -> Array:
        return np.frombuffer(digest(sample) or bytes(32), np.uint8)

    def refusal_to_save(self) -> None:
        """None, so that the feature cache keeps it along with the other cues."""


def find_duplicates(problem: Problem) -> list[Array]:
    """The positions of each set of samples that have one image in common, or are copies of one row of the tables."""
    return [np.array(positions) for positions in dict.fromkeys(_same_images(problem) + _same_rows(problem))]


def _same_images(problem: Problem) -> list[tuple[int, ...]]:
    cues: dict[Input, list[Cue]] = defaultdict(list)
    for _, branch in problem.graph.leaves():
        if problem.kinds[branch.input].suffixes:
            cues[branch.input] += branch.cues
    sets = []
    for input, own in cues.items():
        digests = Features(input, _Digest(decoded_side([Job(cue) for cue in own])))
        extract_together([*(Features(input, cue) for cue in own if cue.fit_size is None), digests], problem.samples)
        present = np.flatnonzero(problem.samples.present(input))
        hashes = (row.tobytes() if row.any() else object() for row in digests.extracted(problem.samples.take(present)))
        sets += [positions for positions in _alike(present, hashes) if len(positions) > 1]
    return sets


def _same_rows(problem: Problem) -> list[tuple[int, ...]]:
    """Samples that are equal in every table and have nothing else, unless the columns' few values explain that."""
    samples, sources = problem.samples, problem.samples.sources.values()
    tables = [source for source in sources if not isinstance(source.data, list)]
    plain = np.ones(len(samples), dtype=bool)
    for source in sources:
        plain &= source in tables or ~source.present[samples.rows]
    hashes = (tuple(_row_digest(table.data, row) for table in tables) for row in samples.rows[plain])
    sets = _alike(np.flatnonzero(plain), hashes)
    if len(sets) == plain.sum() or len(sets) < max(_FEWEST_DISTINCT_ROWS, 2 * len(problem.classes)):
        return []
    distinct = samples.rows[[positions[0] for positions in sets]]
    log_twins = np.full(len(sets), np.log(len(sets)))
    for table in tables:
        present = table.present[distinct]
        log_twins[present] += _log_chances(table.data[distinct[present]])
    unlikely = log_twins < np.log(_MOST_CHANCE_TWINS)
    return [positions for positions in compress(sets, unlikely) if len(positions) > 1]


def _alike(positions: Array, keys: Iterable[Hashable]) -> list[tuple[int, ...]]:
    alike = defaultdict(list)
    for position, key in zip(positions, keys, strict=True):
        alike[key].append(position)
    return list(map(tuple, alike.values()))


def _row_digest(table: Batch, row: int) -> bytes:
    if not sparse.issparse(table):
        return hashlib.sha256(table[row].tobytes()).digest()
    cells = slice(table.indptr[row], table.indptr[row + 1])
    return hashlib.sha256(table.indices[cells].tobytes() + table.data[cells].tobytes()).digest()


def _log_chances(table: Batch) -> Array:
    """The log-probability of each row, if each column's value were drawn on its own from that column."""
    cells, (count, width) = sparse.coo_array(table), table.shape
    values = np.unique(cells.data, return_inverse=True)[1]
    _, kinds, repeats = np.unique(values * width + cells.col, return_inverse=True, return_counts=True)
    zeros = np.maximum(count - np.bincount(cells.col, minlength=width), 1)
    return np.log(zeros / max(count, 1)).sum() + np.bincount(
        cells.row, np.log(repeats[kinds] / zeros[cells.col]), count
    )


def merged_groups(groups: Array, duplicates: list[Array]) -> Array:
    """Groups numbered from 0, where any two that hold duplicates have become one."""
    groups = np.unique(groups, return_inverse=True)[1]
    if not duplicates:
        return groups
    ends = np.concatenate([[groups[each[:-1]], groups[each[1:]]] for each in duplicates], axis=1)
    links = sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(groups.max() + 1,) * 2)
    return connected_components(links, directed=False)[1][groups].astype(np.intp)
