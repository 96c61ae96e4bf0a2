"""Compares a model with each of its cues, and with the other ways to fuse them, on the same splits."""

from collections.abc import Iterable, Sequence
from typing import Any

import attrs
import numpy as np

from cuefusion.contracts.component import is_frozen, name_of
from cuefusion.engine.classes import Classes
from cuefusion.engine.copies import find_copies, grouped_sets
from cuefusion.engine.problem import Problem
from cuefusion.errors import DataError, GraphError, warn
from cuefusion.estimators.classifier import FusionClassifier
from cuefusion.estimators.detector import FusionDetector
from cuefusion.evaluation.appending import appended
from cuefusion.evaluation.contenders import Contenders, contenders, innermost
from cuefusion.evaluation.prefit import apply_model, cohort, positions_of
from cuefusion.evaluation.results import Figures
from cuefusion.evaluation.scoring import score_trials
from cuefusion.evaluation.splits import Splits, dealt_splits, given_splits, row_mask
from cuefusion.evaluation.trials import run_trials
from cuefusion.evaluation.unseen import check_unseen, unseen_classes
from cuefusion.samples.views import as_views


def compare(
    X: Any,
    y: Any,
    model: FusionClassifier | None,
    *,
    groups: Any,
    weights: Any,
    cv: Any,
    test: Any,
    integrators: Iterable[Any] | None,
    names: Sequence[object] | None,
) -> Figures:
    """The figures behind `cuefusion.evaluate`, which documents the arguments and has their defaults."""
    if is_frozen(model):
        model, cv = model.estimator, "prefit"  # type: ignore[union-attr]
    _check_model(X, model)
    model = model or FusionClassifier()
    views = model._views(X)
    if prefit := isinstance(cv, str) and cv == "prefit":
        _check_prefit(model, test, integrators)
    elif hasattr(model, "model_"):
        warn(
            "The model is already fitted, but only its settings are used: it is retrained on each split of this data. "
            'To score it as it stands, give cv="prefit".'
        )
    if isinstance(test, tuple) and test:
        test = as_views(test[0]), *test[1:]  # An iterator can be read only once.
    if isinstance(test, tuple) and len(test) not in (2, 3, 4):
        raise GraphError(
            f"A test set is (X, y), with any groups and weights after those, not a tuple of {len(test)} items."
        )
    count = len(views) + (len(test[0]) if isinstance(test, tuple) else 0)
    if names is not None and len(names) != count:
        raise DataError(f"There are {count} samples, but {len(names)} names.")
    with model._working():
        if prefit:
            problem = cohort(model.model_, views, y, groups, weights)
        else:
            problem = model._problem(Classes(model.class_weight), views, y, groups, weights)
        if isinstance(test, tuple):
            problem, test = appended(problem, views, groups, *test), slice(len(views), None)
        problem = attrs.evolve(problem, graph=innermost(problem.graph))
        chosen = name_of(problem.graph.integrator)
        field = Contenders(chosen) if prefit else contenders(problem.graph, problem.samples, integrators)
        copies = find_copies(problem.graph, problem.samples, problem.labels)
        problem = problem.with_copies_grouped(copies, always=True)
        duplicates = grouped_sets(copies, problem.groups)
        if prefit:
            nothing = np.array([], dtype=np.intp)
            splits = Splits([(nothing, np.arange(len(problem.labels)))], nothing)
            trained = [positions_of(model.model_, problem)]
        else:
            splits = _splits(problem, count, cv, test, model.random_state)
            trained = [problem.labels[train] for train, _ in splits.pairs]
        tested = [problem.labels[held] for _, held in splits.pairs]
        unseen = unseen_classes(trained, tested)
        # In folds dealt from one set, it is a class of one group and no mismatch. The result's note is enough.
        if test is not None or not isinstance(cv, int | np.integer):
            check_unseen(problem.classes, unseen, np.concatenate(tested), trained[0])
        if prefit:
            results = apply_model(model.model_, problem, chosen)
        else:
            results = run_trials(problem, field.graphs, splits.pairs, model.cv, model.random_state, field.optional)
        balanced = model.class_weight == "balanced"
        return score_trials(
            problem, field, splits, results, duplicates, names, unseen, balanced=balanced, prefit=prefit
        )


def _check_model(X: Any, model: Any) -> None:
    if hasattr(type(X), "fit"):  # A DataFrame has its columns as attributes.
        raise GraphError("The order of the arguments is evaluate(X, y, model).")
    if isinstance(model, FusionDetector):
        raise GraphError(
            "evaluate compares classifiers. To judge a FusionDetector, give its score_samples on labelled samples to "
            "scikit-learn's roc_auc_score, with the normal ones as the positive class."
        )
    if not isinstance(model, FusionClassifier | None):
        raise GraphError(f"In evaluate(X, y, model), the model must be a FusionClassifier, not {type(model).__name__}.")


def _check_prefit(model: FusionClassifier, test: Any, integrators: Iterable[Any] | None) -> None:
    if not hasattr(model, "model_"):
        raise GraphError('cv="prefit" scores a fitted model, so give one as `model`.')
    if test is not None:
        raise GraphError('cv="prefit" scores all of X, so give the test samples as X and y, without `test`.')
    if list(integrators or ()):
        raise GraphError('cv="prefit" trains nothing, so it cannot try other integrators.')


def _splits(problem: Problem, count: int, cv: Any, test: Any, random_state: Any) -> Splits:
    if test is not None:
        mask = row_mask(test, count)
        return given_splits(problem, [(~mask, mask)], count)
    if isinstance(cv, int | np.integer):
        return dealt_splits(problem, int(cv), random_state)
    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise GraphError(f'cv is a number of folds, a splitter, (train, test) pairs or "prefit", not {cv!r}.')
    if hasattr(cv, "split"):
        # Splitters that take no groups warn when given some.
        takes_groups = hasattr(cv, "get_metadata_routing") and cv.get_metadata_routing().consumes("split", ["groups"])
        rows = problem.samples.rows
        pairs = cv.split(rows, problem.labels, problem.groups if takes_groups else None)
        cv = [(rows[train], rows[held]) for train, held in pairs]
    return given_splits(problem, cv, count)
