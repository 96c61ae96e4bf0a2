"""A fitted learner behind its transform."""

from typing import Any, Generic

import attrs
import numpy as np

from cuefusion.arrays import Array
from cuefusion.contracts.evidence import SomeTransform
from cuefusion.contracts.learner import BaseLearner, checked_margins
from cuefusion.contracts.samples import Samples


@attrs.frozen(eq=False)
class Machine(Generic[SomeTransform]):
    transform: SomeTransform
    learner: BaseLearner | None
    """None if its training samples had too few classes, which leaves every margin missing."""
    seen: Array
    """The positions of the classes that it was trained on."""
    n_classes: int

    saved_as = "machine"

    @classmethod
    def on_support(cls, transform: Any, learner: BaseLearner, seen: Array, n_classes: int) -> "Machine[Any]":
        """The machine whose transform gives only the columns of the learner's support vectors."""
        return cls(transform if learner.support is None else transform.keep(learner.support), learner, seen, n_classes)

    def margins(self, samples: Samples) -> Array:
        margins = np.full((len(samples), self.n_classes), np.nan)
        present = np.flatnonzero(self.transform.present(samples))
        if len(present) and self.learner is not None:
            data = self.transform(samples.take(present))
            margins[np.ix_(present, self.seen)] = checked_margins(self.learner, data, len(present), len(self.seen))
        return margins
