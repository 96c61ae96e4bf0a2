import cv2
import numpy as np
import pytest

from cuefusion.api import Image
from cuefusion_builtin.spatial import ColorMap, EdgeMap, NormalMap, RegionPatches, SalientRegions, WorkingMap
from tests.rendered import clutter

CENTRE = np.array([48])


def ellipse(long, short, degrees=0):
    y, x = np.mgrid[-48:49, -48:49]
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return Image((np.hypot((x * cos + y * sin) / long, (y * cos - x * sin) / short) <= 1).astype(np.float32))


@pytest.mark.parametrize("affine", [False, True])
@pytest.mark.parametrize("side", [3, 60])
def test_a_flat_image_has_no_region(side, affine):
    flat = Image(np.full((side, side), 90, np.uint8))
    assert SalientRegions(affine=affine).extract(flat).shape == (0, 6)
    assert RegionPatches().extract(flat).shape == (0, 121)


@pytest.mark.parametrize(("radius", "peak"), [(6, 8.5), (10, 14), (14, 20)])
def test_a_discs_entropy_peaks_at_root_two_of_its_radius(radius, peak):
    (entropy,), (change,) = SalientRegions(max_radius=25).profiles(ellipse(radius, radius), CENTRE, CENTRE)
    assert entropy.argmax() == pytest.approx(peak, abs=0.5)
    assert entropy.max() == pytest.approx(np.log(2), abs=0.01)
    assert change[entropy.argmax()] == pytest.approx(1, abs=0.25)


def test_the_profiles_follow_the_formulas():
    image = Image(clutter(np.random.default_rng(0), 97, 97))
    (entropy,), (change,) = SalientRegions().profiles(image, CENTRE, CENTRE)
    distances, levels = np.hypot(*np.mgrid[-48:49, -48:49]), (image.grey * 16).astype(int).clip(max=15)
    counts = np.array([np.bincount(levels[distances <= radius], minlength=16) for radius in range(10, 14)])
    areas = counts.sum(axis=1)
    shares = counts / areas[:, None]
    assert entropy[12] == pytest.approx(-sum(share * np.log(share) for share in shares[2] if share))
    assert change[12] == pytest.approx(np.mean(np.abs(np.diff(shares, axis=0)).sum(1) * areas[1:] / np.diff(areas)))


def test_the_best_region_lies_on_a_disc():
    x, y, radius = SalientRegions(stride=2).extract(ellipse(10, 10))[0, :3]
    assert np.hypot(x - 48, y - 48) <= 4
    assert radius == pytest.approx(14, abs=1)


def test_an_affine_region_takes_the_shape_of_an_ellipse():
    *_, ratio, angle, _ = SalientRegions(stride=48, affine=True).extract(ellipse(15, 6.75, 30))[0]
    assert ratio <= 0.6
    assert np.degrees(angle) == pytest.approx(30, abs=15.1)


def test_patches_are_alike_whatever_the_size_and_contrast():
    cue = RegionPatches(SalientRegions(stride=48, max_radius=30))
    small, large = cue.extract(ellipse(7, 7)), cue.extract(Image(0.2 + ellipse(18, 18).pixels / 2))
    assert small[0] @ large[0] > 0.9


def test_edges_fall_in_the_channel_of_their_orientation():
    step = np.zeros((20, 20), np.uint8)
    step[:, 10:] = 200
    cue = EdgeMap(orientations=4, graded=False)
    for image, channel in ((step, 0), (200 - step, 0), (step.T.copy(), 2)):
        np.testing.assert_allclose(cue.extract(Image(image)).sum(axis=(0, 1)), 20 * np.eye(4)[channel], atol=1e-3)


def test_the_colour_map_is_zero_on_grey_and_signed_on_colours():
    pixels = np.array([[(90, 90, 90), (200, 0, 0), (0, 0, 200)]], np.uint8)
    assert np.sign(ColorMap().extract(Image(pixels)).round(5)).tolist() == [[[0, 0], [1, 1], [0, -1]]]


def test_a_working_map_holds_the_cue_of_the_mirror_image_and_keeps_its_zoom():
    pixels = clutter(np.random.default_rng(0), 80, 80)
    cue = WorkingMap(NormalMap(), side=40).fit([Image(pixels)], None, 0)
    plain, mirrored, wide = cue.encode([Image(each) for each in (pixels, cv2.flip(pixels, 1), np.tile(pixels, 3))])
    np.testing.assert_allclose(plain[..., 2:], mirrored[..., :2], atol=1e-4)
    assert (plain.shape, wide.shape) == ((20, 20, 4), (20, 60, 4))
