"""Spreads extraction over the executor, by way of the feature cache if there is one."""

from collections.abc import Callable, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from cuefusion.arrays import Array, Batch, blocks, take
from cuefusion.contracts.input_kind import Source
from cuefusion.engine.cached_jobs import CachedJobs
from cuefusion.engine.jobs import Block, Extracted, Job, decoded_side, run_jobs
from cuefusion.errors import DataError
from cuefusion.runtime import progress
from cuefusion.runtime.execution import execution
from cuefusion.runtime.executors import Executor
from cuefusion.runtime.feature_cache import FeatureCache
from cuefusion.samples.image import Masked

_TABLE_ROWS_AT_ONCE = 4096


def extract(source: Source, rows: Array, jobs: Sequence[Job]) -> list[Extracted]:
    """Do every job on the given rows, in one pass over the samples."""
    samples, executor = take(source.data, rows), execution().executor
    run: Callable[[Batch], Block] = partial(run_jobs, jobs, source.kind, side=decoded_side(jobs))
    if isinstance(samples, list):
        size = max(job.cue.batch_size for job in jobs)
        pieces = [slice(start, start + size) for start in range(0, len(rows), size)]
        if (folder := execution().cache) is not None:
            run = CachedJobs(jobs, source.kind, FeatureCache(folder))
    else:
        # Sending a table to a cluster would take longer than its cues do.
        pieces, executor = blocks(len(rows), _TABLE_ROWS_AT_ONCE), Executor()

    def portable(batch: Batch) -> Batch:
        return list(map(_with_absolute_paths, batch)) if source.kind.suffixes else batch

    with progress.stage("Extracting cues", len(rows)) as advance:
        parts = executor.spread(run, [take(samples, piece) for piece in pieces], advance, portable)
    if (done := Block.joined(parts, [piece.start for piece in pieces])).unreadable:
        lines = [f"  {source.name_of(rows[position])}: {reason}" for position, reason in done.unreadable.items()]
        raise DataError("\n".join([f"{len(lines)} of the {source.kind.noun} cannot be read:", *lines]))
    return done.extracted


def _with_absolute_paths(sample: Any) -> Any:
    if isinstance(sample, Masked):
        return Masked(_with_absolute_paths(sample.image), _with_absolute_paths(sample.mask))
    return str(Path(sample).absolute()) if isinstance(sample, str | PathLike) and Path(sample).is_file() else sample
