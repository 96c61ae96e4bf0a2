"""Pretrained image networks as cuefusion cues. Listing them imports neither torch nor numpy."""

from importlib import import_module
from typing import Any

from cuefusion import Entry, hookimpl


@hookimpl
def cuefusion_cues() -> list[Entry]:
    summary = "The embedding from a Hugging Face or timm image model."
    return [Entry("pretrained-network", summary, "cuefusion_deep.cue:PretrainedNetwork")]


@hookimpl
def cuefusion_recipes() -> list[Entry]:
    return [Entry("images-deep", "DINOv2-small fused with the cues of `images`.", "cuefusion_deep:images-deep.toml")]


def __getattr__(name: str) -> Any:
    if name != "PretrainedNetwork":
        raise AttributeError(name)
    return import_module("cuefusion_deep.cue").PretrainedNetwork
