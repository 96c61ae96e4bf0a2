"""The default integrator: fusion of margins and of kernels at once, weighed by cross-validation."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import attrs
import numpy as np

from cuefusion.api import (
    Array,
    BaseLearner,
    Branch,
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
from cuefusion_builtin.integrators.kernel_sum import KernelSum, split_margins
from cuefusion_builtin.integrators.weight_solvers import credible
from cuefusion_builtin.validators import positive

# No branch can have this name.
_JOINT = "__joint__"
# Cues that are useless alone may still tell together.
_LEAST_SKILL = 0.01


@attrs.frozen
class Auto(Integrator):
    """DAS over every branch's margins and those of one more machine, on the branches' joint kernel.

    The joint kernel is K = sum s_p K_p over the branches whose learners read a kernel, if there are two or more. The
    skill s_p is the share of the labels' entropy that branch p explains out of fold, so useless cues hardly enter.
    Cross-validation widens the kernels, or narrows K by squaring it, which also lets the cues interact.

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
    priors_: Priors | None = learned()
    """Only in models of format 1, where each `auto` corrected for imbalanced classes itself."""

    handles_missing = handles_one_class = handles_landmarks = True

    def refusal_to_fuse(self, branches: Mapping[str, Any]) -> str | None:
        return KernelSum(self.learner).refusal_to_fuse(branches)

    def fit(self, branches: Mapping[str, Handle], task: Task) -> Trained[Self]:
        trained = parallel_map(lambda branch: branch.train(task), branches.values())
        members: dict[str, Trained[Predictor]] = dict(zip(branches, trained, strict=True))
        with_kernels = {
            name: branch
            for name, branch in branches.items()
            if isinstance(branch.node, Branch)
            and branch.node.learner.reads == "kernel"
            and _in_every_class(branch, task)
        }
        joint = None
        if len(with_kernels) > 1:
            skills = _skills({name: members[name].held_out for name in with_kernels}, task)
            members[_JOINT] = summed = self._fit_joint(with_kernels, skills, task)
            joint = summed.predictor
            if not task.target.supervised:
                members[_JOINT] = Trained(joint, _if_complete(summed.held_out, joint, task.samples))
        das = DAS(ridge=self.ridge).fit_members(members, task)
        return Trained(attrs.evolve(self, das_=das.predictor, joint_=joint, priors_=None), das.held_out, das.members)

    def margins(self, samples: Samples) -> Array:
        if self.das_.good_ is None or self.joint_ is None:
            margins = self.das_.margins(samples)
            return margins if self.priors_ is None else self.priors_(margins)
        margins = self.das_.member_margins(samples)
        margins[-1] = _if_complete(margins[-1], self.joint_, samples)
        return self.das_.combine(margins)

    def members(self) -> Mapping[str, Predictor]:
        return {name: member for name, member in self.das_.members().items() if name != _JOINT}

    def shares(self) -> dict[str, float]:
        shares = self.das_.shares()
        if self.joint_ is not None:
            joint = shares.pop(_JOINT)
            for name, part in self.joint_.shares().items():
                shares[name] += joint * part
        return shares

    def contributions(self, samples: Samples) -> dict[str, Array] | None:
        if self.das_.good_ is not None and self.joint_ is not None:
            return None
        margins = self.das_.member_margins(samples)
        terms = dict(zip(self.das_.members_, self.das_.terms(margins), strict=True))
        if self.joint_ is not None:
            del terms[_JOINT]
            factors = self.das_.factors(margins)[-1]
            for name, part in split_margins(self.joint_.machine_, samples).items():
                terms[name] += factors * fill_missing(part)
        if self.priors_ is None:
            return terms
        present = {name: ~np.isnan(own).all(axis=1) for name, own in zip(terms, margins, strict=False)}
        return self.priors_.shared_out(
            terms, {name: (share + LEAST_WEIGHT) * present[name] for name, share in self.shares().items()}
        )

    def details(self, classes: Sequence[str]) -> list[str]:
        lines = [line.replace(_JOINT, "(joint)") for line in self.das_.details(classes)]
        lines += [] if self.priors_ is None else [self.priors_.describe(classes)]
        return lines if self.joint_ is None else [*lines, f"joint kernel = {self.joint_.machine_.transform}"]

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


def _in_every_class(branch: Handle, task: Task) -> bool:
    """Otherwise the joint machine would learn that having the cue rules a class out."""
    return len(np.unique(task.labels[branch.present(task.samples)])) == len(np.unique(task.labels))


def _skills(held_out: Mapping[str, Array], task: Task) -> dict[str, float]:
    believed = credible(np.stack(list(held_out.values())), task)
    return {
        name: _skill(margins, task) if is_believed else _LEAST_SKILL
        for (name, margins), is_believed in zip(held_out.items(), believed, strict=True)
    }


def _skill(held_out: Array, task: Task) -> float:
    if not len(judged := np.flatnonzero(~np.isnan(held_out).all(axis=1))):
        return _LEAST_SKILL
    entropy = task.target.chance_loss(task.take(judged))
    return max(1 - calibrated_loss(held_out, task) / entropy, _LEAST_SKILL) if entropy > 0 else _LEAST_SKILL
