"""Loads a network and runs it on batches of images. Only this module imports torch."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

import attrs
import cv2
import numpy as np
import torch
from transformers import AutoModel
from transformers.utils import logging

from cuefusion.api import Array, GraphError, Image, listing
from cuefusion_deep.checkpoint import Checkpoint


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
        with torch.inference_mode(), _one_thread():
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
    with _lock:
        return _loaded(checkpoint, precision)


@lru_cache(maxsize=8)
def _loaded(checkpoint: Checkpoint, precision: str) -> Network:
    if "auto_map" in checkpoint.settings("config.json"):
        raise GraphError(f"The network in {checkpoint.folder} needs code of its own, which is never run.")
    with _quietly():
        module, report = AutoModel.from_pretrained(
            checkpoint.folder,
            dtype=getattr(torch, precision),
            use_safetensors=True,
            trust_remote_code=False,
            local_files_only=True,
            output_loading_info=True,
        )
    if missing := sorted(name for name in report["missing_keys"] if not name.startswith("pooler.")):
        raise GraphError(f"The network in {checkpoint.folder} lacks the weights {listing(missing)}.")
    # CLIP and its like pair an image network with a text one.
    module = getattr(module, "vision_model", module)
    if module.main_input_name != "pixel_values":
        raise GraphError(f"The network in {checkpoint.folder} reads {module.main_input_name}, not images.")
    module = module.eval().to(torch.accelerator.current_accelerator(check_available=True) or "cpu")
    return Network(module, *_normalisation(checkpoint), has_pooler=not report["missing_keys"])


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


@contextmanager
def _quietly() -> Iterator[None]:
    """Hide transformers' bar, and its report of the classification head that every cue leaves unused."""
    with ExitStack() as restore:
        restore.callback(logging.set_verbosity, logging.get_verbosity())
        logging.set_verbosity_error()
        if logging.is_progress_bar_enabled():
            restore.callback(logging.enable_progress_bar)
            logging.disable_progress_bar()
        yield


@contextmanager
def _one_thread() -> Iterator[None]:
    """Keep torch to the calling thread, since cuefusion runs a batch on each core already."""
    with _lock:
        # Once one caller is inside, the count that torch reports may no longer be the program's own.
        _thread_counts.append(_thread_counts[0] if _thread_counts else torch.get_num_threads())
        # torch sets a thread up from the shared count on first use, which must not happen after this point.
        torch.get_num_threads()
        torch.set_num_threads(1)
    try:
        yield
    finally:
        with _lock:
            torch.set_num_threads(_thread_counts.pop())


_lock = threading.Lock()
_thread_counts: list[int] = []
