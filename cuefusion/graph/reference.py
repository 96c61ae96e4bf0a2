"""The training samples that a kernel compares new samples with."""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import attrs
import numpy as np

from cuefusion.arrays import Array, Batch, blocks, length, take
from cuefusion.components.faults import blaming
from cuefusion.components.kernel import Kernel
from cuefusion.errors import DataError, PluginError
from cuefusion.threads import parallel_map

if TYPE_CHECKING:
    from cuefusion.graph.probes import Features
    from cuefusion.graph.samples import Samples

_TILE = 512
_prepared_tiles: WeakKeyDictionary[Reference, list[tuple[slice, Any]]] = WeakKeyDictionary()


@attrs.define(eq=False)
class Reference:
    """One branch's training features, held once for all the machines, classes and tree nodes that use them."""

    features: Features
    kernel: Kernel
    rows: Array
    """Ascending positions in the training data."""
    batch: Batch | None
    """None for a precomputed view, whose rows are comparisons already."""

    @classmethod
    def of(cls, features: Features, kernel: Kernel, samples: Samples) -> Reference:
        """A reference to `samples`, whose comparisons with each other are then known to them."""
        batch = samples.features(features)
        reference = cls(features, kernel, samples.rows, None if features.cue.gives == "precomputed" else batch)
        compared = samples.store.derived_from(reference).add(samples.rows, reference.compare(batch))
        corner = compared[: _TILE // 2, : _TILE // 2]
        if np.abs(corner - corner.T).max() > 1e-3 * np.abs(corner).max() + 1e-5:
            if reference.batch is None:
                raise DataError(f"The precomputed view {features.input.view!r} is not symmetric.")
            raise PluginError(f"The kernel {kernel} is not symmetric: k(x, y) differs from k(y, x).")
        return reference

    def retain(self, rows: Array) -> None:
        """Forget all samples but these, once training has shown which ones prediction needs."""
        if self.batch is not None:
            self.batch = take(self.batch, np.searchsorted(self.rows, rows))
        self.rows = rows
        _prepared_tiles.pop(self, None)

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
            pairs = product(blocks(len(compared), _TILE), self._tiles())
            tiles = [(rows, tile) for rows, tile in pairs if not symmetric or rows.start <= tile[0].start]
            # For a sample or two, waking the threads takes longer than the work.
            list((map if len(compared) <= 2 else parallel_map)(fill, tiles))
        return compared

    def _tiles(self) -> list[tuple[slice, Any]]:
        if self not in _prepared_tiles:
            _prepared_tiles[self] = parallel_map(
                lambda columns: (columns, self.kernel.prepare(take(self.batch, columns))),
                blocks(len(self.rows), _TILE),
            )
        return _prepared_tiles[self]
