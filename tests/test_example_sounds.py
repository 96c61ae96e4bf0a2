"""A plugin adds a kind of input, with no line about it in the core."""

import csv
import io
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.io import wavfile

from cuefusion import FusionClassifier, evaluate, load
from cuefusion.testing import check_plugin
from tests.synthetic import striped_images, write_class_folders

ROOT = Path(__file__).parent.parent
SOURCE = ROOT / "plugins" / "cuefusion-example" / "src" / "cuefusion_example"
PITCHES = {"low": 220, "high": 1500}


@pytest.fixture
def sounds(site, tmp_path, monkeypatch):
    """Two classes of noisy tones in mixed lengths, rates and depths, with the example plugin installed."""
    site.install("cuefusion-example", (SOURCE / "__init__.py").read_text("utf-8"))
    shutil.copytree(SOURCE, site.folder / "cuefusion_example", dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    rng, paths = np.random.default_rng(0), []
    for label, pitch in PITCHES.items():
        Path("sounds", label).mkdir(parents=True)
        for number in range(12):
            rate = (16000, 22050)[number % 2]
            times = np.arange(rng.integers(3000, 6000)) / rate
            wave = 0.5 * np.sin(2 * np.pi * pitch * rng.uniform(0.95, 1.05) * times) + rng.normal(0, 0.05, len(times))
            forms = (wave * 32767).astype(np.int16), (wave * 127 + 128).astype(np.uint8), np.c_[wave, wave].astype("f4")
            paths.append(Path("sounds", label, f"{number}.wav"))
            wavfile.write(paths[-1], rate, forms[number % 3])
    return paths


def labels_in(printed):
    return [row["label"] for row in csv.DictReader(io.StringIO(printed.stdout))]


def test_the_core_has_no_line_about_sound():
    text = "".join(path.read_text("utf-8") for path in (ROOT / "cuefusion").rglob("*.py")).lower()
    assert re.findall(r"\b(?:wav|audio|sounds?|spectrum)\b", text) == []


def test_a_folder_of_sounds(sounds, cli):
    write_class_folders(Path("sounds"), striped_images()[0][:1], ["low"])
    trained = cli("train", "sounds", "-o", "model")
    assert "24 samples (sounds)" in trained.stderr
    assert "files are not sounds" in trained.stderr
    assert "spectrum" in cli("inspect", "model").stdout
    assert labels_in(cli("predict", "model", "sounds/high", sounds[0])) == ["high"] * 12 + ["low"]


@pytest.mark.parametrize("heading", ["file", "sound", "clip"])
def test_a_table_with_a_column_of_sounds(heading, sounds, cli):
    Path("old.csv").write_text(f"{heading},label\n" + "".join(f"{path},{path.parent.name}\n" for path in sounds[1:-1]))
    Path("new.csv").write_text(f"{heading}\n{sounds[0]}\n{sounds[-1]}\n")
    assert cli("train", "old.csv", "-o", "model").exit_code == 0
    assert labels_in(cli("predict", "model", "new.csv")) == ["low", "high"]


def test_an_unreadable_sound_is_named_and_keeps_its_row(sounds, cli):
    cli("train", "sounds", "-o", "model")
    sounds[1].write_bytes(b"RIFF")
    assert "1.wav: not a WAV file" in cli("train", "sounds", "-o", "other").stderr
    assert labels_in(cli("predict", "model", *sounds[:3])) == ["low", "", "low"]


def test_sounds_fuse_with_numbers_and_share_the_cache_and_the_search_for_copies(sounds):
    labels = [path.parent.name for path in sounds]
    shutil.copy(sounds[0], sounds[1])
    views = {"call": sounds, "noise": np.random.default_rng(0).normal(size=(24, 3))}
    FusionClassifier(cache="cache").fit(views, labels).save("model")
    assert load("model").weights_["call"] > 0.8
    assert any(Path("cache").iterdir())
    assert evaluate(views, labels, cv=3, integrators=[]).duplicates == [[0, 1]]


def test_the_kind_and_its_cue_conform(sounds):
    check_plugin("cuefusion-example:sound")
    check_plugin("cuefusion-example:spectrum")
