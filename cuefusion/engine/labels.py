"""Reads and checks the labels, groups and weights that come with the samples."""

import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from cuefusion.arrays import Array
from cuefusion.errors import DataError, listing
from cuefusion.samples.frames import as_pandas
from cuefusion.samples.views import unmasked

Fit = TypeVar("Fit", bound=Callable[..., Any])

_MOST_WEIGHTS = 10


def refusing_weights_as_groups(fit: Fit) -> Fit:
    """scikit-learn's `fit` takes weights third, where ours takes groups. Only a keyword can tell if they look alike."""

    @wraps(fit)
    def checked(self: Any, *given: Any, **named: Any) -> Any:
        if len(given) == 3 and "sample_weight" not in named and _may_be_weights(np.ravel(given[2]), given[1]):
            raise DataError(
                "The third argument of fit holds a few positive numbers in no order, which may be groups or weights. "
                "Give it as groups= or as sample_weight=."
            )
        return fit(self, *given, **named)

    return cast(Fit, checked)


def _may_be_weights(values: Array, labels: Any) -> bool:
    """Groups are many, count from 0, come in runs or in turn, or each lie within a class."""
    if values.dtype.kind not in "iuf" or not (values > 0).all() or len(values) != np.size(labels):
        return False
    sizes, classes = np.unique(values, return_counts=True)[1], pd.factorize(np.ravel(labels))[0]
    if not 1 < (count := len(sizes)) <= _MOST_WEIGHTS:
        return False
    changes_by_chance = len(values) - sizes @ sizes / len(values)
    in_runs = np.count_nonzero(np.diff(values)) <= max(count - 1, 0.6 * changes_by_chance)
    in_turn = np.array_equal(values[count:], values[:-count])
    within_classes = classes.max(initial=0) + 1 < count == np.unique([values, classes], axis=1).shape[1]
    return not (in_runs or in_turn or within_classes)


def numbered_groups(groups: Any, count: int) -> Array:
    """Groups numbered from 0. Without any, each sample is its own."""
    if groups is None:
        return np.arange(count)
    groups = np.asarray(_without_blanks(groups, "groups"))
    _check_count(groups, "groups", count)
    if groups.dtype.kind == "f" and (groups % 1).any():
        raise DataError(
            "The groups have fractions, as weights would. Give a classifier its weights as sample_weight=, or name the "
            "groups by whole numbers or by text."
        )
    return np.unique(groups.astype(str) if groups.dtype == object else groups, return_inverse=True)[1]


def checked_labels(labels: Any, count: int) -> Array:
    if labels is None:
        raise DataError("Training requires y to be passed, but the target y is None.")
    try:
        labels = column_or_1d(_without_blanks(labels, "labels"), warn=True)
        _check_count(labels, "labels", count)
        if labels.dtype == object and not isinstance(labels[0], str):
            labels = np.array(labels.tolist())
        with warnings.catch_warnings():
            # Many classes with few samples each is a normal task here, not a sign of regression.
            warnings.filterwarnings("ignore", "The number of unique classes")
            check_classification_targets(labels)
    except (TypeError, ValueError) as error:
        raise DataError(str(error)) from error
    return labels


def _without_blanks(values: Any, name: str) -> Any:
    values = unmasked(as_pandas(values))
    # As objects, because among text numpy would turn NaN into "nan".
    if len(blank := np.flatnonzero(pd.isna(np.asarray(values, object if isinstance(values, list | tuple) else None)))):
        raise DataError(f"The {name} are None or NaN in rows {listing(blank)}.")
    return values


def _check_count(values: Array, name: str, count: int) -> None:
    if values.shape != (count,):
        raise DataError(f"There are {count} samples, but the {name} have shape {values.shape}.")


def checked_weights(weights: Any, count: int) -> Array:
    if weights is None:
        return np.ones(count)
    try:
        weights = np.asarray(weights, dtype=float)
    except (TypeError, ValueError) as error:
        raise DataError(f"sample_weight must be numbers: {error}") from error
    _check_count(weights, "weights in sample_weight", count)
    if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise DataError("sample_weight must be finite and not negative, with at least one weight that is not zero.")
    return weights
