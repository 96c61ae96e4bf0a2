"""The graph for data that came without one."""

import attrs

from cuefusion.components.component import build
from cuefusion.data.layouts import layout_of
from cuefusion.data.sources import ONLY_VIEW, view_title
from cuefusion.data.views import Views
from cuefusion.errors import DataError, GraphError
from cuefusion.graph.branch import Branch, Fusion
from cuefusion.graph.recipes import read_recipe


def default_graph(views: Views) -> Fusion:
    """A branch for each view, named after it. Images alone get the `images` recipe as it stands."""
    nodes = {name: _node_for(name, view) for name, view in views.views.items()}
    if list(nodes) != [ONLY_VIEW]:
        return Fusion(nodes)
    node = nodes[ONLY_VIEW]
    return node if isinstance(node, Fusion) else Fusion({"table": node})


def _node_for(name: str, view: object) -> Branch | Fusion:
    if view is None:
        raise DataError(f"No training sample has the view {name!r}.")
    kind = layout_of(view, None, view_title(name)).kind
    if kind == "objects":
        raise GraphError(
            f"{view_title(name)} holds neither numbers nor images. Give it a branch whose cue can read it."
        )
    if kind == "images":
        return read_recipe("cuefusion:images").graph.with_leaves(lambda branch: attrs.evolve(branch, view=name))
    if kind == "table":
        return Branch(view=name)
    return Branch(build("cue", "cuefusion:precomputed", {"holds": kind}), view=name)
