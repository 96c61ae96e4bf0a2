"""Puts a component of any kind into a graph with data, and presents it as a fit and a function of samples."""

import copy
import json
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from cuefusion.arrays import Array, Batch, length, take
from cuefusion.contracts.component import Example, build
from cuefusion.contracts.cue import Cue
from cuefusion.contracts.evidence import Handle
from cuefusion.contracts.faults import fitted_copy
from cuefusion.contracts.kernel import DistanceKernel
from cuefusion.contracts.learner import checked_margins
from cuefusion.contracts.samples import Samples
from cuefusion.contracts.task import Task
from cuefusion.engine.classes import Classes
from cuefusion.engine.evidence import fitted_cue
from cuefusion.engine.handles import FusionHandle
from cuefusion.engine.jobs import encode, shrunk
from cuefusion.engine.problem import Problem
from cuefusion.estimators.classifier import FusionClassifier
from cuefusion.estimators.loading import load
from cuefusion.graph.branch import Branch, Fusion, as_nodes
from cuefusion.graph.defaults import default_graph
from cuefusion.persistence.state import StateReader, StateWriter
from cuefusion.samples.view import View
from cuefusion.samples.views import as_views
from cuefusion.testing import data as made_up
from cuefusion.testing.outcomes import Inapplicable
from cuefusion.testing.surroundings import Indifferent, cue_that_gives, data_for, plain_integrator

FOLDS = 3


class Subject:
    """An example under test. `given` is what the cue before a kernel or a learner should give."""

    def __init__(self, example: Example, given: str | None = None, n_classes: int = 3) -> None:
        self.example, self.given = example, given
        self.component: Any = example.component
        self.title = f"{self.component.kind} {self.component}" + (f" on a {given} cue" if given else "")
        self.labels = made_up.labels_of(n_classes) if example.labels is None else np.asarray(example.labels)

    def inputs(self) -> Batch:
        """What the component works on, an item for each sample, in a copy of its own."""
        return copy.deepcopy(self._inputs)

    def fit(self, inputs: Batch) -> Any:
        raise NotImplementedError

    def apply(self, fitted: Any, inputs: Batch) -> Batch:
        raise NotImplementedError

    def reloaded(self, fitted: Any) -> Any:
        writer = StateWriter([])
        manifest = json.dumps(writer.write(fitted))
        return StateReader([], writer.arrays.__getitem__).read(json.loads(manifest))

    @cached_property
    def fitted(self) -> Any:
        return self.fit(self.inputs())

    @cached_property
    def outputs(self) -> Batch:
        return copy.deepcopy(self.apply(self.fitted, self.inputs()))

    @cached_property
    def graph(self) -> Fusion:
        name, branch = next(iter(as_nodes(self.example.branches or {"a": Branch(self._cue())}).items()))
        return Fusion({name: attrs.evolve(branch, **{self.component.kind: self.component})}, plain_integrator())

    @cached_property
    def data(self) -> Any:
        if self.example.data is not None:
            return self.example.data
        cues = {path[-1]: branch.cue for path, branch in self.graph.leaves()}
        return {name: data_for(cue.takes, self.labels, seed) for seed, (name, cue) in enumerate(cues.items())}

    @cached_property
    def problem(self) -> Problem:
        return Problem.pose(self.graph, Classes(), self.data, self.labels)

    @cached_property
    def task(self) -> Task:
        return self.problem.task(FOLDS, 0)

    def handle(self, task: Task) -> FusionHandle:
        return FusionHandle("", self.problem.graph, task)

    def train(self, data: Any, **options: Any) -> FusionClassifier:
        return FusionClassifier(self.graph.branches, self.graph.integrator, cv=FOLDS, **options).fit(data, self.labels)

    @cached_property
    def _branch(self) -> Handle:
        return next(iter(self.handle(self.task).branches.values()))

    @cached_property
    def _inputs(self) -> Batch:
        raise NotImplementedError

    def _cue(self) -> Cue:
        if self.given == "precomputed":
            holds = "distance" if isinstance(self.component, DistanceKernel) else "kernel"
            return build("cue", "cuefusion:precomputed", {"holds": holds})
        if self.given == "vector" and getattr(self.component, "needs_non_negative", False):
            return build("cue", "cuefusion:vector", {"scaling": "none"})
        return cue_that_gives(self.given or "vector")


class InputSubject(Subject):
    """Its inputs are the positions of the samples."""

    @cached_property
    def data(self) -> Any:
        return data_for(self.component.holds, self.labels, 0) if self.example.data is None else self.example.data

    @cached_property
    def view(self) -> View:
        views = as_views(self.data)
        return views.view(next(iter(views.views)))

    @cached_property
    def graph(self) -> Fusion:
        if self.component.default_branches is None:
            raise Inapplicable("It names no default branches.")
        return default_graph(as_views(self.data))

    def fit(self, inputs: Batch) -> Any:
        return fitted_copy(self.component, attrs.evolve(self.component, columns_=self.view.column_names).fit(self.view))

    def apply(self, fitted: Any, inputs: Batch) -> Batch:
        source = fitted.read(self.view)
        samples = take(source.data, inputs)
        return [source.kind.decode(sample, None) for sample in samples] if isinstance(samples, list) else samples

    @cached_property
    def _inputs(self) -> Array:
        return np.arange(len(self.labels))


class CueSubject(Subject):
    @cached_property
    def cue(self) -> Cue:
        """The cue once it has seen the kind of data."""
        return next(self._branch.node.leaves())[1].cue

    @cached_property
    def graph(self) -> Fusion:
        if self.example.branches is None and self.component.gives == "map":
            return Fusion({"a": Branch(self.component, learner=Indifferent())}, plain_integrator())
        return super().graph

    def fit(self, inputs: Batch) -> Cue:
        labels = self.task.labels if self.cue.reads_labels else None
        fitted = self.cue.fit(self.cue.extract_batch(inputs), labels, self.task.seed)
        return fitted_copy(self.cue, fitted)

    def apply(self, fitted: Cue, inputs: Batch) -> Batch:
        return encode(fitted, fitted.extract_batch(inputs))

    @cached_property
    def _inputs(self) -> Batch:
        source = next(iter(self.task.samples.sources.values()))
        samples = take(source.data, self.task.samples.rows)
        if self.cue.takes == "any" or not isinstance(samples, list):
            return samples
        return [shrunk(source.kind.decode(sample, self.cue.max_side), self.cue) for sample in samples]

    def _cue(self) -> Cue:
        return self.component


class KernelSubject(Subject):
    def compare(self, kernel: Any, rows: Batch, columns: Batch) -> Array:
        return rows if self.given == "precomputed" else kernel.compare(rows, kernel.prepare(columns))

    def fit(self, inputs: Batch) -> Any:
        kernel = self.component.candidates()[0]
        widths = kernel.widths(self._single_precision(kernel, inputs, inputs))
        return widths[len(widths) // 2]

    def apply(self, fitted: Any, inputs: Batch) -> Array:
        return fitted.similarity(self._single_precision(fitted, inputs, self._inputs))

    @cached_property
    def _inputs(self) -> Batch:
        # The handle would first try each of the kernel's candidates.
        branch = next(self._branch.node.leaves())[1]
        return fitted_cue(branch.input, branch.cue.candidates()[0], self.task)(self.task.samples)

    def _single_precision(self, kernel: Any, rows: Batch, columns: Batch) -> Array:
        return np.array(self.compare(kernel, rows, columns), dtype=np.float32)


class LearnerSubject(Subject):
    def fit(self, inputs: Batch) -> Any:
        return fitted_copy(self.component, self.component.candidates()[0].fit(inputs, self.task))

    def apply(self, fitted: Any, inputs: Batch) -> Array:
        data = inputs if fitted.support is None else inputs[:, fitted.support]
        return checked_margins(fitted, data, length(inputs), self.task.n_classes)

    @cached_property
    def _inputs(self) -> Batch:
        sources = {"features": self._branch.features, "kernel": self._branch.kernel, "distance": self._branch.distances}
        evidence: Any = sources[self.component.reads]()
        return evidence.fit(self.task)(self.task.samples)


class IntegratorSubject(Subject):
    """Its inputs are the positions of the samples."""

    @cached_property
    def graph(self) -> Fusion:
        return Fusion(self.example.branches or {"a": Branch(), "b": Branch()}, self.component)

    def samples(self, rows: Array) -> Samples:
        """These samples, with nothing computed about them yet."""
        return Samples(self.task.samples.sources, rows)

    def fit(self, inputs: Batch) -> FusionClassifier:
        return self.train(self.data)

    def apply(self, fitted: FusionClassifier, inputs: Batch) -> Array:
        return fitted.integrator_.margins(self.samples(inputs))

    def reloaded(self, fitted: FusionClassifier) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            fitted.save(path := Path(folder, "model.cuefusion"))
            return load(path)

    @cached_property
    def _inputs(self) -> Array:
        return self.task.samples.rows


def subjects_of(example: Example) -> list[Subject]:
    """A subject for each kind of features that the component accepts."""
    component: Any = example.component
    cls = {
        "input": InputSubject,
        "cue": CueSubject,
        "kernel": KernelSubject,
        "learner": LearnerSubject,
        "integrator": IntegratorSubject,
    }
    reads_features = component.kind == "kernel" or (component.kind == "learner" and component.reads == "features")
    accepted = component.accepts if reads_features and example.branches is None else [None]
    # The example's own data need not suit the cues behind the other kinds.
    return [cls[component.kind](example, given) for given in (accepted if example.data is None else accepted[:1])]
