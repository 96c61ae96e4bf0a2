"""A trained model in words."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

import attrs

from cuefusion.contracts.abilities import HasDetails, able, members_of
from cuefusion.contracts.component import name_of
from cuefusion.contracts.integrator import Integrator
from cuefusion.contracts.walk import find_all
from cuefusion.engine.calibration import AlarmThreshold
from cuefusion.engine.comparisons import Comparisons
from cuefusion.engine.machine import Machine
from cuefusion.engine.model import Model, branch_weights
from cuefusion.errors import listing
from cuefusion.graph.branch import Branch, Fusion


@attrs.frozen
class Outline:
    """A trained branch or fusion, reduced to what a reader is shown of it."""

    description: str
    branches: dict[str, Outline] = attrs.Factory(dict)
    weights: dict[str, float] = attrs.Factory(dict)
    """Empty for a nested fusion that its parent fitted several times, such as once for each node of a tree."""
    details: list[str] = attrs.Factory(list)


def summary(model: Model) -> str:
    return "\n".join([*headline(model), *columns_taken(model), "", *_lines(outline(model))])


def headline(model: Model) -> list[str]:
    if isinstance(alarm := model.calibration, AlarmThreshold):
        return [
            f"One class, with {len(model.held_out)} training samples",
            f"A score below {alarm.threshold:.4g} is an alarm, for {alarm.false_alarm_rate:.1%} of false alarms",
        ]
    return [
        f"{len(model.classes)} classes: {listing(model.classes, limit=20)}",
        f"{len(model.held_out.correct)} training samples, {model.held_out.error:.2%} error on the inner folds",
        "Exact path" if model.rank is None else f"Low-rank path, with {model.rank:,} landmarks",
    ]


def columns_taken(model: Model) -> list[str]:
    """A line for each kind of column that the model reads, unless all are plain numbers."""
    kinds = [(name, each) for kind in model.kinds.values() for name, each in kind.column_kinds.items()]
    columns = defaultdict(list)
    for name, kind in kinds if not all(kind.numeric for _, kind in kinds) else ():
        columns[name_of(kind)].append(name)
    return [f"Columns taken for {kind}: {listing(dict.fromkeys(names), limit=30)}" for kind, names in columns.items()]


def outline(model: Model) -> Outline:
    classes, priors = [str(label) for label in model.classes], model.calibration.priors
    root = _outline(model.graph, model.integrator, classes)
    return root if priors is None else attrs.evolve(root, details=[*root.details, priors.describe(classes)])


def _outline(node: Branch | Fusion, fitted: object, classes: Sequence[str]) -> Outline:
    if isinstance(node, Branch):
        return Outline(_chosen_settings(node, fitted))
    own = members_of(fitted)
    branches = {name: _outline(child, own.get(name), classes) for name, child in node.branches.items()}
    if not isinstance(fitted, Integrator):
        return Outline(str(node.integrator), branches)
    details = fitted.details(classes) if able(fitted, HasDetails) else []
    return Outline(str(node.integrator), branches, branch_weights(node, fitted), details)


def _chosen_settings(branch: Branch, machine: object) -> str:
    """The branch with the settings that cross-validation chose, where it was trained as one machine."""
    compared = next(find_all(Comparisons, machine), None)
    if not isinstance(machine, Machine) or compared is None:
        return str(branch)
    cue, kernel = compared.reference.features.cue, compared.kernel or compared.reference.kernel
    return f"{cue} -> {kernel} -> {machine.learner}, keeping {len(compared.rows)} samples"


def _lines(node: Outline) -> Iterator[str]:
    yield node.description
    width = max(map(len, node.branches), default=0)
    for name, branch in node.branches.items():
        first, *rest = _lines(branch)
        yield f"  {name:<{width}}  " + (f"{node.weights[name]:6.1%}  " if node.weights else "") + first
        yield from (f"  {line}" for line in rest)
    yield from (f"  {line}" for line in node.details)
