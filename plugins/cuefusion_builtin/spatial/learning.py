"""Learns the parts of one class from images that are only known to hold it.

A seed, or the middle of the frame, gives a first alignment of the images. Parts are the most distinct patches of
the aligned images' mean. They align other images better, which gives better parts, and so on.
"""

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cuefusion.api import Array, parallel_map
from cuefusion_builtin.spatial.appearance import Background
from cuefusion_builtin.spatial.clustering import Anchor, best_apart, find_seeds, separation_loss
from cuefusion_builtin.spatial.constellation import Constellation, Match, Search
from cuefusion_builtin.spatial.geometry import LocatedParts
from cuefusion_builtin.spatial.pyramid import CELL, PATCH, Pose, Scene

_MOST_POSITIVES = 300
_HALF = 32
_NEGATIVES = 24
_SEEDS = 2
_TRIAL_PARTS = 4
_FINALISTS = 2
_WEIGHT = 0.5
_KEPT_SHARE = 0.9
_MOST_OVERLAP = 0.25
_DISCOUNT = 0.6
_LEAST_STRENGTH = 0.15


@attrs.frozen(eq=False)
class _Alignment:
    """Anchors in the first half of the images, and how well the parts that found them did there."""

    anchors: Sequence[Anchor]
    scores: Array
    loss: float = np.inf

    @classmethod
    def guessed(cls, anchors: Sequence[Anchor]) -> Self:
        return cls(anchors, np.zeros(len(anchors)))

    @classmethod
    def of(cls, matches: Sequence[Match]) -> Self:
        anchors = [Anchor(each.view.to_map(np.concatenate(each.positions).mean(0)), each.view.pose) for each in matches]
        return cls(anchors, np.array([match.score for match in matches]))


def learn_parts(
    positives: Sequence[Scene],
    negatives: Sequence[Scene],
    counts: Sequence[int],
    search: Search,
    rng: np.random.Generator,
) -> LocatedParts:
    """At most `counts` parts for each cue. The images are in random order, and only the first ones are used."""
    positives = positives[:_MOST_POSITIVES]
    views = [view for scene in negatives for view in scene.views([0], search.mirror)]
    objects = [scene.view(Pose(0, False)) for scene in positives[:_HALF]]
    learner = _Learner(
        [Background.of(views, objects, cue, rng) for cue in range(len(counts))],
        attrs.evolve(search.near, cue_by_cue=False),
        np.rint(np.median([scene.size for scene in positives], axis=0) / CELL).astype(int),
    )
    halves = positives[: 2 * _HALF : 2], positives[1 : 2 * _HALF : 2] or positives
    alignment = learner.align(halves, negatives[:_NEGATIVES], rng)
    parts = learner.grow(halves[0], alignment, counts)
    parts = learner.grow(positives, _Alignment.of(parallel_map(learner.tree(parts).best_match, positives)), counts)
    return learner.refit(parallel_map(learner.tree(parts).best_match, positives))


@attrs.frozen(eq=False)
class _Learner:
    backgrounds: list[Background]
    search: Search
    frame: Array
    """The width and height of the usual training image, in cells."""

    def align(
        self, halves: Sequence[Sequence[Scene]], negatives: Sequence[Scene], rng: np.random.Generator
    ) -> _Alignment:
        """The best of several first alignments, each of them improved."""
        mirror, counts = self.search.mirror, [_TRIAL_PARTS] * len(self.backgrounds)
        seeds = [
            seed
            for cue, background in enumerate(self.backgrounds)
            for seed in find_seeds(halves, negatives, cue, background, mirror, rng)
        ]
        guesses = [[Anchor(scene.size / 2, Pose(0, False)) for scene in halves[0]]]
        for seed in best_apart(seeds, _SEEDS):
            guesses += [seed.as_they_face, seed.either_way][: 1 + mirror]

        # Each half is aligned by the other's parts. An image would always match best where it was put before.
        def improve(alignment: _Alignment) -> _Alignment:
            for source, target in (halves, halves[::-1]):
                parts = self.grow(source, alignment, counts)
                alignment = _Alignment.of(parallel_map(self.tree(parts).best_match, target))
            background_scores = np.max(parallel_map(self.tree(parts).scores, negatives), axis=1)
            return attrs.evolve(alignment, loss=float(separation_loss(alignment.scores, background_scores)))

        trials = sorted(parallel_map(improve, map(_Alignment.guessed, guesses)), key=lambda trial: trial.loss)
        finals = parallel_map(improve, trials[:_FINALISTS])
        return min(finals, key=lambda trial: trial.loss)

    def tree(self, parts: LocatedParts) -> Constellation:
        root = int(np.argmax([appearance.strengths[0] for appearance in parts.appearances]))
        return parts.tree(self.search, _WEIGHT, root)

    def grow(self, scenes: Sequence[Scene], alignment: _Alignment, counts: Sequence[int]) -> LocatedParts:
        """The most distinct patches of the aligned images' mean, as parts."""
        kept = _trusted(alignment.scores)
        # The model takes the usual size and facing for its own.
        level, flip = np.rint(np.median([alignment.anchors[index].pose for index in kept], axis=0)).astype(int).tolist()
        reach = self.frame * 3 // 4 + 1
        sums = [np.zeros((each.shape[2] // 2, *(2 * reach[::-1] + PATCH)), np.float32) for each in scenes[0].maps]
        support = np.zeros((len(sums), *(2 * reach[::-1] + 1)), np.float32)
        for index in kept:
            point, pose = alignment.anchors[index]
            view = scenes[index].view(Pose(pose.level - level, pose.mirrored != flip))
            corner = reach - view.nearest(point)
            for cue, cells in enumerate(view.cells):
                _paste(sums[cue], cells, corner)
                candidates = view.beside(scenes[index].regions[cue][:, :2]) if self.search.at_points else None
                _paste(support[cue], np.ones(view.shape, np.float32) if candidates is None else candidates, corner)
        rows, columns = np.nonzero(support.max(axis=0) >= support.max() / 2)
        places = np.column_stack([columns, rows])
        windows = [sliding_window_view(total / len(kept), (PATCH, PATCH), axis=(1, 2)) for total in sums]
        means = [each.transpose(1, 2, 0, 3, 4)[rows, columns].reshape(len(rows), -1) for each in windows]
        strengths = np.array([np.sum(bg.whiten(m) ** 2, axis=1) for bg, m in zip(self.backgrounds, means, strict=True)])
        chosen = _strongest_apart(strengths * support[:, rows, columns], places, counts)
        return LocatedParts(
            [bg.parts(m[some], len(kept)) for bg, m, some in zip(self.backgrounds, means, chosen, strict=True)],
            [places[None, some] for some in chosen],
            float(self.frame.prod()),
        )

    def refit(self, matches: Sequence[Match]) -> LocatedParts:
        """Parts from the patches where they were found."""
        matches = [matches[index] for index in _trusted(np.array([match.score for match in matches]))]
        appearances, positions = [], []
        for cue, background in enumerate(self.backgrounds):
            means = np.mean([match.view.patches(cue, match.positions[cue]) for match in matches], axis=0)
            appearances.append(background.parts(means, len(matches)))
            positions.append(np.array([match.positions[cue] for match in matches]))
        return LocatedParts(appearances, positions, float(self.frame.prod()))


def _trusted(scores: Array) -> Array:
    """All but the worst matches, which are the likeliest to be on something else."""
    return np.flatnonzero(scores >= np.quantile(scores, 1 - _KEPT_SHARE))


def _paste(canvas: Array, values: Array, corner: Array) -> None:
    """Add `values` to the last two axes of `canvas`, from the (x, y) `corner` on, as far as they fit."""
    x, y = corner.tolist()
    values = values[..., max(-y, 0) : max(canvas.shape[-2] - y, 0), max(-x, 0) : max(canvas.shape[-1] - x, 0)]
    canvas[..., max(y, 0) :, max(x, 0) :][..., : values.shape[-2], : values.shape[-1]] += values


def _strongest_apart(strengths: Array, places: Array, counts: Sequence[int]) -> list[list[int]]:
    """For each cue, up to its count of patches by falling (cues, patches) strength, none much overlapping another.

    The cues choose in turn, and discount what is already covered, so that the parts spread over the object.
    """
    chosen: list[list[int]] = [[] for _ in counts]
    least, novelty = _LEAST_STRENGTH * strengths.max(axis=1), np.ones(len(places))
    for turn in range(max(counts)):
        for cue in np.argsort(-least, kind="stable"):
            if turn < counts[cue] and (free := strengths[cue] >= least[cue]).any():
                chosen[cue].append(int(np.where(free, strengths[cue] * novelty, -1).argmax()))
                shared = np.maximum(1 - np.abs(places - places[chosen[cue][-1]]) / PATCH, 0).prod(axis=1)
                strengths[cue, shared > _MOST_OVERLAP] = -1
                novelty *= 1 - _DISCOUNT * shared
    return chosen
