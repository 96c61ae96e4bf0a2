"""Spreads extraction over threads or a cluster, by way of the feature cache if there is one."""

from collections.abc import Callable, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from cuefusion import progress
from cuefusion.arrays import Array, Batch, blocks, length, take
from cuefusion.cluster import cluster_map, on_cluster
from cuefusion.data.image import Masked
from cuefusion.data.layouts import Layout, ListLayout
from cuefusion.data.sources import Source
from cuefusion.errors import DataError
from cuefusion.execution import execution
from cuefusion.feature_cache import FeatureCache, content_key, cue_key
from cuefusion.graph.jobs import Block, Extracted, Job, decoded_side, run_jobs
from cuefusion.threads import parallel_map

_TABLE_ROWS_AT_ONCE = 4096
_BLOCKS_IN_A_TASK = 16


def extract(source: Source, rows: Array, jobs: Sequence[Job]) -> list[Extracted]:
    """Do every job on the given rows, in one pass over the samples."""
    samples = take(source.data, rows)
    with progress.stage("Extracting cues", len(rows)) as advance:
        if on_cluster() and isinstance(source.layout, ListLayout):
            done = _on_workers(jobs, source.layout, samples, advance)
        else:
            done = _on_threads(jobs, source.layout, samples, advance)
    if done.unreadable:
        lines = [f"  {source.name_of(rows[position])}: {reason}" for position, reason in done.unreadable.items()]
        raise DataError("\n".join([f"{len(lines)} of the images cannot be read:", *lines]))
    return done.extracted


def _runs(count: int, size: int) -> list[slice]:
    # Runs of one fixed size put each sample in the same batch here and on a cluster.
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def _on_threads(jobs: Sequence[Job], layout: Layout, samples: Batch, advance: progress.Advance | None = None) -> Block:
    run: Callable[[Batch], Block] = partial(run_jobs, jobs, layout, side=decoded_side(jobs))
    if not isinstance(layout, ListLayout):
        pieces = blocks(length(samples), _TABLE_ROWS_AT_ONCE)
    else:
        pieces = _runs(len(samples), max(job.cue.batch_size for job in jobs))
        if (folder := execution().cache) is not None:
            run = _CachedJobs(jobs, layout, FeatureCache(folder))

    def run_piece(piece: slice) -> Block:
        done = run(take(samples, piece))
        if advance:
            advance(piece.stop - piece.start)
        return done

    return Block.joined(parallel_map(run_piece, pieces), [piece.start for piece in pieces])


def _on_workers(jobs: Sequence[Job], layout: ListLayout, samples: list[Any], advance: progress.Advance) -> Block:
    if layout.kind == "images":
        samples = [_from_any_folder(sample) for sample in samples]
    pieces, done = _runs(len(samples), _BLOCKS_IN_A_TASK * max(job.cue.batch_size for job in jobs)), []
    results = cluster_map(partial(_on_threads, jobs, layout), (samples[piece] for piece in pieces))
    for piece, block in zip(pieces, results, strict=True):
        done.append(block)
        advance(piece.stop - piece.start)
    return Block.joined(done, [piece.start for piece in pieces])


def _from_any_folder(sample: Any) -> Any:
    if isinstance(sample, Masked):
        return Masked(_from_any_folder(sample.image), _from_any_folder(sample.mask))
    return str(Path(sample).absolute()) if isinstance(sample, str | PathLike) and Path(sample).is_file() else sample


class _CachedJobs:
    """Runs only the jobs whose results the cache lacks for some sample of the block, and stores what they give."""

    def __init__(self, jobs: Sequence[Job], layout: ListLayout, cache: FeatureCache) -> None:
        self.jobs, self.layout, self.cache, self.side = jobs, layout, cache, decoded_side(jobs)
        self.keys: dict[Job, list[bytes]] = {}
        for job in jobs:
            # A bulky extraction is worth keeping only once it is encoded.
            if job.cue.takes == "image" and (job.encoders or job.cue.fit_size is None):
                keys = [cue_key(cue, layout, self.side) for cue in job.encoders or [job.cue]]
                if None not in keys:
                    self.keys[job] = list(filter(None, keys))

    def __call__(self, samples: list[Any]) -> Block:
        contents = list(filter(None, (content_key(sample, self.layout) for sample in samples if self.keys)))
        keys = self.keys if len(contents) == len(samples) else {}
        done = {job: found for job in keys if (found := self._read(job, contents))}
        if pending := [job for job in self.jobs if job not in done]:
            if (fresh := run_jobs(pending, self.layout, samples, self.side)).unreadable:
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
