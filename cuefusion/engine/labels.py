"""Reads and checks the labels, groups and weights that come with the samples."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from cuefusion.arrays import Array
from cuefusion.errors import DataError, listing
from cuefusion.samples.views import unmasked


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
    values = unmasked(values)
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
