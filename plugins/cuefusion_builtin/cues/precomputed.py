"""The cue of a view that is a kernel or distance matrix already."""

import attrs

from cuefusion.api import Batch, Cue, Takes
from cuefusion_builtin.validators import one_of


@attrs.frozen
class PrecomputedRows(Cue):
    """The rows of a `Precomputed` view.

    Parameters
    ----------
    holds : {"kernel", "distance"}
    """

    holds: Takes = attrs.field(default="kernel", validator=one_of("kernel", "distance"))

    gives = "precomputed"

    @property
    def takes(self) -> Takes:
        return self.holds

    @property
    def default_kernel(self) -> str:
        return "cuefusion:precomputed" if self.holds == "kernel" else "cuefusion:precomputed-distance"

    def extract_batch(self, samples: Batch) -> Batch:
        return samples
