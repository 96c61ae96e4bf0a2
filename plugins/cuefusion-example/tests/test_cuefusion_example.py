import numpy as np
from cuefusion_example.cue import ColorMoments
from cuefusion_example.sounds import Sound
from cuefusion_example.spectrum import Spectrum
from scipy import stats
from sklearn.kernel_ridge import KernelRidge
from sklearn.utils.class_weight import compute_sample_weight

from cuefusion import Branch, FusionClassifier
from cuefusion.api import Image
from cuefusion.testing import check_plugin


def test_conformance():
    check_plugin("cuefusion-example")


def test_moments_are_those_of_each_cell():
    pixels = np.random.default_rng(0).beta(1, 3, (32, 32, 3)).astype(np.float32)
    top_right = pixels[:16, 16:].reshape(-1, 3)
    expected = [top_right.mean(axis=0), top_right.std(axis=0), np.cbrt(stats.moment(top_right, 3))]
    found = ColorMoments(grid=2).extract(Image(pixels)).reshape(3, 2, 2, 3)[:, 0, 1]
    np.testing.assert_allclose(found, expected, rtol=1e-4)


def test_margins_are_those_of_weighted_kernel_ridge():
    rows, labels = np.random.default_rng(0).normal(size=(40, 3)), np.repeat([0, 1], [30, 10])
    branch = Branch({"name": "vector", "scaling": "none"}, {"name": "rbf", "gamma": 0.5}, "least-squares")
    model = FusionClassifier({"only": branch}, "das", class_weight="balanced").fit(rows, labels)
    ridge = KernelRidge(0.01, kernel="rbf", gamma=0.5)
    ridge.fit(rows, 2.0 * labels - 1, compute_sample_weight("balanced", labels))
    np.testing.assert_allclose(model.decision_function(rows + 0.1), ridge.predict(rows + 0.1), atol=1e-3)


def test_a_tone_has_its_power_in_its_own_band():
    rate, bands = 16000, np.geomspace(50, 8000, 25)
    power = np.exp(Spectrum().extract(Sound(rate, 0.4 * np.sin(2 * np.pi * 1000 * np.arange(rate) / rate))))
    assert power.argmax() == np.searchsorted(bands, 1000) - 1
    np.testing.assert_allclose(power.max(), 0.4**2 / 2, rtol=0.01)
