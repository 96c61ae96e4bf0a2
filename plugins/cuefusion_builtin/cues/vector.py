"""Plain feature vectors."""

from typing import Self

import attrs
import numpy as np
from scipy import sparse

from cuefusion.api import Array, Batch, Cue, learned
from cuefusion_builtin.validators import one_of


@attrs.frozen
class Vector(Cue):
    """A table's rows. An unknown value (NaN) takes its column's training mean, or 0 in a sparse table.

    Parameters
    ----------
    scaling : {"standard", "none"}
        "standard" gives each column unit variance over the training rows.
    """

    scaling: str = attrs.field(default="standard", validator=one_of("standard", "none"))

    mean_: Array = learned()
    spread_: Array = learned()

    takes = "vector"

    def extract_batch(self, samples: Batch) -> Batch:
        return samples

    def fit(self, extracted: Batch, labels: Array | None, seed: int) -> Self:
        if sparse.issparse(extracted):
            return self
        table = np.ma.masked_invalid(extracted.astype(np.float64))
        spread = table.std(axis=0).filled(0)
        return attrs.evolve(self, mean_=table.mean(axis=0).filled(0), spread_=np.where(spread > 0, spread, 1))

    def encode(self, extracted: Batch) -> Batch:
        if self.mean_ is None:
            return sparse.csr_array(extracted)
        table = extracted.toarray() if sparse.issparse(extracted) else extracted
        table = np.where(np.isnan(table), self.mean_, table)
        return (table - self.mean_) / self.spread_ if self.scaling == "standard" else table
