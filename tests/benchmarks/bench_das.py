"""From image files to predictions, against the same pipeline built on OpenCV and scikit-learn."""

import cv2
import numpy as np

from cuefusion import FusionClassifier
from cuefusion_builtin.reproduction import protocols
from tests.benchmarks import sklearn_das
from tests.benchmarks.measuring import best_seconds, duration, print_header, print_row


def compare(name, protocol, *baseline_settings):
    (test,) = protocol.tests
    training, labels, new = protocol.paths[~test], protocol.labels[~test], protocol.paths[test]
    errors = {}

    def measure(key, predict):
        return best_seconds(lambda: errors.update({key: np.mean(predict() != protocol.labels[test])}), budget=10)

    ours = measure("ours", lambda: FusionClassifier.from_recipe(f"das-{name}").fit(training, labels).predict(new))
    theirs = measure("theirs", lambda: sklearn_das.classify(training, labels, new, *baseline_settings))
    chunks = np.array_split(protocol.paths, 64)
    floor = best_seconds(lambda: sklearn_das.threaded(lambda paths: [cv2.imread(path).shape for path in paths], chunks))
    cells = [f"{errors['ours']:.2%}", duration(ours), f"{errors['theirs']:.2%}", duration(theirs)]
    print_row(f"`das-{name}`", *cells, f"{theirs / ours:.1f}x", duration(floor))


def main(data):
    cv2.setNumThreads(0)
    print_header("Recipe", "Error", "Time", "Baseline's error", "Baseline's time", "Speed-up", "Decoding alone")
    compare("coil", protocols.coil(data), 8, sklearn_das.gradient_histogram)
    compare("caltech", protocols.caltech(data), 16, sklearn_das.laplacian_histogram)
