"""Which equal samples are copies. Each input is made with its sets known."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import PolynomialFeatures, scale

from cuefusion import Branch, FusionClassifier
from cuefusion.engine.classes import Classes
from cuefusion.engine.copies import find_copies
from cuefusion.engine.problem import Problem
from cuefusion.samples.views import as_views

SEEDS = range(3)


def groups_of(X, y, branches=None):
    views = as_views(X)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        problem = Problem.pose(FusionClassifier(branches).as_fusion(views), Classes(), views, y, None)
    groups = np.arange(len(y))
    for copies in find_copies(problem.graph, problem.samples, problem.labels):
        groups = copies.merged(groups)
    return groups


def share_grouped(groups):
    return np.mean(np.bincount(groups)[groups] > 1)


def share_parted(groups, origins):
    """Of the samples, those that are not in the group of the first with their origin."""
    _, firsts, origins = np.unique(origins, return_index=True, return_inverse=True)
    return np.mean(groups != groups[firsts][origins])


def one_hot(rng, count, levels, factors):
    return np.hstack([np.eye(levels)[rng.integers(0, levels, count)] for _ in range(factors)])


def derived(rng, make, levels=(6, 5)):
    a, b = (rng.integers(1, top + 1, 400) for top in levels)
    return make(a, b), (rng.random(np.add(levels, 1)) < 0.5)[a, b]


def noisy_prototypes(rng, count):
    y = rng.integers(0, 10, count)
    return rng.integers(0, 2, (10, 24))[y] ^ (rng.random((count, 24)) < 0.02), y


def symptoms(rng, count, width=100):
    y = rng.integers(0, 12, count)
    X = (rng.random((12, width)) < 8 / width)[y] * 1
    for row in X[: count * 2 // 5]:
        row[rng.choice(np.flatnonzero(row))] = 0
    return X, y


def unlabelled(X):
    return X, np.arange(X.shape[0]) % 2


def calendar(rng):
    day = rng.integers(0, 700, 3000)
    return unlabelled(np.c_[day * 86400.0, day % 365, day % 30, day % 7, rng.integers(0, 3, 3000)])


def towns(rng, facts):
    town, own = rng.integers(0, 40, 600), rng.normal(size=(600, 3))
    about = rng.normal(size=(40, facts))[town]
    return np.c_[about, own], about[:, 0] + own[:, 0] + rng.normal(size=600) > 0


INNOCENT = {
    "products": lambda r: derived(r, lambda a, b: np.c_[a, a**2, b, a * b, b**2]),
    "scaled functions": lambda r: derived(r, lambda a, b: scale(np.c_[np.log(a), a > 3, b, a / b, np.sin(a + b**0.5)])),
    "polynomials": lambda r: derived(r, lambda a, b: PolynomialFeatures(5).fit_transform(np.c_[a, b]), (4, 4)),
    "a large grid": lambda r: derived(r, lambda a, b: np.c_[a, b, a * b, a + b, a - b], (30, 25)),
    "functions of one code": lambda r: derived(r, lambda a, b: np.c_[a, np.log(a), np.sin(a), np.cos(a)], (60, 1)),
    "derived in another view": lambda r: derived(r, lambda a, b: {"ab": np.c_[a, b], "f": np.c_[a * b, a + b, a - b]}),
    "prototypes": lambda r: noisy_prototypes(r, 400),
    "many of each prototype": lambda r: noisy_prototypes(r, 4000),
    "symptoms": lambda r: symptoms(r, 360),
    "many of each symptom": lambda r: symptoms(r, 3600),
    "wide symptoms": lambda r: symptoms(r, 360, 1000),
    "bits": lambda r: unlabelled(r.integers(0, 2, (1000, 11))),
    "rare bits": lambda r: unlabelled((r.random((1000, 16)) < 0.1) * 1),
    "scaled one-hot": lambda r: unlabelled(scale(one_hot(r, 400, 30, 1))),
    "two one-hot codes": lambda r: unlabelled(one_hot(r, 1000, 30, 2)),
    "a rating scale": lambda r: unlabelled(
        (r.normal(3, 1, (1000, 1)) + r.normal(0, 0.5, (1000, 6))).round().clip(1, 5)
    ),
    "a replicated design": lambda r: unlabelled(np.tile(np.indices((4, 4, 3)).reshape(3, -1).T, (3, 1))),
    "idle customers": lambda r: unlabelled(scale(r.exponential(size=(400, 6)) * (r.random((400, 1)) < 0.5))),
    "prices": lambda r: unlabelled(np.log(r.lognormal(3, 1, 80).round(2))[r.integers(0, 80, (400, 1))]),
    "dates": calendar,
    "three facts of a town": lambda r: towns(r, 3),
    "twelve facts of a town": lambda r: towns(r, 12),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", INNOCENT)
def test_innocent_twins_are_not_grouped(name, seed):
    assert share_grouped(groups_of(*INNOCENT[name](np.random.default_rng(seed)))) < 0.02


ORIGINALS = {
    "bits": lambda r: r.integers(0, 2, (100, 16)),
    "sparse bits": lambda r: sparse.csr_array(r.integers(0, 2, (100, 16))),
    "one-hot": lambda r: one_hot(r, 100, 4, 5),
    "codes": lambda r: r.integers(0, 4, (100, 5)),
    "two measurements": lambda r: r.normal(size=(100, 2)),
    "rounded": lambda r: r.normal(size=(100, 3)).round(1),
    "a code and a measurement": lambda r: np.c_[r.integers(0, 2, 100), r.normal(size=100)],
    "ranks": lambda r: r.random((100, 8)).argsort(axis=0) / 100,
    "wide": lambda r: r.normal(size=(100, 2000)),
    "blanks": lambda r: np.where(r.random((100, 8)) < 0.2, np.nan, r.normal(size=(100, 8))),
}
DRAWS = {
    "twice": lambda r: np.tile(np.arange(100), 2),
    "thrice": lambda r: np.tile(np.arange(100), 3),
    "resampled": lambda r: r.integers(0, 100, 300),
    "one class": lambda r: np.r_[np.arange(100), r.integers(0, 20, 80)],
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("draw", DRAWS)
@pytest.mark.parametrize("name", ORIGINALS)
def test_oversampled_rows_are_grouped(name, draw, seed):
    rng = np.random.default_rng(seed)
    X, origins = ORIGINALS[name](rng), DRAWS[draw](rng)
    groups = groups_of(X[origins], origins < 20)
    assert share_parted(groups, origins) < 0.02
    assert groups.max() > 75


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("one_table", [True, False])
@pytest.mark.parametrize(
    ("visits", "width", "decimals"),
    [
        ([4] * 60, 50, 15),
        ([4] * 300, 50, 1),
        ([10] * 16, 6, 15),
        ([40] * 4 + [3] * 24, 50, 15),
        ([1, 1, 3] * 40, 900, 3),
    ],
)
def test_a_subjects_visits_are_grouped(visits, width, decimals, one_table, seed):
    rng = np.random.default_rng(seed)
    subject = rng.permutation(np.repeat(np.arange(len(visits)), visits))
    shared, own = rng.normal(size=(len(visits), width)).round(decimals)[subject], rng.normal(size=(len(subject), 2))
    groups = groups_of(np.c_[shared, own] if one_table else {"shared": shared, "own": own}, subject % 2)
    assert share_parted(groups, subject) == share_parted(subject, groups) == 0


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_row_that_went_through_single_precision_is_its_original(form):
    X = np.random.default_rng(0).normal(size=(100, 8)) * 10.0 ** np.arange(0, 16, 2)
    origins = np.arange(200) % 100
    assert groups_of(form(np.r_[X, X.astype("f4")]), origins % 2).tolist() == origins.tolist()


@pytest.mark.parametrize("start", [20240101, 1.7e9, 1.7e9 + 0.25])
def test_large_numbers_that_single_precision_would_merge_stay_apart(start):
    rng = np.random.default_rng(0)
    X = np.c_[start + rng.permutation(300), np.full(300, 0.5)]
    X[:, 1] += X[:, 0].astype("f4") % 1000
    assert share_grouped(groups_of(X, np.arange(300) % 2, {"all": Branch(columns=[0, 1])})) == 0


def test_case_and_spacing_do_not_make_a_text_new():
    rng, origins = np.random.default_rng(0), np.arange(160) % 80
    texts = [" ".join(f"w{number}" for number in rng.integers(0, 300, 12)) for _ in range(80)]
    texts += [text.upper().replace(" ", "  ") + "\n" for text in texts]
    assert groups_of(texts, origins % 2, {"words": Branch(CountVectorizer())}).tolist() == origins.tolist()


def mixed_frame(rng, count):
    words = [f"word{letter}{other}" for letter in "abcdefghijklmnop" for other in "abcdefghijklmnop"]
    return pd.DataFrame(
        {
            "age": rng.integers(20, 60, count),
            "color": rng.choice(["red", "green", "blue"], count),
            "day": (np.datetime64("2024-01-01") + rng.integers(0, 300, count)).astype(str),
            "note": [" ".join(rng.choice(words, 8)) for _ in range(count)],
            "name": [" ".join(rng.choice(words, 2)) for _ in range(count)],
        }
    )


@pytest.mark.parametrize("draw", DRAWS)
@pytest.mark.parametrize("columns", ["age color day note name", "age color name", "age color day", "color note"])
def test_oversampled_rows_of_a_mixed_frame_are_grouped(columns, draw):
    rng = np.random.default_rng(0)
    frame, origins = mixed_frame(rng, 100)[columns.split()], DRAWS[draw](rng)
    groups = groups_of(frame.iloc[origins].reset_index(drop=True), origins < 20)
    assert share_parted(groups, origins) == share_parted(origins, groups) == 0


@pytest.mark.parametrize(("column", "share"), [("note", 1), ("name", 0)])
def test_a_repeated_note_groups_its_rows_but_a_repeated_name_does_not(column, share):
    frame, origins = mixed_frame(np.random.default_rng(0), 300), np.arange(300) % 200
    frame[column] = frame[column].to_numpy()[origins]
    assert share_grouped(groups_of(frame, origins % 2)) == pytest.approx(share * 2 / 3)
