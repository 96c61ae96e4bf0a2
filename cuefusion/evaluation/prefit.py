"""Scores a fitted model as it stands, and each cue that it can ask alone. Nothing is trained."""

from typing import Any

import attrs
import numpy as np
from scipy.stats import hypergeom

from cuefusion.arrays import Array, blocks
from cuefusion.contracts.abilities import members_of
from cuefusion.contracts.reading import read_sources
from cuefusion.contracts.samples import Samples
from cuefusion.contracts.walk import find_all
from cuefusion.engine.classes import Classes
from cuefusion.engine.column_names import named_as_trained
from cuefusion.engine.features import Features, extract_together
from cuefusion.engine.labels import checked_labels, checked_weights, numbered_groups
from cuefusion.engine.model import Model, Prediction
from cuefusion.engine.problem import Problem
from cuefusion.errors import DataError, listing, warn
from cuefusion.estimators.outline import outline
from cuefusion.evaluation.contenders import Key
from cuefusion.evaluation.trials import Outcome, Results, outcome_of
from cuefusion.evaluation.unseen import with_test_labels
from cuefusion.graph.branch import Fusion
from cuefusion.graph.checks import check_missing
from cuefusion.runtime import progress
from cuefusion.runtime.threads import parallel_map
from cuefusion.samples.views import Views

_ROWS_AT_ONCE = 256
_TOO_GOOD = 0.001


def cohort(model: Model, views: Views, y: Any, groups: Any, weights: Any) -> Problem:
    """Labelled samples, read as `predict` reads them. Its classes are the model's and any others among the labels."""
    views.check_order(labels=y, groups=groups, weights=weights)
    views = named_as_trained(views, model.kinds, model.column_names)
    counted = (weights := checked_weights(weights, len(views))) > 0
    # A view that no sample has comes without data, but the search for copies looks at every view.
    sources = {
        input: attrs.evolve(source, data=[None] * len(views)) if source.data is None else source
        for input, source in read_sources(views, model.kinds).items()
    }
    samples = Samples(sources, np.flatnonzero(counted))
    if not (present := model.graph.present(samples)).all():
        raise DataError(f"Rows {listing(samples.rows[~present])} have no cue at all, so nothing can be said of them.")
    check_missing(model.graph, samples)
    classes, labels = with_test_labels(model.classes, checked_labels(y, len(views))[counted])
    groups = numbered_groups(views.groups if groups is None else groups, len(views))[counted]
    return Problem(model.graph, Classes(), samples, classes, labels[len(model.classes) :], groups, weights[counted])


def positions_of(model: Model, problem: Problem) -> Array:
    """Where the model's classes are among the problem's."""
    return np.searchsorted(problem.classes, model.classes)


def apply_model(model: Model, problem: Problem, chosen: str) -> Results:
    """What the model, which is named `chosen`, and its cues say. The problem's graph is the model's innermost."""
    drawn, graph, fitted = outline(model), model.graph, model.integrator
    while len(graph.branches) == 1 and isinstance(inner := next(iter(graph.branches.values())), Fusion):
        (name,) = graph.branches
        drawn, graph, fitted = drawn.branches[name], inner, members_of(fitted).get(name)  # type: ignore[assignment]
    members = {name: member for name, member in members_of(fitted).items() if name in graph.branches}
    seen, features = positions_of(model, problem), list(find_all(Features, model.integrator))
    # The training frequencies are not saved. The cohort's own flatter a missing cue, and so no gain.
    frequencies = np.bincount(problem.labels, problem.weights, minlength=len(problem.classes))[seen] + 1e-9
    wrong = np.zeros(len(problem.labels), dtype=bool)

    def run(block: slice) -> dict[Key, Outcome]:
        part = problem.take(np.arange(len(problem.labels))[block]).scoped()
        with progress.watching(None):
            extract_together(features, part.samples)
            fused = model.predict_samples(part.samples)
            said = {Key("cue", name): _alone(model, member.margins(part.samples)) for name, member in members.items()}
        if len(graph.branches) == 1:
            said = {Key("cue", *graph.branches): (np.ones(len(part.labels), dtype=bool), fused)}
        said[Key("fusion", chosen)] = np.ones(len(part.labels), dtype=bool), fused
        wrong[block] = seen[fused.margins.argmax(axis=1)] != part.labels
        advance(len(part.labels))
        return {key: outcome_of(part, seen, frequencies, *answer) for key, answer in said.items()}

    with progress.stage("Predicting", len(problem.labels)) as advance:
        parts = parallel_map(run, blocks(len(problem.labels), _ROWS_AT_ONCE))
    _check_not_too_good(wrong, ~model.held_out.correct)
    outcomes = {key: Outcome.joined([part[key] for part in parts]) for key in parts[0]}
    return Results({key: attrs.evolve(outcome, outlines=[drawn]) for key, outcome in outcomes.items()}, {})


def _check_not_too_good(wrong: Array, wrong_held_out: Array) -> None:
    """Training samples show in their errors, by Fisher's exact test. Digests of them in a model could be guessed."""
    errors = wrong.sum() + wrong_held_out.sum()
    if hypergeom.cdf(wrong.sum(), len(wrong) + len(wrong_held_out), errors, len(wrong)) < _TOO_GOOD:
        warn(
            f"The model errs on {wrong.mean():.1%} of these samples, but on {wrong_held_out.mean():.1%} of those that "
            "its training held out. If it was trained on these, or on copies of them, the figures are far too good."
        )


def _alone(model: Model, margins: Array) -> tuple[Array, Prediction | None]:
    """Which samples a cue answers, and how. Its probabilities, at the model's temperature, serve only to rank."""
    answered = np.asarray(~np.isnan(margins).all(axis=1))
    if not answered.any():
        return answered, None
    margins, coverage = np.asarray(margins[answered], dtype=np.float64), np.ones(answered.sum())
    margins = np.where(np.isnan(margins), np.nanmin(margins, axis=1, keepdims=True) - 1, margins)
    return answered, Prediction(margins, model.calibration(margins, coverage), coverage)
