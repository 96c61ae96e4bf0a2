"""The contract for turning a sample into features."""

from typing import Any, ClassVar, Literal, Self, TypeAlias

import attrs

from cuefusion.arrays import Array, Batch, stack
from cuefusion.contracts.component import Component

Takes: TypeAlias = str
Gives: TypeAlias = Literal["vector", "histogram", "points", "map", "precomputed", "samples"]


@attrs.frozen
class Cue(Component):
    """A stateless extraction, which the core shares and caches, and an optional fitted encoding.

    Most cues declare `takes` and `gives` and implement `extract`. The rest has defaults, and `abilities` has more.
    """

    kind: ClassVar[str] = "cue"

    @property
    def takes(self) -> Takes:
        """What its kind of input `holds`, such as "image" or "vector"; or "any" for samples as the user gave them."""
        return "image"

    @property
    def gives(self) -> Gives:
        """A 1-D array (non-negative, for a histogram), a (points, values) array, or a (height, width, values) map."""
        return "vector"

    @property
    def reads_labels(self) -> bool:
        """Whether `fit` needs labels. If so it is redone inside every inner fold; if not it is given none."""
        return False

    @property
    def fit_size(self) -> int | None:
        """For an extraction too bulky to keep: `fit` sees only this many samples, and all are encoded in passing."""
        return None

    @property
    def max_side(self) -> int | None:
        """Larger images are shrunk to this many pixels a side before `extract` sees them."""
        return None

    @property
    def batch_size(self) -> int:
        """How many samples `extract_batch` would like at once."""
        return 8

    @property
    def default_kernel(self) -> Any:
        """The kernel, or its name, for a branch that names none."""
        return {"histogram": "cuefusion:chi2", "points": "cuefusion:match"}.get(self.gives, "cuefusion:rbf")

    def extract(self, sample: Any) -> Any:
        """The features of one sample. They must depend on that sample and the settings alone."""
        raise NotImplementedError(f"{type(self).__name__} must implement extract or extract_batch")

    def extract_batch(self, samples: Batch) -> Batch:
        """The features of several samples: a list of images or objects, or the rows of a table."""
        return stack([self.extract(sample) for sample in samples])

    def fit(self, extracted: Batch, labels: Array | None, seed: int) -> Self:
        """Learn the encoding from the training samples' extractions."""
        return self

    def encode(self, extracted: Batch) -> Batch:
        """Turn extractions into what the cue `gives`, each sample independently of the others."""
        return extracted
