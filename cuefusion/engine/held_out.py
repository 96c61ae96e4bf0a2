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
    groups: Array | None = None
    """Equal for samples that belong together. None if each is its own group."""

    saved_as = "held-out"

    @classmethod
    def of(cls, probabilities: Array, coverage: Array, task: Task) -> Self:
        correct = probabilities.argmax(axis=1) == task.labels
        groups = task.groups.astype(np.int32) if len(np.unique(task.groups)) < len(task) else None
        return cls(probabilities.max(axis=1).astype(np.float32), correct, coverage.astype(np.float32), groups)

    @property
    def error(self) -> float:
        return float(1 - self.correct.mean())
