"""What stands around a component under test, where its example names nothing."""

from contextlib import suppress
from typing import Any, Self

import attrs
import numpy as np

from cuefusion.arrays import Array, Batch
from cuefusion.contracts.component import build, resolve
from cuefusion.contracts.cue import Cue
from cuefusion.contracts.integrator import Integrator
from cuefusion.contracts.learner import BaseLearner
from cuefusion.contracts.registry import registry
from cuefusion.contracts.task import Task
from cuefusion.errors import CuefusionError
from cuefusion.samples.precomputed import Precomputed
from cuefusion.testing import data as made_up
from cuefusion.testing.outcomes import Fault


@attrs.frozen
class Indifferent(BaseLearner):
    """Lets a map cue into a graph, without the data and the time that a real learner of maps would need."""

    n_classes: int = 0

    accepts = ("map",)

    def fit(self, data: Batch, task: Task) -> Self:
        return attrs.evolve(self, n_classes=task.n_classes)

    def margins(self, data: Batch) -> Array:
        return np.zeros((len(data), self.n_classes))


def plain_integrator() -> Integrator:
    return resolve("integrator", "cuefusion:das")


def cue_that_gives(gives: str) -> Cue:
    if gives == "vector":
        return build("cue", "cuefusion:vector", {"scaling": "standard"})
    for entry in sorted(registry().entries, key=lambda entry: entry.distribution != "cuefusion"):
        with suppress(CuefusionError):
            if entry.kind == "cue" and (cue := resolve("cue", entry.qualified_name)).gives == gives:
                return cue
    raise Fault(f"No installed cue gives {gives!r}. Supply a branch with one in `examples`.")


def data_for(takes: str, labels: Array, seed: int) -> Any:
    match takes:
        case "image":
            return made_up.images(labels)
        case "vector":
            return made_up.table(labels, seed)
        case "text":
            return made_up.texts(labels)
        case "kernel":
            return Precomputed(np.exp(-made_up.distances(labels)))
        case "distance":
            return Precomputed(made_up.distances(labels), kind="distance")
    raise Fault(f"The checks cannot make up samples of the kind {takes!r}. Supply data and labels in `examples`.")
