"""Helpers for testing fusion on tables."""

import numpy as np

from cuefusion import FusionClassifier, Views


def with_gaps(views, share, seed=0):
    """The views with about this share of their rows missing at random. Every sample keeps one view."""
    draws = np.random.default_rng(seed).random((len(views), len(next(iter(views.values())))))
    missing = (draws < share) & (draws < draws.max(axis=0))
    return {name: np.where(gaps[:, None], np.nan, views[name]) for name, gaps in zip(views, missing, strict=True)}


def calibration_error(probabilities, labels, bins=15):
    """The mean gap between confidence and accuracy, over equal bins of confidence."""
    confidence, correct = probabilities.max(axis=1), probabilities.argmax(axis=1) == labels
    return np.abs(np.bincount((confidence * bins * 0.999999).astype(int), confidence - correct)).sum() / len(labels)


def fit_on_first(count, views, labels, integrator=None, branches=None, **options):
    """A model of the first samples, then the other samples and their labels."""
    views = Views(views)
    model = FusionClassifier(branches, integrator, **options).fit(views[:count], labels[:count])
    return model, views[count:], labels[count:]
