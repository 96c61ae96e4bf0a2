"""Reads and checks the arguments of `fit`, once, and poses them as a task for a graph."""

from __future__ import annotations

from typing import Any

import attrs
import numpy as np
from sklearn.utils import check_random_state

from cuefusion.arrays import Array
from cuefusion.contracts.abilities import AdaptsToSamples, CanBeNonNegative, able
from cuefusion.contracts.input_kind import Input, InputKind, Source
from cuefusion.contracts.reading import fit_sources
from cuefusion.contracts.samples import Samples
from cuefusion.contracts.task import Task
from cuefusion.engine.comparisons import keep_only_support_vectors
from cuefusion.engine.evidence import first_needs
from cuefusion.engine.features import extract_together
from cuefusion.engine.gram import ExactGram, gram_of
from cuefusion.engine.handles import FusionHandle
from cuefusion.engine.labels import numbered_groups
from cuefusion.engine.leaks import without_leaks
from cuefusion.engine.model import Model, coverage_of
from cuefusion.engine.nystrom import with_gram_that_fits
from cuefusion.engine.target import BaseTarget
from cuefusion.errors import DataError, GraphError, listing, warn
from cuefusion.graph.branch import Branch, Fusion
from cuefusion.graph.checks import check_inputs, check_missing, checked
from cuefusion.samples.views import as_views


@attrs.frozen(eq=False)
class Problem:
    """A checked graph, bound to its inputs, and the labelled samples that have at least one of its cues."""

    graph: Fusion
    target: BaseTarget
    samples: Samples
    classes: Array
    labels: Array
    groups: Array

    @classmethod
    def pose(cls, graph: Fusion, target: BaseTarget, data: Any, labels: Any, groups: Any = None) -> Problem:
        views = as_views(data)
        views.check_order(labels=labels, groups=groups)
        graph = checked(graph.bound(views.views))
        sources = fit_sources(views, dict.fromkeys(branch.input for _, branch in graph.leaves()))
        sources = without_leaks(views, sources, labels)
        graph = graph.with_leaves(lambda branch: _suited(branch, sources[branch.input], target))
        check_inputs(graph, sources)
        samples = Samples(sources, np.arange(len(views)))
        check_missing(graph, samples)
        if not (usable := graph.present(samples)).all():
            warn(f"Rows {listing(samples.rows[~usable])} have no cue at all and are left out.")
        classes, numbered = target.read_labels(labels, usable)
        groups = numbered_groups(views.groups if groups is None else groups, len(views))
        return cls(graph, target, samples.take(usable), classes, numbered, groups[usable])

    @property
    def kinds(self) -> dict[Input, InputKind]:
        return {input: source.kind for input, source in self.samples.sources.items()}

    def take(self, rows: Array) -> Problem:
        """Some samples, by mask or ascending positions. What has been extracted is shared with this problem."""
        return attrs.evolve(self, samples=self.samples.take(rows), labels=self.labels[rows], groups=self.groups[rows])

    def scoped(self) -> Problem:
        """The same problem. All that is fitted on the result is freed along with it."""
        return attrs.evolve(self, samples=self.samples.scoped())

    def task(self, cv: int, random_state: Any) -> Task:
        if not isinstance(cv, int | np.integer) or cv < 2:
            raise GraphError(f"cv is the number of inner folds, at least 2, and cannot be {cv!r}.")
        seed = int(check_random_state(random_state).randint(2**31 - 1))
        groups = np.unique(self.groups, return_inverse=True)[1]
        folds, weights = (
            self.target.folds(self.labels, groups, cv, seed),
            self.target.weights(self.labels, self.classes),
        )
        classes = tuple(self.classes.tolist())
        task = Task(self.samples, self.labels, classes, weights, folds, groups, seed, self.target, ExactGram())
        return with_gram_that_fits(task, self.graph)

    def train(self, cv: int, random_state: Any) -> Model:
        model = self.model(self.graph, self.task(cv, random_state))
        keep_only_support_vectors(model.integrator)
        return model

    def model(self, graph: Fusion, task: Task) -> Model:
        """Train and calibrate any graph on these inputs. Graphs on one task share all the work that they can."""
        for path, leaf in graph.leaves():
            if len(np.unique(task.labels[leaf.present(task.samples)])) < self.target.fewest_classes:
                raise DataError(f"The branch {'.'.join(path)!r} has training samples of fewer than two classes.")
        extract_together(first_needs(graph, task), task.samples)
        handle = FusionHandle("", graph, task)
        fitted = handle.train(task).predictor
        calibration = self.target.calibrate(handle, coverage_of(graph, fitted, task.samples), task)
        return Model(graph, self.kinds, self.classes, fitted, calibration, gram_of(task).rank)


def _suited(branch: Branch, source: Source, target: BaseTarget) -> Branch:
    """The branch with its cue set to suit its samples, its kernel and the target."""
    cue = branch.cue
    if able(cue, AdaptsToSamples):
        cue = cue.suited_to(source.data[int(source.present.argmax())])
    if branch.kernel and branch.kernel.needs_non_negative and able(cue, CanBeNonNegative):
        cue = cue.non_negative()
    return attrs.evolve(branch, cue=target.adapt(cue))
