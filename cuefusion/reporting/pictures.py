"""Pictures of what was located, and of what a model has learned."""

from collections.abc import Sequence

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Ellipse, Rectangle

from cuefusion.contracts.detections import Box, Detection, Part, Portrait
from cuefusion.samples.image import Image

_COLORS = [f"tab:{name}" for name in ("orange", "cyan", "green", "pink", "olive", "red", "purple", "blue", "brown")]
_OUTLINED = [patheffects.withStroke(linewidth=2.5, foreground="black")]
_DEVIATIONS = 2
_LEAST_WIDTH, _MOST_WIDTH = 660, 2000


def draw_scene(image: Image, detections: Sequence[Detection]) -> Figure:
    """The image with each box and each cue's parts. What is not accepted, or is hidden, is dashed."""
    height, width = image.original_shape
    zoom = np.clip(max(height, width), _LEAST_WIDTH, _MOST_WIDTH) / max(height, width)
    figure = Figure(figsize=(width * zoom / 100, height * zoom / 100), dpi=100)
    axes = figure.add_axes((0, 0, 1, 1))
    axes.imshow(image.within(_MOST_WIDTH).rgb8, extent=(0, width, height, 0))
    colors = _colors([part for detection in detections for part in detection.parts])
    for detection in detections:
        _draw_box(axes, detection.box, "white", detection.accepted)
        title = f" {detection.label} {detection.score:+.1f}"
        axes.text(*detection.box[:2], title, color="white", va="top", path_effects=_OUTLINED, parse_math=False)
        _draw_parts(axes, detection.parts, colors)
    if colors:
        keys = [Line2D([], [], color=color, marker="o", linestyle="") for color in colors.values()]
        for text in axes.legend(keys, list(colors), loc="lower right", fontsize="small").get_texts():
            text.set_parse_math(False)
    axes.set(xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    return figure


def draw_portraits(portraits: Sequence[Portrait]) -> Figure:
    """A row for each class: which cue's evidence is strongest where, and then what each cue's parts look like."""
    colors = _colors([part for portrait in portraits for part in portrait.parts])
    figure = Figure(figsize=(2.6 * (1 + len(colors)), 2.7 * len(portraits)), dpi=100, layout="constrained")
    rows = figure.subplots(len(portraits), 1 + len(colors), squeeze=False, sharex="row", sharey="row")
    for (overview, *panels), portrait in zip(rows, portraits, strict=True):
        evidence = np.array([max(part.score, 1e-9) for part in portrait.parts])
        for part, share in zip(portrait.parts, evidence / evidence.max(), strict=True):
            corner = _square(part)[:2]
            overview.add_patch(Rectangle(corner, part.size, part.size, color=colors[part.cue], alpha=0.4 * share, lw=0))
        _draw_box(overview, portrait.box, "black", True)
        _draw_parts(overview, portrait.parts, colors)
        overview.set_title(str(portrait.label), parse_math=False)
        for axes, (cue, color) in zip(panels, colors.items(), strict=True):
            own = [number for number, part in enumerate(portrait.parts) if part.cue == cue]
            for number in reversed(own):
                x0, y0, x1, y1 = square = _square(portrait.parts[number])
                axes.imshow(portrait.appearances[number], "gray", extent=(x0, x1, y1, y0), interpolation="bicubic")
                _draw_box(axes, square, color, True, width=0.6)
            axes.set_title(f"{cue}: {evidence[own].sum() / evidence.sum():.0%}", color=color, parse_math=False)
        corners = np.reshape([portrait.box, *map(_square, portrait.parts)], (-1, 2))
        (left, top), (right, bottom) = corners.min(axis=0) - 2, corners.max(axis=0) + 2
        for axes in (overview, *panels):
            axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
            axes.set_axis_off()
    return figure


def _colors(parts: Sequence[Part]) -> dict[str, str]:
    return {cue: _COLORS[number % len(_COLORS)] for number, cue in enumerate(dict.fromkeys(p.cue for p in parts))}


def _square(part: Part) -> Box:
    return part.x - part.size / 2, part.y - part.size / 2, part.x + part.size / 2, part.y + part.size / 2


def _draw_box(axes: Axes, box: Box, color: str, solid: bool, width: float = 1.5) -> None:
    x0, y0, x1, y1 = box
    axes.plot([x0, x1, x1, x0, x0], [y0, y0, y1, y1, y0], "-" if solid else "--", color=color, linewidth=width)


def _draw_parts(axes: Axes, parts: Sequence[Part], colors: dict[str, str]) -> None:
    for part in parts:
        color = colors[part.cue]
        if part.parent is not None:
            parent = parts[part.parent]
            axes.plot([part.x, parent.x], [part.y, parent.y], color=color, linewidth=0.5, alpha=0.6)
        variances, directions = np.linalg.eigh(part.covariance)
        short, long = 2 * _DEVIATIONS * np.sqrt(variances)
        angle = np.degrees(np.arctan2(directions[1, 1], directions[0, 1]))
        style = "-" if part.visible else ":"
        axes.add_patch(Ellipse((part.x, part.y), long, short, angle=angle, fill=False, color=color, linestyle=style))
        axes.plot(part.x, part.y, "*" if part.parent is None else ".", color=color)
