"""Kernel values and distances as transforms, and the training samples that they compare new ones with."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from contextlib import suppress
from functools import cached_property, partial
from itertools import product
from typing import Any, Self

import attrs
import numpy as np

from cuefusion.arrays import Array, Batch, blocks, length, take
from cuefusion.contracts.faults import blaming
from cuefusion.contracts.fingerprints import fingerprint
from cuefusion.contracts.kernel import Kernel
from cuefusion.contracts.samples import Samples
from cuefusion.contracts.walk import find_all
from cuefusion.engine.features import Features
from cuefusion.errors import DataError, PluginError
from cuefusion.runtime.threads import parallel_map

_TILE = 512


@attrs.frozen(eq=False)
class Prototypes(Samples):
    """One sample of each cluster, on the low-rank path. A reference compares its row for the cluster in that
    sample's place, since that row may be the cluster's mean.
    """


@attrs.define(eq=False)
class Reference:
    """One branch's training features, held once for all the machines, classes and tree nodes that use them."""

    features: Features
    kernel: Kernel
    rows: Array
    """Ascending positions in the training data."""
    batch: Batch | None
    """None for a precomputed view, whose rows are comparisons already."""

    saved_as = "reference"

    @classmethod
    def of(cls, features: Features, kernel: Kernel, samples: Samples) -> Reference:
        """A reference to `samples`, whose comparisons with each other are then cached."""
        batch = features(samples)
        reference = cls(features, kernel, samples.rows, None if features.cue.gives == "precomputed" else batch)
        compared = samples.cache.add(features.subject, reference.cache_key, samples.rows, reference.compare(batch))
        corner = compared[: _TILE // 2, : _TILE // 2]
        if np.abs(corner - corner.T).max() > 1e-3 * np.abs(corner).max() + 1e-5:
            if reference.batch is None:
                raise DataError(f"The precomputed view {features.input.view!r} is not symmetric.")
            raise PluginError(f"The kernel {kernel} is not symmetric: k(x, y) differs from k(y, x).")
        return reference

    @cached_property
    def cache_key(self) -> Hashable:
        return self.features.cache_key, fingerprint(self.kernel), self.rows.tobytes()

    def __call__(self, samples: Samples) -> Array:
        """The comparisons of these samples with all of the reference's."""
        cache, subject = samples.cache, self.features.subject
        if isinstance(samples, Prototypes) and self.batch is not None:
            among = cache.once(subject, ("among", self.cache_key), partial(self.compare, self.batch))
            return among[np.searchsorted(self.rows, samples.rows)]
        if (matrix := cache.get(subject, self.cache_key, samples.rows)) is not None:
            return matrix
        matrix = self.compare(self.features(samples))
        return cache.add(subject, self.cache_key, samples.rows, matrix) if samples.keeps_comparisons else matrix

    def retain(self, rows: Array) -> None:
        """Forget all samples but these, once training has shown which ones prediction needs."""
        if self.batch is not None:
            self.batch = take(self.batch, np.searchsorted(self.rows, rows))
        self.rows = rows
        for stale in ("cache_key", "_tiles"):
            with suppress(AttributeError):
                delattr(self, stale)

    def compare(self, batch: Batch) -> Array:
        if self.batch is None:
            if not np.isfinite(compared := batch[:, self.rows]).all():
                raise DataError(f"The precomputed view {self.features.input.view!r} has NaN or infinity in some row.")
            return compared
        if not isinstance(batch, list) and batch.shape[1:] != self.batch.shape[1:]:
            raise DataError(
                f"The cue {self.features.cue} gave {batch.shape[1]} values, but {self.batch.shape[1]} in training."
            )
        compared = np.empty((length(batch), len(self.rows)), dtype=np.float32)
        symmetric = batch is self.batch

        def fill(tile: tuple[slice, tuple[slice, Any]]) -> None:
            rows, (columns, prepared) = tile
            values = self.kernel.compare(take(batch, rows), prepared)
            if np.shape(values) != (expected := compared[rows, columns].shape):
                raise PluginError(f"The kernel {self.kernel} gave shape {np.shape(values)}, not {expected}.")
            compared[rows, columns] = values
            if not np.isfinite(compared[rows, columns]).all():
                raise PluginError(f"The kernel {self.kernel} gave NaN or infinity.")
            if symmetric and rows != columns:
                compared[columns, rows] = compared[rows, columns].T

        with blaming(self.kernel):
            pairs = product(blocks(len(compared), _TILE), self._tiles)
            tiles = [(rows, tile) for rows, tile in pairs if not symmetric or rows.start <= tile[0].start]
            # For a sample or two, waking the threads takes longer than the work.
            list((map if len(compared) <= 2 else parallel_map)(fill, tiles))
        return compared

    @cached_property
    def _tiles(self) -> list[tuple[slice, Any]]:
        """The columns in blocks, each as the kernel has prepared it."""
        tiles = blocks(len(self.rows), _TILE)
        return parallel_map(lambda columns: (columns, self.kernel.prepare(take(self.batch, columns))), tiles)


@attrs.frozen(eq=False)
class Comparisons:
    """Kernel values to some samples of a reference or, without a `kernel`, the distances behind them."""

    reference: Reference
    rows: Array
    kernel: Kernel | None

    saved_as = "comparisons"

    def present(self, samples: Samples) -> Array:
        return self.reference.features.present(samples)

    def __call__(self, samples: Samples) -> Array:
        compared = self.reference(samples)
        if len(self.rows) < len(self.reference.rows):
            compared = compared.take(np.searchsorted(self.reference.rows, self.rows), axis=1)
        if self.kernel is None:
            return compared
        with blaming(self.kernel):
            return self.kernel.similarity(compared)

    def keep(self, columns: Array) -> Self:
        return attrs.evolve(self, rows=self.rows[columns])


@attrs.frozen(eq=False)
class Clipped:
    """An indefinite kernel, less the directions in which its training Gram matrix was negative."""

    kernel: Comparisons
    rows: Array
    projection: Array

    saved_as = "clipped"

    @classmethod
    def of(cls, kernel: Comparisons, training: Samples) -> Clipped:
        values, vectors = np.linalg.eigh(kernel(training))
        positive = vectors[:, values > 0]
        return cls(kernel, kernel.rows, positive @ positive.T)

    def present(self, samples: Samples) -> Array:
        return self.kernel.present(samples)

    def __call__(self, samples: Samples) -> Array:
        return self.kernel(samples) @ self.projection

    def keep(self, columns: Array) -> Self:
        return attrs.evolve(self, rows=self.rows[columns], projection=self.projection[:, columns])


def keep_only_support_vectors(fitted: object) -> None:
    """Cut each reference down to the samples that some machine compares with."""
    used = defaultdict(list)
    for comparisons in find_all(Comparisons, fitted):
        used[comparisons.reference].append(comparisons.rows)
    for reference, rows in used.items():
        reference.retain(np.unique(np.concatenate(rows)))
