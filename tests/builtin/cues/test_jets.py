import cv2
import numpy as np
import pytest

from cuefusion import Branch, FusionClassifier, load
from cuefusion.api import Image
from cuefusion_builtin.cues.jets import LocalJets, invariants, local_jets

GREY = cv2.GaussianBlur(np.random.default_rng(0).random((61, 61), dtype=np.float32), (0, 0), 1.5)
CENTRE = np.array([[30, 30]])


def at_centre(grey):
    return invariants(local_jets(np.ascontiguousarray(grey), CENTRE, 3.0))[0]


def test_jets_are_the_scaled_derivatives_of_a_polynomial():
    y, x = np.mgrid[-30:31, -30:31] / 2
    jet = local_jets((x**3 / 6 + 2 * x * y + 3 * y).astype(np.float32), CENTRE, 2.0)[0]
    # Smoothing adds half of Lxxx to Lx.
    assert [jet[3, 0], jet[1, 1], jet[0, 1], jet[1, 0], jet[2, 0]] == pytest.approx([1, 2, 3, 0.5, 0], abs=0.03)


def test_turning_keeps_all_nine_and_mirroring_negates_two():
    values = at_centre(GREY)
    assert at_centre(np.rot90(GREY)) == pytest.approx(values, rel=1e-4)
    turned = cv2.warpAffine(GREY, cv2.getRotationMatrix2D((30, 30), 37, 1), (61, 61), flags=cv2.INTER_LANCZOS4)
    assert at_centre(turned) == pytest.approx(values, rel=0.05)
    assert at_centre(GREY[:, ::-1]) == pytest.approx(values * [1, 1, 1, 1, 1, -1, 1, -1, 1], rel=1e-4)


def test_the_strongest_points_of_a_square_are_its_corners():
    square = np.zeros((64, 64), np.float32)
    square[16:48, 16:48] = 1
    corners = LocalJets(points=4).corners(Image(square))[:, :2]
    assert np.abs(np.abs(corners - 31.5) - 16).max() < 4
    assert len(np.unique(corners > 32, axis=0)) == 4


def test_points_are_counted_spaced_and_masked():
    noise = Image(np.random.default_rng(0).random((96, 96), dtype=np.float32))
    assert LocalJets().extract(noise).shape == (78, 9)
    corners = LocalJets(spacing=8).corners(noise)[:, :2]
    assert np.sort(np.linalg.norm(corners[:, None] - corners, axis=2))[:, 1].min() >= 8
    assert LocalJets().corners(Image(noise.pixels, np.tile(np.arange(96) < 40, (96, 1))))[:, 1].max() < 40
    assert LocalJets().extract(Image(np.full((32, 32), 200, np.uint8))).shape == (0, 9)


def test_jets_tell_light_spots_from_dark_ones_after_saving(tmp_path):
    rng, labels = np.random.default_rng(0), np.arange(40) % 2
    spots = [cv2.dilate(np.uint8(rng.random((40, 40)) < 0.005), np.ones((4, 4))) for _ in labels]
    images = [
        np.uint8(128 + (100 if label else -100) * spot.astype(int)) for spot, label in zip(spots, labels, strict=True)
    ]
    FusionClassifier({"jets": Branch("local-jets")}).fit(images[:24], labels[:24]).save(tmp_path / "model")
    assert load(tmp_path / "model").score(images[24:], labels[24:]) > 0.9
