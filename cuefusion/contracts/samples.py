"""Some rows of the data, with everything that has been computed about them so far."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Self

import attrs

from cuefusion.arrays import Array
from cuefusion.contracts.input_kind import Input, Source
from cuefusion.runtime.cache import Cache


@attrs.frozen(eq=False)
class Samples:
    """What predictors are applied to. Nothing is computed until it is asked for, and nothing twice."""

    sources: Mapping[Input, Source]
    rows: Array
    """Ascending positions in the data."""
    cache: Cache = attrs.Factory(Cache)
    keeps_comparisons: bool = True
    """False where their kernel values would not fit in memory."""

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Array | slice) -> Self:
        """Some of these samples, given as a mask or as ascending positions."""
        return type(self)(self.sources, self.rows[rows], self.cache, self.keeps_comparisons)

    def present(self, input: Input) -> Array:
        return self.sources[input].present[self.rows]

    def scoped(self) -> Self:
        """The same samples. What fitted cues and kernels compute for the result is freed along with it."""
        return attrs.evolve(self, cache=Cache(self.cache))
