"""What learners with a machine for each class against the rest have in common. Two classes need only one."""

from collections.abc import Callable

import numpy as np

from cuefusion.api import Array, Task, parallel_map


def machine_classes(task: Task) -> Array:
    return np.arange(1 if task.n_classes == 2 else 0, task.n_classes)


def held_out_by_class(margins_of: Callable[[int, Array], Array], task: Task) -> Array:
    """Out-of-fold margins from `margins_of(label, test)`, for each machine whose training samples are of both signs."""

    def hold_out(train: Array, test: Array) -> Array:
        counts = np.bincount(task.labels[train], minlength=task.n_classes)
        labels = [label for label in machine_classes(task) if 0 < counts[label] < len(train)]
        margins = np.full((task.n_classes, len(test)), np.nan)
        for label, values in zip(labels, parallel_map(lambda label: margins_of(label, test), labels), strict=True):
            margins[label] = values
        return margins.T

    return completed(task.out_of_fold(hold_out))


def completed(margins: Array) -> Array:
    """(samples, classes) margins, with the column that has no machine of its own filled in."""
    if margins.shape[1] == 2:
        margins[:, 0] = -margins[:, 1]
    return margins
