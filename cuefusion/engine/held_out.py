"""What a classifier keeps of its out-of-fold answers."""

from typing import Self

import attrs
import numpy as np

from cuefusion.arrays import Array
from cuefusion.contracts.task import Task


@attrs.frozen(eq=False)
class HeldOut:
    """How each training sample fared out of fold. It is a little optimistic, since the folds also chose settings."""

    confidence: Array
    correct: Array
    coverage: Array

    saved_as = "held-out"

    @classmethod
    def of(cls, probabilities: Array, coverage: Array, task: Task) -> Self:
        correct = probabilities.argmax(axis=1) == task.labels
        return cls(probabilities.max(axis=1).astype(np.float32), correct, coverage.astype(np.float32))

    @property
    def error(self) -> float:
        return float(1 - self.correct.mean())
