import runpy
from pathlib import Path

import pytest
import torch
import transformers

TINY = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}


@pytest.fixture(scope="session")
def synthetic():
    """The generators of the core's tests."""
    return runpy.run_path(Path(__file__).parents[3] / "tests" / "synthetic.py")


@pytest.fixture
def write_network(tmp_path):
    """Writes a tiny network with random weights for 32-pixel images, and returns its folder."""

    def write(seed=0, kind="vit"):
        torch.manual_seed(seed)
        vision = {**TINY, "image_size": 32, "patch_size": 8}
        module = {
            "vit": lambda: transformers.ViTForImageClassification(transformers.ViTConfig(**vision)),
            "clip": lambda: transformers.CLIPModel(transformers.CLIPConfig(text_config=TINY, vision_config=vision)),
            "resnet": lambda: transformers.ResNetModel(transformers.ResNetConfig(hidden_sizes=[16], depths=[1])),
            "text": lambda: transformers.BertModel(transformers.BertConfig(**TINY)),
        }[kind]()
        folder = tmp_path / "network"
        module.save_pretrained(folder)
        (folder / "preprocessor_config.json").write_text(
            '{"image_mean": [0.5, 0.5, 0.5], "image_std": [0.5, 0.5, 0.5]}'
        )
        return folder

    return write
