"""Probes: fitted functions from samples to the data that a learner reads, alike in training and in prediction."""

from __future__ import annotations

from typing import Protocol, Self

import attrs
import numpy as np

from cuefusion.arrays import Array, Batch
from cuefusion.components.cue import Cue
from cuefusion.components.faults import blaming
from cuefusion.components.kernel import Kernel
from cuefusion.data.layouts import Input
from cuefusion.graph.reference import Reference
from cuefusion.graph.samples import Samples


class Probe(Protocol):
    def present(self, samples: Samples) -> Array:
        """Which samples it can be applied to."""

    def __call__(self, samples: Samples) -> Batch:
        """A row for each sample. All of them must be present."""


class PairwiseProbe(Probe, Protocol):
    """A probe with a column for each of some training samples."""

    @property
    def rows(self) -> Array:
        """Those samples, as ascending positions in the training data."""

    def keep(self, columns: Array) -> Self:
        """The same probe with only these columns."""


@attrs.frozen(eq=False)
class Features:
    """A fitted cue on one input."""

    input: Input
    cue: Cue

    def present(self, samples: Samples) -> Array:
        return samples.present(self.input)

    def __call__(self, samples: Samples) -> Batch:
        return samples.features(self)


@attrs.frozen(eq=False)
class Bundle:
    """Several cues of one input, as a tuple for each sample."""

    parts: tuple[Features, ...]

    def present(self, samples: Samples) -> Array:
        return self.parts[0].present(samples)

    def __call__(self, samples: Samples) -> Batch:
        return list(zip(*(part(samples) for part in self.parts), strict=True))


@attrs.frozen(eq=False)
class Comparisons:
    """Kernel values to some samples of a reference or, without a `kernel`, the distances behind them."""

    reference: Reference
    rows: Array
    kernel: Kernel | None

    def present(self, samples: Samples) -> Array:
        return self.reference.features.present(samples)

    def __call__(self, samples: Samples) -> Array:
        compared = samples.compared(self.reference)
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
