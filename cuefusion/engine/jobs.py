"""Runs cues over one block of samples. Each is decoded once, for all the cues, and dropped when they are done."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator, Sequence
from statistics import median_low
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from cuefusion.arrays import Batch, concatenate, length, stored_values
from cuefusion.contracts.cue import Cue
from cuefusion.contracts.faults import blaming
from cuefusion.contracts.input_kind import InputKind
from cuefusion.contracts.reading import decoded_by
from cuefusion.errors import DataError, PluginError
from cuefusion.samples.image import Image

_PIXELS_IN_HAND = 8_000_000


@attrs.frozen(eq=False)
class Job:
    """One stateless extraction. With `encoders`, which are fitted copies of `cue`, only their encodings are kept."""

    cue: Cue
    encoders: tuple[Cue, ...] = ()

    @property
    def decodes(self) -> bool:
        """Whether the cue takes samples as their kind of input decodes them, rather than as the user gave them."""
        return self.cue.takes != "any"

    def run(self, samples: Batch) -> Extracted:
        start = time.thread_time()
        extracted = _one_for_each(self.cue, self.cue.extract_batch, samples)
        middle = time.thread_time()
        batches = [encode(encoder, extracted) for encoder in self.encoders] or [extracted]
        # A model encodes once, however many folds' encodings are made here.
        seconds = middle - start + (time.thread_time() - middle) / len(batches)
        return Extracted(batches, seconds / length(samples))


@attrs.frozen(eq=False)
class Extracted:
    batches: list[Batch]
    """The extraction, or one encoding for each encoder."""
    seconds: float
    """For each sample."""

    @classmethod
    def joined(cls, parts: Sequence[Extracted]) -> Extracted:
        batches = [concatenate(batches) for batches in zip(*(part.batches for part in parts), strict=True)]
        # The median leaves out the one-off cost of compiling.
        return cls(batches, median_low(part.seconds for part in parts))


@attrs.frozen(eq=False)
class Block:
    """What each job gave for some samples or, if any could not be read, the reasons by position."""

    extracted: list[Extracted]
    unreadable: dict[int, str]

    @classmethod
    def joined(cls, parts: Sequence[Block], starts: Sequence[int]) -> Block:
        reasons = {
            start + at: why for part, start in zip(parts, starts, strict=True) for at, why in part.unreadable.items()
        }
        if reasons or len(parts) == 1:
            return cls([], reasons) if reasons else parts[0]
        return cls([Extracted.joined(each) for each in zip(*(part.extracted for part in parts), strict=True)], {})


def decoded_side(jobs: Sequence[Job]) -> int | None:
    """The most pixels a side that any of these jobs needs."""
    sides = [job.cue.max_side for job in jobs if job.decodes]
    return None if None in sides else max(filter(None, sides), default=None)


def run_jobs(jobs: Sequence[Job], kind: InputKind, samples: Batch, side: int | None) -> Block:
    if not isinstance(samples, list) or not any(job.decodes for job in jobs):
        return Block([job.run(samples) for job in jobs], {})
    unreadable: dict[int, str] = {}
    parts = [
        [job.run([shrunk(each, job.cue) for each in decoded] if job.decodes else given) for job in jobs]
        for given, decoded in _decoded(kind, samples, side, unreadable)
        if not unreadable
    ]
    return Block([] if unreadable else [Extracted.joined(each) for each in zip(*parts, strict=True)], unreadable)


def shrunk(decoded: Any, cue: Cue) -> Any:
    return decoded.within(cue.max_side) if isinstance(decoded, Image) else decoded


def _decoded(
    kind: InputKind, samples: list[Any], side: int | None, unreadable: dict[int, str]
) -> Iterator[tuple[list[Any], list[Any]]]:
    """The samples, as given and decoded, in runs that fit in memory together. Failures go into `unreadable`."""
    decoded, pixels, start = [], 0, 0
    for position, sample in enumerate(samples):
        try:
            decoded.append(decoded_by(kind, sample, side))
            if isinstance(image := decoded[-1], Image):
                pixels += math.prod(image.shape) if image.bands is None else image.bands.size
        except DataError as error:
            unreadable[position] = str(error)
        if pixels > _PIXELS_IN_HAND or position + 1 == len(samples):
            yield samples[start : position + 1], decoded
            decoded, pixels, start = [], 0, position + 1


def encode(cue: Cue, extracted: Batch) -> Batch:
    """A fitted cue's features, checked against what it declares."""
    features = _one_for_each(cue, cue.encode, extracted)
    if cue.gives in ("precomputed", "samples"):
        return features
    if cue.gives in ("vector", "histogram") and not sparse.issparse(features):
        shapes = {np.shape(row) for row in features} if isinstance(features, list) else {features.shape[1:]}
        if len(shapes) > 1 or len(next(iter(shapes))) != 1:
            raise PluginError(
                f"The cue {cue} must give 1-D arrays of one length, but gave shapes {sorted(shapes)[:3]}."
            )
        features = np.asarray(features)
    arrays = features if isinstance(features, list) else [stored_values(features)]
    if not all(np.isfinite(array).all() for array in arrays if isinstance(array, np.ndarray)):
        raise PluginError(f"The cue {cue} gave NaN or infinity.")
    return features


def _one_for_each(cue: Cue, method: Callable[[Batch], Any], batch: Batch) -> Batch:
    with blaming(cue):
        result = method(batch)
        count = length(result)
    if count != length(batch):
        raise PluginError(f"The cue {cue} gave {count} results for {length(batch)} samples.")
    return result
