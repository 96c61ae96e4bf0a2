"""The graph for data that came without one."""

from functools import partial

import attrs

from cuefusion.contracts.reading import recognise
from cuefusion.errors import GraphError
from cuefusion.graph.branch import Branch, Fusion
from cuefusion.graph.recipes import read_recipe
from cuefusion.samples.view import ONLY_VIEW, View
from cuefusion.samples.views import Views


def default_graph(views: Views) -> Fusion:
    """For each view, under its name, the branches that its kind of input names. Bare data gets them as they stand."""
    nodes = {name: _node_for(views.view(name)) for name in views.views}
    if list(nodes) != [ONLY_VIEW]:
        return Fusion(nodes)
    node = nodes[ONLY_VIEW]
    return node if isinstance(node, Fusion) else Fusion({"table": node})


def _node_for(view: View) -> Branch | Fusion:
    kind = recognise(view)
    if (default := kind.default_branches) is None:
        raise GraphError(
            f"{view.title} holds {kind.noun}, which have no default. Give it a branch whose cue can read it."
        )
    on_view = partial(attrs.evolve, view=view.name)
    if isinstance(default, Branch):
        return on_view(default)
    return (read_recipe(default).graph if isinstance(default, str) else Fusion(default)).with_leaves(on_view)
