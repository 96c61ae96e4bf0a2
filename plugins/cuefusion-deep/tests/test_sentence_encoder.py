import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from cuefusion_deep import SentenceEncoder

from cuefusion import FusionClassifier, load
from cuefusion.api import DataError, GraphError
from cuefusion.testing import check_plugin

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "good", "bad", "very", "query"]
TEXTS = ["very very good", "bad", "", "very bad"]


@pytest.fixture
def write_encoder(write_network):
    """Writes a tiny text network, with sentence-transformers' files if given their pooling."""

    def write(pooling=None, steps=("Transformer", "Pooling"), seed=0):
        folder = write_network(seed, kind="text")
        transformers.BertTokenizer({word: number for number, word in enumerate(WORDS)}).save_pretrained(folder)
        if pooling is not None:
            modules = [{"type": f"sentence_transformers.models.{step}"} for step in steps]
            (folder / "modules.json").write_text(json.dumps(modules))
            (folder / "1_Pooling").mkdir(exist_ok=True)
            (folder / "1_Pooling" / "config.json").write_text(json.dumps(pooling))
        return folder

    return write


@torch.no_grad()
def states_alone(folder, text):
    tokens = transformers.AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")
    return transformers.BertModel.from_pretrained(folder)(**tokens).last_hidden_state[0]


@torch.no_grad()
def test_minilm_gives_what_its_model_card_computes():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    texts = ["Lovely dress!", "", "long and dull " * 200, "Ça va 😀 你好", "Lovely dress!", "It came late. " * 30, "No"]
    tokens = transformers.AutoTokenizer.from_pretrained(name)(
        texts, padding=True, truncation=True, max_length=256, return_tensors="pt"
    )
    states = transformers.AutoModel.from_pretrained(name)(**tokens).last_hidden_state
    mask = tokens["attention_mask"][..., None]
    expected = torch.nn.functional.normalize((states * mask).sum(dim=1) / mask.sum(dim=1))
    cue = SentenceEncoder(name, max_tokens=1000)
    np.testing.assert_allclose(cue.extract_batch(texts), expected, atol=1e-5)
    np.testing.assert_allclose(cue.extract_batch(texts[-1:]), expected[-1:], atol=1e-5)


@pytest.mark.parametrize(
    ("pooling", "pooled"),
    [
        (None, lambda states: states.mean(0)),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda states: states[0]),
        ({"pooling_mode_mean_sqrt_len_tokens": True}, lambda states: states.mean(0) * len(states) ** 0.5),
        ({"pooling_mode": "lasttoken"}, lambda states: states[-1]),
        (
            {"pooling_mode_weightedmean_tokens": True},
            lambda states: sum(states[start:].sum(0) for start in range(len(states))) / sum(range(len(states) + 1)),
        ),
        (
            {"pooling_mode_mean_tokens": True, "pooling_mode_max_tokens": True},
            lambda states: torch.cat([states.amax(0), states.mean(0)]),
        ),
    ],
)
def test_pooling_follows_the_files_and_leaves_out_padding(write_encoder, pooling, pooled):
    folder = write_encoder(pooling)
    expected = [pooled(states_alone(folder, f"query {text}")) for text in TEXTS]
    np.testing.assert_allclose(SentenceEncoder(folder, prefix="query ").extract_batch(TEXTS), expected, atol=1e-5)


@pytest.mark.parametrize(("max_tokens", "words"), [(8, 6), (9999, 510)])
def test_a_long_text_is_cut_to_the_setting_or_the_networks_positions(write_encoder, max_tokens, words):
    folder = write_encoder()
    found = SentenceEncoder(folder, max_tokens=max_tokens).extract_batch(["\ud83d" + "good " * words + "bad " * 9999])
    np.testing.assert_allclose(found[0], states_alone(folder, "good " * words).mean(0), atol=1e-5)


@pytest.mark.parametrize(
    ("name", "prefix", "read"),
    [("e5-tiny", None, "query: good"), ("e5-tiny", "", "good"), ("e5-like/base5-tiny", None, "good")],
)
def test_e5_gets_its_prefix(write_encoder, tmp_path, name, prefix, read):
    folder = shutil.copytree(write_encoder(), tmp_path / name)
    found = SentenceEncoder(folder, prefix=prefix).extract_batch(["good"])
    np.testing.assert_allclose(found[0], states_alone(folder, read).mean(0), atol=1e-5)


def test_it_conforms(write_encoder):
    check_plugin(SentenceEncoder(write_encoder()))


@pytest.mark.parametrize("file", ["1_Pooling/config.json", "tokenizer.json"])
def test_a_saved_model_refuses_other_pooling_or_words(write_encoder, tmp_path, file):
    folder, path = write_encoder({"pooling_mode": "mean"}), tmp_path / "model.cuefusion"
    model = FusionClassifier({"meaning": SentenceEncoder(folder)}).fit(TEXTS * 5, list("abab") * 5)
    model.save(path)
    np.testing.assert_array_equal(load(path).decision_function(TEXTS), model.decision_function(TEXTS))
    (folder / file).write_text((folder / file).read_text().replace("mean", "max").replace("good", "fine"))
    with pytest.raises(DataError, match="not the one that this model was trained with"):
        load(path).predict(TEXTS)


def test_what_cannot_be_followed_is_refused(write_encoder, write_network):
    def refused(folder, reason):
        with pytest.raises(GraphError, match=reason):
            SentenceEncoder(folder).extract_batch(TEXTS)

    refused(write_network(), "not an encoder of text")
    refused(write_network(kind="text"), r"needs a tokenizer\.json")
    refused(write_encoder({"pooling_mode": "median"}), "needs a 1_Pooling")
    refused(write_encoder({"pooling_mode": "mean"}, ("Transformer", "Pooling", "Dense")), "Pooling, Dense, but only")
