import cv2
import numpy as np
import pytest

from cuefusion.errors import DataError
from cuefusion_builtin.reproduction.filipovych_ribeiro import Figure3
from cuefusion_builtin.reproduction.filipovych_ribeiro_protocols import AgainstBackground


def test_a_displaced_scene_holds_the_test_image_around_its_true_box(data):
    protocol = AgainstBackground(data, "faces", 0)
    images, labels = protocol.test()
    assert np.unique(labels, return_counts=True)[1].tolist() == [150, 150]
    scene, box = next(protocol.displaced())
    corner = np.array(cv2.minMaxLoc(cv2.matchTemplate(scene, images[0], cv2.TM_SQDIFF))[2])
    assert scene.shape == (292, 440)
    np.testing.assert_allclose(box.mean(axis=0) - corner, (110, 73), atol=50)


def test_too_few_images_are_refused(tmp_path):
    with pytest.raises(DataError, match="needs at least 250 images"):
        Figure3.measure(tmp_path)


def test_the_figure_is_a_table_and_a_chart(tmp_path):
    figure = Figure3({"fused": np.array([90.0, 95.0]), "alone": np.array([80.0, 81.0])})
    assert [row[:2] for row in figure.table().rows] == [["fused", "92.50"], ["alone", "80.50"]]
    figure.save_chart(tmp_path / "chart.png")
    assert np.ptp(cv2.imread(tmp_path / "chart.png"), axis=2).max() > 100
