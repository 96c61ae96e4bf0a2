"""Runs cues over samples: each image is decoded once, for all the cues, and dropped as soon as they are done."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from cuefusion import progress
from cuefusion.arrays import Array, Batch, blocks, concatenate, length, stored_values, take
from cuefusion.components.cue import Cue
from cuefusion.data.image import Image
from cuefusion.data.layouts import ListLayout
from cuefusion.data.sources import Source
from cuefusion.errors import CuefusionError, DataError, PluginError
from cuefusion.threads import parallel_map

_PIXELS_IN_HAND = 8_000_000
_TABLE_ROWS_AT_ONCE = 4096


@attrs.frozen
class Job:
    """One stateless extraction. With `encoders`, which are fitted copies of `cue`, only their encodings are kept."""

    cue: Cue
    encoders: tuple[Cue, ...] = ()


@attrs.frozen
class Extracted:
    batches: list[Batch]
    """The extraction, or one encoding for each encoder."""
    seconds: float


def extract(source: Source, rows: Array, jobs: Sequence[Job]) -> list[Extracted]:
    """Do every job on the given rows, in one pass over the samples."""
    cues = [job.cue for job in jobs]
    is_list = isinstance(source.layout, ListLayout)
    unreadable: dict[int, str] = {}

    def run(block: slice) -> list[list[Extracted]]:
        done = []
        for some_rows, images in _decoded(source, rows[block], cues, unreadable):
            # After one failure the only work left is to find the others.
            if not unreadable:
                done.append([_do(job, source, some_rows, images) for job in jobs])
        advance(block.stop - block.start)
        return done

    size = max(cue.batch_size for cue in cues) if is_list else _TABLE_ROWS_AT_ONCE
    with progress.stage("Extracting cues", len(rows)) as advance:
        pieces = [piece for done in parallel_map(run, blocks(len(rows), size)) for piece in done]
    if unreadable:
        lines = [f"  {source.name_of(row)}: {reason}" for row, reason in sorted(unreadable.items())]
        raise DataError("\n".join([f"{len(lines)} of the images cannot be read:", *lines]))
    return [
        Extracted(
            [concatenate(batches) for batches in zip(*(part.batches for part in parts), strict=True)],
            sum(part.seconds for part in parts),
        )
        for parts in zip(*pieces, strict=True)
    ]


def _decoded(
    source: Source, rows: Array, cues: Sequence[Cue], unreadable: dict[int, str]
) -> Iterator[tuple[Array, list[Image]]]:
    """The rows in runs whose images fit in memory together. There are no images if no cue takes them."""
    sides = [cue.max_side for cue in cues if cue.takes == "image"]
    if not sides or not isinstance(source.layout, ListLayout):
        yield rows, []
        return
    max_side = None if None in sides else max(filter(None, sides))
    images, pixels, start = [], 0, 0
    for end, row in enumerate(rows.tolist(), 1):
        try:
            images.append(source.layout.image(source.data[row], max_side))
            pixels += images[-1].shape[0] * images[-1].shape[1]
        except DataError as error:
            unreadable[row] = str(error)
        if pixels > _PIXELS_IN_HAND or end == len(rows):
            yield rows[start:end], images
            images, pixels, start = [], 0, end


def _do(job: Job, source: Source, rows: Array, images: list[Image]) -> Extracted:
    cue, start = job.cue, time.thread_time()
    samples = [image.within(cue.max_side) for image in images] if cue.takes == "image" else take(source.data, rows)
    extracted = _guarded(cue, cue.extract_batch, samples)
    batches = [encode(encoder, extracted) for encoder in job.encoders] or [extracted]
    return Extracted(batches, time.thread_time() - start)


def encode(cue: Cue, extracted: Batch) -> Batch:
    """A fitted cue's features, checked against what it declares."""
    features = _guarded(cue, cue.encode, extracted)
    if cue.gives not in ("vector", "histogram"):
        return features
    if not sparse.issparse(features):
        shapes = {np.shape(row) for row in features} if isinstance(features, list) else {features.shape[1:]}
        if len(shapes) > 1 or len(next(iter(shapes))) != 1:
            raise PluginError(
                f"The cue {cue} must give 1-D arrays of one length, but gave shapes {sorted(shapes)[:3]}."
            )
        features = np.asarray(features)
    if not np.isfinite(stored_values(features)).all():
        raise PluginError(f"The cue {cue} gave NaN or infinity.")
    return features


def _guarded(cue: Cue, method: Callable[[Batch], Any], batch: Batch) -> Batch:
    try:
        result = method(batch)
        count = length(result)
    except CuefusionError:
        raise
    except (Exception, SystemExit) as error:
        raise PluginError(f"The cue {cue} failed: {type(error).__name__}: {error}") from error
    if count != length(batch):
        raise PluginError(f"The cue {cue} gave {count} results for {length(batch)} samples.")
    return result
