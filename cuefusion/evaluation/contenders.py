"""The graphs that a model is compared with: its cues alone, the other ways to fuse them, and itself less each cue."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, Literal, NamedTuple

import attrs

from cuefusion.arrays import Array
from cuefusion.contracts.component import name_of, resolve
from cuefusion.contracts.faults import blaming
from cuefusion.contracts.fingerprints import fingerprint
from cuefusion.contracts.integrator import MarginIntegrator
from cuefusion.contracts.registry import registry
from cuefusion.contracts.samples import Samples
from cuefusion.errors import CuefusionError
from cuefusion.graph.branch import Branch, Fusion
from cuefusion.graph.checks import check_missing, checked


class Key(NamedTuple):
    role: Literal["cue", "fusion", "without"]
    name: str


@attrs.define
class Contenders:
    chosen: str
    """The model's own integrator. It is named before any result is seen, so the verdict may rest on it."""
    graphs: dict[Key, Fusion] = attrs.Factory(dict)
    refusals: dict[Key, str] = attrs.Factory(dict)

    @property
    def optional(self) -> set[Key]:
        """Those without which there can still be a verdict."""
        return {key for key in self.graphs if key.role != "cue" and key != ("fusion", self.chosen)}

    def enter(self, key: Key, branches: dict[str, Any], integrator: Any, samples: Samples) -> None:
        try:
            graph = Fusion(branches, integrator)
            with blaming(graph.integrator):
                graph = checked(graph)
            check_missing(graph, samples)
        except CuefusionError as error:
            # The advice on what would fit is of no use here, where all are tried.
            self.refusals[key] = re.sub(r" These \w+ would fit: .*", "", str(error))
        else:
            self.graphs[key] = graph


def contenders(graph: Fusion, samples: Samples, integrators: Iterable[Any] | None = None) -> Contenders:
    """Without `integrators`, every installed one is tried."""
    cues = graph.branches
    field = Contenders(name_of(graph.integrator))
    # The cues go first, so that each is timed with all of its own work.
    field.graphs = {Key("cue", name): _alone(name, node) for name, node in cues.items()}
    field.graphs[Key("fusion", field.chosen)] = graph
    if len(cues) == 1:
        return field
    rivals = _installed(graph) if integrators is None else _requested(graph, integrators)
    for name, integrator in rivals:
        field.enter(Key("fusion", name), graph.plain().branches, integrator, samples)
    _drop_repeats(field)
    for dropped in cues:
        others = {name: node for name, node in cues.items() if name != dropped}
        if len(others) == 1:
            field.graphs[Key("without", dropped)] = _alone(*others.popitem())
        else:
            field.enter(Key("without", dropped), others, graph.integrator, samples)
    return field


def innermost(graph: Fusion) -> Fusion:
    """The graph without any outer fusions of one branch, such as images get when they are the one named view."""
    first, *others = graph.branches.values()
    return innermost(first) if isinstance(first, Fusion) and not others else graph


@attrs.frozen
class _Alone(MarginIntegrator):
    """Passes on the margins of its one branch."""

    handles_missing = True

    def combine(self, margins: Array) -> Array:
        return margins[0]


def _alone(name: str, node: Branch | Fusion) -> Fusion:
    return Fusion({name: node}, _Alone())


def _installed(graph: Fusion) -> Iterator[tuple[str, Any]]:
    entries = [entry for entry in registry().entries if entry.kind == "integrator"]
    claims = Counter([name_of(graph.integrator)] + [entry.name for entry in entries])
    for entry in entries:
        if entry != registry().entry_of(type(graph.integrator)):
            yield entry.name if claims[entry.name] == 1 else entry.qualified_name, entry.qualified_name


def _requested(graph: Fusion, integrators: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    for given in [integrators] if isinstance(integrators, str) else integrators:
        if fingerprint(integrator := resolve("integrator", given)) != fingerprint(graph.integrator):
            name = str(integrator)
            yield f"{name}()" if name == name_of(graph.integrator) else name, integrator


def _drop_repeats(field: Contenders) -> None:
    """A shorthand can stand for the very fusion that is tried under another name. The first name stays."""
    names: dict[Hashable, str] = {}
    for key in [key for key in field.graphs if key.role == "fusion"]:
        graph = field.graphs[key]
        kernels = [(leaf.cue, leaf.effective_kernel) for _, leaf in graph.leaves()]
        if (first := names.setdefault(fingerprint([graph.integrator, kernels]), key.name)) != key.name:
            del field.graphs[key]
            field.refusals[key] = f"On these cues it is the same model as {first}."
