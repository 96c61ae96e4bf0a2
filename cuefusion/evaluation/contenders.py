"""The graphs that a model is compared with: its cues alone, the other ways to fuse them, and itself less each cue."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

import attrs

from cuefusion.components.component import fingerprint, name_of, resolve
from cuefusion.components.faults import blaming
from cuefusion.errors import CuefusionError
from cuefusion.graph.branch import Branch, Fusion
from cuefusion.graph.checks import check_graph, check_missing
from cuefusion.graph.samples import Samples
from cuefusion.registry import registry

CONCATENATION = "concatenation"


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
                check_graph(graph)
            check_missing(graph, samples)
        except CuefusionError as error:
            # The advice on what would fit is of no use here, where all are tried.
            self.refusals[key] = re.sub(r" These \w+ would fit: .*", "", str(error))
        else:
            self.graphs[key] = graph


def contenders(graph: Fusion, samples: Samples, integrators: Iterable[Any] | None = None) -> Contenders:
    """Without `integrators`, every installed one and concatenation are tried."""
    cues = graph.branches
    field = Contenders(name_of(graph.integrator))
    # The cues go first, so that each is timed with all of its own work.
    field.graphs = {Key("cue", name): _alone(name, node) for name, node in cues.items()}
    field.graphs[Key("fusion", field.chosen)] = graph
    if len(cues) == 1:
        return field
    rivals = _installed(graph) if integrators is None else _requested(graph, integrators)
    for name, integrator in rivals:
        if name == CONCATENATION:
            _enter_concatenation(field, graph, samples)
        else:
            field.enter(Key("fusion", name), cues, integrator, samples)
    _drop_repeat(field)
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


def _alone(name: str, node: Branch | Fusion) -> Fusion:
    # With one branch, this integrator passes the margins on as they are.
    return Fusion({name: node}, resolve("integrator", "cuefusion:das"))


def _installed(graph: Fusion) -> Iterator[tuple[str, Any]]:
    yield CONCATENATION, None
    entries = [entry for entry in registry().entries if entry.kind == "integrator"]
    claims = Counter([CONCATENATION, name_of(graph.integrator)] + [entry.name for entry in entries])
    for entry in entries:
        if entry != registry().entry_of(type(graph.integrator)):
            yield entry.name if claims[entry.name] == 1 else entry.qualified_name, entry.qualified_name


def _requested(graph: Fusion, integrators: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    for given in [integrators] if isinstance(integrators, str) else integrators:
        if given == CONCATENATION:
            yield CONCATENATION, None
        elif fingerprint(integrator := resolve("integrator", given)) != fingerprint(graph.integrator):
            name = str(integrator)
            yield f"{name}()" if name == name_of(graph.integrator) else name, integrator


def _enter_concatenation(field: Contenders, graph: Fusion, samples: Samples) -> None:
    """One RBF SVM on all the features side by side, with each cue scaled to the same total variance.

    Squared distances add over blocks of columns, so that is the product of the cues' RBF kernels at one relative width.
    """
    key, leaves = Key("fusion", CONCATENATION), {".".join(path): leaf for path, leaf in graph.leaves()}
    if unfit := [name for name, leaf in leaves.items() if leaf.cue.gives not in ("vector", "histogram")]:
        field.refusals[key] = f"The cue {unfit[0]!r} gives no vector to put beside the others."
        return
    kernel, learner = resolve("kernel", "cuefusion:rbf"), resolve("learner", "cuefusion:svm")
    plain = {name: attrs.evolve(leaf, kernel=kernel, learner=learner) for name, leaf in leaves.items()}
    field.enter(key, plain, "cuefusion:kernel-product", samples)


def _drop_repeat(field: Contenders) -> None:
    """Where every cue has the RBF kernel already, concatenation and `kernel-product` are one model."""
    keys = [Key("fusion", name) for name in (CONCATENATION, "kernel-product")]
    if not set(keys) <= field.graphs.keys():
        return
    one, other = (
        fingerprint([graph.integrator, *(leaf.effective_kernel for _, leaf in graph.leaves())])
        for graph in (field.graphs[key] for key in keys)
    )
    if one == other:
        kept, repeat = keys[::-1] if keys[1].name == field.chosen else keys
        del field.graphs[repeat]
        field.refusals[repeat] = f"On these cues it is the same model as {kept.name}."
