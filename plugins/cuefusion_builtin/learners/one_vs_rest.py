"""What learners with a machine for each class against the rest have in common. Two classes need only one."""

import numpy as np

from cuefusion.api import Array, Task


def machine_classes(task: Task) -> Array:
    return np.arange(1 if task.n_classes == 2 else 0, task.n_classes)


def completed(margins: Array) -> Array:
    """(samples, classes) margins, with the column that has no machine of its own filled in."""
    if margins.shape[1] == 2:
        margins[:, 0] = -margins[:, 1]
    return margins
