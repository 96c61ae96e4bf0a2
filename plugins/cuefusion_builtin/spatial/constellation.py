"""A tree of parts, and max-sum inference on it.

Each cue's parts hang from its landmark, and each landmark from the root cue's. That last link is the one that
Equation 4 of Filipovych and Ribeiro leaves out. Every term is a gain over the part being hidden, so none is negative.
"""

from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from cuefusion.api import Array
from cuefusion_builtin.spatial.appearance import Appearance
from cuefusion_builtin.spatial.distance_transform import add_transform, best_source
from cuefusion_builtin.spatial.pyramid import NEAR_LEVELS, Scene, View


@attrs.frozen
class Search:
    """Where and how parts are looked for."""

    levels: tuple[int, ...]
    mirror: bool
    occlusion: float
    at_points: bool = False
    cue_by_cue: bool = False

    saved_as = "search"

    @property
    def near(self) -> "Search":
        """The quicker search that serves in training."""
        return attrs.evolve(self, levels=tuple(level for level in self.levels if level in NEAR_LEVELS))


@attrs.frozen(eq=False)
class Star:
    """One cue's parts. The first is its landmark, whose parent is the root cue's landmark."""

    appearance: Appearance
    offsets: Array
    """(parts, 2) mean offsets from the parents, in cells."""
    covariances: Array
    rewards: Array
    """The log-odds that each part is seen at its mean offset, against hidden and matched anywhere in the image."""

    saved_as = "star"

    def gains(self, scores: Array, weight: float) -> Array:
        gains = scores * np.float32(weight)
        gains += self.rewards[:, None, None]
        return gains

    def beliefs(self, gains: Array) -> Iterator[Array]:
        """The best total for each position of the landmark, after each part in turn. It is one array throughout."""
        # A hidden landmark keeps its children.
        total = np.maximum(gains[0], 0)
        yield total
        for part in range(1, len(gains)):
            add_transform(total, gains[part], self.offsets[part], self.covariances[part])
            yield total


@attrs.frozen(eq=False)
class Match:
    """Where every part lies in one view. Each list has an item for each cue, with a row for each part."""

    view: View
    score: float
    positions: list[Array]
    visible: list[Array]


@attrs.frozen(eq=False)
class Posterior:
    """What max-sum found in one view."""

    view: View
    gains: list[Array]
    beliefs: list[Array]
    totals: Array
    """The best score for each position of the root."""

    @property
    def peak(self) -> tuple[int, int]:
        y, x = divmod(int(self.totals.argmax()), self.totals.shape[1])
        return x, y


@attrs.frozen(eq=False)
class Constellation:
    stars: tuple[Star, ...]
    root: int
    weight: float
    """How much appearance counts against geometry."""
    search: Search
    trusts: tuple[float, ...] = attrs.field()
    """For each cue, the factor on its star's score, appearance and geometry alike."""

    saved_as = "constellation"

    @trusts.default
    def _equal(self) -> tuple[float, ...]:
        return (1.0,) * len(self.stars)

    def appearance_scores(self, scene: Scene, view: View) -> list[Array]:
        scores = [star.appearance.scores(cells) for star, cells in zip(self.stars, view.cells, strict=True)]
        if not self.search.at_points:
            return scores
        return [
            np.where(view.beside(regions[:, :2]), values, np.float32(-np.inf))
            for values, regions in zip(scores, scene.regions, strict=True)
        ]

    def infer(self, view: View, scores: Sequence[Array]) -> Posterior:
        gains = [star.gains(values, self.weight) for star, values in zip(self.stars, scores, strict=True)]
        beliefs = [[*star.beliefs(values)][-1] for star, values in zip(self.stars, gains, strict=True)]
        if self.search.cue_by_cue:
            beliefs = [_only_peak(belief) for belief in beliefs]
        return Posterior(view, gains, beliefs, self.link(beliefs))

    def link(self, beliefs: Sequence[Array]) -> Array:
        """The best score for each position of the root, from each cue's for each position of its landmark."""
        totals = beliefs[self.root] * self.trusts[self.root]
        for cue, star in enumerate(self.stars):
            if cue != self.root:
                add_transform(totals, beliefs[cue] * self.trusts[cue], star.offsets[0], star.covariances[0])
        return totals

    def posteriors(self, scene: Scene) -> Iterator[Posterior]:
        for view in scene.views(self.search.levels, self.search.mirror):
            yield self.infer(view, self.appearance_scores(scene, view))

    def scores(self, scene: Scene) -> Array:
        """The best score at each level."""
        best = [posterior.totals.max() for posterior in self.posteriors(scene)]
        return np.array(best, dtype=np.float64).reshape(len(self.search.levels), -1).max(axis=1)

    def best_match(self, scene: Scene) -> Match:
        posterior = max(self.posteriors(scene), key=lambda posterior: posterior.totals.max())
        return self.match(posterior, *posterior.peak)

    def match(self, posterior: Posterior, x: int, y: int) -> Match:
        """The best places for the parts, given the root's."""
        positions, visible = [], []
        for cue, (star, gains) in enumerate(zip(self.stars, posterior.gains, strict=True)):
            column, row, value = (
                (x, y, 1.0)
                if cue == self.root
                else best_source(posterior.beliefs[cue] * self.trusts[cue], x, y, star.offsets[0], star.covariances[0])
            )
            found = [(column, row, gains[0, row, column] if value > 0 else 0.0)]
            for part in range(1, len(gains)):
                *place, gain = best_source(gains[part], column, row, star.offsets[part], star.covariances[part])
                found.append((place[0], place[1], gain))
            table = np.array(found)
            positions.append(table[:, :2].astype(np.int64))
            visible.append((table[:, 2] > 0) & (value > 0))
        return Match(posterior.view, float(posterior.totals[y, x]), positions, visible)

    def layout(self) -> list[Array]:
        """For each cue, its parts' mean positions about the root."""
        return [star.offsets + star.offsets[0] * (np.arange(len(star.offsets)) > 0)[:, None] for star in self.stars]


def _only_peak(belief: Array) -> Array:
    peak = np.full_like(belief, -np.inf)
    peak.flat[belief.argmax()] = belief.max()
    return peak
