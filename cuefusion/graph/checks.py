"""Refuses a graph that cannot work before any work is done, naming the branch, the mismatch and what would fit."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, get_args

import numpy as np

from cuefusion.contracts.abilities import ChecksBranches, Shorthand, able, handles_missing
from cuefusion.contracts.component import component_class, name_of
from cuefusion.contracts.cue import Gives
from cuefusion.contracts.integrator import Integrator
from cuefusion.contracts.kernel import DistanceKernel
from cuefusion.contracts.learner import Reads
from cuefusion.contracts.reading import Sources, installed_kinds
from cuefusion.contracts.registry import registry
from cuefusion.contracts.samples import Samples
from cuefusion.contracts.walk import find_all
from cuefusion.errors import CuefusionError, DataError, GraphError, PluginError, listing, suggestion
from cuefusion.graph.branch import Branch, Fusion

_NOUNS = {
    "vector": "vectors",
    "histogram": "histograms",
    "points": "point sets",
    "map": "maps",
    "precomputed": "precomputed matrices",
    "samples": "its samples as they are",
}


def checked(fusion: Fusion) -> Fusion:
    """The graph, with each shorthand written out, if its components fit each other."""
    check_graph(fusion)
    if any(able(each, Shorthand) for each in find_all(Integrator, fusion)):
        check_graph(fusion := _expanded(fusion))
    return fusion


def _expanded(fusion: Fusion) -> Fusion:
    branches = {name: _expanded(node) if isinstance(node, Fusion) else node for name, node in fusion.branches.items()}
    return (
        fusion.integrator.expand(branches)
        if able(fusion.integrator, Shorthand)
        else Fusion(branches, fusion.integrator)
    )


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
    integrator = fusion.integrator
    if reason := able(integrator, ChecksBranches) and integrator.refusal_to_fuse(fusion.branches):
        raise GraphError(f"The integrator {name_of(fusion.integrator)} cannot fuse these branches: {reason}")


def declarable(name: str) -> tuple[str, ...]:
    """The values that a component may declare for `takes`, `gives`, `accepts` or `reads`."""
    if name == "takes":
        return "any", *(kind.holds for kind in installed_kinds())
    return get_args(Reads if name == "reads" else Gives)


def _check_branch(branch: Branch, title: str) -> None:
    gives, learner = branch.cue.gives, branch.learner
    for owner, name in ((branch.cue, "takes"), (branch.cue, "gives"), (learner, "reads")):
        if (value := getattr(owner, name)) not in (choices := declarable(name)):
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


def check_inputs(fusion: Fusion, sources: Sources) -> None:
    """Check that each cue takes what its view holds."""
    for path, branch in fusion.leaves():
        kind = sources[branch.input].kind
        for cue in (branch.cue, *branch.learner_cues(branch.cue)):
            if cue.takes not in ("any", kind.holds):
                wanted = next(each.noun for each in installed_kinds() if each.holds == cue.takes)
                fits = fitting("cue", lambda cls, holds=kind.holds: cls().takes == holds != "any")  # type: ignore[misc]
                raise GraphError(
                    f"The branch {'.'.join(path)!r} has the cue {name_of(cue)}, which takes {wanted}, "
                    f"but its input holds {kind.noun}. {fits}"
                )


def check_missing(fusion: Fusion, samples: Samples) -> None:
    """Refuse samples that lack some cue, on behalf of an integrator that cannot do without."""
    if not handles_missing(fusion.integrator):
        reached = fusion.present(samples)
        for name, node in fusion.branches.items():
            if len(lacking := samples.rows[np.flatnonzero(reached & ~node.present(samples))]):
                raise DataError(
                    f"The integrator {name_of(fusion.integrator)} needs every cue, but {name!r} is missing in rows "
                    f"{listing(lacking)}. {fitting('integrator', handles_missing)}"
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
