"""Finds first parts among the salient regions, by k-means that prefers what is rare in the background."""

from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from cuefusion.api import Array, k_means
from cuefusion_builtin.spatial.appearance import Appearance, Background
from cuefusion_builtin.spatial.pyramid import CELL, LEVELS_PER_OCTAVE, NEAR_LEVELS, PATCH, Pose, Scene

_CLUSTERS = 16
_ROUNDS = 8


class Anchor(NamedTuple):
    """One point of an object, in the pixels of a working map, and the object's pose."""

    point: Array
    pose: Pose


@attrs.frozen(eq=False)
class Seed:
    """A cluster, as its best match in each of some images."""

    loss: float
    as_they_face: list[Anchor]
    either_way: list[Anchor]

    def overlaps(self, other: "Seed") -> bool:
        apart = [np.abs(a.point - b.point).max() for a, b in zip(self.either_way, other.either_way, strict=True)]
        return bool(np.median(apart) < CELL * PATCH / 2)


def separation_loss(positive: Array, negative: Array) -> Array:
    """Along the first axis, a logistic loss of the positive scores, counted in deviations of the negative ones.

    Unlike an error rate, it still ranks models that make few mistakes.
    """
    deviations = (positive - negative.mean(axis=0)) / (negative.std(axis=0) + 0.02 * positive.std(axis=0) + 1e-6)
    return np.logaddexp(0, 1 - deviations / 2).mean(axis=0)


def find_seeds(
    halves: Sequence[Sequence[Scene]],
    negatives: Sequence[Scene],
    cue: int,
    background: Background,
    mirror: bool,
    rng: np.random.Generator,
) -> list[Seed]:
    """Cluster one cue's regions, move each cluster to its best matches, and rate it on the first half's images."""
    patches = np.concatenate([_region_patches(scene, cue, mirror) for half in halves for scene in half], axis=1)
    if not patches.size:
        return []
    parts = background.parts(_cluster_means(patches, background, rng), 1)
    for half in halves:
        scores, positions = _best_matches(parts, half, cue, mirror)
        found = np.array(
            [
                [scene.view(Pose(0, bool(side))).patches(cue, places) for side, places in enumerate(sides)]
                for scene, sides in zip(half, positions, strict=True)
            ]
        )
        found = np.take_along_axis(found, scores.argmax(axis=1)[:, None, :, None], axis=1)[:, 0]
        best = scores.max(axis=1)
        members = best >= np.quantile(best, 0.4, axis=0)
        parts = background.parts(np.mean(found, axis=0, where=members[..., None]), 1)
    scores, positions = _best_matches(parts, halves[0], cue, mirror)
    losses = separation_loss(scores.max(axis=1), _best_matches(parts, negatives, cue, mirror)[0].max(axis=1))

    def anchors(part: int, sides: Array) -> list[Anchor]:
        poses = [Pose(0, bool(side)) for side in sides]
        return [
            Anchor(scene.view(pose).to_map(places[int(pose.mirrored), part]), pose)
            for scene, pose, places in zip(halves[0], poses, positions, strict=True)
        ]

    usual = scores.sum(axis=0).argmax(axis=0)
    return [
        Seed(float(loss), anchors(part, np.full(len(scores), usual[part])), anchors(part, scores[..., part].argmax(1)))
        for part, loss in enumerate(losses)
    ]


def best_apart(seeds: Sequence[Seed], count: int) -> list[Seed]:
    """The seeds that best tell objects from the background, without any that overlaps a better one."""
    chosen: list[Seed] = []
    for seed in sorted(seeds, key=lambda seed: seed.loss):
        if len(chosen) < count and not any(seed.overlaps(other) for other in chosen):
            chosen.append(seed)
    return chosen


def _region_patches(scene: Scene, cue: int, mirror: bool) -> Array:
    """(facings, regions, values) patches, each from the level of the pyramid that is nearest its size."""
    regions = scene.regions[cue]
    sizes = np.maximum(regions[:, 2], 1e-3) / (CELL * PATCH / 2)
    levels = np.clip(np.rint(LEVELS_PER_OCTAVE * np.log2(sizes)), NEAR_LEVELS[0], NEAR_LEVELS[-1])
    by_level = [
        [view.patches(cue, view.nearest(regions[levels == level, :2])) for view in scene.views([level], mirror)]
        for level in NEAR_LEVELS
    ]
    return np.concatenate(by_level, axis=1)


def _cluster_means(patches: Array, background: Background, rng: np.random.Generator) -> Array:
    """The mean patches of clusters by whitened direction. A region joins a cluster in its better facing."""
    white, count = background.whiten(patches), patches.shape[1]
    firsts = white[0, rng.choice(np.arange(count), min(_CLUSTERS, count), replace=False)]
    return k_means(white, firsts, _ROUNDS, spherical=True).means(patches)


def _best_matches(parts: Appearance, scenes: Sequence[Scene], cue: int, mirror: bool) -> tuple[Array, Array]:
    """The (scenes, facings, parts) best scores at scale 1, and their positions."""
    scores, positions = [], []
    for scene in scenes:
        maps = np.array([parts.scores(view.cells[cue]) for view in scene.views([0], mirror)])
        flat = maps.reshape(*maps.shape[:2], -1)
        rows, columns = np.divmod(flat.argmax(axis=2), maps.shape[3])
        scores.append(flat.max(axis=2))
        positions.append(np.stack([columns, rows], axis=-1))
    return np.array(scores), np.array(positions)
