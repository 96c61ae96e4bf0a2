"""The match kernel against vectorised numpy, on the jets of Caltech images."""

import time
from pathlib import Path

import numpy as np

from cuefusion.runtime.threads import using_threads
from cuefusion_builtin.cues import LocalJets
from cuefusion_builtin.inputs.decoding import read_image
from cuefusion_builtin.kernels import Match
from cuefusion_builtin.reproduction.protocols import caltech


def normalised(sets):
    centred = np.array(sets) - np.mean(sets, axis=2, keepdims=True)
    return centred / np.linalg.norm(centred, axis=2, keepdims=True)


def plain_numpy(rows, columns):
    """For each row, one single-precision matrix product against all the columns, and two maxima."""
    flat, values = np.concatenate(normalised(columns)).T.copy(), []
    for points in normalised(rows):
        correlations = (points @ flat).reshape(len(points), len(columns), -1)
        values.append((correlations.max(axis=2).mean(axis=0) + correlations.max(axis=0).mean(axis=1)) / 2)
    return np.array(values)


def tuned_numpy(rows, columns):
    """Products small enough to stay in the cache, laid out so that both maxima run across the columns."""
    by_point, values = normalised(columns).transpose(1, 2, 0).copy(), []
    for points in normalised(rows):
        best, total = np.full((len(points), len(columns)), -1, np.float32), 0
        for others in by_point:
            correlations = points @ others
            np.maximum(best, correlations, out=best)
            total += correlations.max(axis=0)
        values.append((total / len(by_point) + best.mean(axis=0)) / 2)
    return np.array(values)


def main(data: Path):
    cue = LocalJets()
    extracted = [cue.extract(read_image(path, None)) for path in caltech(data).paths[::6]]
    sets = [points for points in cue.fit(extracted, None, 0).encode(extracted) if len(points) == cue.points]
    rows = sets[:128]
    with using_threads(1):
        ours = Match()(rows, sets)
        for name, kernel in {"cuefusion": Match(), "plain numpy": plain_numpy, "tuned numpy": tuned_numpy}.items():
            start = time.process_time()
            values = kernel(rows, sets)
            microseconds = (time.process_time() - start) / values.size * 1e6
            print(f"{name:<12} {microseconds:5.2f} µs a pair on one thread, within {abs(values - ours).max():.1g}")
