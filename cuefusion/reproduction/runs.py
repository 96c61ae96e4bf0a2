"""Trains several graphs on each round of a protocol, sharing their work, and ranks the classes of its test images."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from cuefusion import progress
from cuefusion.arrays import Array
from cuefusion.data.sources import ONLY_VIEW
from cuefusion.evaluation.trials import Round
from cuefusion.graph.branch import Fusion
from cuefusion.graph.problem import Problem
from cuefusion.graph.recipes import Recipe
from cuefusion.graph.summary import outline
from cuefusion.reproduction.protocols import Protocol


@attrs.frozen(eq=False)
class Run:
    """The test images of all rounds, and how each graph did on them."""

    paths: Array
    labels: Array
    places: dict[Any, Array]
    """Where each graph ranked each image's true class. 1 is right."""
    details: dict[Any, list[str]]
    """What each graph learned in the last round."""

    def error(self, key: Any, label: str | None = None) -> float:
        """The percentage of wrong answers, over all the classes or for one."""
        wrong = self.places[key] > 1
        return 100 * float(np.mean(wrong if label is None else wrong[self.labels == label]))


def run(protocol: Protocol, recipe: Recipe, graphs: Mapping[Any, Fusion]) -> Run:
    """Try variants of a recipe's graph, with its number of inner folds."""
    problem = Problem.pose(recipe.graph, protocol.paths.tolist(), protocol.labels, protocol.groups)
    graphs = {key: graph.bound([ONLY_VIEW]) for key, graph in graphs.items()}
    rounds = []
    with progress.stage("Rounds", len(protocol.tests)) as advance:
        for test in protocol.tests:
            # One round at a time, since ten rounds' sparse histograms would take gigabytes.
            current = Round(problem, np.flatnonzero(~test), np.flatnonzero(test), recipe.options.get("cv", 5), None, 0)
            problem.samples.fetch(current.first_needs(graphs))
            rounds.append({key: _tested(current, graph) for key, graph in graphs.items()})
            advance(1)
    rows = np.concatenate([np.flatnonzero(test) for test in protocol.tests])
    places = {key: np.concatenate([results[key][0] for results in rounds]) for key in graphs}
    return Run(protocol.paths[rows], protocol.labels[rows], places, {key: rounds[-1][key][1] for key in graphs})


def _tested(current: Round, graph: Fusion) -> tuple[Array, list[str]]:
    model = current.model(graph)
    margins = np.full((len(current.test.labels), len(current.test.classes)), -np.inf)
    margins[:, current.seen] = model.predict_samples(current.test.samples).margins
    ranked = np.argsort(-margins, axis=1, kind="stable")
    return (ranked == current.test.labels[:, None]).argmax(axis=1) + 1, outline(model).details
