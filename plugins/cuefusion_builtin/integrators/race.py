"""Several learners on one input, of which only those that earn it are trained in full and kept."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any, Self

import attrs
import numpy as np

from cuefusion.api import (
    Array,
    Branch,
    Example,
    Handle,
    Integrator,
    Predictor,
    Priors,
    Samples,
    Task,
    Trained,
    learned,
    parallel_map,
    softmax_weights,
)
from cuefusion_builtin.integrators.das import DAS
from cuefusion_builtin.integrators.pooling import centred
from cuefusion_builtin.validators import positive

# Below either, a heat would be too noisy to trust or would save too little.
_FEWEST_ROWS, _FEWEST_ROWS_TIMES_RIVALS = 1000, 8000
_FIRST_HEAT, _GROWTH, _LAST_HEAT = 2500, 4, 40_000
_CLOSE_TO_BEST, _FAR_BEHIND, _WORTH_TRAINING = 0.03, 0.5, 0.01
_LEAST_SHARE = 0.03
_LUCKY_NATS, _UNLUCKY_NATS, _MOST_LUCK = 5, 10, 0.04


@attrs.frozen
class Race(Integrator):
    """DAS over several learners on one input, which spends time only on those that earn it.

    On a large training set, each first runs in heats: it learns from a part of the rows and is judged on one fold.
    It goes on to four times the rows, and at last to all, if it is within 3% of the best, or within 50% and it cuts
    the others' joint loss by 1%. One that ends with under 3% of the weight is left out of the model.
    DAS sums the calibrated log-odds of those that stay.
    The first branch, which should be the simplest, stands alone if the rest add no more than luck might.

    Parameters
    ----------
    ridge : float
        How strongly DAS's weights are drawn towards each other.
    """

    ridge: float = attrs.field(default=20.0, validator=positive)

    das_: DAS = learned()
    calibrations_: list[Priors] | None = learned()
    """One for each branch that is kept."""

    handles_missing = offers_kernel_branch = True

    @classmethod
    def examples(cls) -> list[Example]:
        labels = np.arange(27) % 3
        rows = np.eye(3)[labels] + np.random.default_rng(0).normal(0, 0.2, (27, 3))
        return [Example(cls(), rows, labels, {"svm": Branch(), "linear": Branch(learner="cuefusion:linear")})]

    def refusal_to_fuse(self, branches: Mapping[str, Any]) -> str | None:
        if len({leaf.input for node in branches.values() for _, leaf in node.leaves()}) > 1:
            return "it drops some, so all must read the same view and columns."
        return None

    def fit(self, branches: Mapping[str, Handle], task: Task) -> Trained[Self]:
        further_kernels = [name for name, each in branches.items() if _reads_kernel(each)][1:]
        if task.landmarks is not None:
            # The landmarks limit what any kernel can fit, so a second one would only repeat the first.
            branches = {name: each for name, each in branches.items() if name not in further_kernels}
        for heat in _heats(task):
            if len(branches) > 1:
                branches = {name: branches[name] for name in self._qualifiers(branches, heat)}
        together = [name for name in branches if name not in further_kernels]
        trained = dict(zip(together, parallel_map(lambda name: branches[name].train(task), together), strict=True))
        members = {name: trained.get(name) or _in_passing(branches[name], task) for name in branches}
        return self._fused(members, task)

    def unopposed(self, name: str, winner: Trained[Predictor], task: Task) -> Trained[Self]:
        """The race that one trained branch wins without its being run. Its margins stay as they are."""
        fused = DAS(weights={name: 1.0}).fit_members({name: winner}, task)
        return Trained(attrs.evolve(self, das_=fused.predictor, calibrations_=None), fused.held_out, fused.members)

    def margins(self, samples: Samples) -> Array:
        return self.das_.combine(self._member_margins(samples))

    def members(self) -> Mapping[str, Predictor]:
        return self.das_.members()

    def shares(self) -> dict[str, float]:
        return self.das_.shares()

    def contributions(self, samples: Samples) -> dict[str, Array]:
        return dict(zip(self.members(), self.das_.terms(self._member_margins(samples)), strict=True))

    def details(self, classes: Sequence[str]) -> list[str]:
        return self.das_.details(classes)

    def _fused(self, members: Mapping[str, Trained[Predictor]], task: Task) -> Trained[Self]:
        """Fuse those of these trained predictors that have weight."""
        calibrations = {name: Priors.fit(member.held_out, task) for name, member in members.items()}
        margins = {name: centred(calibrations[name](member.held_out)) for name, member in members.items()}
        names = list(compress(members, self._kept(np.stack(list(margins.values())), task)))
        das = DAS(weights={names[0]: 1.0}) if len(names) == 1 else DAS(ridge=self.ridge)
        fused = das.fit_members({name: Trained(members[name].predictor, margins[name]) for name in names}, task)
        fitted = attrs.evolve(self, das_=fused.predictor, calibrations_=[calibrations[name] for name in names])
        return Trained(fitted, fused.held_out, fused.members)

    def _member_margins(self, samples: Samples) -> Array:
        margins = self.das_.member_margins(samples)
        for own, calibration in zip(margins, self.calibrations_ or (), strict=False):
            own[:] = centred(calibration(own))
        return margins

    def _kept(self, margins: Array, task: Task) -> Array:
        if len(margins) == 1 or _first_will_do(margins, task):
            return np.arange(len(margins)) == 0
        shares = DAS(ridge=self.ridge).learn(margins, task).shares_
        return shares >= min(_LEAST_SHARE * shares.sum(), shares.max())

    def _qualifiers(self, branches: Mapping[str, Handle], heat: Task) -> list[str]:
        judged = heat.folds >= 0
        margins = np.stack(parallel_map(lambda each: each.within(heat).train(heat).held_out[judged], branches.values()))

        def loss(some: list[int]) -> float:
            return softmax_weights(margins[some], heat.take(judged))[1]

        going_on, alone = list(range(len(branches))), [loss([number]) for number in range(len(branches))]
        # Where little can be learned, all losses are close, so a lag is measured against what the best has learned.
        best, luck = min(alone), _UNLUCKY_NATS / judged.sum()
        scale = max(min(best, heat.target.chance_loss(heat.take(judged)) - best), luck)
        for number in sorted(going_on, key=alone.__getitem__, reverse=True):
            others = [other for other in going_on if other != number]
            behind = (alone[number] - luck - best) / scale
            # What one that is far behind adds in a heat, the others will learn from more rows.
            if behind > _FAR_BEHIND or (
                behind > _CLOSE_TO_BEST and loss(going_on) > loss(others) * (1 - _WORTH_TRAINING)
            ):
                going_on = others
        return [name for number, name in enumerate(branches) if number in going_on]


def _in_passing(branch: Handle, task: Task) -> Trained[Predictor]:
    """Trained with a cache of its own, so that its Gram matrix is freed before the next one is made."""
    own = attrs.evolve(task, samples=task.samples.scoped())
    return branch.within(own).train(own)


def _reads_kernel(branch: Handle) -> bool:
    return isinstance(branch.node, Branch) and branch.node.learner.reads == "kernel"


def _first_will_do(margins: Array, task: Task) -> bool:
    """Whether the other branches cut its loss by no more than luck might, and by no large share."""
    first, together = (softmax_weights(some, task)[1] for some in (margins[:1], margins))
    return bool(first - together < min(_LUCKY_NATS / len(task), _MOST_LUCK * first))


def _heats(task: Task) -> list[Task]:
    """Ever larger parts of the task, in each of which only rows of its first fold are held out."""
    if len(task) < _FEWEST_ROWS or len(task) * (task.n_classes - 1) < _FEWEST_ROWS_TIMES_RIVALS or not task.splits():
        return []
    rng, (train, test) = np.random.default_rng(task.seed), task.splits()[0]
    sizes = [min(len(train) // 2, _FIRST_HEAT)]
    while sizes[-1] * _GROWTH <= min(len(train) / 2, _LAST_HEAT):
        sizes.append(sizes[-1] * _GROWTH)
    held = task.holding_out(np.isin(np.arange(len(task)), test))
    train, test = rng.permutation(train), rng.permutation(test)
    parts = (held.take(np.sort(np.append(train[:size], test[:size]))) for size in sizes)
    return [attrs.evolve(part, samples=part.samples.scoped()) for part in parts]
