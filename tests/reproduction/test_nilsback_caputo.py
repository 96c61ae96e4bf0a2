import cv2
import numpy as np
import pytest

from cuefusion import FusionClassifier
from cuefusion_builtin.reproduction import protocols
from tests.synthetic import striped_images


@pytest.fixture
def miniature(tmp_path):
    """Three noisy data sets, laid out as the public ones are."""
    images, labels = striped_images(per_class=12)
    rng = np.random.default_rng(0)
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        view = number % 12
        shown = images[rng.integers(len(images))] if number % 7 == 0 else image
        for name in (
            f"coil-100/obj{number // 12}__{view * 15}",
            f"caltech/objects/{label}/{view:02}",
            f"eth-80/images/{label}/{label.replace('-', '')}{view % 3 * 2}-{view}",
        ):
            (path := tmp_path / f"{name}.png").parent.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(path), shown)
    return tmp_path


def test_every_table_is_printed_with_the_errors_of_the_estimator(cli, miniature):
    result = cli("reproduce", miniature, *(f"--table={number}" for number in range(1, 6)))
    tables = result.stdout.split("Table ")[1:]
    assert [table[0] for table in tables] == list("12345")
    protocol, wrong = protocols.eth80(miniature), []
    for test in protocol.tests:
        model = FusionClassifier.from_recipe("das-eth80", integrator="das-dt")
        model.fit(protocol.paths[~test].tolist(), protocol.labels[~test], protocol.groups[~test])
        wrong += list(model.predict(protocol.paths[test].tolist()) != protocol.labels[test])
    (row,) = (line.split() for line in tables[3].splitlines() if "das-dt" in line)
    assert row[-2:] == [f"{100 * np.mean(wrong):.2f}", "2.89"]
    assert any(wrong)


def test_stray_images_are_no_part_of_coil(miniature):
    expected = protocols.coil(miniature).paths.tolist()
    cv2.imwrite(str(miniature / "coil-100" / "preview.jpg"), np.zeros((8, 8, 3), np.uint8))
    assert protocols.coil(miniature).paths.tolist() == expected


def test_absent_data_is_named_before_any_work(cli, tmp_path):
    result = cli("reproduce", tmp_path, "--table", "4")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "lacks eth-80/images" in result.stderr


def test_on_caltech_the_tree_reaches_the_published_error(data):
    protocol = protocols.caltech(data)
    test = protocol.tests[0]
    model = FusionClassifier.from_recipe("das-caltech", integrator="das-dt")
    model.fit(protocol.paths[~test].tolist(), protocol.labels[~test])
    assert 1 - model.score(protocol.paths[test].tolist(), protocol.labels[test]) <= 0.0155
