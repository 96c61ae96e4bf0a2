"""Turns a text's token vectors into one, as a checkpoint's sentence-transformers files say."""

from collections.abc import Callable
from typing import Self

import attrs
import numpy as np

from cuefusion.api import Array, GraphError, listing
from cuefusion_deep.checkpoint import Checkpoint

# In the order in which sentence-transformers joins them.
_MODES: dict[str, Callable[[Array], Array]] = {
    "cls": lambda tokens: tokens[0],
    "max": lambda tokens: tokens.max(axis=0),
    "mean": lambda tokens: tokens.mean(axis=0),
    "mean_sqrt_len_tokens": lambda tokens: tokens.sum(axis=0) / len(tokens) ** 0.5,
    "weightedmean": lambda tokens: np.average(tokens, axis=0, weights=np.arange(1, len(tokens) + 1)),
    "lasttoken": lambda tokens: tokens[-1],
}
_STEPS = ["Transformer", "Pooling", "Normalize"]


@attrs.frozen
class Pooling:
    modes: tuple[str, ...] = ("mean",)
    normalises: bool = False

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> Self:
        steps = [module["type"].rpartition(".")[2] for module in checkpoint.settings("modules.json")]
        if not steps:
            return cls()
        if steps not in (_STEPS, _STEPS[:2]):
            raise GraphError(
                f"The network in {checkpoint.folder} has the modules {', '.join(steps)}, but only a Transformer, "
                "then Pooling and perhaps Normalize, can be run."
            )
        settings = checkpoint.settings("1_Pooling/config.json")
        # Older files have a flag for each mode, most with "_token" or "_tokens" after its name.
        flagged = [
            mode
            for mode in _MODES
            if any(settings.get(f"pooling_mode_{mode}{end}") for end in ("", "_token", "_tokens"))
        ]
        named = settings.get("pooling_mode") or flagged
        modes = (named,) if isinstance(named, str) else tuple(named)
        if not modes or not set(modes) <= set(_MODES):
            raise GraphError(
                f"The network in {checkpoint.folder} needs a 1_Pooling/config.json with one of {listing(list(_MODES))}."
            )
        return cls(modes, normalises=steps == _STEPS)

    def __call__(self, tokens: Array) -> Array:
        pooled = np.concatenate([_MODES[mode](tokens) for mode in self.modes], dtype=np.float32)
        return pooled / max(float(np.linalg.norm(pooled)), 1e-12) if self.normalises else pooled
