"""The geometry of the report's charts. `templates/charts.html` draws them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import attrs
import numpy as np

from cuefusion.evaluation.statistics import Interval

_MOST_NUMBERED, _MOST_NAMED, _MOST_LETTERS = 16, 36, 16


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

    def position(self, value: float) -> float:
        return min(max((value - self.low) / (self.high - self.low), 0), 1)


@attrs.frozen
class Square:
    """The area that a chart plots in, in pixels. Shares run from its bottom left corner."""

    left: float
    top: float
    side: float

    def x(self, share: float) -> float:
        return self.left + share * self.side

    def y(self, share: float) -> float:
        return self.top + (1 - share) * self.side


class Cell(NamedTuple):
    truth: str
    predicted: str
    right: bool
    samples: int
    class_size: int
    x: float
    y: float
    opacity: float


class ConfusionMatrix:
    """True classes down, predicted ones across. Only cells with samples are drawn, so many classes fit."""

    def __init__(self, labels: Iterable[int], predicted: Iterable[int], classes: Iterable[object]) -> None:
        self.classes = [str(label) for label in classes]
        self._pairs = Counter(zip(labels, predicted, strict=True))
        count = len(self.classes)
        side, step = min(500, 140 * count), -(-count // _MOST_NAMED)
        self.pitch, self.numbered = side / count, count <= _MOST_NUMBERED
        self.font, self.number_font = min(13.0, self.pitch * step * 0.75), min(18.0, self.pitch * 0.34)
        # Each name that there is room for, with the distance from the corner to the middle of its row or column.
        self.names = [(self.classes[at], (at + 0.5) * self.pitch) for at in range(0, count, step)]
        self.letters = min(max(len(name) for name, _ in self.names), _MOST_LETTERS)
        longest = self.letters * self.font * 0.62
        self.upright = longest < self.pitch
        self.plot = Square(longest + 32, 32 + (self.font if self.upright else longest), side)

    def cells(self) -> Iterator[Cell]:
        sizes = np.bincount([truth for truth, _ in self._pairs], list(self._pairs.values())).astype(int)
        # One mistake must still be visible when the cells are small.
        faintest = 0.15 if self.numbered else 0.45
        for (truth, predicted), samples in self._pairs.items():
            right, share = truth == predicted, samples / sizes[truth]
            x, y = self.plot.left + predicted * self.pitch, self.plot.top + truth * self.pitch
            opacity = faintest + (1 - faintest) * (share if right else share**0.5)
            yield Cell(self.classes[truth], self.classes[predicted], right, samples, sizes[truth], x, y, opacity)
