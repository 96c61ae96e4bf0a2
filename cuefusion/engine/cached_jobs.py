"""Extraction by way of the feature cache, under keys that cover everything that the features depend on."""

import hashlib
import sys
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from cuefusion.contracts.abilities import HasDependencies, able
from cuefusion.contracts.component import Component
from cuefusion.contracts.cue import Cue
from cuefusion.contracts.fingerprints import digest
from cuefusion.contracts.input_kind import InputKind
from cuefusion.contracts.registry import registry
from cuefusion.contracts.walk import find_all
from cuefusion.engine.jobs import Block, Extracted, Job, decoded_side, run_jobs
from cuefusion.errors import DataError
from cuefusion.runtime.feature_cache import FeatureCache
from cuefusion.samples.image import Masked


class CachedJobs:
    """Runs only the jobs whose results the cache lacks for some sample of the block, and stores what they give."""

    def __init__(self, jobs: Sequence[Job], kind: InputKind, cache: FeatureCache) -> None:
        self.jobs, self.kind, self.cache, self.side = jobs, kind, cache, decoded_side(jobs)
        self.keys: dict[Job, list[bytes]] = {}
        for job in jobs:
            # A bulky extraction is worth keeping only once it is encoded.
            if job.decodes and (job.encoders or job.cue.fit_size is None):
                keys = [_cue_key(cue, kind, self.side) for cue in job.encoders or [job.cue]]
                if None not in keys:
                    self.keys[job] = list(filter(None, keys))

    def __call__(self, samples: list[Any]) -> Block:
        contents = list(filter(None, (_content_key(sample, self.kind) for sample in samples if self.keys)))
        keys = self.keys if len(contents) == len(samples) else {}
        done = {job: found for job in keys if (found := self._read(job, contents))}
        if pending := [job for job in self.jobs if job not in done]:
            if (fresh := run_jobs(pending, self.kind, samples, self.side)).unreadable:
                return fresh
            for job, extracted in zip(pending, fresh.extracted, strict=True):
                done[job] = extracted
                for key, batch in zip(keys.get(job, ()), extracted.batches, strict=False):
                    self.cache.write(key, contents, batch, extracted.seconds)
        return Block([done[job] for job in self.jobs], {})

    def _read(self, job: Job, contents: list[bytes]) -> Extracted | None:
        found = list(filter(None, (self.cache.read(key, contents) for key in self.keys[job])))
        if len(found) < len(self.keys[job]):
            return None
        return Extracted([batch for batch, _ in found], min(seconds for _, seconds in found))


def _cue_key(cue: Cue, kind: InputKind, side: int | None) -> bytes | None:
    """A hash of the cue's settings, fitted state and code, and of how samples are decoded, if it can have one."""
    components = list(find_all(Component, [cue, kind]))
    versions = [entry and entry.version for entry in (registry().entry_of(type(each)) for each in components)]
    state = digest([cue, kind, side, able(cue, HasDependencies) and cue.depends_on(), versions, _library_versions()])
    # Nothing tells when code from outside a plugin has changed.
    if state is None or any(component.refusal_to_save() for component in components):
        return None
    packages = sorted({"cuefusion", *(type(component).__module__.partition(".")[0] for component in components)})
    return _hash(state, *map(_code_hash, packages))


def _content_key(sample: Any, kind: InputKind) -> bytes | None:
    """A hash of what the sample holds, whatever it is called. None if it cannot be read."""
    try:
        if not kind.self_contained:
            return digest(kind.decode(sample, None))
        if isinstance(sample, Masked):
            parts = [_content_key(part, kind) for part in (sample.image, sample.mask)]
            return None if None in parts else _hash(b"masked", *filter(None, parts))
        if isinstance(sample, str | PathLike):
            return _hash(b"file", Path(sample).read_bytes())
        return digest(sample if isinstance(sample, np.ndarray) else kind.decode(sample, None))
    except (OSError, DataError):
        return None


@cache
def _code_hash(package: str) -> bytes:
    """A plugin under development changes without a new version number."""
    source = Path(sys.modules[package].__file__ or "")
    files = sorted(source.parent.rglob("*.py")) if source.name == "__init__.py" else [source]
    return _hash(*(file.read_bytes() for file in files if file.is_file()))


@cache
def _library_versions() -> list[str]:
    return [cv2.__version__, *map(version, ("numpy", "numba"))]


def _hash(*parts: bytes) -> bytes:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).digest()
