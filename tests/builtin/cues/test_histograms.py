import numpy as np
import pytest
from scipy import ndimage, sparse

from cuefusion.api import Image
from cuefusion_builtin.cues import ColorHistogram, ReceptiveFieldHistogram

RNG = np.random.default_rng(0)
COLORS = RNG.integers(0, 256, (37, 53, 3), dtype=np.uint8)
TEXTURE = ndimage.gaussian_filter(RNG.random((41, 30)), 0.7).astype(np.float32) * 0.8
MASK = RNG.random(TEXTURE.shape) < 0.3


def fitted(**settings):
    return ReceptiveFieldHistogram(**settings).fit([Image(TEXTURE)], None, 0)


def dense(row):
    return row.toarray().ravel() if sparse.issparse(row) else row.ravel()


@pytest.mark.parametrize("bins", [2, 8, 16, 21, 64])
def test_chromaticity_bins_equal_exact_integer_arithmetic(bins):
    pixels = np.vstack([COLORS, COLORS // 32 + 1]).astype(int)
    cells = np.minimum(pixels[..., :2] * bins // pixels.sum(axis=2, keepdims=True), bins - 1) @ [bins, 1]
    expected = np.bincount(cells.ravel(), minlength=bins**2) / cells.size
    np.testing.assert_allclose(ColorHistogram("rg", bins).extract(Image(pixels.astype(np.uint8))), expected, atol=1e-7)


@pytest.mark.parametrize("bins", [4, 16, 32])
def test_rgb_equals_histogramdd_whether_dense_or_sparse(bins):
    expected = np.histogramdd(COLORS.reshape(-1, 3), bins, [(0, 256)] * 3)[0].ravel() / (37 * 53)
    np.testing.assert_allclose(dense(ColorHistogram("RGB", bins).extract(Image(COLORS))), expected, atol=1e-7)


def test_black_counts_as_grey():
    black, grey = (ColorHistogram().extract(Image(np.full((3, 3), level, np.uint8))) for level in (0, 90))
    np.testing.assert_array_equal(black, grey)


def test_hue_separates_colours_of_equal_saturation_and_value():
    red, green = (Image(np.full((2, 2, 3), rgb, np.uint8)) for rgb in [(255, 0, 0), (0, 255, 0)])
    assert [ColorHistogram("hsv", 4).extract(image).argmax() for image in (red, green)] == [15, 31]


def test_a_mask_keeps_only_its_pixels():
    mask = np.zeros(COLORS.shape[:2], bool)
    mask[:10] = True
    cue = ColorHistogram()
    np.testing.assert_array_equal(cue.extract(Image(COLORS, mask)), cue.extract(Image(COLORS[:10])))
    np.testing.assert_array_equal(
        ColorHistogram(use_mask=False).extract(Image(COLORS, mask)), cue.extract(Image(COLORS))
    )
    assert not cue.extract(Image(COLORS, mask & False)).any()


@pytest.mark.parametrize("shape", [(41, 30), (1, 1), (1, 9), (9, 1), (2, 2), (3, 2)])
@pytest.mark.parametrize("scale", [1, 2])
def test_responses_equal_scipy_filters(shape, scale):
    grey = TEXTURE[: shape[0], : shape[1]].copy()
    smooth = ndimage.gaussian_filter(grey.astype(float), scale, mode="mirror")
    dy, dx = (scale * ndimage.correlate1d(smooth, [-0.5, 0, 0.5], axis, mode="mirror") for axis in (0, 1))
    expected = [dx, dy, np.hypot(dx, dy), scale**2 * ndimage.laplace(smooth, mode="mirror")]
    cue = ReceptiveFieldHistogram(["dx", "dy", "magnitude", "laplacian"], [scale])
    np.testing.assert_allclose(list(cue.responses(Image(grey))), expected, atol=3e-6)


@pytest.mark.parametrize(("scales", "bins"), [([1], 8), ([1], 40), ([1, 2], 16)])
@pytest.mark.parametrize("mask", [None, MASK], ids=["whole", "masked"])
def test_the_histogram_is_joint_over_the_learned_edges(scales, bins, mask):
    cue, image = fitted(scales=scales, bins=bins), Image(TEXTURE, mask)
    responses = np.array(list(cue.responses(image)))[:, np.ones_like(MASK) if mask is None else mask]
    expected = np.histogramdd(responses.T, [[-np.inf, *edges, np.inf] for edges in cue.edges_])[0].ravel()
    np.testing.assert_allclose(dense(cue.encode([image])), expected / expected.sum(), atol=1e-7)


def test_six_axes_of_sixteen_bins_stay_sparse():
    histogram = fitted(scales=[1, 2, 4], bins=16).encode([Image(TEXTURE)])
    assert histogram.shape == (1, 16**6)
    assert histogram.nnz <= TEXTURE.size
    assert histogram.sum() == pytest.approx(1)


@pytest.mark.parametrize("level", [0, 0.37, 1])
def test_a_constant_image_fills_one_cell(level):
    cue = fitted(filters=["dx", "laplacian"], scales=[1, 4])
    assert cue.encode([Image(np.full((20, 20), level, np.float32))]).max() == 1


def test_laplacian_and_magnitude_ignore_a_quarter_turn_and_added_light():
    changed = Image(np.ascontiguousarray(np.rot90(TEXTURE)) + np.float32(0.125))
    before, after = fitted(filters=["magnitude", "laplacian"]).encode([Image(TEXTURE), changed])
    assert abs(before - after).sum() < 0.005


def test_edges_follow_the_training_contrast():
    faint = ReceptiveFieldHistogram().fit([Image(TEXTURE / 4)], None, 0)
    np.testing.assert_allclose(faint.edges_, fitted().edges_ / 4, atol=1e-6)
