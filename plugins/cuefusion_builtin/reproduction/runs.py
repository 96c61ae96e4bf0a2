"""Trains several graphs on each round of a protocol, sharing their work, and ranks the classes of its test images."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from cuefusion import FusionClassifier
from cuefusion.api import Array, Experiment, Fusion, stage
from cuefusion_builtin.reproduction.protocols import Protocol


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


def run(protocol: Protocol, model: FusionClassifier, graphs: Mapping[Any, Fusion]) -> Run:
    """Try variants of a model's graph, with its number of inner folds."""
    experiment, rounds = Experiment(model, protocol.paths.tolist(), protocol.labels, protocol.groups), []
    with stage("Rounds", len(protocol.tests)) as advance:
        for test in protocol.tests:
            rounds.append(experiment.run(graphs, test))
            advance(1)
    rows = np.concatenate([np.flatnonzero(test) for test in protocol.tests])
    places = {key: np.concatenate([outcomes[key].place for outcomes in rounds]) for key in graphs}
    details = {key: outcome.outlines[0].details for key, outcome in rounds[-1].items()}
    return Run(protocol.paths[rows], protocol.labels[rows], places, details)
