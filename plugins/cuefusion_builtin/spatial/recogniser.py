"""The finished model of one class: how likely an image is to hold it, and where."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import attrs
import cv2
import numpy as np

from cuefusion.api import Array, Detection, Part, Portrait, parallel_map
from cuefusion_builtin.spatial.constellation import Constellation, Match
from cuefusion_builtin.spatial.pyramid import CELL, PATCH, Pose, Scene

_TAIL = 0.02
# The cells of photographs have a variance of about 0.2.
_LEAST_TEXTURE = 0.05


@attrs.frozen
class BackgroundScores:
    """The mean and deviation of a tree's best score in images without the object."""

    mean: float
    deviation: float

    saved_as = "background-scores"

    @classmethod
    def of(cls, tree: Constellation, negatives: Sequence[Scene]) -> Self:
        scores = np.array(parallel_map(tree.scores, negatives))
        best = scores.max(axis=1)
        # Plain backgrounds say nothing of how clutter scores, so it is expected to reach a tenth of an object's score.
        texture = np.mean([[cells.var() for cells in scene.view(Pose(0, False)).cells] for scene in negatives], axis=0)
        of_clutter = 0.1 * tree.weight * np.concatenate(_expected_scores(tree)).sum()
        plainness = 1 - texture.max() / _LEAST_TEXTURE
        deviation = float(max(best.std(), 0.02 * best.mean(), plainness * of_clutter, 0.1))
        return cls(float((scores - deviation * _doubt(tree.search.levels)).max(axis=1).mean()), deviation)

    def standardise(self, scores: Any, levels: Any) -> Array:
        """Scores that compare between trees. Large ones are compressed, so that they do not set the threshold."""
        return np.arcsinh(((scores - self.mean) / self.deviation - _doubt(levels)) / 3)

    def best(self, tree: Constellation, scene: Scene) -> float:
        return float(self.standardise(tree.scores(scene), tree.search.levels).max())


def _expected_scores(tree: Constellation) -> list[Array]:
    """For each cue, its parts' mean log-likelihood ratios on the object, times its trust."""
    return [trust * star.appearance.strengths / 2 for trust, star in zip(tree.trusts, tree.stars, strict=True)]


def _doubt(levels: Any) -> Array:
    """The prior against small objects, in deviations. Clutter has more ways to look like one."""
    return np.minimum(0.25 * np.minimum(levels, 0) ** 2, 2)


@attrs.frozen(eq=False)
class Recogniser:
    label: Any
    column: int
    """Its class's position among the margins."""
    tree: Constellation
    extent: Array
    """The object's two corners, in cells about the root."""
    background: BackgroundScores
    slope: float
    intercept: float

    saved_as = "recogniser"

    def margin(self, scene: Scene) -> float:
        return self.slope * self.background.best(self.tree, scene) + self.intercept

    def detections(self, scene: Scene, names: Sequence[str], pixels: float) -> list[Detection]:
        """The accepted peaks of every view, and the best one. A pixel of the maps is so many `pixels`."""
        found, best = [], -np.inf
        width, height = (self.extent[1] - self.extent[0]).astype(int) // 4 * 2 + 1
        for posterior in self.tree.posteriors(scene):
            totals = posterior.totals
            odds = self.slope * self.background.standardise(totals, posterior.view.pose.level) + self.intercept
            if odds.max() > 0:
                peaks = (totals == cv2.dilate(totals, np.ones((height, width), np.uint8))) & (odds > 0)
                # A blank area is one plateau, and counts once.
                labels = cv2.connectedComponents(peaks.view(np.uint8))[1][peaks]
                places = np.argwhere(peaks)[np.unique(labels, return_index=True)[1], ::-1].tolist()
            else:
                places = [posterior.peak] if odds.max() > best else []
            best = max(best, odds.max())
            found += [(self.tree.match(posterior, x, y), float(odds[y, x])) for x, y in places]
        return [
            self._detection(match, score, scene, names, pixels) for match, score in found if score > 0 or score == best
        ]

    def portrait(self, names: Sequence[str], pixels: float) -> Portrait:
        layout, cell = self.tree.layout(), CELL * pixels
        scores = _expected_scores(self.tree)
        seen = [np.ones(len(each), dtype=bool) for each in scores]
        parts = self._parts(names, [each * cell for each in layout], scores, seen, np.array([cell, cell]))
        means = [mean for star in self.tree.stars for mean in star.appearance.means]
        # Many channels are a choice among kinds, such as orientations, and the picture shows the strongest.
        pictures = tuple(mean[0] if len(mean) <= 2 else mean.max(axis=0) for mean in means)
        x0, y0, x1, y1 = (self.extent * cell).ravel().tolist()
        return Portrait(self.label, (x0, y0, x1, y1), tuple(parts), pictures)

    def _detection(self, match: Match, score: float, scene: Scene, names: Sequence[str], pixels: float) -> Detection:
        view = match.view
        root = np.mean(np.concatenate(match.positions) - np.concatenate(self.tree.layout()), axis=0)
        box = np.clip(np.sort(view.to_map(root + self.extent), axis=0), 0, scene.size) * pixels
        scores = [
            star.appearance.scores_of(view.patches(cue, match.positions[cue]))
            for cue, star in enumerate(self.tree.stars)
        ]
        centres = [view.to_map(positions) * pixels for positions in match.positions]
        parts = tuple(self._parts(names, centres, scores, match.visible, view.step * pixels))
        return Detection(self.label, score, tuple(box.ravel().tolist()), parts, view.pose.scale, view.pose.mirrored)

    def _parts(
        self, names: Sequence[str], centres: list[Array], scores: list[Array], visible: list[Array], cell: Array
    ) -> Iterator[Part]:
        landmarks = np.cumsum([0, *map(len, centres)]).tolist()
        size = float(PATCH * np.abs(cell).mean())
        for cue, (name, star) in enumerate(zip(names, self.tree.stars, strict=True)):
            above = None if cue == self.tree.root else landmarks[self.tree.root]
            for part, (x, y) in enumerate(centres[cue].tolist()):
                (xx, xy), (_, yy) = (star.covariances[part] * np.outer(cell, cell)).tolist()
                score, seen = float(scores[cue][part]), bool(visible[cue][part])
                yield Part(name, x, y, size, score, seen, ((xx, xy), (xy, yy)), landmarks[cue] if part else above)


def extent_of(tree: Constellation) -> Array:
    """The corners of the box that holds nearly all the strength of the parts, in cells about the root."""
    centres = np.concatenate(tree.layout())
    strengths = np.concatenate([(each.appearance.means * each.appearance.filters).sum(1) for each in tree.stars])
    corners = np.empty((2, 2))
    for axis in range(2):
        places = (centres[:, axis, None] + np.arange(PATCH) - (PATCH - 1) / 2).ravel()
        weights = np.maximum(strengths.sum(axis=1 + axis), 0).ravel() + 1e-9
        corners[:, axis] = np.quantile(places, [_TAIL, 1 - _TAIL], weights=weights, method="inverted_cdf")
    return corners + np.array([[-0.5], [0.5]])


def margins_of(recognisers: Sequence[Recogniser], n_classes: int, scene: Scene) -> Array:
    """Each object class's log-odds, and 0 for the background."""
    margins = np.zeros(n_classes)
    for each in recognisers:
        margins[each.column] = each.margin(scene)
    return margins
