"""How soon a loaded das-coil model answers, and whether its memory grows with the number of images."""

import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from cuefusion import FusionClassifier, load
from cuefusion_builtin.reproduction import protocols
from tests.benchmarks.measuring import duration, print_header, print_row, python, timed

PEAK = """
import pathlib, sys, tracemalloc, cuefusion
model, paths = cuefusion.load(sys.argv[1]), sorted(map(str, pathlib.Path(sys.argv[2]).iterdir()))
paths = (paths * 10)[: int(sys.argv[3])]
model.predict(paths[:1])
tracemalloc.start()
model.predict(paths)
print(tracemalloc.get_traced_memory()[1])
"""


def main(data):
    coil = protocols.coil(data)
    (test,) = coil.tests
    print_header("Measure", "Result")
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "coil.cuefusion")
        FusionClassifier.from_recipe("das-coil").fit(coil.paths[~test], coil.labels[~test]).save(saved)
        model, paths = load(saved), coil.paths[test]
        print_row("One image, in Python", duration(median(timed(model.predict, [path])[1] for path in paths[:500])))
        command = partial(python, "-m", "cuefusion", "predict", saved)
        print_row("One image, by `cuefusion predict`", duration(median(timed(command(path))[1] for path in paths[:7])))
        for count in (7200, 72_000):
            peak = int(python("-c", PEAK, saved, data / "coil-100", count)().stdout)
            print_row(f"Peak memory of `predict` on {count:,} images", f"{peak / 1e6:.0f} MB")
