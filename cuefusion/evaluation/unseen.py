"""Test labels that training never saw. No model can give them, so they are never scored without a word."""

from collections.abc import Sequence

import numpy as np

from cuefusion.arrays import Array
from cuefusion.errors import DataError, unknown_labels, warn


def with_test_labels(training: Array, test: Array) -> tuple[Array, Array]:
    """The classes of both, and the positions among them of the training labels and then the test labels."""
    # Joining text and numbers would turn both into text.
    if not set(test.tolist()) & set(training.tolist()):
        raise _nothing_known(test, training)
    return np.unique(np.concatenate([training, test]), return_inverse=True)


def unseen_classes(trained: Sequence[Array], tested: Sequence[Array]) -> Array:
    """The classes that are tested only by splits that did not train on them, from each split's two sets of labels."""
    return np.setdiff1d(np.concatenate(tested), np.concatenate(list(map(np.intersect1d, trained, tested))))


def check_unseen(classes: Array, unseen: Array, tested: Array, trained: Array) -> None:
    """Warn of unseen classes, or refuse if no other is tested. The last three are positions in `classes`."""
    if np.isin(tested, unseen).all():
        raise _nothing_known(classes[np.setdiff1d(tested, trained)], classes[trained])
    if len(unseen):
        warn(f"{unknown_labels(classes[unseen], np.delete(classes, unseen))} Those samples count as mistakes.")


def _nothing_known(test: Array, training: Array) -> DataError:
    unknown, known = np.unique(test).tolist(), np.unique(training).tolist()
    types = (
        " One side has text, and the other numbers." if isinstance(unknown[0], str) != isinstance(known[0], str) else ""
    )
    return DataError(f"The test labels are none of the training labels. {unknown_labels(unknown, known)}{types}")
