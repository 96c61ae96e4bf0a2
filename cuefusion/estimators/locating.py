"""Finds objects in scenes, with the integrators of a trained graph that can."""

from __future__ import annotations

from typing import Any

from cuefusion.contracts.abilities import Locates, able
from cuefusion.contracts.detections import Box, Detection
from cuefusion.contracts.integrator import Integrator
from cuefusion.contracts.samples import Samples
from cuefusion.contracts.walk import find_all
from cuefusion.engine.model import Model
from cuefusion.errors import GraphError


def locators(model: Model) -> list[Locates]:
    """The fitted integrators that can locate, however deep in the graph."""
    found = [each for each in find_all(Integrator, model.integrator) if able(each, Locates)]
    if not found:
        raise GraphError(
            f"This model cannot locate objects: its integrator is {model.integrator}, and no branch is a spatial "
            "fusion. Train one with the recipe 'spatial'."
        )
    return list(found)


def locate(model: Model, scenes: Any) -> list[list[Detection]]:
    """For each scene, the accepted detections, best first, or else the best candidate."""
    finders = locators(model)

    def search(samples: Samples) -> list[list[Detection]]:
        found = zip(*(finder.locate(samples) for finder in finders), strict=True)
        return [_best_first([detection for some in scene for detection in some]) for scene in found]

    return [scene for block in model.stream(scenes, search, rows_at_once=1) for scene in block]


def _best_first(detections: list[Detection]) -> list[Detection]:
    """Those that are accepted and do not lie mostly on a better one, or else the best alone."""
    kept: list[Detection] = []
    for detection in sorted(detections, key=lambda detection: -detection.score):
        if not kept or (detection.accepted and all(overlap(detection.box, other.box) < 0.5 for other in kept)):
            kept.append(detection)
    return kept


def overlap(first: Box, second: Box) -> float:
    """The share of the smaller box that lies in the other."""
    width = min(first[2], second[2]) - max(first[0], second[0])
    height = min(first[3], second[3]) - max(first[1], second[1])
    smaller = min((box[2] - box[0]) * (box[3] - box[1]) for box in (first, second))
    return max(width, 0) * max(height, 0) / smaller if smaller > 0 else 0.0
