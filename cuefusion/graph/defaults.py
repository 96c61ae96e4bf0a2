"""The graph for data that came without one."""

import re
from collections.abc import Collection, Sequence
from functools import cache, partial
from os import PathLike

import attrs

from cuefusion.contracts.abilities import AdaptsBranch, able
from cuefusion.contracts.input_kind import Input, InputKind
from cuefusion.contracts.reading import parts_of, recognise_columns
from cuefusion.errors import DataError, GraphError, listing, suggestion
from cuefusion.graph.branch import Branch, Fusion
from cuefusion.graph.recipes import read_recipe
from cuefusion.samples.view import ONLY_VIEW, View
from cuefusion.samples.views import Views

_MATRICES = ("vector", "kernel", "distance")


def default_graph(views: Views, recipes: Sequence[str | PathLike[str]] = ()) -> Fusion:
    """For each view, the branches that its kind of input names, or the recipe that is given for that kind.

    A table's numbers, categories and dates are one input, and each of its other columns is another.
    """
    _check_stated(views)
    inputs, graphs = _inputs(views), [read_recipe(recipe).graph for recipe in recipes]
    if len(graphs) == 1 and _is_whole_graph(graphs[0], views, inputs.values()):
        return graphs[0]
    replacing = {
        _taken_by(graph, recipe, inputs.values()): graph for graph, recipe in zip(graphs, recipes, strict=True)
    }
    if len(replacing) < len(graphs):
        raise GraphError(f"Two of the recipes {listing(recipes)} are for the same kind of input.")
    nodes = {name: _node_for(view, kind, replacing.get(kind.holds)) for name, (view, kind) in inputs.items()}
    (first, (view, kind)), *others = inputs.items()
    # Bare data of one kind gets that kind's branches as they stand, but a table's learners are no cues.
    is_bare = not others and view.name == ONLY_VIEW and (kind.holds != "vector" or bool(graphs))
    return node if is_bare and isinstance(node := nodes[first], Fusion) else Fusion(nodes)


def on_own_columns(graph: Fusion, views: Views) -> Fusion:
    """A bound graph in which a branch that names no columns reads those that its cue was fitted on, or the one column
    of the kind that its cue takes. Each learner has had its say on the cue.
    """
    kinds = cache(lambda name: recognise_columns(views.view(name)))

    def placed(branch: Branch) -> Branch:
        branch = branch.learner.adapted(branch) if able(branch.learner, AdaptsBranch) else branch
        is_frame = hasattr(views[branch.input.view], "columns")
        if branch.columns is None and is_frame and (fitted := getattr(branch.cue, "own_columns", None)):
            return attrs.evolve(branch, columns=fitted)
        if branch.columns is not None or branch.cue.takes in (*_MATRICES, "any"):
            return branch
        own = [column for column, kind in kinds(branch.input.view).items() if kind.holds == branch.cue.takes]
        if len(own) > 1:
            raise GraphError(
                f"The cue {branch.cue} could read any of the columns {listing(own)}. Give its branch columns=, or "
                "give its recipe in recipes= to read each of them."
            )
        return attrs.evolve(branch, columns=tuple(own)) if own else branch

    return graph.with_leaves(placed)


def without_inputs(graph: Fusion, inputs: Collection[Input]) -> Fusion:
    """A bound graph less the branches that read these inputs, and less the fusions that have no others."""
    kept: dict[str, Branch | Fusion] = {}
    for name, node in graph.branches.items():
        if any(leaf.input not in inputs for _, leaf in node.leaves((name,))):
            kept[name] = without_inputs(node, inputs) if isinstance(node, Fusion) else node
    return attrs.evolve(graph, branches=kept)


def _inputs(views: Views) -> dict[str, tuple[View, InputKind]]:
    """Each branch's name, with what it reads and the kind of that."""
    inputs = {}
    for name in views.views:
        for view, kind in parts_of(views.view(name)):
            if view.columns is None:
                is_table = kind.holds in _MATRICES
                title = name if name != ONLY_VIEW else "table" if is_table else kind.holds
            else:
                title = re.sub("__+", "_", str(view.columns[0])) or name
                is_taken = title in inputs or title in (*views.views, "table", "integrator")
                title = f"{name}.{title}" if is_taken else title
            inputs[title] = view, kind
    if not inputs:
        raise DataError("No column could be a feature. State their kinds with kinds= or --kind.")
    return inputs


def _check_stated(views: Views) -> None:
    if views.kinds:
        known = [*views.views, *(column for name in views.views for column in views.view(name).column_names or ())]
        for name in (name for name in views.kinds if name not in known):
            raise DataError(f"A kind is stated for {name!r}, which is no column or view. {suggestion(name, known)}")


def _is_whole_graph(graph: Fusion, views: Views, inputs: Collection[tuple[View, InputKind]]) -> bool:
    """Whether a recipe says itself what each branch reads, or there is only one thing to read."""
    if len(inputs) == 1 and all(view.columns is None for view, _ in inputs):
        return True
    return any(leaf.view or leaf.columns or views.views.keys() & set(path) for path, leaf in graph.leaves())


def _taken_by(graph: Fusion, recipe: object, inputs: Collection[tuple[View, InputKind]]) -> str:
    first, *others = {leaf.cue.takes for _, leaf in graph.leaves()}
    if others or any(leaf.view or leaf.columns for _, leaf in graph.leaves()):
        raise GraphError(
            f"The recipe {recipe} reads several kinds of input or names its own, so it must be the only one."
        )
    if all(kind.holds != first for _, kind in inputs):
        held = listing(dict.fromkeys(kind.noun for _, kind in inputs))
        raise GraphError(f"The recipe {recipe} is for the kind {first!r}, but the data holds {held}.")
    return first


def _node_for(view: View, kind: InputKind, recipe: Fusion | None) -> Branch | Fusion:
    if (default := recipe or kind.default_branches) is None:
        raise GraphError(_how_to_state(view, kind))
    on_input = partial(attrs.evolve, view=view.name, columns=view.columns)
    if isinstance(default, Branch):
        return on_input(default)
    default = read_recipe(default).graph if isinstance(default, str) else default
    return (default if isinstance(default, Fusion) else Fusion(default)).with_leaves(on_input)


def _how_to_state(view: View, kind: InputKind) -> str:
    if kind.holds == "any" and getattr(view.first, "ndim", 0) > 1:
        return (
            f"{view.title} holds arrays of shapes such as {view.first.shape}, which could be pictures, series or sets "
            "of rows. For pictures, name an image cue or use from_recipe('images'), with a single image in a list. "
            "Otherwise give it a branch whose cue can read them, such as Branch(function)."
        )
    return f"{view.title} holds {kind.noun}, which have no default. Give it a branch whose cue can read it."
