"""The data, and whatever has been computed from it so far."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import attrs
import numpy as np

from cuefusion.arrays import Array, Batch, take
from cuefusion.components.component import fingerprint
from cuefusion.components.cue import Cue
from cuefusion.data.layouts import Input
from cuefusion.data.sources import Source

if TYPE_CHECKING:
    from cuefusion.graph.probes import Features
    from cuefusion.graph.reference import Reference


@attrs.define(eq=False)
class Kept:
    """Batches already computed for sets of rows. Any subset of one of them is served from it."""

    pieces: list[tuple[Array, Batch]] = attrs.Factory(list)

    def add(self, rows: Array, batch: Batch) -> Batch:
        self.pieces.append((rows, batch))
        return batch

    def covers(self, rows: Array) -> bool:
        return self._locate(rows) is not None

    def get(self, rows: Array) -> Batch | None:
        if (found := self._locate(rows)) is None:
            return None
        batch, positions = found
        return batch if positions is None else take(batch, positions)

    def _locate(self, rows: Array) -> tuple[Batch, Array | None] | None:
        for known, batch in self.pieces:
            if known is rows:
                return batch, None
            positions = np.minimum(np.searchsorted(known, rows), len(known) - 1)
            if np.array_equal(known[positions], rows):
                return batch, None if len(rows) == len(known) else positions
        return None


@attrs.define(eq=False)
class Extraction:
    """One cue's stateless work on one input."""

    input: Input
    cue: Cue
    kept: Kept = attrs.Factory(Kept)
    seconds_per_sample: float = 0.0


class Store:
    """What a fitted value gave is dropped with that value."""

    def __init__(
        self,
        sources: Mapping[Input, Source],
        extractions: Iterable[Extraction] = (),
        derived: Iterable[tuple[Features | Reference, Kept]] = (),
    ) -> None:
        self.sources = sources
        self._extractions: dict[Hashable, Extraction] = {
            (each.input, fingerprint(each.cue)): each for each in extractions
        }
        self._derived: WeakKeyDictionary[Features | Reference, Kept] = WeakKeyDictionary(derived)

    def extraction_of(self, input: Input, cue: Cue) -> Extraction:
        return self._extractions.setdefault((input, fingerprint(cue)), Extraction(input, cue))

    def derived_from(self, fitted: Features | Reference) -> Kept:
        return self._derived.setdefault(fitted, Kept())

    def narrowed(self, wanted: Iterable[Features]) -> Store:
        """A store with only what lies behind these features, to send to a worker."""
        wanted = list(wanted)
        return Store(
            {features.input: self.sources[features.input] for features in wanted},
            [self.extraction_of(features.input, features.cue) for features in wanted],
            [(features, self.derived_from(features)) for features in wanted if features.cue.fit_size is not None],
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # Fingerprints can hold addresses, so they are made anew in the process that receives this.
        return Store, (self.sources, list(self._extractions.values()), list(self._derived.items()))
