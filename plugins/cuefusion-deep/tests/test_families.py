"""Tiny random networks of each kind, against their library's own processor and outputs."""

from contextlib import suppress

import attrs
import numpy as np
import pytest
import torch
import transformers
from cuefusion_deep import PretrainedNetwork

from cuefusion.api import GraphError, Image

PIXELS = np.random.default_rng(0).integers(0, [80, 160, 256], (2, 32, 32, 3)).astype(np.uint8)
VIT = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
VIT |= {"image_size": 32, "patch_size": 8}
SWIN = {"image_size": 32, "embed_dim": 8, "depths": [2, 1], "num_heads": [1, 2], "window_size": 4}


@pytest.fixture(autouse=True)
def _no_gradients():
    with torch.no_grad():
        yield


def written(folder, name, settings, processor="ViT"):
    """A network saved in the folder, and the input that its processor makes."""
    torch.manual_seed(0)
    kind = getattr(transformers, name)
    module = kind(kind.config_class(**settings))
    # With the library's own initial weights, some networks give nearly the same output for any image.
    for key, weights in module.named_parameters():
        weights.normal_(float(weights.ndim == 1 and "bias" not in key), 0.3)
    processor = getattr(transformers, f"{processor}ImageProcessor")()
    inputs = processor(list(PIXELS), do_resize=False, do_center_crop=False, return_tensors="pt").pixel_values
    module.eval().save_pretrained(folder)
    processor.save_pretrained(folder)
    return module, inputs


def features(cue):
    return cue.extract_batch([Image(each) for each in PIXELS])


def assert_gives(folder, expected, pooling="model"):
    found = features(PretrainedNetwork(folder, side=32, pooling=pooling))
    assert found.shape == expected.shape
    assert np.linalg.norm(found - expected.numpy()) < 0.001 * np.linalg.norm(expected[0] - expected[1])


@pytest.mark.parametrize(
    ("family", "settings", "processor"),
    [
        ("DeiT", VIT, "DeiT"),
        ("Beit", VIT, "Beit"),
        ("Data2VecVision", VIT, "Beit"),
        ("IJepa", VIT, "ViT"),
        ("Swin", SWIN, "ViT"),
        ("EfficientNet", {"width_coefficient": 0.1, "depth_coefficient": 0.1, "hidden_dim": 128}, "EfficientNet"),
        ("MobileViT", {"hidden_sizes": [8] * 3, "neck_hidden_sizes": [8] * 7}, "MobileViT"),
    ],
)
def test_the_features_are_what_the_familys_classifier_reads(family, settings, processor, tmp_path):
    module, inputs = written(tmp_path, f"{family}ForImageClassification", settings, processor)
    for layer in module.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.train().momentum = 1.0
    module(torch.cat([inputs, torch.randn(6, 3, 32, 32)]))
    module.eval().save_pretrained(tmp_path)
    module.classifier = torch.nn.Identity()
    assert_gives(tmp_path, module(inputs).logits)


def test_cvt_gives_its_class_token(tmp_path):
    module, inputs = written(tmp_path, "CvtModel", {"embed_dim": [8] * 3, "num_heads": [1] * 3, "depth": [1, 2, 3]})
    assert_gives(tmp_path, module(inputs).cls_token_value[:, 0])


def test_a_pooling_layer_that_has_nothing_random_is_used_without_its_weights(tmp_path):
    module, inputs = written(tmp_path, "BeitForMaskedImageModeling", VIT)
    patches = module.beit(inputs).last_hidden_state[:, 1:]
    assert_gives(tmp_path, torch.layer_norm(patches.mean(dim=1), [16], eps=1e-12))


def test_siglip_without_its_head_has_no_class_token(tmp_path):
    module, inputs = written(tmp_path, "SiglipVisionModel", VIT | {"vision_use_head": False}, "Siglip")
    assert_gives(tmp_path, module(inputs).last_hidden_state.mean(dim=1))


@pytest.mark.parametrize("name", ["Dinov2WithRegistersModel", "DINOv3ViTModel"])
def test_registers_are_left_out_of_the_mean(name, tmp_path):
    module, inputs = written(tmp_path, name, VIT | {"num_register_tokens": 3})
    # This processor cannot be loaded without torchvision.
    path = tmp_path / "preprocessor_config.json"
    path.write_text(path.read_text().replace('"ViTImage', '"DINOv3ViTImage'))
    states = module(inputs).last_hidden_state
    assert_gives(tmp_path, states[:, 0])
    assert_gives(tmp_path, states[:, -16:].mean(dim=1), "mean")


def test_mae_sees_every_patch_and_always_answers_the_same(tmp_path):
    module, inputs = written(tmp_path, "ViTMAEModel", VIT)
    module.config.mask_ratio = 0.0
    assert_gives(tmp_path, module(inputs).last_hidden_state[:, 0])
    cue = PretrainedNetwork(tmp_path, side=32)
    np.testing.assert_array_equal(features(cue), features(cue))


@pytest.mark.parametrize(
    ("name", "settings", "pooling", "pool"),
    [
        # Its last map is 4 by 4 by 4, so only the declared layout tells the channels.
        ("swin_tiny_patch4_window7_224", {"embed_dim": 2, "depths": [1, 1], "num_heads": [1, 1]}, "mean", (1, 2)),
        ("vit_wee_patch16_reg1_gap_256", {"depth": 1}, "mean", slice(1, None)),
        ("test_vit", {"global_pool": ""}, "model", slice(1)),
    ],
)
def test_timms_layouts(name, settings, pooling, pool, tmp_path):
    timm = pytest.importorskip("timm")
    torch.manual_seed(0)
    settings = settings | {"img_size": 32}
    module = timm.create_model(name, **settings).eval()
    timm.models._hub.save_for_hf(module, tmp_path, model_args=settings, safe_serialization=True)
    mean, spread = (torch.tensor(module.pretrained_cfg[key]) for key in ("mean", "std"))
    states = module.forward_features(((torch.tensor(PIXELS) / 255 - mean) / spread).permute(0, 3, 1, 2))
    assert_gives(tmp_path, states[:, pool].mean(dim=1) if isinstance(pool, slice) else states.mean(dim=pool), pooling)


def test_a_small_side_leaves_swin_as_it_was(tmp_path):
    module, inputs = written(tmp_path, "SwinModel", SWIN)
    with suppress(GraphError):
        features(PretrainedNetwork(tmp_path, side=16))
    assert_gives(tmp_path, module(inputs).pooler_output)


def test_a_side_that_the_network_cannot_take_is_refused_in_one_line(tmp_path):
    written(tmp_path, "ViTModel", VIT)
    with pytest.raises(GraphError, match=r"^The vit network .* side=224 .*32\*32.*\.$"):
        features(PretrainedNetwork(tmp_path))


def test_a_detector_is_refused(tmp_path):
    backbone = transformers.ResNetConfig(hidden_sizes=[8], depths=[1], out_features=["stage1"])
    sizes = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
    written(tmp_path, "DetrModel", {"backbone_config": backbone, **sizes})
    with pytest.raises(GraphError, match=r"The detr network .* ends in a decoder"):
        features(PretrainedNetwork(tmp_path, side=32))


def trained_by_the_first_release(folder):
    cue = PretrainedNetwork(folder, side=32)
    state = attrs.asdict(cue.fit(None, None, 0), filter=attrs.filters.exclude("legacy_"))
    return PretrainedNetwork(**PretrainedNetwork.migrate(state, 1))


def test_an_old_model_keeps_the_features_that_it_was_trained_on(tmp_path):
    module, inputs = written(tmp_path, "IJepaModel", VIT)
    first_patch = module(inputs).last_hidden_state[:, 0]
    np.testing.assert_allclose(features(trained_by_the_first_release(tmp_path)), first_patch, atol=1e-4)


def test_an_old_model_whose_features_were_random_is_refused(tmp_path):
    written(tmp_path, "ViTMAEModel", VIT)
    with pytest.raises(GraphError, match=r"vit_mae network .* different features .* train it again"):
        features(trained_by_the_first_release(tmp_path))
