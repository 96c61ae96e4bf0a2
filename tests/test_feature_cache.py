import shutil
import subprocess
import sys

import numpy as np
import pytest

from cuefusion import Branch, FusionClassifier, Masked
from cuefusion.errors import DataError
from cuefusion_builtin.cues import ColorHistogram, ReceptiveFieldHistogram
from cuefusion_builtin.inputs.images import Images
from tests.synthetic import striped_images, write_class_folders

IMAGES, LABELS = striped_images(per_class=6)


def model(cache, bins=4):
    branches = {
        "color": Branch(ColorHistogram(bins=bins)),
        "sparse": Branch(ReceptiveFieldHistogram(scales=[1, 2], bins=9)),
    }
    return FusionClassifier(branches, "das", cache=cache)


@pytest.fixture
def paths(tmp_path):
    return write_class_folders(tmp_path / "photos", IMAGES, LABELS)


@pytest.fixture
def decoded(monkeypatch):
    """The samples that have been decoded."""
    calls, image = [], Images.decode
    monkeypatch.setattr(Images, "decode", lambda self, sample, side: calls.append(sample) or image(self, sample, side))
    return calls


@pytest.mark.parametrize("kind", ["paths", "arrays", "masked"])
def test_a_hit_decodes_nothing_and_changes_nothing(kind, paths, tmp_path, decoded):
    mask = np.tri(24, dtype=bool)
    samples = {"paths": paths, "arrays": IMAGES, "masked": [Masked(path, mask) for path in paths]}[kind]
    expected = model(None).fit(samples, LABELS).predict_proba(samples)
    cached = model(tmp_path / "cache").fit(samples, LABELS)
    decoded.clear()
    np.testing.assert_array_equal(cached.predict_proba(samples), expected)
    assert decoded == []


def test_a_file_changed_in_place_is_not_stale(paths, tmp_path):
    cached = model(tmp_path / "cache").fit(paths, LABELS)
    shutil.copyfile(paths[-1], paths[0])
    assert cached.predict(paths[:1]) == LABELS[-1] != LABELS[0]


def test_other_settings_and_other_fitted_state_are_not_stale(paths, tmp_path):
    model(tmp_path / "cache").fit(paths, LABELS)
    cached, plain = (model(cache, bins=5).fit(paths[3:], LABELS[3:]) for cache in (tmp_path / "cache", None))
    np.testing.assert_array_equal(cached.predict_proba(paths), plain.predict_proba(paths))


def test_damaged_and_absent_entries_are_redone_and_the_rest_kept(paths, tmp_path, decoded):
    cached = model(tmp_path / "cache").fit(paths, LABELS)
    expected = cached.predict_proba(paths)
    for folder in (tmp_path / "cache").iterdir():
        first, second, *_ = sorted(folder.iterdir())
        first.write_bytes(first.read_bytes()[:-5] + b"wrong")
        second.unlink()
    decoded.clear()
    np.testing.assert_array_equal(cached.predict_proba(paths), expected)
    assert 0 < len(decoded) < len(paths)


def test_a_function_is_never_cached(paths, tmp_path):
    calls = []
    cached = FusionClassifier(
        {"mean": lambda image: calls.append(1) or image.mean(axis=(0, 1))}, cache=tmp_path / "cache"
    )
    cached.fit(paths, LABELS).fit(paths, LABELS)
    assert len(calls) == 2 * len(paths)


def test_a_cache_that_cannot_be_written_is_named(paths):
    with pytest.raises(DataError, match="Cannot write to the cache"):
        model(paths[0]).fit(paths, LABELS)


def test_concurrent_runs_share_a_cache(paths, tmp_path, cli):
    train = ["train", tmp_path / "photos", "--recipe", "das-coil", "-o"]
    command = [sys.executable, "-m", "cuefusion", *train]
    runs = [subprocess.Popen([*command, tmp_path / name, "--cache", tmp_path / "cache"]) for name in "ab"]
    assert [run.wait() for run in runs] == [0, 0]
    cli(*train, tmp_path / "plain")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes() == (tmp_path / "plain").read_bytes()
