"""The one rule for test labels that training never saw. No model can give them, so they never pass without a word."""

import numpy as np

from cuefusion.arrays import Array
from cuefusion.errors import DataError, unknown_labels, warn


def check_types(test: Array, training: Array) -> None:
    """Refuse text against numbers, which can never be equal."""
    if {isinstance(label, str) for label in test[:1].tolist() + training[:1].tolist()} == {True, False}:
        sentence = unknown_labels(np.unique(test), np.unique(training))
        raise DataError(
            f"The test labels are none of the training labels. {sentence} One side has text, and the other numbers."
        )


def seen_labels(test: Array, training: Array, consequence: str = "Those samples count as mistakes.") -> Array:
    """Which test labels training saw. A warning names the others, since a fold can hold nothing else."""
    check_types(test, training)
    if not (seen := np.isin(test, training)).all():
        warn(f"{unknown_labels(np.unique(test[~seen]), np.unique(training))} {consequence}")
    return seen
