"""Turns 8-bit colours into a network's input, as its own image processor does."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import transformers

from cuefusion.api import Array, GraphError
from cuefusion_deep.checkpoint import Checkpoint
from cuefusion_deep.running import quietly

Normalise: TypeAlias = Callable[[Array], Array]
"""From (images, side, side, RGB) to (images, channels, side, side)."""

# The cue has already resized the whole image.
_KEEP_SHAPE = dict.fromkeys(("do_resize", "do_center_crop", "do_pad", "do_thumbnail"), False)


def normalisation(checkpoint: Checkpoint) -> Normalise:
    """Processors do more than their mean and spread say: EfficientNet's divides twice, and MobileViT's gives BGR."""
    if timm := checkpoint.settings("config.json").get("pretrained_cfg"):
        return partial(standardised, mean=timm["mean"], spread=timm["std"])
    settings = checkpoint.settings("preprocessor_config.json")
    if not settings:
        raise GraphError(f"The network in {checkpoint.folder} needs a preprocessor_config.json.")
    with quietly():
        # Only this file may give the settings, since the digest covers no other that the library would read.
        processor = _processor_class(checkpoint, settings).from_dict(settings | _KEEP_SHAPE)
    return lambda pixels: processor(list(pixels), return_tensors="pt")["pixel_values"].float().numpy()


def standardised(pixels: Array, mean: Any, spread: Any) -> Array:
    scaled = (pixels / np.float32(255) - np.array(mean, np.float32)) / np.array(spread, np.float32)
    return scaled.transpose(0, 3, 1, 2)


def _processor_class(checkpoint: Checkpoint, settings: dict[str, Any]) -> Any:
    try:
        return type(
            transformers.AutoImageProcessor.from_pretrained(
                checkpoint.folder, backend="pil", trust_remote_code=False, local_files_only=True
            )
        )
    except (ImportError, ValueError):
        # DINOv3's needs torchvision, though it only standardises, as ViT's does. So does a file that names none.
        name = settings.get("image_processor_type") or settings.get("feature_extractor_type")
        if "image_mean" not in settings or (name and not name.startswith("DINOv3ViT")):
            raise
        return transformers.ViTImageProcessor
