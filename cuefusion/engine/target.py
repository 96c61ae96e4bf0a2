"""What the engine asks of a target. A new kind of target is one subclass, and an estimator that uses it."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np

from cuefusion.arrays import Array
from cuefusion.contracts.cue import Cue
from cuefusion.contracts.input_kind import InputKind
from cuefusion.contracts.task import Target, Task
from cuefusion.engine.calibration import Calibration
from cuefusion.engine.handles import FusionHandle

Adapted = TypeVar("Adapted", Cue, InputKind)


class BaseTarget(Target):
    """Owns whatever training does differently for it: the labels, the folds, the loss and the calibration."""

    def adapt(self, part: Adapted) -> Adapted:
        """A cue or a kind of input, as this target needs it."""
        return part

    def read_labels(self, labels: Any, usable: Array) -> tuple[Array, Array]:
        """The classes, and the position among them of each usable sample's label."""
        raise NotImplementedError

    def weights(self, labels: Array, classes: Array) -> Array:
        return np.ones(len(labels))

    def folds(self, labels: Array, groups: Array, count: int, seed: int) -> Array:
        """Each sample's inner fold. Groups are numbered from 0."""
        raise NotImplementedError

    def for_training(self, task: Task) -> Task:
        """The task as the graph is given it. The calibration undoes any difference."""
        return task

    def calibrate(self, handle: FusionHandle, coverage: Array, task: Task) -> Calibration:
        """What turns this fusion's margins into answers. `task` is as it was posed, and `coverage` is each
        sample's share of the evidence.
        """
        raise NotImplementedError
