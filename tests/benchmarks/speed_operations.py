"""Whole operations, through Python and the command line, on JPEG crops of two photographs."""

import tempfile
from functools import partial
from pathlib import Path

import cv2
import joblib
import numpy as np
from sklearn.datasets import load_sample_images
from sklearn.model_selection import cross_val_predict

from cuefusion import FusionClassifier, evaluate, load
from tests.benchmarks import sklearn_das
from tests.benchmarks.bench_scale import mixture
from tests.benchmarks.measuring import Case, python
from tests.benchmarks.sklearn_views import baselines

BASELINE_SCRIPT = """
import pathlib, sys
from tests.benchmarks import sklearn_das
paths = sorted(pathlib.Path(sys.argv[1]).glob("*/*"))
sklearn_das.classify(paths, [path.parent.name for path in paths], paths[:2], 8, sklearn_das.gradient_histogram)
"""


def write_crops(folder, per_class):
    """Twelve classes, each of crops from one part of one photograph."""
    rng = np.random.default_rng(0)
    regions = [photo[y:, x:] for photo in load_sample_images().images for y in (0, 200) for x in (0, 200, 400)]
    for label, region in enumerate(regions):
        (folder / str(label)).mkdir(parents=True)
        for number, (y, x) in enumerate(rng.integers(96, size=(per_class, 2))):
            cv2.imwrite(folder / str(label) / f"{number}.jpg", region[y : y + 128, x : x + 128])
    return sorted(folder.glob("*/*"))


def image_cases(folder, large):
    paths = write_crops(folder / "photos", 200 if large else 10)
    labels, size, saved = [path.parent.name for path in paths], f"{len(paths):,} images", folder / "images.cuefusion"
    model = FusionClassifier.from_recipe("das-coil").fit(paths, labels)
    model.save(saved)
    command = partial(python, "-m", "cuefusion")

    def decode():
        sklearn_das.threaded(lambda some: [cv2.imread(path).shape for path in some], np.array_split(paths, 16))

    baseline = partial(sklearn_das.classify, paths, labels, paths[:2], 8, sklearn_das.gradient_histogram)
    yield Case("`fit`", size, partial(model.fit, paths, labels), {"OpenCV, scikit-learn": baseline}, decode)
    train = command("train", folder / "photos", "--recipe", "das-coil", "-o", folder / "trained")
    script = {"the same as a script": python("-c", BASELINE_SCRIPT, folder / "photos")}
    yield Case("`cuefusion train`", size, train, script, python("-c", "import cv2, sklearn.base"))
    yield Case("`predict`", size, partial(model.predict, paths), {}, decode)
    yield Case(
        "`cuefusion predict`", size, command("predict", saved, folder / "photos"), {}, python("-c", "import cv2, numba")
    )
    yield Case("`cuefusion evaluate`", size, command("evaluate", folder / "photos", "--recipe", "das-coil"), {})


def table_cases(folder, large):
    table, labels = mixture(1500 if large else 150)
    views, size = dict(zip("abc", np.hsplit(table, 3), strict=True)), f"{len(labels):,} rows"
    peers = baselines(list(views.values()))
    ours, theirs = FusionClassifier().fit(views, labels), peers["Stacking"].fit(table, labels)
    yield Case("`predict`", size, partial(ours.predict, views), {"stacked SVCs": partial(theirs.predict, table)})

    def compare():
        alone = [member for _, member in peers["Stacking"].estimators]
        return [cross_val_predict(model, table, labels, n_jobs=-1) for model in [*alone, *peers.values()]]

    yield Case(
        "`evaluate`, every integrator", size, partial(evaluate, views, labels), {"scikit-learn, 6 models": compare}
    )
    files = folder / "table.cuefusion", folder / "table.joblib"
    yield Case(
        "`save`", size, partial(ours.save, files[0]), {"joblib, stacked SVCs": partial(joblib.dump, theirs, files[1])}
    )
    yield Case("`load`", size, partial(load, files[0]), {"joblib": partial(joblib.load, files[1])}, files[0].read_bytes)


def locating_cases(folder, large):
    paths = write_crops(folder / "parts", 15)
    labels = ["roof" if path.parent.name == "1" else "background" for path in paths]
    model = FusionClassifier.from_recipe("spatial").fit(paths[15:60], labels[15:60])
    model.save(saved := folder / "parts.cuefusion")
    scene = load_sample_images().images[0][: None if large else 200, : None if large else 200]
    cv2.imwrite(path := folder / "scene.jpg", scene)
    size = f"{scene.shape[1]} × {scene.shape[0]}"  # noqa: RUF001
    yield Case("`locate`", size, partial(model.locate, [path]), {}, partial(cv2.imread, path))
    yield Case("`cuefusion locate`", size, python("-m", "cuefusion", "locate", saved, path), {})


def cases(large):
    with tempfile.TemporaryDirectory() as folder:
        yield from image_cases(Path(folder), large)
        yield from table_cases(Path(folder), large)
        yield from locating_cases(Path(folder), large)
