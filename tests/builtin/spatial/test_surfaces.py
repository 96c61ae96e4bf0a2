import numpy as np
import pytest

from cuefusion.api import Image
from cuefusion_builtin.spatial import NormalHistogram, NormalMap, ShapeIndexHistogram, ShapeIndexMap
from cuefusion_builtin.spatial.shading import estimate_light, recover_normals, shape_index

Y, X = np.mgrid[-40:41, -40:41] / 30
DISC = X**2 + Y**2 < 1
SPHERE = np.dstack([X, Y, np.sqrt(np.maximum(1 - X**2 - Y**2, 0))]) * DISC[..., None]
INNER = np.hypot(X, Y) < 0.89


def direction(slant, tilt=40):
    slant, tilt = np.radians([slant, tilt])
    return np.array([np.sin(slant) * np.cos(tilt), np.sin(slant) * np.sin(tilt), np.cos(slant)])


def rendered(light, noise=0.0):
    return (SPHERE @ light + np.random.default_rng(0).normal(0, noise, DISC.shape) * DISC).clip(0, 1)


def degrees_off(normals, light):
    return np.degrees(np.arccos(np.sum(normals * SPHERE, axis=2).clip(-1, 1)))[INNER & (SPHERE @ light > 0)].mean()


@pytest.mark.parametrize(("slant", "most"), [(0, 0.1), (30, 1.5)])
def test_a_clean_sphere_is_recovered(slant, most):
    light = direction(slant)
    assert degrees_off(recover_normals(rendered(light), light, DISC, 0.5, 50), light) < most


@pytest.mark.parametrize("slant", [0, 30])
def test_smoothing_recovers_a_noisy_sphere_and_keeps_lamberts_law(slant):
    light = direction(slant)
    image = rendered(light, noise=0.03)
    start, end = (recover_normals(image, light, DISC, 0.5, steps) for steps in (0, 10))
    assert degrees_off(end, light) < min(4, 0.6 * degrees_off(start, light))
    np.testing.assert_allclose(np.linalg.norm(end, axis=2), 1, atol=1e-9)
    np.testing.assert_allclose(end @ light, image, atol=1e-9)


@pytest.mark.parametrize(("slant", "tilt"), [(0, 0), (30, 40), (60, -120)])
def test_the_light_and_albedo_of_a_sphere_are_estimated(slant, tilt):
    light, albedo = estimate_light(0.7 * rendered(direction(slant, tilt)), DISC)
    assert np.degrees(np.arccos(min(light @ direction(slant, tilt), 1))) < 4
    assert albedo == pytest.approx(0.7, abs=0.02)


def test_the_cue_needs_only_a_mask_to_recover_a_side_lit_sphere():
    image = Image((0.7 * rendered(direction(35), noise=0.02)).astype(np.float32), DISC)
    errors = [
        np.abs(NormalMap(light).extract(image) - SPHERE[..., :2])[INNER].mean() for light in ("estimate", (0, 0, 1))
    ]
    assert errors[0] < 0.05 < errors[1]


@pytest.mark.parametrize(("a", "d", "index"), [(1, 1, 1), (1, 0, 0.5), (1, -1, 0), (0, -1, -0.5), (-1, -1, -1)])
def test_the_shape_index_of_each_kind_of_surface(a, d, index):
    assert shape_index(np.dstack([a * X, d * Y]) / 4, 1)[40, 40] == pytest.approx(index, abs=1e-3)


def test_the_histograms_of_a_sphere():
    image = Image(rendered(direction(0)).astype(np.float32), INNER)
    assert np.median(ShapeIndexMap().extract(image)[INNER]) > 0.95
    assert ShapeIndexHistogram(bins=5).extract(image)[-1] > 0.95
    np.testing.assert_allclose(NormalHistogram(bins=2).extract(image), 0.25, atol=0.03)


@pytest.mark.parametrize("light", ["left", (0, 0, 0), (1, 2), (0, np.nan, 1)])
def test_a_bad_light_is_refused(light):
    with pytest.raises(ValueError, match="'light' must be"):
        NormalMap(light)
