"""Gives each part of a sample, such as each band of an image, a branch of its own."""

import attrs

from cuefusion.contracts.abilities import ChoosesCues, SplitsCues, able
from cuefusion.contracts.reading import Sources
from cuefusion.graph.branch import Branch, Fusion


def split_branches(graph: Fusion, sources: Sources) -> Fusion:
    """A bound graph in which a branch whose kind of input splits its cue is a fusion of one branch for each part.

    A fusion gives only margins, so under an integrator that reads more, those branches stand side by side instead.
    """
    nodes: dict[str, Branch | Fusion] = {}
    for name, node in graph.branches.items():
        if isinstance(node, Fusion):
            nodes[name] = split_branches(node, sources)
        elif not (parts := _parts(node, sources)):
            nodes[name] = node
        elif graph.integrator.reads == "margins":
            nodes[name] = Fusion(parts)
        else:
            nodes |= {f"{name}-{part}": branch for part, branch in parts.items()}
    return attrs.evolve(graph, branches=nodes)


def _parts(branch: Branch, sources: Sources) -> dict[str, Branch]:
    kind = sources[branch.input].kind
    # A learner that chooses its own cues decides what they are shown.
    if not able(kind, SplitsCues) or able(branch.learner, ChoosesCues):
        return {}
    return {name: attrs.evolve(branch, cue=cue) for name, cue in kind.split(branch.cue).items()}
