"""What the trees over the classes share: growing, retraining, cross-fitting, and turning decisions into margins."""

from collections.abc import Mapping, Sequence
from typing import Self

import attrs
import numpy as np

from cuefusion.api import (
    Array,
    Handle,
    Integrator,
    Predictor,
    Samples,
    Task,
    Trained,
    fill_missing,
    learned,
    listing,
    parallel_map,
    stage,
)
from cuefusion_builtin.integrators.given_weights import formula
from cuefusion_builtin.integrators.probabilistic import calibration_scales
from cuefusion_builtin.integrators.tree_search import Split, grow
from cuefusion_builtin.validators import positive

_FEW_CLASSES = 10


@attrs.frozen(eq=False)
class Node:
    split: Split
    coefficients: Array
    """(sources, branches). The sources are the branches' margins for all classes, and any retrained machines'."""
    shares: Array
    """How much each branch counts here. They sum to 1."""
    ranking: Array | None = None
    """If one branch decides alone: the order in which they are asked, until one has the sample's cue."""

    saved_as = "node"

    def terms(self, leads: Array) -> Array:
        """(branches, samples) evidence for the right side, from (sources, branches, samples) leads."""
        terms = np.nansum(leads * self.coefficients[:, :, None], axis=0)
        if self.ranking is None:
            return terms
        deciding = self.ranking[np.isnan(leads[:, self.ranking]).all(axis=0).argmin(axis=0)]
        return terms * (np.arange(len(terms))[:, None] == deciding)


@attrs.frozen
class ClassTree(Integrator):
    """A binary tree over the classes, whose nodes each choose between two groups of them.

    A class's margin is the least log-odds in its favour on the way down to it, so only the class that the tree
    reaches has a positive one.
    """

    retrain: bool = attrs.field(default=True, validator=attrs.validators.instance_of(bool))
    ridge: float = attrs.field(default=1, validator=positive)

    members_: dict[str, Predictor] = learned()
    specialists_: dict[Split, list[Predictor]] = learned()
    """For some splits, each branch retrained on that split alone."""
    mixture_: Array = learned()
    """(judges, branches): the sums of margins that pick each side's best class. One serves all, or each has its own."""
    nodes_: list[Node] = learned()

    handles_missing = True

    def judges(self, margins: Array, scales: Array, task: Task) -> Array:
        """The value for `mixture_`, given the scales that turn each branch's margins into logits."""
        raise NotImplementedError

    def weigh(self, split: Split, leads: Array, task: Task) -> Node:
        """Fit a node to the (sources, branches, samples) leads of the right side, on its own two-group task."""
        raise NotImplementedError

    def fit(self, branches: Mapping[str, Handle], task: Task) -> Trained[Self]:
        trained = dict(zip(branches, parallel_map(lambda branch: branch.train(task), branches.values()), strict=True))
        margins = np.stack([member.held_out for member in trained.values()])
        tree, splits = self._grown(margins, task)
        hard = [split for split in splits if split.errors or task.n_classes <= _FEW_CLASSES]
        specialists, retrained = _retrain(branches, hard if self.retrain and task.n_classes > 2 else [], task)

        # Each fold grows its own tree, or a parent would over-trust this one. It reuses the machines that suit it.
        def hold_out(train: Array, test: Array) -> Array:
            inner = task.take(train)
            seen, unseen = ({split: leads[:, rows] for split, leads in retrained.items()} for rows in (train, test))
            own, own_splits = self._grown(margins[:, train], inner)
            return own._weighed(own_splits, margins[:, train], seen, inner)._terms(margins[:, test], unseen).sum(axis=0)

        held_out = task.out_of_fold(hold_out)
        members = {name: member.predictor for name, member in trained.items()}
        tree = attrs.evolve(tree, members_=members, specialists_=specialists)
        return Trained(tree._weighed(splits, margins, retrained, task), held_out)

    def margins(self, samples: Samples) -> Array:
        return np.sum(list(self.contributions(samples).values()), axis=0)

    def contributions(self, samples: Samples) -> dict[str, Array]:
        margins = np.stack([member.margins(samples) for member in self.members_.values()])
        retrained = {
            split: np.array([_lead(machine.margins(samples)) for machine in machines])
            for split, machines in self.specialists_.items()
        }
        return dict(zip(self.members_, self._terms(margins, retrained), strict=True))

    def members(self) -> Mapping[str, Predictor]:
        return self.members_

    def shares(self) -> dict[str, float]:
        return dict(zip(self.members_, np.mean([node.shares for node in self.nodes_], axis=0).tolist(), strict=True))

    def details(self, classes: Sequence[str]) -> list[str]:
        lines = []
        for node in self.nodes_:
            left, right = (listing((classes[position] for position in side), limit=6) for side in node.split.sides)
            weights = node.coefficients.sum(axis=0) / node.coefficients.sum()
            named = dict(zip(self.members_, weights.tolist(), strict=True))
            rule = formula(named) if node.ranking is None else list(named)[node.ranking[0]]
            lines.append(f"{{{left}}} or {{{right}}}: {rule}")
        return lines

    def _grown(self, margins: Array, task: Task) -> tuple[Self, list[Split]]:
        scales = calibration_scales(margins, task)
        mixture = self.judges(margins, scales, task)
        # A node can give all its weight to one branch, so each may propose a split too.
        proposers = np.unique(np.vstack([mixture, np.diag(scales)]), axis=0)
        return attrs.evolve(self, mixture_=mixture), grow(_mixed(proposers, margins), task)

    def _weighed(self, splits: list[Split], margins: Array, retrained: Mapping[Split, Array], task: Task) -> Self:
        nodes = []
        for split, leads in zip(splits, self._leads(splits, margins, retrained), strict=True):
            inside = np.isin(task.labels, split.left + split.right)
            nodes.append(self.weigh(split, leads[:, :, inside], task.regroup(split.sides)))
        return attrs.evolve(self, nodes_=nodes)

    def _leads(self, splits: list[Split], margins: Array, retrained: Mapping[Split, Array]) -> list[Array]:
        """For each split, how far each source and branch puts the right side ahead of the left."""
        logits = _mixed(self.mixture_, margins)
        known = np.where(np.isnan(margins).all(axis=2, keepdims=True), np.nan, fill_missing(margins))

        def best_of(side: tuple[int, ...]) -> Array:
            best = np.array(side)[logits[:, :, side].argmax(axis=2)]
            return np.take_along_axis(known, best[:, :, None], axis=2)[:, :, 0]

        reused = [best_of(split.right) - best_of(split.left) for split in splits]
        return [
            np.array([leads, retrained[split]] if split in retrained else [leads])
            for split, leads in zip(splits, reused, strict=True)
        ]

    def _terms(self, margins: Array, retrained: Mapping[Split, Array]) -> Array:
        """Each branch's part in each class's margin, which is its term at the node that least favours the class."""
        splits, rows = [node.split for node in self.nodes_], np.arange(margins.shape[1])
        terms = np.full(margins.shape, np.nan)
        weakest = {tuple(range(margins.shape[2])): np.full((len(margins), len(rows)), np.inf)}
        for node, leads in zip(self.nodes_, self._leads(splits, margins, retrained), strict=True):
            above, here = weakest.pop(tuple(sorted(node.split.left + node.split.right))), node.terms(leads)
            for side, favour in zip(node.split.sides, (-here, here), strict=True):
                weakest[side] = np.where(favour.sum(axis=0) < above.sum(axis=0), favour, above)
        for (label,), favour in weakest.items():
            terms[:, :, label] = favour
        return np.where(np.isnan(margins).all(axis=0), np.nan, terms)


def _retrain(
    branches: Mapping[str, Handle], splits: Sequence[Split], task: Task
) -> tuple[dict[Split, list[Predictor]], dict[Split, Array]]:
    """Each branch trained on each split, and their (branches, samples) leads for samples that they have not seen."""

    def train(job: tuple[Split, Handle]) -> tuple[Predictor, Array]:
        split, branch = job
        inside, leads = np.isin(task.labels, split.left + split.right), np.empty(len(task))
        trained = branch.train(task.regroup(split.sides), retune=True)
        leads[inside] = _lead(trained.held_out)
        if not inside.all():
            leads[~inside] = _lead(trained.predictor.margins(task.samples.take(~inside)))
        advance(1)
        return trained.predictor, leads

    with stage("Retraining at the tree's nodes", len(splits) * len(branches)) as advance:
        done = iter(parallel_map(train, [(split, branch) for split in splits for branch in branches.values()]))
    by_split = {split: [next(done) for _ in branches] for split in splits}
    return (
        {split: [predictor for predictor, _ in pairs] for split, pairs in by_split.items()},
        {split: np.array([leads for _, leads in pairs]) for split, pairs in by_split.items()},
    )


def _mixed(mixture: Array, margins: Array) -> Array:
    return np.einsum("jb,bsc->jsc", mixture, fill_missing(margins))


def _lead(margins: Array) -> Array:
    return margins[:, 1] - margins[:, 0]
