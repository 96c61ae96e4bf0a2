"""Reads and checks the labels and the groups that come with the samples."""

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
