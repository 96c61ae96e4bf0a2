"""Matches the classes of an estimator that is already fitted with those of the data, by their labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from cuefusion.api import Array, DataError, GraphError, listing, warn
from cuefusion_builtin.foreign import thawed


def check_frozen(frozen: Any, classes: Sequence[Any] | None = None) -> None:
    """Refuse one that is not fitted or, given the data's classes, was fitted on other labels."""
    title = f"The frozen {type(thawed(frozen)).__name__}"
    try:
        check_is_fitted(frozen)
    except NotFittedError:
        raise GraphError(f"{title} is not fitted. Fit it first, or give it without FrozenEstimator.") from None
    if classes is None or len(classes) == 1:
        return
    as_cue = "To learn from its scores, give it as the cue: Branch(FrozenEstimator(...))."
    if not hasattr(frozen, "classes_"):
        raise GraphError(f"{title} is no classifier. {as_cue}")
    own = np.asarray(frozen.classes_).tolist()
    if unknown := [label for label in classes if label not in own]:
        if any(label not in classes for label in own):
            theirs, ours = (listing(map(repr, labels)) for labels in (own, classes))
            raise DataError(f"{title} has the labels {theirs}, but the data has {ours}. Use its labels. {as_cue}")
        warn(f"{title} never saw the labels {listing(map(repr, unknown))}, so only other branches can find them.")


def columns_for(frozen: Any, classes: Sequence[Any]) -> list[list[int]]:
    """For each class, the positions of its labels among the estimator's. A tree's node has several to a class."""
    if not hasattr(frozen, "classes_"):
        return [[0]]
    own = np.asarray(frozen.classes_).tolist()
    return [[own.index(label) for label in _labels(each) if label in own] for each in classes]


def _labels(members: Any) -> list[Any]:
    return [label for each in members for label in _labels(each)] if isinstance(members, tuple) else [members]


def margins_from(frozen: Any, scores: Array, columns: list[list[int]]) -> Array:
    """Each class's best score. A class that the estimator never saw gets the mean, which is neither for nor against."""
    scores = np.asarray(scores, dtype=np.float64).reshape(len(scores), -1)
    if scores.shape[1] == 1 and hasattr(frozen, "classes_"):
        scores = scores * [-1, 1]
    return np.column_stack([scores[:, own].max(axis=1) if own else scores.mean(axis=1) for own in columns])
