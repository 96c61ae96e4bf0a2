"""Runs a network on batches of texts."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import attrs
import numpy as np
import torch
from transformers import AutoTokenizer

from cuefusion.api import Array, GraphError
from cuefusion_deep.checkpoint import Checkpoint
from cuefusion_deep.pooling import Pooling
from cuefusion_deep.running import load_module, lock, on_device, one_thread, quietly

# Enough for matrix products to run at full speed, and few enough that one run's texts are of about one length.
_TOKENS_AT_ONCE = 768
# Far more than any token spans. The tokenizer would read all of a book before it kept the first page.
_CHARACTERS_PER_TOKEN = 100


@attrs.frozen(eq=False)
class TextNetwork:
    module: Any
    tokenizer: Any
    """The Rust one, set up once. Its Python wrapper changes its settings on each call, which threads cannot share."""
    pooling: Pooling
    lower_case: bool
    max_tokens: int
    padding: int

    def embed(self, texts: Sequence[str], prefix: str) -> Array:
        tokens = [self._tokens(prefix + text) for text in texts]
        waiting = sorted(dict.fromkeys(tokens), key=len, reverse=True)
        embeddings: dict[tuple[int, ...], Array] = {}
        with torch.inference_mode(), one_thread():
            while waiting:
                count = max(_TOKENS_AT_ONCE // len(waiting[0]), 1)
                run, waiting = waiting[:count], waiting[count:]
                embeddings.update(zip(run, self._embedded(run), strict=True))
        return np.array([embeddings[each] for each in tokens])

    def _tokens(self, text: str) -> tuple[int, ...]:
        # Half of a surrogate pair, as in a tweet that was cut short, is not text to the tokenizer.
        text = text.strip()[: self.max_tokens * _CHARACTERS_PER_TOKEN].encode(errors="ignore").decode()
        return tuple(self.tokenizer.encode(text.lower() if self.lower_case else text).ids) or (self.padding,)

    def _embedded(self, run: list[tuple[int, ...]]) -> list[Array]:
        """The longest text comes first."""
        mask = np.arange(len(run[0])) < np.array([len(each) for each in run])[:, None]
        ids = np.full(mask.shape, self.padding)
        ids[mask] = np.concatenate(run)
        inputs = {"input_ids": ids, "attention_mask": mask}
        output = self.module(
            **{name: torch.tensor(each).long().to(self.module.device) for name, each in inputs.items()}
        )
        states = output.last_hidden_state.float().cpu().numpy()
        return [self.pooling(own[: len(each)]) for own, each in zip(states, run, strict=True)]


def text_network(checkpoint: Checkpoint, precision: str, max_tokens: int) -> TextNetwork:
    """The network in memory, loaded once however many threads ask."""
    with lock:
        return _loaded(checkpoint, precision, max_tokens)


@lru_cache(maxsize=8)
def _loaded(checkpoint: Checkpoint, precision: str, max_tokens: int) -> TextNetwork:
    pooling, (module, _) = Pooling.of(checkpoint), load_module(checkpoint, precision)
    if module.main_input_name != "input_ids" or module.config.is_encoder_decoder or hasattr(module, "vision_model"):
        raise GraphError(f"The network in {checkpoint.folder} is a {type(module).__name__}, not an encoder of text.")
    # Without the file, transformers makes up a tokenizer that knows no words.
    if not (checkpoint.folder / "tokenizer.json").exists():
        raise GraphError(f"The network in {checkpoint.folder} needs a tokenizer.json.")
    with quietly():
        wrapper = AutoTokenizer.from_pretrained(checkpoint.folder, trust_remote_code=False, local_files_only=True)
    settings = checkpoint.settings("sentence_bert_config.json")
    limits = settings.get("max_seq_length"), wrapper.model_max_length, _positions(module), max_tokens
    max_tokens = min(limit for limit in limits if limit is not None and limit > 0)
    tokenizer = wrapper.backend_tokenizer
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_tokens)
    lower_case = bool(settings.get("do_lower_case"))
    return TextNetwork(on_device(module), tokenizer, pooling, lower_case, max_tokens, wrapper.pad_token_id or 0)


def _positions(module: Any) -> int:
    """How many tokens the network has positions for, if it says. RoBERTa and its like count from after the padding."""
    unused = getattr(getattr(module, "embeddings", None), "padding_idx", -1) + 1
    return getattr(module.config, "max_position_embeddings", 0) - unused
