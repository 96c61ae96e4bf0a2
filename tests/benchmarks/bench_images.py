"""The `images` recipe with no settings, on the three public image sets."""

import time

import numpy as np

from cuefusion import FusionClassifier
from cuefusion_builtin.reproduction import protocols
from tests.benchmarks.measuring import duration, print_header, print_row


def count_errors(protocol):
    errors = 0
    for test in protocol.tests:
        groups = None if protocol.groups is None else protocol.groups[~test]
        model = FusionClassifier().fit(protocol.paths[~test], protocol.labels[~test], groups=groups)
        errors += np.sum(model.predict(protocol.paths[test]) != protocol.labels[test])
    return errors


def main(data):
    print_header("Data", "Error", "Wrong", "CPU time of a round")
    sets = {
        "COIL, 4 views": protocols.coil(data, 90),
        "Caltech": protocols.caltech(data),
        "ETH-80": protocols.eth80(data),
    }
    for name, protocol in sets.items():
        start = time.process_time()
        errors, tested = count_errors(protocol), np.sum(protocol.tests)
        seconds = (time.process_time() - start) / len(protocol.tests)
        print_row(name, f"{errors / tested:.2%}", f"{errors} of {tested:,}", duration(seconds))
