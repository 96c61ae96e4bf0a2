"""The graph for data that came without one."""

from functools import partial

import attrs

from cuefusion.contracts.input_kind import InputKind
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
        raise GraphError(_how_to_state(view, kind))
    on_view = partial(attrs.evolve, view=view.name)
    if isinstance(default, Branch):
        return on_view(default)
    return (read_recipe(default).graph if isinstance(default, str) else Fusion(default)).with_leaves(on_view)


def _how_to_state(view: View, kind: InputKind) -> str:
    if kind.holds == "any" and isinstance(view.first, str):
        return (
            f"{view.title} holds texts that are not files, such as {view.first[:40]!r}, and texts have no default. "
            "Give it a branch whose cue can read them, such as Branch(TfidfVectorizer()), or correct the paths."
        )
    if kind.holds == "any" and getattr(view.first, "ndim", 0) > 1:
        return (
            f"{view.title} holds arrays of shapes such as {view.first.shape}, which could be pictures, series or sets "
            "of rows. For pictures, name an image cue or use from_recipe('images'), with a single image in a list. "
            "Otherwise give it a branch whose cue can read them, such as Branch(function)."
        )
    return f"{view.title} holds {kind.noun}, which have no default. Give it a branch whose cue can read it."
