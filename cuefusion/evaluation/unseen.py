"""Test labels that training never saw, over the splits of an evaluation."""

from collections.abc import Sequence

import numpy as np

from cuefusion.arrays import Array
from cuefusion.engine.unseen import check_types, seen_labels
from cuefusion.errors import DataError, unknown_labels


def with_test_labels(training: Array, test: Array) -> tuple[Array, Array]:
    """The classes of both, and the positions among them of the training labels and then the test labels."""
    check_types(test, training)  # Joining text and numbers would turn both into text.
    return np.unique(np.concatenate([training, test]), return_inverse=True)


def unseen_classes(trained: Sequence[Array], tested: Sequence[Array]) -> Array:
    """The classes that are tested only by splits that did not train on them, from each split's two sets of labels."""
    return np.setdiff1d(np.concatenate(tested), np.concatenate(list(map(np.intersect1d, trained, tested))))


def check_unseen(classes: Array, unseen: Array, tested: Array, trained: Array) -> None:
    """Name unseen classes, or refuse if nothing else is left to compare. The last three are positions in `classes`."""
    if np.isin(tested, unseen).all():
        sentence = unknown_labels(classes[np.setdiff1d(tested, trained)], classes[trained])
        raise DataError(f"The test labels are none of the training labels. {sentence}")
    seen_labels(classes, np.delete(classes, unseen))
