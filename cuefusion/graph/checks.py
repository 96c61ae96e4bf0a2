"""Refuses a graph that cannot work before any work is done, naming the branch, the mismatch and what would fit."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, get_args

import numpy as np

from cuefusion.components.component import component_class, name_of
from cuefusion.components.cue import Gives, Takes
from cuefusion.components.kernel import DistanceKernel
from cuefusion.components.learner import Reads
from cuefusion.data.layouts import Input, Layout
from cuefusion.errors import CuefusionError, DataError, GraphError, PluginError, listing, suggestion
from cuefusion.graph.branch import Branch, Fusion
from cuefusion.graph.samples import Samples
from cuefusion.registry import registry

_NOUNS = {
    "vector": "vectors",
    "histogram": "histograms",
    "points": "point sets",
    "map": "maps",
    "precomputed": "precomputed matrices",
    "image": "images",
    "images": "images",
    "objects": "arbitrary objects",
    "table": "rows of numbers",
    "kernel": "a precomputed kernel",
    "distance": "precomputed distances",
}
_SUITABLE_INPUTS = {"image": ("images",), "vector": ("table",), "kernel": ("kernel",), "distance": ("distance",)}


def check_graph(fusion: Fusion, path: tuple[str, ...] = ()) -> None:
    """Check that the components fit each other."""
    for name, node in fusion.branches.items():
        title = f"The branch {'.'.join((*path, name))!r}"
        if isinstance(node, Fusion):
            check_graph(node, (*path, name))
        else:
            _check_branch(node, title)
        if (need := fusion.integrator.reads) != "margins":
            reader = f"the integrator {name_of(fusion.integrator)}"
            if isinstance(node, Fusion):
                fits = fitting("integrator", lambda cls: cls.reads == "margins")
                raise GraphError(
                    f"{title} is a fusion, which gives only margins, but {reader} reads each {need}. {fits}"
                )
            if need != "features":
                _check_kernel(node, title, need, reader)
    if objection := fusion.integrator.objection(fusion.branches):
        raise GraphError(f"The integrator {name_of(fusion.integrator)} cannot fuse these branches: {objection}")


def _check_branch(branch: Branch, title: str) -> None:
    gives, learner = branch.cue.gives, branch.learner
    for owner, name, allowed in ((branch.cue, "takes", Takes), (branch.cue, "gives", Gives), (learner, "reads", Reads)):
        if (value := getattr(owner, name)) not in (choices := get_args(allowed)):
            raise PluginError(f"The {owner.kind} {owner} declares {name} = {value!r}. {suggestion(value, choices)}")
    if learner.reads != "features":
        _check_kernel(branch, title, learner.reads, f"the learner {name_of(learner)}")
    elif gives not in learner.accepts:
        raise GraphError(
            f"{title} has the cue {name_of(branch.cue)}, which gives {_NOUNS[gives]}, but its learner "
            f"{name_of(learner)} takes {_either(learner.accepts)}. {_learners_for(gives)}"
        )


def _check_kernel(branch: Branch, title: str, need: str, reader: str) -> None:
    gives, kernel = branch.cue.gives, branch.effective_kernel
    needs_distance = need == "distance"

    def fits(cls: Any) -> bool:
        return gives in cls.accepts and (not needs_distance or issubclass(cls, DistanceKernel))

    if gives not in kernel.accepts:
        raise GraphError(
            f"{title} has the cue {name_of(branch.cue)}, which gives {_NOUNS[gives]}, but its kernel "
            f"{name_of(kernel)} takes {_either(kernel.accepts)}. {fitting('kernel', fits) or _learners_for(gives)}"
        )
    if not fits(type(kernel)):
        raise GraphError(
            f"{title} has the kernel {name_of(kernel)}, which has no distance, but {reader} reads distances. "
            + fitting("kernel", fits)
        )


def check_inputs(fusion: Fusion, layouts: Mapping[Input, Layout]) -> None:
    """Check that each cue takes what its view holds."""
    for path, branch in fusion.leaves():
        holds = layouts[branch.input].kind
        for cue in (branch.cue, *branch.learner.cues(branch.cue)):
            if holds not in _SUITABLE_INPUTS.get(cue.takes, (holds,)):
                fits = fitting("cue", lambda cls, holds=holds: holds in _SUITABLE_INPUTS.get(cls().takes, ()))  # type: ignore[misc]
                raise GraphError(
                    f"The branch {'.'.join(path)!r} has the cue {name_of(cue)}, which takes {_NOUNS[cue.takes]}, "
                    f"but its input holds {_NOUNS[holds]}. {fits}"
                )


def check_missing(fusion: Fusion, samples: Samples) -> None:
    """Refuse samples that lack some cue, on behalf of an integrator that cannot do without."""
    if not fusion.integrator.handles_missing:
        reached = fusion.present(samples)
        for name, node in fusion.branches.items():
            if len(lacking := samples.rows[np.flatnonzero(reached & ~node.present(samples))]):
                raise DataError(
                    f"The integrator {name_of(fusion.integrator)} needs every cue, but {name!r} is missing in rows "
                    f"{listing(lacking)}. {fitting('integrator', lambda cls: cls.handles_missing)}"
                )
    for node in fusion.branches.values():
        if isinstance(node, Fusion):
            check_missing(node, samples)


def _learners_for(gives: str) -> str:
    return fitting("learner", lambda cls: cls().reads == "features" and gives in cls.accepts)


def fitting(kind: str, fits: Callable[[Any], bool]) -> str:
    """A sentence that lists the installed components of this kind that would do."""
    names = []
    for entry in registry().entries:
        # One that is broken, or cannot be made without settings, is simply not suggested.
        with suppress(CuefusionError, TypeError):
            if entry.kind == kind and fits(component_class(kind, entry.qualified_name)):
                names.append(entry.name)
    return f"These {kind}s would fit: {listing(names, limit=12)}." if names else ""


def _either(kinds: tuple[str, ...]) -> str:
    return " or ".join(_NOUNS.get(kind, kind) for kind in kinds)
