"""The default integrator: fusion of margins and of kernels at once, weighed by cross-validation."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import attrs
import numpy as np

from cuefusion.api import (
    Array,
    BaseLearner,
    Handle,
    Integrator,
    Predictor,
    Priors,
    Samples,
    Task,
    Trained,
    best_trial,
    calibrated_loss,
    fill_missing,
    learned,
    nested,
    parallel_map,
    stage,
)
from cuefusion_builtin.integrators.combined import Combined, widths_in_step
from cuefusion_builtin.integrators.das import DAS
from cuefusion_builtin.integrators.given_weights import LEAST_WEIGHT
from cuefusion_builtin.integrators.joint import WITHIN, kernel_branches, owner, settled_races, skills
from cuefusion_builtin.integrators.kernel_sum import KernelSum, split_margins
from cuefusion_builtin.integrators.pooling import Discriminant, can_pool, pooled_out_of_fold
from cuefusion_builtin.validators import positive

# No branch can have this name.
_JOINT = "__joint__"
_CLEAR_GAIN, _LUCKY_NATS = 0.25, 5
# Weights are learned from the doubtful samples, and regression wants about ten of those for each.
_NATS_FOR_A_WEIGHT = 10


@attrs.frozen
class Auto(Integrator):
    """DAS over every branch's margins and those of one more machine, on the branches' joint kernel.

    The joint kernel is K = sum s_p K_p over the branches whose learners read a kernel, if there are two or more. The
    skill s_p is the share of the labels' entropy that branch p explains out of fold, so useless cues hardly enter.
    Cross-validation widens the kernels, or narrows K by squaring it, which also lets the cues interact.
    A nested `auto` offers its kernels too, and a `race` its first. Where two or more races are on wide tables of
    plain numbers, and the joint machine is far ahead of every single one, those races are not run.
    Where enough samples are doubtful, it also tries a weight for each branch and class.
    Where views each tell a part of the label, their margins are first pooled over the classes that each confuses.

    Parameters
    ----------
    learner : BaseLearner
        The joint kernel's. Any that reads a kernel.
    ridge : float
        How strongly DAS's weights are drawn towards each other.
    """

    learner: BaseLearner = nested("learner", "cuefusion:svm")
    ridge: float = attrs.field(default=0.3, validator=positive)

    das_: DAS = learned()
    joint_: KernelSum | None = learned()
    discriminants_: list[Discriminant] | None = learned()
    """One for each branch, if their margins are pooled."""
    priors_: Priors | None = learned()
    """Only in models of format 1, where each `auto` corrected for imbalanced classes itself."""

    handles_missing = handles_one_class = handles_landmarks = True

    def refusal_to_fuse(self, branches: Mapping[str, Any]) -> str | None:
        return KernelSum(self.learner).refusal_to_fuse(branches)

    def fit(self, branches: Mapping[str, Handle], task: Task) -> Trained[Self]:
        kernels, joint, settled = kernel_branches(branches, task), None, {}
        machines = dict(zip(kernels, parallel_map(lambda each: each.train(task), kernels.values()), strict=True))
        if kernels:
            summed = self._fit_joint(
                kernels, skills({name: each.held_out for name, each in machines.items()}, task), task
            )
            joint, settled = summed.predictor, settled_races(branches, kernels, machines, summed.held_out, task)
        trained = parallel_map(lambda name: settled.get(name) or branches[name].train(task), branches)
        members: dict[str, Trained[Predictor]] = dict(zip(branches, trained, strict=True))
        if joint is not None:
            held_out = summed.held_out if task.target.supervised else _if_complete(summed.held_out, joint, task.samples)
            members[_JOINT] = Trained(joint, held_out)
        das, discriminants = DAS(ridge=self.ridge).fit_members(members, task), None
        inputs = {leaf.input for branch in branches.values() for _, leaf in branch.node.leaves()}
        may_pool = len(inputs) > 1 and can_pool(task)
        loss = calibrated_loss(das.held_out, task) if len(members) > 1 and task.n_classes > 2 else 0.0
        if may_pool and (pooled := self._pooled(members, task, loss)):
            das, discriminants = pooled, [Discriminant.fit(each.held_out, task) for each in trained]
        else:
            das = self._by_class(members, task, loss) or das
        fitted = attrs.evolve(self, das_=das.predictor, joint_=joint, discriminants_=discriminants, priors_=None)
        return Trained(fitted, das.held_out, das.members)

    def margins(self, samples: Samples) -> Array:
        margins = self._member_margins(samples)
        if self.das_.good_ is not None and self.joint_ is not None:
            margins[-1] = _if_complete(margins[-1], self.joint_, samples)
        fused = self.das_.combine(margins)
        return fused if self.priors_ is None else self.priors_(fused)

    def members(self) -> Mapping[str, Predictor]:
        return {name: member for name, member in self.das_.members().items() if name != _JOINT}

    def shares(self) -> dict[str, float]:
        shares = self.das_.shares()
        if self.joint_ is not None:
            joint = shares.pop(_JOINT)
            for name, part in self.joint_.shares().items():
                shares[owner(name)] += joint * part
        return shares

    def contributions(self, samples: Samples) -> dict[str, Array] | None:
        if self.das_.good_ is not None and self.joint_ is not None:
            return None
        margins = self._member_margins(samples)
        terms = dict(zip(self.das_.members_, self.das_.terms(margins), strict=True))
        if self.joint_ is not None:
            del terms[_JOINT]
            factors = self.das_.factors(margins)[-1]
            for name, part in split_margins(self.joint_.machine_, samples).items():
                terms[owner(name)] += factors * fill_missing(part)
        if self.priors_ is None:
            return terms
        present = {name: ~np.isnan(own).all(axis=1) for name, own in zip(terms, margins, strict=False)}
        return self.priors_.shared_out(
            terms, {name: (share + LEAST_WEIGHT) * present[name] for name, share in self.shares().items()}
        )

    def details(self, classes: Sequence[str]) -> list[str]:
        lines = [line.replace(_JOINT, "(joint)") for line in self.das_.details(classes)]
        if self.discriminants_:
            lines.append("each view's margins are pooled over the classes that it confuses")
        lines += [] if self.priors_ is None else [self.priors_.describe(classes)]
        return (
            lines
            if self.joint_ is None
            else [*lines, f"joint kernel = {self.joint_.machine_.transform}".replace(WITHIN, ".")]
        )

    def _member_margins(self, samples: Samples) -> Array:
        margins = self.das_.member_margins(samples)
        for own, discriminant in zip(margins, self.discriminants_ or (), strict=False):
            own[:] = discriminant(own)
        return margins

    def _by_class(self, members: Mapping[str, Trained[Predictor]], task: Task, loss: float) -> Trained[DAS] | None:
        """DAS with a weight for each branch and class, if it is clearly better than `loss`."""
        if not _NATS_FOR_A_WEIGHT * len(members) * task.n_classes <= loss * len(task) < np.inf:
            return None
        das = DAS(ridge=self.ridge, per_class=True).fit_members(members, task)
        return das if loss - calibrated_loss(das.held_out, task) > _LUCKY_NATS / len(task) else None

    def _pooled(self, members: Mapping[str, Trained[Predictor]], task: Task, loss: float) -> Trained[DAS] | None:
        """DAS over the branches' pooled margins, if it is clearly better than `loss`."""
        if (to_gain := max(_CLEAR_GAIN * loss, _LUCKY_NATS / len(task))) >= loss:
            return None
        pooled = {
            name: member if name == _JOINT else attrs.evolve(member, held_out=pooled_out_of_fold(member.held_out, task))
            for name, member in members.items()
        }
        das = DAS(ridge=self.ridge).fit_members(pooled, task)
        return das if loss - calibrated_loss(das.held_out, task) > to_gain else None

    def _fit_joint(self, branches: Mapping[str, Handle], skills: Mapping[str, float], task: Task) -> Trained[KernelSum]:
        weights = {name: skill / sum(skills.values()) for name, skill in skills.items()}
        steps = widths_in_step(branches, task)
        middle = len(steps) // 2
        # The search starts from the middle item, which must be the plain sum even if the widths are fixed.
        sums = [Combined.evidence(kernels, weights) for kernels in steps[: middle + 1]]
        squares = [Combined.evidence(kernels, weights, "square") for kernels in steps[middle:-1] or steps]
        with stage("Cross-validating the joint kernel", 1):
            trial = best_trial(self.learner, sums + squares if middle else squares + sums, task)
            return KernelSum(self.learner).adopt(trial.finish(task))


def _if_complete(margins: Array, joint: KernelSum, samples: Samples) -> Array:
    """The joint machine's scores of one class, less those of incomplete samples: a cue at its mean looks odd to it."""
    complete = np.all([part.present(samples) for part in joint.machine_.transform.parts.values()], axis=0)
    return np.where(complete[:, None], margins, np.nan)
