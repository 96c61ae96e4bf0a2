"""Checks the labels and groups that were read, and makes those of two parts agree."""

import unicodedata
from collections import Counter
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from cuefusion.arrays import Array
from cuefusion.data.dataset import Dataset, plain_name
from cuefusion.errors import DataError, listing, warn


def grouped_by_id(dataset: Dataset) -> Dataset:
    """Rows with one id are of one thing, so a fold that tested on some of them must not train on the others."""
    groups = [key or f"row {row + 1}" for row, key in enumerate(dataset.ids)]
    if dataset.groups is not None or not (repeated := [key for key, count in Counter(groups).items() if count > 1]):
        return dataset
    warn(f"These ids repeat, so the rows of each are a group that no fold splits: {listing(repeated)}.")
    return attrs.evolve(dataset, groups=np.array(groups))


def with_labels_like(test: Dataset, training: Array | None) -> Dataset:
    """The test part with training's spelling of the labels: one format has 1.0 or TRUE where another has 1."""
    if training is None or test.labels is None or "U" not in (training.dtype.kind, test.labels.dtype.kind):
        return test

    def meaning(label: Any) -> float | str:
        try:
            return float(label)
        except ValueError:
            return {"true": 1, "false": 0}.get(label.lower(), label)

    known = np.unique(training)
    classes = {meaning(label): label for label in known}
    if training.dtype.kind == test.labels.dtype.kind:
        if len(classes) < len(known):
            return test  # Training has 1 and 1.0 as classes apart.
    elif unknown := [label for label in np.unique(test.labels) if meaning(label) not in classes]:
        raise DataError(
            f"One part's labels are text and the other's are numbers, and the test labels {listing(unknown)} match "
            f"none of {listing(classes.values())}. Write them alike in both."
        )
    return attrs.evolve(test, labels=np.array([classes.get(meaning(label), label) for label in test.labels]))


def with_labels(dataset: Dataset, paths: list[Path]) -> Dataset:
    if dataset.labels is None:
        raise DataError(
            f"There are no labels in {listing(paths, 3)}. Give a folder for each class, or name the column of labels "
            "with --label; --label -1 is the last column."
        )
    classes = set(map(str, dataset.labels))
    dataset = dataset.without(_blank(dataset.labels), "have no label")
    plain = {label: plain_name(unicodedata.normalize("NFKC", label)).rstrip(".,;") for label in classes}
    spellings = Counter(plain.values())
    if alike := sorted(label for label in classes if spellings[plain[label]] > 1):
        warn(f"These labels differ only in case or spacing or the like, yet are classes apart: {listing(alike)}.")
    if dataset.groups is not None and (blank := _blank(dataset.groups)).any():
        raise DataError(f"These samples have no group: {listing(dataset.take(blank).ids)}.")
    return dataset


def _blank(values: Any) -> Any:
    return values == "" if values.dtype.kind == "U" else np.isnan(values)
