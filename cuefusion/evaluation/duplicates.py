"""Finds images with the same pixels, which would give away the answer from both sides of a split."""

import hashlib
from collections import defaultdict

import attrs
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from cuefusion.arrays import Array
from cuefusion.components.cue import Cue
from cuefusion.data.image import Image
from cuefusion.data.layouts import Input
from cuefusion.graph.jobs import Job, decoded_side
from cuefusion.graph.probes import Features
from cuefusion.graph.problem import Problem


@attrs.frozen
class _Digest(Cue):
    """A hash of the pixels. As a cue, it is computed while the image is decoded for the others."""

    max_side: int | None = None

    def extract(self, sample: Image) -> Array:
        digest = hashlib.sha256(repr(sample.original_shape).encode())
        for plane in (sample.pixels, sample.mask):
            digest.update(b"" if plane is None else np.ascontiguousarray(plane).data)
        return np.frombuffer(digest.digest(), np.uint8)


def find_duplicates(problem: Problem) -> list[Array]:
    """The positions of each set of samples that have one image in common."""
    cues: dict[Input, list[Cue]] = defaultdict(list)
    for _, branch in problem.graph.leaves():
        if problem.layouts[branch.input].kind == "images":
            cues[branch.input] += branch.cues
    sets = []
    for input, own in cues.items():
        digests = Features(input, _Digest(decoded_side([Job(cue) for cue in own])))
        problem.samples.fetch([*(Features(input, cue) for cue in own if cue.fit_size is None), digests])
        present = np.flatnonzero(problem.samples.present(input))
        alike = defaultdict(list)
        for position, digest in zip(present, problem.samples.take(present).extraction(digests), strict=True):
            alike[digest.tobytes()].append(position)
        sets += [tuple(positions) for positions in alike.values() if len(positions) > 1]
    return [np.array(positions) for positions in dict.fromkeys(sets)]


def merged_groups(groups: Array, duplicates: list[Array]) -> Array:
    """Groups numbered from 0, where any two that hold the same image have become one."""
    groups = np.unique(groups, return_inverse=True)[1]
    if not duplicates:
        return groups
    ends = np.concatenate([[groups[each[:-1]], groups[each[1:]]] for each in duplicates], axis=1)
    links = sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(groups.max() + 1,) * 2)
    return connected_components(links, directed=False)[1][groups].astype(np.intp)
