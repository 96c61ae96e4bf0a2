"""The target of a classifier: one of two or more classes."""

from typing import Any

import attrs
import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from cuefusion.arrays import Array
from cuefusion.contracts.abilities import members_of
from cuefusion.contracts.cue import Cue
from cuefusion.contracts.task import Task
from cuefusion.engine.calibration import TemperatureScaling
from cuefusion.engine.folds import assign_folds
from cuefusion.engine.handles import FusionHandle
from cuefusion.engine.labels import checked_labels
from cuefusion.engine.priors import Priors, evened, is_imbalanced
from cuefusion.engine.softmax import calibrated_loss
from cuefusion.engine.target import BaseTarget
from cuefusion.errors import DataError, GraphError, listing, warn


@attrs.frozen
class Classes(BaseTarget):
    class_weight: Any = None

    supervised, fewest_classes, narrower_by = True, 2, 0

    def read_labels(self, labels: Any, usable: Array) -> tuple[Array, Array]:
        classes, numbered = np.unique(checked_labels(labels, len(usable))[usable], return_inverse=True)
        if len(classes) < 2:
            raise DataError(
                f"Training needs at least two classes, but there is only one class: {listing(classes)}. "
                "To learn what one class looks like, use FusionDetector."
            )
        return classes, numbered

    def weights(self, labels: Array, classes: Array) -> Array:
        class_weight = self.class_weight
        if isinstance(class_weight, dict):
            numbers = {label: number for number, label in enumerate(classes.tolist())}
            spellings = {str(label).casefold() for label in numbers}
            if unknown := [label for label in class_weight if label not in numbers]:
                named, known = (listing(map(repr, labels)) for labels in (unknown, numbers))
                message = f"class_weight names {named}, but the classes are {known}."
                if any(str(label).casefold() in spellings for label in unknown):
                    raise DataError(message)
                warn(message)  # A fold of a cross-validation may well lack a class.
            class_weight = {number: class_weight.get(label, 1.0) for label, number in numbers.items()}
        elif class_weight not in (None, "balanced"):
            raise GraphError(f"class_weight is None, 'balanced' or a dict, not {class_weight!r}.")
        weights = compute_sample_weight(class_weight, labels)
        if not (weights > 0).all() or not np.isfinite(weights).all():
            raise GraphError("Every class weight must be a positive number.")
        return weights

    def folds(self, labels: Array, groups: Array, count: int, seed: int) -> Array:
        if len(np.unique(groups * (labels.max() + 1) + labels)) == len(np.unique(labels)):
            unit = "group" if groups.max() + 1 < len(groups) else "sample"
            hint = " If the groups are weights, give them as sample_weight=." if unit == "group" else ""
            raise DataError(f"Every class has only one {unit}, so none can be held out to weigh the cues.{hint}")
        return assign_folds(labels, groups, count, seed)

    def loss(self, held_out: Array, task: Task) -> float:
        return calibrated_loss(held_out, task)

    def chance_loss(self, task: Task) -> float:
        shares = np.bincount(task.labels, task.weights) / task.weights.sum()
        return float(-shares @ np.log(np.maximum(shares, 1e-300)))

    def shares_fit(self, cue: Cue) -> bool:
        return not cue.reads_labels

    def for_training(self, task: Task) -> Task:
        return evened(task) if is_imbalanced(task) else task

    def calibrate(self, handle: FusionHandle, coverage: Array, task: Task) -> TemperatureScaling:
        trained = handle.train(handle.whole)
        members = [
            trained.members[name] if name in trained.members else branch.train(handle.whole).held_out
            for name, branch in handle.branches.items()
            if name in members_of(trained.predictor)
        ]
        margins = trained.held_out
        if not is_imbalanced(task):
            return TemperatureScaling.fit(margins, coverage, task, members)
        corrected = task.out_of_fold(lambda train, test: Priors.fit(margins[train], task.take(train))(margins[test]))
        return attrs.evolve(
            TemperatureScaling.fit(corrected, coverage, task, members), priors=Priors.fit(margins, task)
        )
