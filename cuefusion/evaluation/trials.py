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

from cuefusion import progress
from cuefusion.arrays import Array
from cuefusion.cluster import cluster_map
from cuefusion.components.component import fingerprint
from cuefusion.errors import CuefusionError, DataError
from cuefusion.graph.branch import Branch, Fusion
from cuefusion.graph.checks import check_graph
from cuefusion.graph.fits import Fits
from cuefusion.graph.handles import BranchHandle, FusionHandle, Handle
from cuefusion.graph.model import Model
from cuefusion.graph.probes import Features
from cuefusion.graph.problem import Problem
from cuefusion.graph.summary import Outline, outline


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
    answered: Array
    """Which samples had one of its cues."""
    outlines: list[Outline]
    """The model of each split."""
    seconds: list[float]
    """Of training and prediction on each split, less what earlier graphs had done already."""

    @classmethod
    def joined(cls, parts: Sequence[Outcome]) -> Outcome:
        names = ("predicted", "confidence", "likelihood", "answered")
        return cls(
            **{name: np.concatenate([getattr(part, name) for part in parts]) for name in names},
            outlines=[each for part in parts for each in part.outlines],
            seconds=[each for part in parts for each in part.seconds],
        )


@attrs.frozen(eq=False)
class Results:
    outcomes: dict[Any, Outcome]
    failures: dict[Any, str]
    """For each optional graph that failed on some split, why."""


def run_trials(
    problem: Problem,
    graphs: Mapping[Any, Fusion],
    splits: Iterable[tuple[Array, Array]],
    *,
    cv: int = 5,
    class_weight: Any = None,
    random_state: Any = 0,
    optional: Collection[Hashable] = (),
) -> Results:
    """Train each graph on each split's first part and apply it to the second, as `FusionClassifier` would.

    The graphs are bound, and read only inputs of `problem.graph`. A split is two arrays of ascending positions.
    """
    rounds = [Round(problem, train, test, cv, class_weight, random_state) for train, test in splits]
    # Asking for every round's features together decodes each image once.
    problem.samples.fetch(need for each in rounds for need in each.first_needs(graphs))
    done = []
    with progress.stage("Evaluating splits", len(rounds)) as advance:
        # A finished round takes its kernel matrices with it.
        one_by_one = (rounds.pop(0) for _ in range(len(rounds)))
        for results in cluster_map(partial(Round.run, graphs=graphs, optional=optional), one_by_one):
            done.append(results)
            advance(1)
    failures = {key: reason for results in done for key, reason in results.failures.items()}
    outcomes = {key: Outcome.joined([each.outcomes[key] for each in done]) for key in graphs if key not in failures}
    return Results(outcomes, failures)


class Round:
    """One split, and everything that has been fitted on its training part."""

    def __init__(
        self, problem: Problem, train: Array, test: Array, cv: int, class_weight: Any, random_state: Any
    ) -> None:
        self.test = problem.take(test)
        self.seen, labels = np.unique(problem.labels[train], return_inverse=True)
        if len(self.seen) < 2:
            raise DataError("A split leaves fewer than two classes to train on. Each class needs several groups.")
        self.train = attrs.evolve(problem.take(train), classes=problem.classes[self.seen], labels=labels)
        if isinstance(class_weight, dict):
            unseen = np.delete(problem.classes, self.seen).tolist()
            class_weight = {label: weight for label, weight in class_weight.items() if label not in unseen}
        try:
            self.task = self.train.task(cv, class_weight, random_state)
        except DataError as error:
            raise DataError(f"The {len(train)} training samples of a split cannot be used. {error}") from error
        if not self._trainable(problem.graph):
            raise DataError("A split leaves no cue with training samples of two classes.")
        self._fits = Fits(self.task)
        self._handles: dict[Hashable, Any] = {}
        self._seconds_before: dict[Hashable, float] = {}

    def first_needs(self, graphs: Mapping[Any, Fusion]) -> list[Features]:
        needs = []
        for key, graph in graphs.items():
            # This is where bulky cues are fitted, which is part of their cost.
            start = time.perf_counter()
            if trainable := self._trainable(graph):
                needs += self._fits.first_needs(trainable)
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

    def model(self, graph: Fusion) -> Model:
        handle = self._handle("", graph)
        self.task.samples.fetch(handle.first_needs())
        return Model.of(handle, self.train.layouts, self.train.classes, self.task)

    def _outcome(self, graph: Fusion, seconds: float) -> Outcome:
        start = time.perf_counter()
        model = None
        if trainable := self._trainable(graph):
            if len(list(trainable.leaves())) < len(list(graph.leaves())):
                check_graph(trainable)
            model = self.model(trainable)
        answered = trainable.present(self.test.samples) if trainable else np.zeros(len(self.test.labels), dtype=bool)
        frequencies = np.bincount(self.task.labels, self.task.weights) / self.task.weights.sum()
        probabilities = np.zeros((len(answered), len(self.test.classes)))
        probabilities[:, self.seen] = frequencies
        predicted = probabilities.argmax(axis=1)
        if model and answered.any():
            prediction = model.predict_samples(self.test.samples.take(answered))
            probabilities[np.ix_(answered, self.seen)] = prediction.probabilities
            predicted[answered] = self.seen[prediction.margins.argmax(axis=1)]
        likelihood = probabilities[np.arange(len(answered)), self.test.labels]
        seconds += time.perf_counter() - start
        outlines = [outline(model)] if model else []
        return Outcome(predicted, probabilities.max(axis=1), likelihood, answered, outlines, [seconds])

    def _trainable(self, node: Any) -> Any:
        """A branch or fusion without the cues that fewer than two classes have in this split; None if that is all."""
        if isinstance(node, Branch):
            return node if len(np.unique(self.task.labels[node.present(self.task.samples)])) > 1 else None
        branches = {name: kept for name, child in node.branches.items() if (kept := self._trainable(child))}
        return attrs.evolve(node, branches=branches) if branches else None

    def _handle(self, name: str, node: Branch | Fusion) -> Any:
        """The one handle for all nodes with these settings, whichever graph they are in."""
        if (key := fingerprint(node)) not in self._handles:
            handle: Handle
            if isinstance(node, Branch):
                handle = BranchHandle(name, node, self._fits)
            else:
                handle = FusionHandle(name, node, self._fits)
                handle.branches = {name: self._handle(name, child) for name, child in node.branches.items()}
            self._handles[key] = handle
        return self._handles[key]
