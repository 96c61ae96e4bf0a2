"""The report's charts, as inline SVG and styled table cells."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from xml.etree.ElementTree import Element

import attrs
import numpy as np

from cuefusion.evaluation.statistics import Bins, Interval
from cuefusion.markup import shortened, tag

_MOST_NUMBERED, _MOST_NAMED = 16, 36


def bar(share: float, style: str) -> Element:
    return tag("div.track", tag(f"div.bar.{style}", style=f"width:{share:.1%}"))


@attrs.frozen
class IntervalAxis:
    """One scale for a column of intervals. It always shows zero."""

    low: float
    high: float

    @classmethod
    def around(cls, intervals: Iterable[Interval | None]) -> "IntervalAxis":
        ends = [0.0, *(end for interval in intervals if interval for end in interval)]
        margin = (max(ends) - min(ends)) * 0.08 or 1.0
        return cls(min(ends) - margin, max(ends) + margin)

    def plot(self, interval: Interval | None) -> Element:
        """Colour says whether the interval excludes zero. An arrow stands for an estimate below the scale."""
        zero = tag("div.zero", style=f"left:{self._position(0):.1%}")
        if interval is None:
            return tag("div.interval", zero)
        value, low, high = map(self._position, interval)
        side = "above" if interval.low > 0 else "below" if interval.high < 0 else ""
        return tag(
            f"div.interval.{side}",
            zero,
            tag("div.whisker", style=f"left:{low:.1%};width:{high - low:.1%}"),
            tag("div.arrow" if interval.value < self.low else "div.dot", style=f"left:{value:.1%}"),
        )

    def _position(self, value: float) -> float:
        return min(max((value - self.low) / (self.high - self.low), 0), 1)


def confusion_matrix(pairs: Counter[tuple[int, int]], classes: Sequence[str]) -> Element:
    """True classes down, predicted ones across. Only cells with samples are drawn, so many classes fit."""
    count = len(classes)
    side, step = min(500, 140 * count), -(-count // _MOST_NAMED)
    cell, names = side / count, {position: shortened(classes[position], 16) for position in range(0, count, step)}
    font = min(13.0, cell * step * 0.75)
    longest = max(map(len, names.values())) * font * 0.62
    upright = longest < cell
    left, top = longest + 32, 32 + (font if upright else longest)
    sizes = np.bincount([true for true, _ in pairs], list(pairs.values()))

    def cells() -> Iterator[Element]:
        for (true, predicted), samples in pairs.items():
            share, x, y = samples / sizes[true], left + predicted * cell, top + true * cell
            # One mistake must still be visible when the cells are small.
            faintest = 0.15 if count <= _MOST_NUMBERED else 0.45
            opacity = faintest + (1 - faintest) * (share if true == predicted else share**0.5)
            number = tag(f"text.count.{'inverse' * bool(opacity > 0.6)}", str(samples), x=x + cell / 2, y=y + cell / 2)
            yield tag(
                "g",
                tag("title", f"{classes[true]} → {classes[predicted]}: {samples} of {sizes[true]:.0f}"),
                tag(
                    "rect.right" if true == predicted else "rect.wrong",
                    x=x,
                    y=y,
                    width=cell,
                    height=cell,
                    opacity=opacity,
                ),
                number if count <= _MOST_NUMBERED else None,
                font_size=min(18.0, cell * 0.34),
            )

    def labels() -> Iterator[Element]:
        for position, name in names.items():
            middle = (position + 0.5) * cell
            yield tag("text.end", name, x=left - 7, y=top + middle)
            if upright:
                yield tag("text.middle", name, x=left + middle, y=top - 11)
            else:
                yield tag("text", name, transform=f"translate({left + middle:.1f} {top - 7:.1f}) rotate(-90)")

    return _svg(
        left + side + 6,
        top + side + 6,
        "Confusion matrix",
        tag("rect.plot", x=left, y=top, width=side, height=side),
        cells(),
        tag("g", labels(), font_size=font),
        _axis_titles("Predicted class", left + side / 2, 9, "True class", top + side / 2),
    )


def reliability_diagram(bins: Bins) -> Element:
    """Each dot is a band of confidence, with an area that grows with its samples."""
    left, top, side = 54, 14, 270
    xs, ys = left + bins.confidence * side, top + (1 - bins.accuracy) * side
    radii = 2.5 + 9 * np.sqrt(bins.counts / bins.counts.sum())

    def grid() -> Iterator[Element]:
        for share in np.linspace(0, 1, 5):
            x, y = left + share * side, top + (1 - share) * side
            yield tag("path.grid", d=f"M{x},{top} v{side} M{left},{y} h{side}")
            yield tag("text.middle", f"{share:.0%}", x=x, y=top + side + 14)
            yield tag("text.end", f"{share:.0%}", x=left - 6, y=y)

    dots = (
        tag("circle.point", tag("title", f"{count} samples, {sure:.1%} sure, {right:.1%} right"), cx=x, cy=y, r=radius)
        for x, y, radius, sure, right, count in zip(xs, ys, radii, *bins, strict=True)
    )
    return _svg(
        left + side + 20,
        top + side + 44,
        "Calibration",
        tag("g", grid(), font_size=11),
        tag("path.ideal", d=f"M{left},{top + side} l{side},{-side}"),
        dots,
        _axis_titles("Stated confidence", left + side / 2, top + side + 35, "Share right", top + side / 2),
    )


def _axis_titles(across: str, x: float, y: float, down: str, middle: float) -> Iterator[Element]:
    yield tag("text.axis.middle", across, x=x, y=y)
    yield tag("text.axis.middle", down, transform=f"translate(8 {middle:.1f}) rotate(-90)")


def _svg(width: float, height: float, label: str, *content: Element | Iterable[Element]) -> Element:
    box = f"0 0 {width:.0f} {height:.0f}"
    return tag("svg.chart", *content, viewBox=box, style=f"max-width:{width:.0f}px", role="img", aria_label=label)
