"""A trained model in words."""

from collections.abc import Iterator, Sequence

from cuefusion.components.integrator import Integrator
from cuefusion.errors import listing
from cuefusion.graph.branch import Branch, Fusion
from cuefusion.graph.model import Model, branch_weights
from cuefusion.graph.probes import Comparisons
from cuefusion.graph.training import Machine
from cuefusion.graph.walk import find_all


def summary(model: Model) -> str:
    classes = [str(label) for label in model.classes]
    return "\n".join(
        [
            f"{len(classes)} classes: {listing(classes, limit=20)}",
            f"{len(model.held_out.correct)} training samples, {model.held_out.error:.2%} error on the inner folds",
            "",
            *_fusion_lines(model.graph, model.integrator, classes),
        ]
    )


def _fusion_lines(graph: Fusion, fitted: Integrator | None, classes: Sequence[str]) -> Iterator[str]:
    yield str(graph.integrator)
    weights = branch_weights(graph, fitted) if fitted else {}
    members = getattr(fitted, "members_", {})
    width = max(map(len, graph.branches))
    for name, node in graph.branches.items():
        member = members.get(name)
        if isinstance(node, Fusion):
            first, *rest = _fusion_lines(node, member if isinstance(member, Integrator) else None, classes)
        else:
            first, rest = _branch_line(node, member), []
        yield f"  {name:<{width}}  " + (f"{weights[name]:6.1%}  " if weights else "") + first
        yield from (f"  {line}" for line in rest)
    if fitted:
        yield from (f"  {line}" for line in fitted.details(classes))


def _branch_line(branch: Branch, machine: object) -> str:
    """The branch with the settings that cross-validation chose, where it was trained as one machine."""
    probe = next(find_all(Comparisons, machine), None)
    if not isinstance(machine, Machine) or probe is None:
        return str(branch)
    cue, kernel = probe.reference.features.cue, probe.kernel or probe.reference.kernel
    return f"{cue} -> {kernel} -> {machine.learner}, keeping {len(probe.rows)} samples"
