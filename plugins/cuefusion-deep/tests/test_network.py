import json
import shutil

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers
from cuefusion_deep import PretrainedNetwork

from cuefusion import FusionClassifier, load
from cuefusion.api import DataError, GraphError, Image
from cuefusion.testing import check_plugin

IMAGENET = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])


def picture(side):
    return np.random.default_rng(0).integers(0, 256, (side, side, 3), dtype=np.uint8)


def as_input(pixels, mean, spread):
    return ((torch.from_numpy(pixels) / 255 - mean) / spread).permute(2, 0, 1)[None]


def embed(cue):
    return cue.extract_batch([Image(picture(cue.side))])


@pytest.fixture
def stripes(synthetic):
    return synthetic["striped_images"](per_class=4)


@torch.no_grad()
def test_dinov2_gives_its_class_token():
    reference = transformers.Dinov2Model.from_pretrained("facebook/dinov2-small")
    states = reference(as_input(picture(224), *IMAGENET)).last_hidden_state
    np.testing.assert_allclose(embed(PretrainedNetwork()), states[:, 0], atol=1e-3)
    np.testing.assert_allclose(embed(PretrainedNetwork(pooling="mean")), states.mean(dim=1), atol=1e-3)


@torch.no_grad()
def test_a_timm_model_gives_what_timm_does():
    timm = pytest.importorskip("timm")
    reference = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    expected = reference(as_input(picture(224), *IMAGENET))
    np.testing.assert_allclose(embed(PretrainedNetwork("timm/resnet18.a1_in1k")), expected, atol=1e-3)


@torch.no_grad()
def test_a_pooler_that_the_checkpoint_lacks_is_not_used(write_network):
    folder = write_network()
    reference = transformers.ViTForImageClassification.from_pretrained(folder).vit
    expected = reference(as_input(picture(32), 0.5, 0.5)).last_hidden_state[:, 0]
    np.testing.assert_allclose(embed(PretrainedNetwork(folder, side=32)), expected, atol=1e-4)


@pytest.mark.parametrize("kind", ["clip", "resnet"])
@pytest.mark.parametrize("pooling", ["model", "mean"])
def test_other_architectures_give_one_vector_in_either_precision(write_network, kind, pooling):
    folder = write_network(kind=kind)
    exact, rough = (embed(PretrainedNetwork(folder, None, 32, pooling, name)) for name in ("float32", "bfloat16"))
    assert exact.shape == (1, 16)
    assert 0 < np.linalg.norm(exact - rough) < 0.05 * np.linalg.norm(exact)


def test_it_conforms_and_leaves_torchs_threads_as_they_were(write_network):
    torch.set_num_threads(2)
    check_plugin(PretrainedNetwork(write_network(), side=32))
    assert torch.get_num_threads() == 2


def test_a_saved_model_takes_its_own_weights_and_refuses_others(write_network, stripes, tmp_path):
    folder, (images, labels), path = write_network(), stripes, tmp_path / "model.cuefusion"
    model = FusionClassifier({"network": PretrainedNetwork(folder, side=32)}).fit(images, labels)
    model.save(path)
    margins = model.decision_function(images)
    write_network(seed=1)
    with pytest.raises(DataError, match="not the one that this model was trained with"):
        load(path).predict(images)
    write_network(seed=0)
    np.testing.assert_array_equal(load(path).decision_function(images), margins)


def test_a_lost_folder_is_not_looked_for_on_the_hub(write_network, stripes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = FusionClassifier({"network": PretrainedNetwork(write_network().name, side=32)}).fit(*stripes)
    shutil.rmtree("network")
    with pytest.raises(GraphError, match="folder 'network' does not exist"):
        model.predict(stripes[0])


def test_the_cache_key_follows_the_weights_and_the_normalisation(write_network):
    folder = write_network()
    cue = PretrainedNetwork(folder)
    keys = [cue.depends_on()]
    write_network(seed=1)
    keys.append(cue.depends_on())
    (folder / "preprocessor_config.json").write_text('{"do_normalize": false}')
    assert len({*keys, cue.depends_on()}) == 3


def test_code_in_a_networks_folder_is_not_run(write_network, tmp_path):
    folder, witness = write_network(), tmp_path / "ran"
    (folder / "custom.py").write_text(f"open({str(witness)!r}, 'w')")
    classes = {"AutoConfig": "custom.Config", "AutoModel": "custom.Model"}
    (folder / "config.json").write_text(json.dumps({"model_type": "custom", "auto_map": classes}))
    with pytest.raises(GraphError, match="code of its own"):
        embed(PretrainedNetwork(folder, side=32))
    assert not witness.exists()


def test_pickled_weights_are_refused(write_network):
    folder = write_network()
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(GraphError, match="No other format is read"):
        embed(PretrainedNetwork(folder, side=32))


def test_missing_weights_are_refused_rather_than_made_up(write_network):
    path = write_network() / "model.safetensors"
    weights = safetensors.torch.load(path.read_bytes())
    del weights["vit.embeddings.cls_token"]
    safetensors.torch.save_file(weights, path)
    with pytest.raises(GraphError, match=r"lacks the weights embeddings\.cls_token"):
        embed(PretrainedNetwork(path.parent, side=32))


def test_a_text_model_is_refused(write_network):
    with pytest.raises(GraphError, match="not images"):
        embed(PretrainedNetwork(write_network(kind="text"), side=32))
