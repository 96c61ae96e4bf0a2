"""A trained graph as a picture, for notebooks and reports."""

from collections.abc import Iterator, Sequence
from itertools import count

import attrs

from cuefusion.estimators.outline import Outline
from cuefusion.runtime.templates import render

_ROW, _GAP = 54, 130
_BRANCH_WIDTH, _FUSION_WIDTH = 680, 150


def diagram(root: Outline, headline: Sequence[str] = ()) -> str:
    """HTML in which branches flow into their integrator, along lines as thick as their weights."""
    rows = count()
    decision = _place("decision", root, rows)
    size = {"width": decision.right + 1, "height": next(rows) * _ROW}
    return render("cuefusion.estimators", "diagram.html", headline=headline, decision=decision, gap=_GAP, **size)


@attrs.frozen
class _Box:
    name: str
    node: Outline
    left: int
    right: int
    middle: float
    inputs: Sequence["_Box"] = ()


def _place(name: str, node: Outline, rows: Iterator[int]) -> _Box:
    """A branch takes the next row. A fusion stands to the right of its branches, halfway down them."""
    if not node.branches:
        return _Box(name, node, 1, 1 + _BRANCH_WIDTH, (next(rows) + 0.5) * _ROW)
    inputs = [_place(name, branch, rows) for name, branch in node.branches.items()]
    left = max(box.right for box in inputs) + _GAP
    return _Box(name, node, left, left + _FUSION_WIDTH, (inputs[0].middle + inputs[-1].middle) / 2, inputs)
