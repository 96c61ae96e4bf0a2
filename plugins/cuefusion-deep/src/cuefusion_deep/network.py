"""Runs a network on batches of images."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import attrs
import cv2
import numpy as np
import torch

from cuefusion.api import Array, GraphError, Image
from cuefusion_deep.checkpoint import Checkpoint
from cuefusion_deep.running import load_module, lock, on_device, one_thread


@attrs.frozen(eq=False)
class Network:
    module: Any
    mean: Array
    spread: Array
    has_pooler: bool
    """False where the checkpoint lacks the weights of the library's pooling layer, which would then be random."""

    def embed(self, images: Sequence[Image], side: int, pooling: str) -> Array:
        pixels = torch.from_numpy(np.array([self._normalised(image, side) for image in images]))
        parameter = next(self.module.parameters())
        with torch.inference_mode(), one_thread():
            batch = pixels.permute(0, 3, 1, 2).contiguous().to(parameter.device, parameter.dtype)
            return self._pooled(self.module(pixel_values=batch), pooling).float().cpu().numpy().copy()

    def _normalised(self, image: Image, side: int) -> Array:
        method = cv2.INTER_AREA if image.shape[0] * image.shape[1] > side * side else cv2.INTER_CUBIC
        pixels = cv2.resize(image.rgb8, (side, side), interpolation=method)
        return (pixels / np.float32(255) - self.mean) / self.spread

    def _pooled(self, output: Any, pooling: str) -> Any:
        if pooling == "model" and self.has_pooler and output.get("pooler_output") is not None:
            return output.pooler_output.flatten(1)
        states = output.last_hidden_state
        if states.ndim == 4:
            return states.float().mean(dim=(2, 3))
        return states[:, 0] if pooling == "model" else states.float().mean(dim=1)


def network(checkpoint: Checkpoint, precision: str) -> Network:
    """The network in memory, loaded once however many threads ask."""
    with lock:
        return _loaded(checkpoint, precision)


@lru_cache(maxsize=8)
def _loaded(checkpoint: Checkpoint, precision: str) -> Network:
    module, has_pooler = load_module(checkpoint, precision)
    # CLIP and its like pair an image network with a text one.
    module = getattr(module, "vision_model", module)
    if module.main_input_name != "pixel_values":
        raise GraphError(f"The network in {checkpoint.folder} reads {module.main_input_name}, not images.")
    return Network(on_device(module), *_normalisation(checkpoint), has_pooler)


def _normalisation(checkpoint: Checkpoint) -> tuple[Array, Array]:
    if timm := checkpoint.settings("config.json").get("pretrained_cfg"):
        mean, spread = timm["mean"], timm["std"]
    elif (processor := checkpoint.settings("preprocessor_config.json")).get("do_normalize") is False:
        mean, spread = 0, 1
    elif "image_mean" in processor:
        mean, spread = processor["image_mean"], processor["image_std"]
    else:
        raise GraphError(f"The network in {checkpoint.folder} needs a preprocessor_config.json with its image_mean.")
    return np.array(mean, np.float32), np.array(spread, np.float32)
