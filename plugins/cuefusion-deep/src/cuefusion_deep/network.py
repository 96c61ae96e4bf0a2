"""Runs a network on batches of images, once it has shown that it can."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from importlib.util import find_spec
from typing import Any

import attrs
import cv2
import numpy as np
import torch

from cuefusion.api import Array, GraphError, Image
from cuefusion_deep import legacy
from cuefusion_deep.checkpoint import Checkpoint
from cuefusion_deep.normalisation import Normalise, normalisation
from cuefusion_deep.running import load_module, lock, on_device, one_thread
from cuefusion_deep.summary import Summary

# ViT-MAE would hide most patches, and data2vec would drop the pooling layer that its checkpoints hold.
_OPTIONS: dict[str, dict[str, Any]] = {"vit_mae": {"mask_ratio": 0.0}, "data2vec-vision": {"add_pooling_layer": True}}


@attrs.frozen(eq=False)
class Network:
    module: Any
    side: int
    normalise: Normalise
    summarise: Callable[[Any], Any]

    def embed(self, images: Sequence[Image]) -> Array:
        parameter = next(self.module.parameters())
        with torch.inference_mode(), one_thread():
            pixels = self.normalise(np.array([self._resized(image) for image in images]))
            batch = torch.from_numpy(pixels).contiguous().to(parameter.device, parameter.dtype)
            output = self.module(pixel_values=batch, **self._patch_order(batch))
            return self.summarise(output).float().cpu().numpy().copy()

    def _resized(self, image: Image) -> Array:
        method = cv2.INTER_AREA if image.shape[0] * image.shape[1] > self.side**2 else cv2.INTER_CUBIC
        return cv2.resize(image.rgb8, (self.side, self.side), interpolation=method)

    def _patch_order(self, batch: Any) -> dict[str, Any]:
        """ViT-MAE shuffles its patches even when it hides none, which would change the rounding."""
        config = self.module.config
        if config.model_type != "vit_mae" or config.mask_ratio:
            return {}
        count = self.module.embeddings.patch_embeddings.num_patches
        return {"noise": torch.arange(count, device=batch.device).expand(len(batch), -1)}


def network(checkpoint: Checkpoint, precision: str, side: int, pooling: str, is_legacy: bool) -> Network:
    """The network in memory, loaded once however many threads ask."""
    with lock:
        return _loaded(checkpoint, precision, side, pooling, is_legacy)


@lru_cache(maxsize=8)
def _loaded(checkpoint: Checkpoint, precision: str, side: int, pooling: str, is_legacy: bool) -> Network:
    """Each side has its own copy, since Swin shrinks its windows for good when it meets a small image."""
    config = checkpoint.settings("config.json")
    family = config.get("architecture") or config.get("model_type", "unnamed")
    title = f"The {family} network in {checkpoint.folder}"
    if "pretrained_cfg" in config and not find_spec("timm"):
        raise GraphError(f"{title} needs timm: pip install timm")
    with _refusing(f"{title} cannot be loaded"):
        module, has_pooler = load_module(checkpoint, precision, **({} if is_legacy else _OPTIONS.get(family, {})))
        if module.main_input_name != "pixel_values" and not hasattr(module, "vision_model"):
            raise GraphError(f"{title} reads {module.main_input_name}, not images.")
        # CLIP and its like pair an image network with a text one.
        module = on_device(getattr(module, "vision_model", module))
        if is_legacy:
            summarise = partial(legacy.summary, pooling=pooling, has_pooler=has_pooler)
            loaded = Network(module, side, legacy.normalisation(checkpoint), summarise)
        elif getattr(module.config, "is_encoder_decoder", False):
            raise GraphError(f"{title} ends in a decoder, which gives no embedding of the image. Use its backbone.")
        else:
            summarise = partial(Summary.of(module, has_pooler), pooling=pooling)
            loaded = Network(module, side, normalisation(checkpoint), summarise)
    noise = Image(np.random.default_rng(0).integers(0, 256, (side, side, 3), dtype=np.uint8))
    with _refusing(f"{title} cannot embed a colour image with side={side} and pooling={pooling!r}"):
        first, second = loaded.embed([noise]), loaded.embed([noise])
    if np.linalg.norm(first - second) > 1e-5 * np.linalg.norm(first):
        advice = "This model was trained on such features, so train it again" if is_legacy else "Choose another"
        raise GraphError(f"{title} gives different features for the same image each time. {advice}.")
    return loaded


@contextmanager
def _refusing(what: str) -> Iterator[None]:
    """Each family fails in its own way: by assertions, by errors of shape, or for lack of an argument."""
    try:
        yield
    except (GraphError, MemoryError):
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise GraphError(f"{what}: {cause}.") from error
