"""Reading images, tables and models, each beside the least that the job could take."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from cuefusion import FusionClassifier
from cuefusion.data.datasets import read_dataset
from cuefusion.persistence.model_file import read_model
from cuefusion.runtime.threads import using_threads
from cuefusion_builtin.inputs.decoding import read_image
from tests.benchmarks.measuring import best_seconds, duration, print_header, print_row


def main(data):
    print_header("Job", "cuefusion", "Baseline", "Its time")
    with using_threads(1), tempfile.TemporaryDirectory() as scratch:
        for job, ours, baseline, theirs, count in _jobs(data, Path(scratch)):
            print_row(job, duration(best_seconds(ours) / count), baseline, duration(best_seconds(theirs) / count))


def _jobs(data, scratch):
    def each(function, paths):
        return lambda: [function(str(path)).shape for path in paths]

    small = sorted((data / "coil-100").glob("*.jpg"))[::12]
    yield "A 128-pixel JPEG", each(read_image, small), "`cv2.imread`", each(cv2.imread, small), len(small)

    pngs = [scratch / f"{path.stem}.png" for path in small[:200]]
    for path, png in zip(small, pngs, strict=False):
        cv2.imwrite(png, cv2.imread(path))
    yield "A 128-pixel PNG", each(read_image, pngs), "`cv2.imread`", each(cv2.imread, pngs), len(pngs)

    cv2.imwrite(
        large := scratch / "large.jpg", cv2.resize(cv2.imread(data / "formats/exif/Landscape_1.jpg"), (4200, 2800))
    )
    yield (
        "A 12-megapixel JPEG, to 256 pixels",
        lambda: read_image(large, 256).within(256),
        "`cv2.imread`, `cv2.resize`",
        lambda: cv2.resize(cv2.imread(large), (256, 171), interpolation=cv2.INTER_AREA),
        1,
    )

    tables = sorted((data / "mfeat").glob("*.csv"))
    yield (
        "mfeat's six tables, joined and checked",
        lambda: read_dataset(tables, label="-1"),
        "`pandas.read_csv`",
        each(pd.read_csv, tables),
        1,
    )

    digits = read_dataset(tables, label="-1")
    FusionClassifier(integrator="das").fit(digits.data, digits.labels).save(model := scratch / "model")
    megabytes = model.stat().st_size / 1e6
    yield (
        f"A model of {megabytes:.1f} MB",
        lambda: read_model(model),
        "`numpy.load` of its arrays",
        lambda: dict(np.load(model)),
        1,
    )
