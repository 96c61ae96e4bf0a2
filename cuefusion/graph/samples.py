"""Some rows of the data, with everything that has been computed about them so far."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING

import attrs

from cuefusion.arrays import Array, Batch, blocks, concatenate, take
from cuefusion.components.component import fingerprint
from cuefusion.components.cue import Cue
from cuefusion.data.layouts import Input
from cuefusion.graph.extraction import extract
from cuefusion.graph.jobs import Job, encode
from cuefusion.graph.store import Kept, Store
from cuefusion.threads import parallel_map

if TYPE_CHECKING:
    from cuefusion.graph.probes import Features
    from cuefusion.graph.reference import Reference

_ROWS_ENCODED_AT_ONCE = 1024


@attrs.frozen(eq=False)
class Samples:
    """What predictors are applied to. Nothing is computed until it is asked for, and nothing twice."""

    store: Store
    rows: Array
    """Ascending positions in the data."""
    keeps_comparisons: bool = True

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Array | slice) -> Samples:
        """Some of these samples, given as a mask or as ascending positions."""
        return type(self)(self.store, self.rows[rows], self.keeps_comparisons)

    def present(self, input: Input) -> Array:
        return self.store.sources[input].present[self.rows]

    def cost(self, input: Input, cue: Cue) -> float:
        """Measured seconds of extraction for each sample, or 0 if there has been none."""
        return self.store.extraction_of(input, cue).seconds_per_sample

    def fetch(self, wanted: Iterable[Features]) -> None:
        """Extract whatever these features still need, in one pass over each input."""
        by_input: dict[Input, dict[Hashable, list[Features]]] = defaultdict(lambda: defaultdict(list))
        for features in dict.fromkeys(wanted):
            rows = self.rows[self.present(features.input)]
            if len(rows) and not self._destination(features).covers(rows):
                by_input[features.input][fingerprint(features.cue)].append(features)
        for input, sharing in by_input.items():
            rows = self.rows[self.present(input)]
            jobs = [
                Job(group[0].cue, tuple(features.cue for features in group if features.cue.fit_size is not None))
                for group in sharing.values()
            ]
            for group, done in zip(sharing.values(), extract(self.store.sources[input], rows, jobs), strict=True):
                self.store.extraction_of(input, group[0].cue).seconds_per_sample = done.seconds
                for features, batch in zip(group, done.batches, strict=False):
                    self._destination(features).add(rows, batch)

    def _destination(self, features: Features) -> Kept:
        if features.cue.fit_size is not None:
            return self.store.derived_from(features)
        return self.store.extraction_of(features.input, features.cue).kept

    def extraction(self, features: Features) -> Batch:
        """The stateless extraction behind `features`. Every sample must have its input, here and below."""
        if features.cue.fit_size is not None:
            return extract(self.store.sources[features.input], self.rows, [Job(features.cue)])[0].batches[0]
        self.fetch([features])
        return self._destination(features).get(self.rows)

    def features(self, features: Features) -> Batch:
        kept = self.store.derived_from(features)
        if not kept.covers(self.rows):
            self.fetch([features])
        if (batch := kept.get(self.rows)) is not None:
            return batch
        extracted, cue = self.extraction(features), features.cue
        # Without an encoding there is only the check to do, and cutting the batch up would copy it.
        size = len(self) if type(cue).encode is Cue.encode else _ROWS_ENCODED_AT_ONCE
        pieces = [extracted] if len(self) <= size else [take(extracted, block) for block in blocks(len(self), size)]
        return kept.add(self.rows, concatenate(parallel_map(lambda piece: encode(cue, piece), pieces)))

    def compared(self, reference: Reference) -> Array:
        """The comparisons of these samples with every sample of `reference`."""
        kept = self.store.derived_from(reference)
        if (matrix := kept.get(self.rows)) is not None:
            return matrix
        matrix = reference.compare(self.features(reference.features))
        return kept.add(self.rows, matrix) if self.keeps_comparisons else matrix
