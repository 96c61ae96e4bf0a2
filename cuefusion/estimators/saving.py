"""Finds out before the long work whether a model could be saved after it."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import attrs
import numpy as np
from sklearn.base import clone

from cuefusion.arrays import Array, earlier_equals
from cuefusion.contracts.component import Component, setting_fields
from cuefusion.contracts.reading import parts_of
from cuefusion.contracts.registry import registry
from cuefusion.contracts.walk import find_all
from cuefusion.errors import CuefusionError
from cuefusion.estimators.estimator import GraphEstimator
from cuefusion.graph.branch import Fusion
from cuefusion.persistence.model_file import check_savable
from cuefusion.runtime import progress
from cuefusion.samples.views import Views

_CLASSES_TRIED, _SAMPLES_OF_A_CLASS = 3, 6


def refuse_if_unsavable(estimator: GraphEstimator, views: Views, labels: Array | None) -> None:
    """Only a fit shows what a plugin's component will keep, so any that learns is tried on a few samples."""
    graph = estimator.as_fusion(views)
    check_savable(graph)
    kinds = [kind for name in views.views for _, kind in parts_of(views.view(name))]
    if not _learns_in_a_plugin([graph, kinds]):
        return
    rows = _few_rows(np.zeros(len(views)) if labels is None else labels)
    for tried in _trials(graph.bound(views.views)):
        trial: Any = clone(estimator).set_params(
            branches=tried.branches, integrator=tried.integrator, recipes=None, cv=2, scheduler=None
        )
        # What fails on so few samples may well work on all, and if not, the training will say so.
        with warnings.catch_warnings(action="ignore"), progress.watching(None), suppress(CuefusionError):
            trial.fit(views[rows], None if labels is None else labels[rows], groups=np.arange(len(rows)))
        check_savable(getattr(trial, "model_", None))


def _trials(graph: Fusion) -> Iterator[Fusion]:
    """The graph, and then such branches alone, since a fusion need not keep one that did badly on a few samples."""
    yield graph
    leaves = [leaf for _, leaf in graph.leaves()]
    yield from (Fusion({"alone": leaf}) for leaf in leaves if len(leaves) > 1 and _learns_in_a_plugin(leaf))


def _learns_in_a_plugin(root: object) -> bool:
    def is_foreign(cls: type) -> bool:
        return getattr(registry().entry_of(cls), "distribution", None) != "cuefusion"

    classes = {type(component) for component in find_all(Component, root)}
    return any(is_foreign(cls) and len(attrs.fields(cls)) > len(setting_fields(cls)) for cls in classes)


def _few_rows(labels: Array) -> Array:
    _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:_CLASSES_TRIED]
    return np.flatnonzero(np.isin(codes, commonest) & (earlier_equals(codes) < _SAMPLES_OF_A_CLASS))
