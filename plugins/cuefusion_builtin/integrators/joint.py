"""Which kernels make up `auto`'s joint kernel, how much each counts, and what the joint machine makes needless."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cuefusion.api import Array, Branch, Handle, Task, Trained, calibrated_loss
from cuefusion_builtin.cues.vector import Vector
from cuefusion_builtin.integrators.race import Race
from cuefusion_builtin.integrators.weight_solvers import credible

WITHIN = "__."
"""Joins the names in a path. No name can hold it."""

# Cues that are useless alone may still tell together.
_LEAST_SKILL = 0.01
# Below this many columns times classes, a race costs little.
_WIDE = 50
_FAR_AHEAD = 0.85


def kernel_branches(branches: Mapping[str, Handle], task: Task) -> dict[str, Handle]:
    """The branches that read a kernel, if two or more of these offer some. A nested one goes by its path."""
    found = {path: leaf for name, branch in branches.items() for path, leaf in _offered(name, branch, task).items()}
    return found if len(set(map(owner, found))) > 1 else {}


def owner(path: str) -> str:
    return path.partition(WITHIN)[0]


def skills(held_out: Mapping[str, Array], task: Task) -> dict[str, float]:
    """Each kernel's weight. Those of one nested fusion count together as its best, so many weak ones drown nothing."""
    believed = credible(np.stack(list(held_out.values())), task)
    own = {
        path: _skill(margins, task) if is_believed else _LEAST_SKILL
        for (path, margins), is_believed in zip(held_out.items(), believed, strict=True)
    }
    fellows = {path: [own[other] for other in own if owner(other) == owner(path)] for path in own}
    return {path: skill * (max(fellows[path]) / sum(fellows[path])) for path, skill in own.items()}


def settled_races(
    branches: Mapping[str, Handle],
    kernels: Mapping[str, Handle],
    machines: Mapping[str, Trained[Any]],
    joint: Array,
    task: Task,
) -> dict[str, Trained[Any]]:
    """The races that their kernel machines win unopposed.

    If the evidence is spread over several wide tables, the joint machine decides, and other learners on a single
    table would take many times as long to change little.
    """
    wide = [
        name for name, kernel in kernels.items() if kernel is not branches.get(name, kernel) and _is_wide(kernel, task)
    ]
    if len(wide) < 2:
        return {}
    ratio = calibrated_loss(joint, task) / min(calibrated_loss(machine.held_out, task) for machine in machines.values())
    if ratio > _FAR_AHEAD:
        return {}
    return {name: branches[name].node.integrator.unopposed(kernels[name].name, machines[name], task) for name in wide}


def _offered(path: str, handle: Handle, task: Task) -> dict[str, Handle]:
    if isinstance(handle.node, Branch):
        return {path: handle} if handle.node.learner.reads == "kernel" and _in_every_class(handle, task) else {}
    if isinstance(handle.node.integrator, Race):
        return next(filter(None, (_offered(path, inner, task) for inner in handle.branches.values())), {})
    if not task.target.supervised or not hasattr(handle.node.integrator, "joint_"):
        return {}
    nested = (_offered(path + WITHIN + name, inner, task) for name, inner in handle.branches.items())
    return {inner_path: leaf for offered in nested for inner_path, leaf in offered.items()}


def _in_every_class(branch: Handle, task: Task) -> bool:
    """Otherwise the joint machine would learn that having the cue rules a class out."""
    return len(np.unique(task.labels[branch.present(task.samples)])) == len(np.unique(task.labels))


def _is_wide(branch: Handle, task: Task) -> bool:
    if not isinstance(branch.node.cue, Vector):
        return False
    first = task.samples.take(np.flatnonzero(branch.present(task.samples))[:1])
    return bool(branch.features().fit(task)(first).shape[1] * task.n_classes >= _WIDE)


def _skill(held_out: Array, task: Task) -> float:
    judged = ~np.isnan(held_out).all(axis=1)
    if not judged.any():
        return _LEAST_SKILL
    priors = np.bincount(task.labels[judged], task.weights[judged]) / task.weights[judged].sum()
    entropy = -priors @ np.log(np.maximum(priors, 1e-300))
    return max(1 - calibrated_loss(held_out, task) / entropy, _LEAST_SKILL) if entropy > 0 else _LEAST_SKILL
