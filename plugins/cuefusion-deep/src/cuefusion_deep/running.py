"""Loads any network safely, and runs it in step with cuefusion's threads."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from transformers import AutoModel
from transformers.utils import logging

from cuefusion.api import GraphError, listing
from cuefusion_deep.checkpoint import Checkpoint


def load_module(checkpoint: Checkpoint, precision: str, **options: Any) -> tuple[Any, bool]:
    """The network, and whether the checkpoint has the weights of any pooling layer."""
    if "auto_map" in checkpoint.settings("config.json"):
        raise GraphError(f"The network in {checkpoint.folder} needs code of its own, which is never run.")
    with quietly():
        module, report = AutoModel.from_pretrained(
            checkpoint.folder,
            dtype=getattr(torch, precision),
            use_safetensors=True,
            trust_remote_code=False,
            local_files_only=True,
            output_loading_info=True,
            **options,
        )
    if missing := sorted(name for name in report["missing_keys"] if not name.startswith("pooler.")):
        raise GraphError(f"The network in {checkpoint.folder} lacks the weights {listing(missing)}.")
    return module, not report["missing_keys"]


def on_device(module: Any) -> Any:
    return module.eval().to(torch.accelerator.current_accelerator(check_available=True) or "cpu")


@contextmanager
def quietly() -> Iterator[None]:
    """Hide transformers' bar, and its report of the classification head that every cue leaves unused."""
    with ExitStack() as restore:
        restore.callback(logging.set_verbosity, logging.get_verbosity())
        logging.set_verbosity_error()
        if logging.is_progress_bar_enabled():
            restore.callback(logging.enable_progress_bar)
            logging.disable_progress_bar()
        yield


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep torch to the calling thread, since cuefusion runs a batch on each core already."""
    with lock:
        # Once one caller is inside, the count that torch reports may no longer be the program's own.
        _thread_counts.append(_thread_counts[0] if _thread_counts else torch.get_num_threads())
        # torch sets a thread up from the shared count on first use, which must not happen after this point.
        torch.get_num_threads()
        torch.set_num_threads(1)
    try:
        yield
    finally:
        with lock:
            torch.set_num_threads(_thread_counts.pop())


lock = threading.RLock()
_thread_counts: list[int] = []
