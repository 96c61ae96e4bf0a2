"""Tries many graphs on the same splits, doing once whatever they have in common.

All splits share the stateless extractions. Within a split, graphs share fitted cues, kernels and trained branches.
"""

from __future__ import annotations

import time
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import attrs
import numpy as np

from cuefusion.arrays import Array
from cuefusion.engine.evidence import first_needs
from cuefusion.engine.features import Features, extract_into_scopes
from cuefusion.engine.model import Prediction
from cuefusion.engine.problem import Problem
from cuefusion.errors import CuefusionError, DataError
from cuefusion.estimators.outline import Outline, outline
from cuefusion.graph.branch import Branch, Fusion
from cuefusion.graph.checks import check_graph
from cuefusion.runtime import progress
from cuefusion.runtime.execution import execution


@attrs.frozen(eq=False)
class Outcome:
    """What one graph said of the test samples, split after split.

    Where a sample has none of the graph's cues, the classes' training frequencies stand in, so that all graphs are
    scored on the same samples.
    """

    predicted: Array
    """Positions in the problem's classes."""
    confidence: Array
    likelihood: Array
    """The probability given to the true class."""
    place: Array
    """Where the true class came in order of margins. 1 is right."""
    answered: Array
    """Which samples had one of its cues."""
    log_probabilities: Array
    """With a column for each of the problem's classes."""
    outlines: list[Outline]
    """The model of each split."""
    seconds: list[float]
    """Of training and prediction on each split, less what earlier graphs had done already."""

    @classmethod
    def joined(cls, parts: Sequence[Outcome]) -> Outcome:
        names = ("predicted", "confidence", "likelihood", "place", "answered", "log_probabilities")
        return cls(
            **{name: np.concatenate([getattr(part, name) for part in parts]) for name in names},
            outlines=[each for part in parts for each in part.outlines],
            seconds=[each for part in parts for each in part.seconds],
        )


def outcome_of(
    test: Problem, seen: Array, frequencies: Array, answered: Array, prediction: Prediction | None
) -> Outcome:
    """From a prediction for the `answered` samples, by a model that knows the classes at the positions `seen`."""
    probabilities = np.zeros((len(answered), len(test.classes)))
    probabilities[:, seen] = frequencies / frequencies.sum()
    margins = np.where(probabilities > 0, probabilities, -np.inf)
    if prediction:
        probabilities[np.ix_(answered, seen)] = prediction.calibrated
        margins[np.ix_(answered, seen)] = prediction.margins
    ranked = np.argsort(-margins, axis=1, kind="stable")
    place = (ranked == test.labels[:, None]).argmax(axis=1) + 1
    likelihood = probabilities[np.arange(len(answered)), test.labels]
    # As logarithms, probabilities near 0 or 1 keep their order in half the memory.
    logarithms = np.log(np.maximum(probabilities, np.finfo(float).tiny)).astype(np.float32)
    return Outcome(ranked[:, 0].copy(), probabilities.max(axis=1), likelihood, place, answered, logarithms, [], [])


@attrs.frozen(eq=False)
class Results:
    outcomes: dict[Any, Outcome]
    failures: dict[Any, str]
    """For each optional graph that failed on some split, why."""


def run_trials(
    problem: Problem,
    graphs: Mapping[Any, Fusion],
    splits: Iterable[tuple[Array, Array]],
    cv: int,
    random_state: Any,
    optional: Collection[Hashable] = (),
) -> Results:
    """Train each graph on each split's first part and apply it to the second, as `FusionClassifier` would.

    The graphs are bound, and read only inputs of `problem.graph`. A split is two arrays of ascending positions.
    """
    rounds = [Round(problem.scoped(), train, test, cv, random_state) for train, test in splits]
    # Asking for every round's features together decodes each file once.
    extract_into_scopes([(each.first_needs(graphs), each.task.samples.cache) for each in rounds], problem.samples)
    done = []
    with progress.stage("Evaluating splits", len(rounds)) as advance:
        # A finished round takes its kernel matrices with it.
        one_by_one = (rounds.pop(0) for _ in range(len(rounds)))
        for results in execution().executor.each(partial(Round.run, graphs=graphs, optional=optional), one_by_one):
            done.append(results)
            advance(1)
    failures = {key: reason for results in done for key, reason in results.failures.items()}
    outcomes = {key: Outcome.joined([each.outcomes[key] for each in done]) for key in graphs if key not in failures}
    return Results(outcomes, failures)


class Round:
    """One split, and everything that has been fitted on its training part."""

    def __init__(self, problem: Problem, train: Array, test: Array, cv: int, random_state: Any) -> None:
        self.test = problem.take(test)
        self.seen, labels = np.unique(problem.labels[train], return_inverse=True)
        if len(self.seen) < 2:
            raise DataError("A split leaves fewer than two classes to train on. Each class needs several groups.")
        self.train = attrs.evolve(problem.take(train), classes=problem.classes[self.seen], labels=labels)
        try:
            self.task = self.train.task(cv, random_state)
        except DataError as error:
            raise DataError(f"The {len(train)} training samples of a split cannot be used. {error}") from error
        if not self._trainable(problem.graph):
            raise DataError("A split leaves no cue with training samples of two classes.")
        self._seconds_before: dict[Hashable, float] = {}

    def first_needs(self, graphs: Mapping[Any, Fusion]) -> list[Features]:
        needs = []
        for key, graph in graphs.items():
            # This is where bulky cues are fitted, which is part of their cost.
            start = time.perf_counter()
            if trainable := self._trainable(graph):
                needs += first_needs(trainable, self.task)
            self._seconds_before[key] = time.perf_counter() - start
        return needs

    def run(self, graphs: Mapping[Any, Fusion], optional: Collection[Hashable] = ()) -> Results:
        results = Results({}, {})
        with progress.stage("Comparing", len(graphs)) as advance:
            for key, graph in graphs.items():
                try:
                    results.outcomes[key] = self._outcome(graph, self._seconds_before.get(key, 0.0))
                except CuefusionError as error:
                    if key not in optional:
                        raise
                    results.failures[key] = str(error)
                advance(1)
        return results

    def _outcome(self, graph: Fusion, seconds: float) -> Outcome:
        start = time.perf_counter()
        model = None
        if trainable := self._trainable(graph):
            if len(list(trainable.leaves())) < len(list(graph.leaves())):
                check_graph(trainable)
            model = self.train.model(trainable, self.task)
        answered = trainable.present(self.test.samples) if trainable else np.zeros(len(self.test.labels), dtype=bool)
        frequencies = np.bincount(self.task.labels, self.task.weights)
        prediction = model.predict_samples(self.test.samples.take(answered)) if model and answered.any() else None
        outcome = outcome_of(self.test, self.seen, frequencies, answered, prediction)
        seconds += time.perf_counter() - start
        return attrs.evolve(outcome, outlines=[outline(model)] if model else [], seconds=[seconds])

    def _trainable(self, node: Any) -> Any:
        """A branch or fusion without the cues that fewer than two classes have in this split; None if that is all."""
        if isinstance(node, Branch):
            return node if len(np.unique(self.task.labels[node.present(self.task.samples)])) > 1 else None
        branches = {name: kept for name, child in node.branches.items() if (kept := self._trainable(child))}
        return attrs.evolve(node, branches=branches) if branches else None
