"""Pretrained image and text networks as cuefusion cues. Listing them imports neither torch nor numpy."""

from pkgutil import resolve_name
from typing import Any

from cuefusion import Entry, hookimpl


@hookimpl
def cuefusion_cues() -> list[Entry]:
    return [
        Entry(
            "pretrained-network",
            "The embedding from a Hugging Face or timm image model.",
            "cuefusion_deep.cue:PretrainedNetwork",
        ),
        Entry(
            "sentence-encoder",
            "The embedding of a text from a Hugging Face model.",
            "cuefusion_deep.sentence_encoder:SentenceEncoder",
        ),
    ]


@hookimpl
def cuefusion_recipes() -> list[Entry]:
    return [
        Entry("images-deep", "DINOv2-small fused with the cues of `images`.", "cuefusion_deep:images-deep.toml"),
        Entry("text-deep", "A sentence encoder fused with the cues of `text`.", "cuefusion_deep:text-deep.toml"),
    ]


def __getattr__(name: str) -> Any:
    for entry in cuefusion_cues():
        if entry.target.endswith(f":{name}"):
            return resolve_name(entry.target)
    raise AttributeError(name)
