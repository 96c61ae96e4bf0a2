"""Turns an image network's output into one vector, by the layout that the network declares."""

from typing import Any, Self

import attrs
import torch

_CLASS_TOKENS = ("cls_token", "class_token", "class_embedding")
_REGISTERS = ("register_tokens", "reg_token")


@attrs.frozen
class Summary:
    uses_pooler: bool
    has_class_token: bool
    before_patches: int
    """How many tokens a mean leaves out. Registers hold no part of the image, and their values are outliers."""
    channels_last: bool

    @classmethod
    def of(cls, module: Any, has_pooler: bool) -> Self:
        """`has_pooler` is False where the checkpoint lacks the weights of the library's pooling layer."""
        module = getattr(module, "timm_model", module)
        shapes = {name.rpartition(".")[2]: each.shape for name, each in module.named_parameters()}
        has_class_token = any(name in shapes for name in _CLASS_TOKENS)
        registers = sum(shapes[name][-2] for name in _REGISTERS if name in shapes)
        return cls(
            # Without its weights a dense layer is random, but a mean and a normalisation, as in BEiT, are still right.
            uses_pooler=has_pooler or not any(isinstance(each, torch.nn.Linear) for each in module.pooler.modules()),
            has_class_token=has_class_token,
            before_patches=registers + has_class_token if registers else 0,
            channels_last=getattr(module, "output_fmt", None) == "NHWC",
        )

    def __call__(self, output: Any, pooling: str) -> Any:
        states = output.last_hidden_state
        if pooling == "model":
            # CvT keeps its class token beside its map.
            pooled = output.get("pooler_output", output.get("cls_token_value"))
            # Where timm is set not to pool, its "pooled" output has every position still.
            if self.uses_pooler and pooled is not None and (pooled.ndim == 2 or pooled.shape != states.shape):
                return pooled.flatten(1)
            if self.has_class_token and states.ndim == 3:
                return states[:, 0]
        return self._mean(states)

    def _mean(self, states: Any) -> Any:
        if not torch.is_tensor(states) or states.ndim not in (3, 4):
            raise ValueError("its last layer is not one map or one sequence of tokens")
        if states.ndim == 3:
            return states[:, self.before_patches :].float().mean(dim=1)
        # The input is square, so the map is too, which tells the layout of those that declare none.
        channels_last = self.channels_last or states.shape[2] != states.shape[3]
        return states.float().mean(dim=(1, 2) if channels_last else (2, 3))
