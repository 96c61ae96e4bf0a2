"""The image cues against plain implementations and cases with known answers."""

import cv2
import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

from cuefusion.api import Image
from cuefusion_builtin.cues import FisherVector, Gist, LocalBinaryPatterns, MaskShape, PyramidHOG
from cuefusion_builtin.cues.mixture import Mixture
from cuefusion_builtin.cues.shape import silhouette


def noise(*shape):
    return np.random.default_rng(0).random(shape, dtype=np.float32)


def test_hog_matches_a_loop_over_pixels():
    side, grid, bins, picture = 12, 3, 6, noise(12, 12, 3)
    padded = np.pad(cv2.GaussianBlur(picture, (3, 3), 0.6), ((1, 1), (1, 1), (0, 0)), mode="reflect")
    gradients = padded[1:-1, 2:] - padded[1:-1, :-2] + 1j * (padded[2:, 1:-1] - padded[:-2, 1:-1])
    tents = np.maximum(1 - abs((np.arange(side) + 0.5) * grid / side - np.arange(grid)[:, None] - 0.5), 0)
    tents /= tents.sum(axis=1, keepdims=True)
    expected = np.zeros((grid, grid, bins))
    for y, x in np.ndindex(side, side):
        gradient = max(gradients[y, x], key=abs)
        turns = np.angle(gradient * np.exp(-2j * np.pi * np.arange(bins) / bins))
        votes = abs(gradient) * np.maximum(1 - abs(turns) * bins / (2 * np.pi), 0)
        expected += np.outer(tents[:, y], tents[:, x])[..., None] * votes
    found = PyramidHOG(side, grid, bins).extract(Image(picture))
    np.testing.assert_allclose(found, expected.ravel() / expected.sum(), atol=1e-4)


def test_unsigned_hog_ignores_which_side_of_an_edge_is_brighter():
    cue, picture = PyramidHOG(signed=False), noise(64, 64)
    np.testing.assert_allclose(cue.extract(Image(picture)), cue.extract(Image(1 - picture)), atol=1e-5)


def test_patterns_match_a_loop_over_pixels():
    picture = noise(9, 14)
    padded = np.pad(picture, 1, mode="reflect")
    ring = [(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)]
    arcs = [code for code in range(256) if (code ^ (code >> 1 | (code & 1) << 7)).bit_count() <= 2]
    expected = np.zeros((2, 59))
    for half, y, x in np.ndindex(2, *picture.shape):
        differences = [(padded[y + 1 + dy, x + 1 + dx] - picture[y, x]) * (1 - 2 * half) for dy, dx in ring]
        code = sum(1 << place for place, difference in enumerate(differences) if difference > 0.1)
        expected[half, arcs.index(code) if code in arcs else 58] += 1
    found = LocalBinaryPatterns(scales=1, threshold=0.1).extract(Image(picture))
    np.testing.assert_allclose(found, expected.ravel() / expected.sum(), atol=1e-6)


def test_rotation_invariant_patterns_ignore_a_quarter_turn():
    cue, picture = LocalBinaryPatterns(invariance="rotation"), noise(33, 33)
    np.testing.assert_allclose(cue.extract(Image(picture)), cue.extract(Image(np.rot90(picture).copy())), atol=1e-6)


@pytest.mark.parametrize(("scale", "orientation"), [(0, 0), (1, 2), (2, 3), (0, 5)])
def test_gist_peaks_at_the_filter_that_matches_a_grating(scale, orientation):
    (y, x), angle = np.indices((48, 48)), orientation * np.pi / 6
    phase = 2 * np.pi * 0.3 / 2**scale * (x * np.cos(angle) + y * np.sin(angle))
    found = Gist(grid=1).extract(Image((0.5 + 0.4 * np.sin(phase)).astype(np.float32)))
    assert found.argmax() == 6 * scale + orientation


def polygon(corners, scale=(1, 1), shift=(0, 0)):
    points = np.array(corners) * scale + shift
    return cv2.fillPoly(np.zeros((128, 128), np.uint8), [points.astype(np.int32)], 1).astype(bool)


TRIANGLE, SQUARE = [(10, 50), (50, 50), (30, 10)], [(10, 10), (10, 50), (50, 50), (50, 10)]


def test_shape_ignores_position_and_stretching():
    masks = [polygon(TRIANGLE), polygon(TRIANGLE, (2, 1.4), (15, 40)), polygon(SQUARE)]
    triangle, moved, square = (MaskShape().extract(Image(noise(128, 128), mask)) for mask in masks)
    assert abs(triangle - moved).sum() < abs(triangle - square).sum() / 5


def test_an_object_on_a_plain_background_is_found_without_a_mask():
    mask = polygon(TRIANGLE, (2, 2))
    light_and_dark = np.where(np.arange(128)[:, None, None] % 16 < 8, (1, 1, 0.9), (0.1, 0.1, 0.1))
    picture = np.where(mask[..., None], light_and_dark, (0.1, 0.2, 0.5)) + noise(128, 128, 3) * 0.03
    np.testing.assert_array_equal(silhouette(Image(picture.astype(np.float32)), use_mask=True).pixels, mask)


def test_fisher_scores_are_the_whitened_gradient_of_the_log_likelihood():
    rng = np.random.default_rng(0)
    points, weights = rng.normal(size=(40, 2)), rng.random(40)
    priors, means, widths = np.array([[0.3], [0.7]]), rng.normal(size=(2, 2)), rng.uniform(0.5, 2, (2, 2))

    def likelihood(parameters):
        densities = norm.logpdf(points[:, None], *np.hsplit(parameters, 2)).sum(axis=2)
        return weights @ logsumexp(densities, b=priors.T, axis=1)

    start, nudges = np.hstack([means, widths]), 1e-6 * np.eye(8).reshape(8, 2, 4)
    gradient = np.reshape([likelihood(start + nudge) - likelihood(start - nudge) for nudge in nudges], (2, 4)) / 2e-6
    expected = gradient * np.hstack([widths, widths / np.sqrt(2)]) / np.sqrt(priors)
    np.testing.assert_allclose(Mixture(priors, means, widths**2).fisher_scores(points, weights), expected, rtol=1e-5)


def test_the_mixture_recovers_two_gaussians():
    rng = np.random.default_rng(0)
    points = np.concatenate([rng.normal(-3, 1, (3000, 2)), rng.normal(3, 2, (1000, 2))]).astype(np.float32)
    mixture = Mixture.fit(points, 2, rng)
    order = mixture.means[:, 0].argsort()
    np.testing.assert_allclose(mixture.priors[order, 0], [0.75, 0.25], atol=0.02)
    np.testing.assert_allclose(mixture.means[order], [[-3, -3], [3, 3]], atol=0.2)
    np.testing.assert_allclose(mixture.variances[order], [[1, 1], [4, 4]], rtol=0.2)


def test_a_fisher_vector_has_unit_length_and_depends_on_the_seed_alone():
    cue, images = FisherVector(side=32, components=3, dimensions=5), [Image(noise(40, 50, 3))]
    first, again, other = (cue.fit(images, None, seed).encode(images) for seed in (0, 0, 1))
    assert first.shape == (1, 2 * 3 * 7)
    assert np.linalg.norm(first) == pytest.approx(1, abs=1e-4)
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)
