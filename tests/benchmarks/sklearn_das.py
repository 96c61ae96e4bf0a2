"""The baseline: DAS from OpenCV and scikit-learn parts, on all cores, with one distance matrix for each cue."""

import os
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import sklearn
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

THREADS = os.cpu_count()


def threaded(function, items):
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(function, items))


def joint_histogram(first, second, bins, limits):
    planes = [plane.clip(limits[0], limits[1] - 1e-4) for plane in (first, second)]
    return cv2.calcHist(planes, [0, 1], None, [bins] * 2, limits * 2).ravel() / first.size


def chromaticity_histogram(rgb, bins):
    red, green, blue = cv2.split(rgb)
    brightness = red + green + blue + 1e-6
    return joint_histogram(red / brightness, green / brightness, bins, [0, 1])


def gradient_histogram(grey):
    smooth = cv2.GaussianBlur(grey, (0, 0), 1)
    dx, dy = (cv2.Sobel(smooth, -1, *order, ksize=1, scale=0.5) for order in [(1, 0), (0, 1)])
    return joint_histogram(dx, dy, 8, [-0.1, 0.1])


def laplacian_histogram(grey):
    fine, coarse = (cv2.Laplacian(cv2.GaussianBlur(grey, (0, 0), sigma), -1, scale=sigma**2) for sigma in (1, 2))
    return joint_histogram(fine, coarse, 16, [-0.1, 0.1])


def chi_square(rows, columns):
    return -np.vstack(threaded(lambda some: additive_chi2_kernel(some, columns), np.array_split(rows, THREADS)))


def one_vs_rest(gram, labels, new):
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        machines = (SVC(C=100, kernel="precomputed").fit(gram, labels == label) for label in np.unique(labels))
        return np.column_stack([new[:, each.support_] @ each.dual_coef_[0] + each.intercept_ for each in machines])


def held_out_margins(gram, labels, folds=4):
    margins = np.empty((len(labels), labels.max() + 1))
    for train, test in StratifiedKFold(folds, shuffle=True, random_state=0).split(gram, labels):
        margins[test] = one_vs_rest(gram[np.ix_(train, train)], labels[train], gram[np.ix_(test, train)])
    return margins


def cue_margins(training, labels, new):
    distances = chi_square(training, training).astype(np.float64)
    gammas = 4.0 ** np.arange(-2, 3) / distances.mean()
    trials = threaded(lambda gamma: held_out_margins(np.exp(-gamma * distances), labels), gammas)
    best = np.argmax([np.mean(trial.argmax(axis=1) == labels) for trial in trials])
    gram, to_new = (np.exp(-gammas[best] * each) for each in (distances, chi_square(new, training)))
    return trials[best], one_vs_rest(gram, labels, to_new)


def classify(training_paths, labels, new_paths, color_bins, shape_histogram):
    def cues(path):
        rgb = cv2.imread(path, cv2.IMREAD_COLOR_RGB) * np.float32(1 / 255)
        return chromaticity_histogram(rgb, color_bins), shape_histogram(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))

    classes, labels = np.unique(labels, return_inverse=True)
    features = map(np.array, zip(*threaded(cues, [*training_paths, *new_paths]), strict=True))
    held_out, new = zip(
        *(cue_margins(each[: len(labels)], labels, each[len(labels) :]) for each in features), strict=True
    )

    def decide(margins, weight):
        return (weight * margins[0] + (1 - weight) * margins[1]).argmax(axis=1)

    weight = max(np.linspace(0, 1, 21), key=lambda each: (np.sum(decide(held_out, each) == labels), -abs(each - 0.5)))
    return classes[decide(new, weight)]
