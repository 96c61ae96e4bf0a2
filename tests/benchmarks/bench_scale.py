"""Time, memory and error from 10,000 to 100,000 samples. Each run has a process of its own, to measure its peak."""

import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from cuefusion import Branch, FusionClassifier, Views
from tests.benchmarks.measuring import duration, print_header, print_row, timed

TEST_ROWS = 5000


def mixture(rows):
    """Three views of 64 columns. Each of ten classes is four Gaussians, and a sample is in the same one in all."""
    rng = np.random.default_rng(0)
    component = rng.integers(40, size=rows)
    table = rng.normal(0, 0.3, (40, 192)).astype(np.float32)[component] + rng.standard_normal((rows, 192), np.float32)
    return table, component % 10


def fusion(table, labels, new, memory=None):
    def views(rows):
        return Views(dict(zip("abc", np.hsplit(rows, 3), strict=True)))

    model = FusionClassifier({name: Branch() for name in "abc"}, memory=memory).fit(views(table), labels)
    return model.predict(views(new)), f"{model.n_landmarks_:,} landmarks" if model.n_landmarks_ else "exact"


def stacked_svcs(table, labels, new):
    scalers = [ColumnTransformer([("view", StandardScaler(), slice(start, start + 64))]) for start in (0, 64, 128)]
    members = [(name, make_pipeline(scaler, SVC(C=10))) for name, scaler in zip("abc", scalers, strict=True)]
    stack = StackingClassifier(members, make_pipeline(StandardScaler(), LogisticRegression()), n_jobs=-1)
    return stack.fit(table, labels).predict(new), "scikit-learn's stacked SVCs"


def run(method, rows, *settings):
    table, labels = mixture(rows + TEST_ROWS)
    (predicted, path), seconds = timed(method, table[:rows], labels[:rows], table[rows:], *settings)
    peak = f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB" if method is fusion else ""
    return f"{rows:,}", path, f"{np.mean(predicted != labels[rows:]):.2%}", duration(seconds), peak


def main(data):
    runs = [(fusion, 10_000), (fusion, 20_000), (fusion, 100_000), (fusion, 20_000, 16), (stacked_svcs, 20_000)]
    run(fusion, 500, 0.001)  # Compiles.
    print_header("Samples", "Path", "Error", "Time", "Peak memory")
    for arguments in runs:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            print_row(*process.submit(run, *arguments).result())
