"""A trained graph as a picture, for notebooks and reports. It is self-styled, in the page's text colour."""

from collections.abc import Iterator
from itertools import count
from xml.etree.ElementTree import Element

from cuefusion.graph.model import Model
from cuefusion.graph.one_class_model import OneClassModel
from cuefusion.graph.summary import Outline, headline, outline
from cuefusion.markup import as_html, shortened, tag

_ACCENT = "#3b74d9"
_CODE = "font:10.5px monospace;fill-opacity:.7"
_ROW, _HEIGHT, _GAP = 54, 46, 130
_BRANCH_WIDTH, _FUSION_WIDTH = 680, 150
_PADDING, _LETTER = 12, 6.4
_LINES_SHOWN_AT_FIRST = 16


def model_html(model: Model | OneClassModel) -> str:
    lines = (tag("div", line) for line in headline(model))
    return as_html(tag("div", tag("div", lines, style="margin-bottom:8px"), drawing(outline(model))))


def drawing(root: Outline) -> Element:
    """Branches flow into their integrator along lines as thick as their weights. Below is what else was learned."""
    shapes: list[Element] = []
    rows = count()

    def place(name: str, node: Outline) -> tuple[float, float]:
        """Draw a node after its branches, and give the middle of its right side."""
        if not node.branches:
            y = next(rows) * _ROW + _ROW / 2
            shapes.append(_box(1, y, _BRANCH_WIDTH, name, node.description, fill_opacity=0.04))
            return 1 + _BRANCH_WIDTH, y
        ends = {name: place(name, branch) for name, branch in node.branches.items()}
        xs, ys = zip(*ends.values(), strict=True)
        x, y = max(xs) + _GAP, (min(ys) + max(ys)) / 2
        shapes.extend(_edge(end, (x, y), node.weights.get(name)) for name, end in ends.items())
        shapes.append(_box(x, y, _FUSION_WIDTH, name, node.description, fill_opacity=0.18))
        return x + _FUSION_WIDTH, y

    width, height = place("decision", root)[0] + 1, next(rows) * _ROW
    style = f"width:100%;max-width:{width}px;display:block"
    picture = tag("svg", shapes, viewBox=f"0 0 {width} {height}", style=style, fill="currentColor", role="img")
    return tag("div", picture, _details("", root))


def _box(x: float, y: float, width: int, name: str, description: str, fill_opacity: float) -> Element:
    frame = {"x": x, "y": y - _HEIGHT / 2, "width": width, "height": _HEIGHT, "rx": 7}
    letters = int((width - 2 * _PADDING) / _LETTER)
    # A long cue would push out the kernel and the learner, so it shares the first line with the name.
    first, *others = description.split(" -> ")
    title = shortened(name, letters * 3 // 4 if not others else letters // 3)
    beside = tag("tspan", shortened(first, letters - len(title) * 3 // 2 - 2), dx=10, style=_CODE) if others else None
    below = "".join(f"→ {step} " for step in others) or first
    return tag(
        "g",
        tag("title", f"{name}: {description}"),
        tag("rect", **frame, fill=_ACCENT, fill_opacity=fill_opacity, stroke=_ACCENT, stroke_opacity=0.45),
        tag("text", title, beside, x=x + _PADDING, y=y - 3, font_size=13, font_weight=600),
        tag("text", shortened(below, letters), x=x + _PADDING, y=y + 14, style=_CODE),
    )


def _edge(start: tuple[float, float], end: tuple[float, float], weight: float | None) -> Element:
    (left, top), (right, bottom) = start, end
    bend = right - _GAP * 0.62
    path = f"M{left},{top} H{bend} C{(bend + right) / 2},{top} {(bend + right) / 2},{bottom} {right},{bottom}"
    thickness = 1 + 16 * (weight or 0.0)
    label = "" if weight is None else f"{weight:.0%}"
    return tag(
        "g",
        tag("path", d=path, fill="none", stroke=_ACCENT, stroke_opacity=0.5, stroke_width=thickness),
        tag("text", label, x=left + 8, y=top - thickness / 2 - 4, font_size=12, font_weight=600),
    )


def _details(path: str, node: Outline) -> Iterator[Element]:
    if node.details:
        yield tag(
            "details",
            tag("summary", f"What {node.description} learned{path}", style="cursor:pointer;font-size:13px"),
            tag(
                "pre",
                "\n".join(node.details),
                style="font-size:12px;white-space:pre-wrap;overflow:auto;max-height:32em",
            ),
            style="margin-top:10px",
            **({"open": ""} if len(node.details) <= _LINES_SHOWN_AT_FIRST else {}),
        )
    for name, branch in node.branches.items():
        yield from _details(f" for {name}", branch)
