"""Fitted cues as transforms. What they compute is cached under the cue's value, so equal cues share it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property, partial

import attrs

from cuefusion.arrays import Array, Batch, blocks, concatenate, take
from cuefusion.contracts.cue import Cue
from cuefusion.contracts.fingerprints import fingerprint
from cuefusion.contracts.input_kind import Input
from cuefusion.contracts.samples import Samples
from cuefusion.engine.extraction import extract
from cuefusion.engine.jobs import Job, encode
from cuefusion.graph.branch import Branch, Fusion
from cuefusion.runtime.cache import Cache
from cuefusion.runtime.threads import parallel_map

_ROWS_ENCODED_AT_ONCE = 1024


@attrs.frozen(eq=False)
class Features:
    """A fitted cue on one input."""

    input: Input
    cue: Cue

    saved_as = "features"

    @cached_property
    def subject(self) -> Hashable:
        """Where the cache files all that comes of this cue's settings on this input, however it was fitted."""
        return self.input, fingerprint(self.cue)

    @cached_property
    def cache_key(self) -> Hashable:
        return fingerprint(self.cue, fitted=True)

    def present(self, samples: Samples) -> Array:
        return samples.present(self.input)

    def extracted(self, samples: Samples) -> Batch:
        """What the cue's `extract` gives, before any encoding. Every sample must have its input."""
        if self.cue.fit_size is not None:
            return extract(samples.sources[self.input], samples.rows, [Job(self.cue)])[0].batches[0]
        extract_together([self], samples)
        return samples.cache.root.get(self.subject, "extracted", samples.rows)

    def __call__(self, samples: Samples) -> Batch:
        if self.cue.fit_size is not None:
            extract_together([self], samples)
        if (batch := samples.cache.get(self.subject, self.cache_key, samples.rows)) is not None:
            return batch
        extracted, count = self.extracted(samples), len(samples)
        # Without an encoding there is only the check to do, and cutting the batch up would copy it.
        size = count if type(self.cue).encode is Cue.encode else _ROWS_ENCODED_AT_ONCE
        pieces = [extracted] if count <= size else [take(extracted, block) for block in blocks(count, size)]
        batch = concatenate(parallel_map(partial(encode, self.cue), pieces))
        return samples.cache.add(self.subject, self.cache_key, samples.rows, batch)


@attrs.frozen(eq=False)
class Bundle:
    """Several cues of one input, as a tuple for each sample."""

    parts: tuple[Features, ...]

    saved_as = "bundle"

    def present(self, samples: Samples) -> Array:
        return self.parts[0].present(samples)

    def __call__(self, samples: Samples) -> Batch:
        return list(zip(*(part(samples) for part in self.parts), strict=True))


def extract_together(wanted: Iterable[Features], samples: Samples) -> None:
    """Extract whatever these features still need in one pass over each input, so that each file is decoded once."""
    # By input, by cue, and then by what is stored: the extraction or, for a cue with `fit_size`, each fit's encoding.
    pending: dict[Input, dict[Hashable, dict[Hashable, Features]]] = defaultdict(lambda: defaultdict(dict))
    for features in wanted:
        key = "extracted" if features.cue.fit_size is None else features.cache_key
        rows = samples.rows[features.present(samples)]
        if len(rows) and not samples.cache.has(features.subject, key, rows):
            pending[features.input][features.subject][key] = features
    for input, subjects in pending.items():
        rows, cues = (
            samples.rows[samples.present(input)],
            ([each.cue for each in fits.values()] for fits in subjects.values()),
        )
        jobs = [Job(fits[0], () if fits[0].fit_size is None else tuple(fits)) for fits in cues]
        for (subject, keys), done in zip(subjects.items(), extract(samples.sources[input], rows, jobs), strict=True):
            samples.cache.root.values(subject)["seconds"] = done.seconds
            for key, batch in zip(keys, done.batches, strict=True):
                # An extraction depends on no fit, so it outlives any scope.
                (samples.cache.root if key == "extracted" else samples.cache).add(subject, key, rows, batch)


def extract_into_scopes(wanted: Sequence[tuple[list[Features], Cache]], samples: Samples) -> None:
    """`extract_together` for several scopes at once. Each gets its own encodings, which are freed along with it."""
    samples = samples.scoped()
    extract_together([features for needs, _ in wanted for features in needs], samples)
    for needs, scope in wanted:
        for features in needs:
            if features.cue.fit_size is not None and len(present := samples.take(features.present(samples))):
                scope.add(features.subject, features.cache_key, present.rows, features(present))


def extraction_seconds(node: Branch | Fusion, samples: Samples) -> float:
    """What one sample's extraction was measured to take, for all the cues of a branch or a fusion."""
    subjects = (Features(leaf.input, cue).subject for _, leaf in node.leaves() for cue in leaf.cues)
    return sum(samples.cache.root.values(subject).get("seconds", 0.0) for subject in subjects)
