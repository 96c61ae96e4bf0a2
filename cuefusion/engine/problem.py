"""Reads and checks the arguments of `fit`, once, and poses them as a task for a graph."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np
from sklearn.utils import check_random_state

from cuefusion.arrays import Array, take
from cuefusion.contracts.abilities import AdaptsToSamples, CanBeNonNegative, ChecksClasses, TakesCategories, able
from cuefusion.contracts.input_kind import Input, InputKind, Source
from cuefusion.contracts.reading import Sources, fit_sources
from cuefusion.contracts.samples import Samples
from cuefusion.contracts.task import Task
from cuefusion.engine.column_names import ColumnNames, column_names
from cuefusion.engine.comparisons import keep_only_support_vectors
from cuefusion.engine.copies import Copies, can_be_split, find_copies
from cuefusion.engine.evidence import first_needs
from cuefusion.engine.features import extract_together
from cuefusion.engine.gram import ExactGram, gram_of
from cuefusion.engine.handles import FusionHandle
from cuefusion.engine.labels import checked_labels, checked_weights, numbered_groups
from cuefusion.engine.leaks import name_unread_columns, without_leaks
from cuefusion.engine.model import Model, coverage_of
from cuefusion.engine.nystrom import refuse_if_too_large, with_gram_that_fits
from cuefusion.engine.target import BaseTarget
from cuefusion.errors import DataError, GraphError, listing, warn
from cuefusion.graph.branch import Branch, Fusion
from cuefusion.graph.checks import check_inputs, check_missing, checked
from cuefusion.graph.defaults import on_own_columns, without_inputs
from cuefusion.graph.splitting import split_branches
from cuefusion.samples.precomputed import Precomputed
from cuefusion.samples.views import Views, as_views


@attrs.frozen(eq=False)
class Problem:
    """A checked graph, bound to its inputs, and the labelled samples that have at least one of its cues."""

    graph: Fusion
    target: BaseTarget
    samples: Samples
    classes: Array
    labels: Array
    groups: Array
    weights: Array
    """The samples' own, before any for their classes."""
    column_names: ColumnNames | None = None

    @classmethod
    def pose(
        cls,
        graph: Fusion,
        target: BaseTarget,
        data: Any,
        labels: Any,
        groups: Any = None,
        weights: Any = None,
        *,
        is_default: bool = False,
    ) -> Problem:
        """A graph that `is_default` loses any branch whose columns all leak, since nobody asked for that branch."""
        views = as_views(data)
        views.check_order(labels=labels, groups=groups, weights=weights)
        counted = (weights := checked_weights(weights, len(views))) > 0
        if counted.all():
            graph, sources = _read(graph, views, labels, is_default)
        else:
            some_labels = checked_labels(labels, len(views))[counted] if target.supervised else None
            graph, sources = _read(graph, views[counted], some_labels, is_default)
            sources = {input: _in_own_rows(input, source, views, counted) for input, source in sources.items()}
        sources = {input: attrs.evolve(each, kind=target.adapt(each.kind)) for input, each in sources.items()}
        graph = _suited_graph(graph, sources, target)
        samples = Samples(sources, np.arange(len(views)))
        check_missing(graph, samples.take(counted))
        if len(blank := samples.rows[counted & ~(usable := counted & graph.present(samples))]):
            warn(f"Rows {listing(blank)} have no cue at all and are left out.")
        classes, numbered = target.read_labels(labels, usable)
        for _, leaf in graph.leaves():
            if able(leaf.learner, ChecksClasses):
                leaf.learner.check_classes(classes.tolist())
        groups = numbered_groups(views.groups if groups is None else groups, len(views))
        return cls(
            graph,
            target,
            samples.take(usable),
            classes,
            numbered,
            groups[usable],
            weights[usable] / weights[usable].mean(),
            column_names(views, sources),
        )

    @property
    def kinds(self) -> dict[Input, InputKind]:
        return {input: source.kind for input, source in self.samples.sources.items()}

    def prepared(self, graph: Fusion) -> Fusion:
        """Another graph, checked and set up for this problem's inputs as its own graph was."""
        graph = checked(graph.bound({input.view for input in self.samples.sources}))
        for path, leaf in graph.leaves():
            if leaf.input not in self.samples.sources:
                raise GraphError(f"The branch {'.'.join(path)!r} reads columns that no branch of the model does.")
        return _suited_graph(graph, self.samples.sources, self.target)

    def take(self, rows: Array) -> Problem:
        """Some samples, by mask or ascending positions. What has been extracted is shared with this problem."""
        arrays = {name: getattr(self, name)[rows] for name in ("labels", "groups", "weights")}
        return attrs.evolve(self, samples=self.samples.take(rows), **arrays)

    def scoped(self) -> Problem:
        """The same problem. All that is fitted on the result is freed along with it."""
        return attrs.evolve(self, samples=self.samples.scoped())

    def with_copies_grouped(self, copies: Iterable[Copies], always: bool = False) -> Problem:
        """The problem with each set of copies in one group, as long as that leaves something to hold out.

        With `always`, copies of whole samples and of files are grouped even so, since a score on them would be false.
        """
        groups = np.unique(self.groups, return_inverse=True)[1]
        for each in copies:
            merged = each.merged(groups)
            if merged.max() == groups.max():
                continue
            if (always and each.are_whole) or can_be_split(merged, self.labels):
                each.announce(len(groups))
                groups = merged
            else:
                each.announce_ungrouped()
        return attrs.evolve(self, groups=groups)

    def task(self, cv: int, random_state: Any) -> Task:
        return with_gram_that_fits(self._exact_task(cv, _seed_from(random_state)), self.graph)

    def _exact_task(self, cv: int, seed: int) -> Task:
        if not isinstance(cv, int | np.integer) or cv < 2:
            raise GraphError(f"cv is the number of inner folds, at least 2, and cannot be {cv!r}.")
        groups = np.unique(self.groups, return_inverse=True)[1]
        folds = self.target.folds(self.labels, groups, cv, seed)
        # A split's weights no longer have the mean of 1 that they had in the whole.
        weights = self.weights / self.weights.mean() * self.target.weights(self.labels, self.classes)
        classes, given = tuple(self.classes.tolist()), bool(np.ptp(weights) > 1e-9)
        return Task(self.samples, self.labels, classes, weights, folds, groups, seed, self.target, ExactGram(), given)

    def train(self, cv: int, random_state: Any) -> Model:
        task = self._exact_task(cv, _seed_from(random_state))
        refuse_if_too_large(self.graph, len(task))
        # Files are compared as they are decoded for the cues, so the folds are dealt again once that is done.
        copies = find_copies(self.graph, self.samples, self.labels, first_needs(self.graph, task))
        problem = self.with_copies_grouped(copies)
        if problem.groups.max() < task.groups.max():
            task = attrs.evolve(
                task, groups=problem.groups, folds=self.target.folds(self.labels, problem.groups, cv, task.seed)
            )
        model = problem.model(self.graph, with_gram_that_fits(task, self.graph))
        keep_only_support_vectors(model.integrator)
        return model

    def model(self, graph: Fusion, task: Task) -> Model:
        """Train and calibrate any graph on these inputs. Graphs on one task share all the work that they can."""
        for path, leaf in graph.leaves():
            if len(np.unique(task.labels[leaf.present(task.samples)])) < self.target.fewest_classes:
                raise DataError(f"The branch {'.'.join(path)!r} has training samples of fewer than two classes.")
        extract_together(first_needs(graph, task), task.samples)
        handle = FusionHandle("", graph, self.target.for_training(task))
        fitted = handle.train(handle.whole).predictor
        calibration = self.target.calibrate(handle, coverage_of(graph, fitted, task.samples), task)
        return Model(graph, self.kinds, self.classes, fitted, calibration, gram_of(task).rank, self.column_names)


def _read(graph: Fusion, views: Views, labels: Any, is_default: bool) -> tuple[Fusion, Sources]:
    """The graph, bound and checked, and its inputs without the columns that leak."""
    graph = checked(on_own_columns(graph.bound(views.views), views))
    cues = [(branch.input, cue) for _, branch in graph.leaves() for cue in branch.cues]
    sources = fit_sources(views, dict.fromkeys(branch.input for _, branch in graph.leaves()), cues)
    name_unread_columns(views, sources)
    # Dropping a column would shift the positions that a cue was given.
    fixed = {input for input, cue in cues if getattr(cue, "categorical", ()) or input.untouched}
    free = without_leaks(views, {at: sources[at] for at in sources if at not in fixed}, labels, is_default)
    if emptied := sources.keys() - free.keys() - fixed:
        graph = checked(without_inputs(graph, emptied))
    return graph, {at: free.get(at, sources[at]) for at in sources if at not in emptied}


def _in_own_rows(input: Input, source: Source, views: Views, counted: Array) -> Source:
    """A source that was read from the `counted` rows alone, with each sample at the row that the user knows it by."""
    if isinstance(views[input.view], Precomputed):  # New samples will come with a column for every row.
        return fit_sources(views, [input])[input]
    positions = np.maximum(np.cumsum(counted) - 1, 0)
    return Source(source.kind, take(source.data, positions), source.present[positions] & counted)


def _seed_from(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**31 - 1))


def _suited_graph(graph: Fusion, sources: Sources, target: BaseTarget) -> Fusion:
    check_inputs(graph := graph.with_leaves(lambda branch: _suited(branch, sources[branch.input], target)), sources)
    return split_branches(graph, sources)


def _suited(branch: Branch, source: Source, target: BaseTarget) -> Branch:
    """The branch with its cue set to suit its samples, its kernel and the target."""
    cue = branch.cue
    if able(cue, AdaptsToSamples):
        cue = cue.suited_to(source.data[int(source.present.argmax())])
    if branch.kernel and branch.kernel.needs_non_negative and able(cue, CanBeNonNegative):
        cue = cue.non_negative()
    cue, learner = target.adapt(cue), branch.learner
    if categorical := source.kind.categorical:
        cue = cue.with_categories(categorical) if able(cue, TakesCategories) else cue
        if getattr(cue, "keeps_columns", False) and able(learner, TakesCategories):
            learner = learner.with_categories(categorical)
    return attrs.evolve(branch, cue=cue, learner=learner)
