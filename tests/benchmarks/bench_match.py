"""The match kernel against vectorised numpy, on the jets of Caltech images."""

import time
from pathlib import Path

import numpy as np

from cuefusion.data.decoding import read_image
from cuefusion.reproduction.protocols import caltech
from cuefusion.threads import using_threads
from cuefusion_builtin.cues import LocalJets
from cuefusion_builtin.kernels import Match


def with_numpy(rows, columns):
    """For each row, one single-precision matrix product against all the columns, and two maxima."""
    rows, columns = (np.array(sets) - np.mean(sets, axis=2, keepdims=True) for sets in (rows, columns))
    rows, columns = (sets / np.linalg.norm(sets, axis=2, keepdims=True) for sets in (rows, columns))
    flat = columns.reshape(-1, columns.shape[2]).T.copy()
    values = []
    for points in rows:
        correlations = (points @ flat).reshape(len(points), len(columns), -1)
        values.append((correlations.max(axis=2).mean(axis=0) + correlations.max(axis=0).mean(axis=1)) / 2)
    return np.array(values)


def main(data: Path):
    cue = LocalJets()
    extracted = [cue.extract(read_image(path, None)) for path in caltech(data).paths[::6]]
    sets = [points for points in cue.fit(extracted, None, 0).encode(extracted) if len(points) == cue.points]
    rows, results, seconds = sets[:128], {}, {}
    with using_threads(1):
        for name, kernel in {"cuefusion": Match(), "numpy": with_numpy}.items():
            kernel(rows[:1], sets)
            start = time.process_time()
            results[name] = kernel(rows, sets)
            seconds[name] = time.process_time() - start
            print(f"{name:<10} {seconds[name] / results[name].size * 1e6:.2f} microseconds a pair, on one thread")
    difference = np.abs(results["cuefusion"] - results["numpy"]).max()
    print(f"{seconds['numpy'] / seconds['cuefusion']:.1f} times as fast; the largest difference is {difference:.1g}")
