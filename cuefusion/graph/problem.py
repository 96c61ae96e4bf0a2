"""Reads and checks the arguments of `fit`, and poses them as a task for a graph."""

from __future__ import annotations

import warnings
from typing import Any

import attrs
import numpy as np
import pandas as pd
from sklearn.utils import check_random_state, column_or_1d
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets

from cuefusion.arrays import Array
from cuefusion.data.layouts import Input, Layout, learn_layout
from cuefusion.data.sources import Source, as_views, read_sources, view_title
from cuefusion.data.views import Views, unmasked
from cuefusion.errors import DataError, GraphError, listing
from cuefusion.graph.branch import Branch, Fusion
from cuefusion.graph.checks import check_graph, check_inputs, check_missing
from cuefusion.graph.fits import with_landmarks_if_needed
from cuefusion.graph.folds import assign_folds
from cuefusion.graph.samples import Samples
from cuefusion.graph.store import Store
from cuefusion.graph.task import Task


@attrs.frozen(eq=False)
class Problem:
    """A checked graph, and the labelled samples that have at least one of its cues."""

    graph: Fusion
    layouts: dict[Input, Layout]
    samples: Samples
    classes: Array
    labels: Array
    groups: Array

    @classmethod
    def pose(cls, graph: Fusion, data: Any, labels: Any, groups: Any = None) -> Problem:
        views = as_views(data)
        views.check_order(labels=labels, groups=groups)
        graph, layouts, samples = connect(graph, views)
        labels = checked_labels(labels, len(views))
        groups = numbered_groups(views.groups if groups is None else groups, len(views))
        usable = having_a_cue(graph, samples)
        classes, numbered = np.unique(labels[usable], return_inverse=True)
        if len(classes) < 2:
            raise DataError(
                f"Training needs at least two classes, but there is only one class: {listing(classes)}. "
                "To learn what one class looks like, use FusionDetector."
            )
        return cls(graph, layouts, samples.take(usable), classes, numbered, groups[usable])

    def take(self, rows: Array) -> Problem:
        """Some samples, by mask or ascending positions. What has been extracted is shared with this problem."""
        return attrs.evolve(self, samples=self.samples.take(rows), labels=self.labels[rows], groups=self.groups[rows])

    def task(self, cv: int, class_weight: Any, random_state: Any) -> Task:
        if not isinstance(cv, int | np.integer) or cv < 2:
            raise GraphError(f"cv is the number of inner folds, at least 2, and cannot be {cv!r}.")
        seed = int(check_random_state(random_state).randint(2**31 - 1))
        groups = np.unique(self.groups, return_inverse=True)[1]
        if len(np.unique(groups * len(self.classes) + self.labels)) == len(np.unique(self.labels)):
            unit = "group" if groups.max() + 1 < len(groups) else "sample"
            raise DataError(f"Every class has only one {unit}, so none can be held out to weigh the cues.")
        weights = self._weights(class_weight)
        folds = assign_folds(self.labels, groups, cv, seed)
        task = Task(self.samples, self.labels, tuple(self.classes.tolist()), weights, folds, groups, seed)
        return with_landmarks_if_needed(task, self.graph)

    def _weights(self, class_weight: Any) -> Array:
        if isinstance(class_weight, dict):
            numbers = {label: number for number, label in enumerate(self.classes.tolist())}
            if unknown := [repr(label) for label in class_weight if label not in numbers]:
                raise DataError(f"class_weight names {listing(unknown)}, but the classes are {listing(numbers)}.")
            class_weight = {numbers[label]: weight for label, weight in class_weight.items()}
        elif class_weight not in (None, "balanced"):
            raise GraphError(f"class_weight is None, 'balanced' or a dict, not {class_weight!r}.")
        weights = compute_sample_weight(class_weight, self.labels)
        if not (weights > 0).all() or not np.isfinite(weights).all():
            raise GraphError("Every class weight must be a positive number.")
        return weights


def connect(graph: Fusion, views: Views) -> tuple[Fusion, dict[Input, Layout], Samples]:
    """Check a graph, bind its branches to the views, and check that each can read what it is given."""
    check_graph(graph)
    graph = graph.bound(views.views)
    inputs = dict.fromkeys(branch.input for _, branch in graph.leaves())
    if absent := [input.view for input in inputs if views[input.view] is None]:
        raise DataError(f"No training sample has the view {listing(absent)}.")
    layouts = {
        input: learn_layout(views[input.view], input.columns, view_title(input.view), views.value_range)
        for input in inputs
    }
    sources = read_sources(views, layouts)
    graph = graph.with_leaves(lambda branch: _suited(branch, sources[branch.input]))
    check_inputs(graph, layouts)
    samples = Samples(Store(sources), np.arange(len(views)))
    check_missing(graph, samples)
    return graph, layouts, samples


def having_a_cue(graph: Fusion, samples: Samples) -> Array:
    if not (usable := graph.present(samples)).all():
        warnings.warn(f"Rows {listing(samples.rows[~usable])} have no cue at all and are left out.", stacklevel=4)
    return usable


def _suited(branch: Branch, source: Source) -> Branch:
    cue = branch.cue.suited_to(source.data[int(source.present.argmax())])
    return attrs.evolve(branch, cue=cue.non_negative() if branch.kernel and branch.kernel.needs_non_negative else cue)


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
