"""Puts a separate test set below the training data, so that it can be treated as rows of one problem."""

from typing import Any

import attrs
import numpy as np
from scipy import sparse

from cuefusion.arrays import Batch, concatenate
from cuefusion.contracts.input_kind import Source
from cuefusion.contracts.reading import read_sources
from cuefusion.contracts.samples import Samples
from cuefusion.engine.column_names import named_as_trained
from cuefusion.engine.labels import checked_labels, checked_weights, numbered_groups
from cuefusion.engine.problem import Problem
from cuefusion.errors import DataError, listing
from cuefusion.evaluation.unseen import with_test_labels
from cuefusion.graph.checks import check_missing
from cuefusion.samples.views import Views, as_views


def appended(
    problem: Problem, views: Views, groups: Any, X: Any, y: Any, test_groups: Any = None, weights: Any = None
) -> Problem:
    """The problem that was posed on `views` and `groups`, followed by test data that is read as `predict` reads it."""
    test = named_as_trained(as_views(X), problem.kinds, problem.column_names)
    test.check_order(labels=y, groups=test_groups, weights=weights)
    counted = (weights := checked_weights(weights, len(test))) > 0
    if test.value_range not in (None, views.value_range):
        raise DataError(f"The test set's value_range must be that of the training set, {views.value_range}.")
    known, new = problem.samples.sources, read_sources(test, problem.kinds)
    sources = {input: _joined(known[input], new[input]) for input in known}
    added = len(views) + np.flatnonzero(counted)
    samples = Samples(sources, np.concatenate([problem.samples.rows, added]))
    if not (present := problem.graph.present(Samples(sources, added))).all():
        raise DataError(f"The test rows {listing(added[~present] - len(views))} have no cue at all.")
    check_missing(problem.graph, samples)

    classes, labels = with_test_labels(problem.classes[problem.labels], checked_labels(y, len(test))[counted])

    groups, test_groups = (
        views.groups if groups is None else groups,
        test.groups if test_groups is None else test_groups,
    )
    numbers = np.concatenate(
        [numbered_groups(groups, len(views)), len(views) + numbered_groups(test_groups, len(test))]
    )
    if groups is not None and test_groups is not None:
        numbers = numbered_groups(np.concatenate([groups, test_groups]), len(numbers))
    return attrs.evolve(
        problem,
        samples=samples,
        classes=classes,
        labels=labels,
        groups=numbers[samples.rows],
        weights=np.append(problem.weights, weights[counted]),
    )


def _joined(known: Source, new: Source) -> Source:
    data = _blank_like(known.data, len(new.present)) if new.data is None else new.data
    if sparse.issparse(data) != sparse.issparse(known.data):
        data = data.toarray() if sparse.issparse(data) else sparse.csr_array(data)
    return attrs.evolve(known, data=concatenate([known.data, data]), present=np.append(known.present, new.present))


def _blank_like(data: Batch, count: int) -> Batch:
    return [None] * count if isinstance(data, list) else sparse.csr_array((count, data.shape[1]), dtype=data.dtype)
