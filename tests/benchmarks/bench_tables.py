"""Public tables as they come, with no settings, beside AutoGluon's figures for the same split."""

import time
import warnings

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.model_selection import StratifiedGroupKFold
from threadpoolctl import threadpool_limits

from cuefusion import FusionClassifier
from tests.benchmarks.measuring import duration, print_header, print_row

# Log-loss and processor seconds of its default preset, aimed at log-loss and stopped after 120 s. It reads no photos.
AUTOGLUON = {
    "adult": (0.2728, 114.0),
    "credit-g": (0.4964, 7.3),
    "telco-churn": (0.4243, 16.1),
    "titanic": (0.415, 6.4),
    "kr-vs-kp": (0.0086, 68.7),
    "splice": (0.1087, 188.0),
    "phoneme": (0.2557, 39.6),
    "spambase": (0.1142, 18.9),
    "vehicle": (0.5159, 16.1),
    "satimage": (0.2022, 43.0),
    "diabetes": (0.5224, 4.0),
    "hr-attrition": (0.3709, 8.2),
    "steel-plates": (0.601, 31.1),
    "online-shoppers": (0.2263, 29.0),
    "clothing-reviews": (0.8436, 190.5),
    "airline-tweets": (0.4958, 214.3),
    "imdb-genre": (0.5226, 7.6),
    "petfinder-text": (1.4255, 126.7),
    "houses": (0.5585, 7.5),
    "letter": (0.1167, 276.3),
    "fashion": (0.664, 55.0),
}
# Keeps a set that is nearly solved from ruling the mean ratio.
SLACK = 0.05


def split(folder, about):
    """The training and test parts, each as a frame, labels and groups. Equal rows and groups stay on one side."""
    frame = pd.read_csv(folder / about.file, low_memory=False)
    labels = frame.pop(about.label).to_numpy(str)
    keys = frame[about.group] if about.group else pd.util.hash_pandas_object(frame, index=False)
    groups = pd.factorize(keys)[0]
    frame = frame.assign(**{name: f"{folder}/" + frame[name] for name in frame if name.endswith("photo")})
    parts = next(StratifiedGroupKFold(3, shuffle=True, random_state=0).split(frame, labels, groups))
    return [
        (frame.iloc[rows].reset_index(drop=True), labels[rows], groups[rows] if about.group else None) for rows in parts
    ]


def score(training, test, **options):
    """The error, the log-loss with probabilities of at least 0.0001, and the processor time, on one thread."""
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        start = time.process_time()
        model = FusionClassifier(n_jobs=1, **options).fit(*training)
        probabilities = model.predict_proba(test[0])
        seconds = time.process_time() - start
    of_truth = probabilities[np.arange(len(probabilities)), np.searchsorted(model.classes_, test[1])]
    error = np.mean(model.classes_[probabilities.argmax(axis=1)] != test[1])
    return error, -np.log(of_truth.clip(1e-4)).mean(), seconds


def main(data, kinds=("plain", "text", "images"), **options):
    index = pd.read_csv(data / "tables/index.csv", index_col="name", keep_default_na=False)
    for name in ("titanic", "vehicle"):  # So that no time below includes compiling.
        score(*split(data / "tables", index.loc[name]))
    print_header("Set", "Error", "Log-loss", "AutoGluon's", "Ratio", "Time", "AutoGluon's")
    for kind in kinds:
        rows = []
        for name, about in index[index.kind == kind].iterrows():
            error, loss, seconds = score(*split(data / "tables", about), **options)
            their_loss, their_seconds = AUTOGLUON[name]
            rows.append((ratio := (loss + SLACK) / (their_loss + SLACK), seconds, their_seconds))
            print_row(name, f"{error:.2%}", f"{loss:.4f}", their_loss, f"{ratio:.3f}", *map(duration, rows[-1][1:]))
        ratios, *times = np.transpose(rows)
        print_row(f"All {len(rows)}, {kind}", "", "", "", f"{gmean(ratios):.3f}", *map(duration, np.sum(times, axis=1)))
