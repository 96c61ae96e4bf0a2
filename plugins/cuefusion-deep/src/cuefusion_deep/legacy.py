"""How version 0.1.0 read every family alike. The models that it trained know these features and no others."""

from functools import partial
from typing import Any

from cuefusion_deep.checkpoint import Checkpoint
from cuefusion_deep.normalisation import Normalise, standardised


def normalisation(checkpoint: Checkpoint) -> Normalise:
    if timm := checkpoint.settings("config.json").get("pretrained_cfg"):
        return partial(standardised, mean=timm["mean"], spread=timm["std"])
    if (processor := checkpoint.settings("preprocessor_config.json")).get("do_normalize") is False:
        return partial(standardised, mean=0, spread=1)
    return partial(standardised, mean=processor["image_mean"], spread=processor["image_std"])


def summary(output: Any, pooling: str, has_pooler: bool) -> Any:
    if pooling == "model" and has_pooler and output.get("pooler_output") is not None:
        return output.pooler_output.flatten(1)
    states = output.last_hidden_state
    if states.ndim == 4:
        return states.float().mean(dim=(2, 3))
    return states[:, 0] if pooling == "model" else states.float().mean(dim=1)
