"""Columns that give the answer away, in files and in Python."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine

from cuefusion import Branch, FusionClassifier, FusionDetector, Views, evaluate, load
from cuefusion.data.datasets import read_dataset
from cuefusion.errors import DataError
from cuefusion.samples.leaks import Leak, find_leaks

pytestmark = [pytest.mark.filterwarnings("error::UserWarning"), pytest.mark.usefixtures("svm_alone")]

RNG = np.random.default_rng(0)
LABELS = np.repeat([0, 1, 2], 40)
NOISE = pd.DataFrame(RNG.normal(size=(120, 3))).add_prefix("f")
RISING = np.cumsum(RNG.uniform(1, 50, 120))
STAMPS = (1.7e9 + RISING).astype(int)
SIZES = RNG.normal(2 * LABELS)


def leak_of(column, labels=LABELS, name="n"):
    return find_leaks(np.asarray(column, float)[:, None], [name], np.asarray(labels)).get(0)


@pytest.mark.parametrize(
    ("column", "labels"),
    [
        (RISING, LABELS),
        (-RISING.round(), LABELS),
        (np.arange(120) // 17, LABELS),
        (np.where(np.arange(120) % 2, RISING, np.nan), LABELS),
        (RISING[np.r_[:50, 51, 50, 52:120]], LABELS),
        (RISING, np.where(np.arange(120) == 9, 1, np.repeat([0, 1], 60))),
        (RISING, np.tile(np.repeat([0, 1], 20), 3)),
        (RISING, np.repeat(np.arange(30), 4)),
        (np.tile(RISING[:60], 2), np.tile(np.repeat([0, 1, 2], 20), 2)),
        (RISING[np.r_[40:120, :40]], LABELS),
    ],
    ids=[
        "floats",
        "falling",
        "ties",
        "blanks",
        "jitter",
        "stray",
        "sessions",
        "small-classes",
        "batches",
        "sorted-afterwards",
    ],
)
def test_a_column_in_order_on_sorted_labels_is_found(column, labels):
    assert leak_of(column, labels) is Leak.ORDER
    assert leak_of(column, labels, "created_at") is leak_of(1.7e12 + column, labels) is Leak.CLOCK


@pytest.mark.parametrize(
    ("column", "labels"),
    [
        (np.sort(SIZES), LABELS[np.argsort(SIZES)]),
        (SIZES[np.lexsort((SIZES, LABELS))], LABELS),
        (RISING, np.isin(np.arange(120), [100, 110, 119]).astype(int)),
        (np.tile(np.arange(20), 6), LABELS),
        (np.arange(120) // 30, np.tile(np.repeat([0, 1], 15), 4)),
        (LABELS == 0, LABELS),
        (np.arange(120) // 40, np.arange(120) // 20),
        (RISING[:20], np.repeat([0, 1], 10)),
        (STAMPS, RNG.permutation(LABELS)),
    ],
    ids=["measurement", "within-labels", "rare", "time-in-trial", "grade", "flag", "genus", "tiny", "shuffled"],
)
def test_a_harmless_order_passes(column, labels):
    assert leak_of(column, labels) is None


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("shuffled", [False, True])
def test_blocks_along_a_time_or_a_serial_number_are_found_in_any_order(seed, shuffled):
    rng, labels = np.random.default_rng(seed), np.repeat([0, 1, 2], 80)
    rows = rng.permutation(240) if shuffled else np.lexsort((rng.random(240), labels))
    times = (1.7e9 + 30 * np.arange(240) + rng.normal(0, 30, 240))[rows]
    assert leak_of(times, labels[rows]) is leak_of(times - 1.7e9, labels[rows], "Date") is Leak.CLOCK
    assert leak_of(1.7e9 + rows, np.repeat(rng.integers(0, 2, 48), 5)[rows]) is Leak.CLOCK
    assert leak_of(np.cumsum(rng.integers(1, 9, 240))[rows], labels[rows]) is Leak.KEY
    assert leak_of(1001 + rows, labels[rows]) is Leak.KEY


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("order", [np.sort, np.asarray])
def test_a_date_that_predicts_imperfectly_stays(seed, order):
    rng = np.random.default_rng(seed)
    share = order(rng.random(300))
    for labels in (share + rng.normal(0, 0.12, 300) > 0.5, (share > 0.5) ^ (rng.random(300) < 0.08)):
        assert leak_of(1.7e9 + 3e7 * share, labels.astype(int), "date") is None


def test_unique_whole_numbers_are_a_counter_only_if_they_count_the_rows():
    ages = np.random.default_rng(0).permutation(np.arange(20, 60))[:30]
    labels, order = (ages > 40).astype(int), np.argsort(ages)
    assert leak_of(ages, labels) is None
    assert leak_of(np.sort(ages), labels) is leak_of(order + 1, labels) is Leak.KEY
    assert find_leaks(ages[:, None] * 1.0, None, labels, orders=[order]) == {0: Leak.KEY}
    assert find_leaks(1001.0 + np.argsort(SIZES)[:, None], None, None) == {0: Leak.KEY}


@pytest.mark.parametrize("loader", [load_iris, load_wine, load_digits, load_breast_cancer])
def test_real_tables_pass_when_sorted_by_label(loader):
    X, y = loader(return_X_y=True)
    assert not find_leaks(X[np.argsort(y, kind="stable")], None, np.sort(y))


def test_a_frame_is_fitted_as_if_it_lacked_them(tmp_path):
    expected = FusionClassifier().fit(NOISE, LABELS).predict_proba(NOISE)
    frame = NOISE.assign(taken=STAMPS, nr=RNG.permutation(120), code=7 * LABELS).iloc[:, [3, 0, 4, 1, 2, 5]]
    with pytest.warns(UserWarning, match="not features") as caught:
        FusionClassifier().fit(frame, LABELS).save(tmp_path / "model")
    assert [str(each.message).split("'")[1] for each in caught] == ["nr", "code", "taken"]
    for new in (frame, NOISE):
        np.testing.assert_allclose(load(tmp_path / "model").predict_proba(new), expected, atol=1e-6)
    with pytest.warns(UserWarning, match="feature names"):
        np.testing.assert_allclose(load(tmp_path / "model").predict_proba(frame.to_numpy()), expected, atol=1e-6)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pd.DataFrame.sample])
def test_evaluation_of_noise_is_at_chance(form):
    frame = NOISE.assign(taken=STAMPS)
    if form is pd.DataFrame.sample:
        X = frame.sample(frac=1, random_state=0)
        y = LABELS[X.index]
    else:
        X, y = form(frame.to_numpy()), LABELS
    with pytest.warns(UserWarning, match="are times"):
        assert evaluate(X, y, integrators=[]).fused.error > 0.5


def test_a_measurement_in_doubt_is_refused_until_it_is_stated():
    frame = NOISE.assign(size=RISING)
    with pytest.raises(DataError, match=r"sorted by label.*keep=\['size'\]"):
        FusionClassifier().fit(frame, LABELS)
    for keep in ("size", [3], ["s*"], ["table"]):
        views = Views({"table": frame}, keep=keep)
        assert FusionClassifier().fit(views[::2], LABELS[::2]).score(views[1::2], LABELS[1::2]) > 0.8
    assert FusionClassifier({"size": Branch(columns=["size"])}).fit(frame, LABELS).score(frame, LABELS) > 0.9
    assert FusionClassifier().fit(RISING[:, None], LABELS).score(RISING[:, None], LABELS) > 0.9


def test_a_detector_leaves_out_ids():
    with pytest.warns(UserWarning, match="not features: 'part_id'"):
        detector = FusionDetector().fit(NOISE.assign(part_id=STAMPS))
    np.testing.assert_array_equal(detector.predict(NOISE), FusionDetector().fit(NOISE).predict(NOISE))


def test_keep_reaches_training_from_the_command_line(cli, tmp_path):
    NOISE.assign(Size=RISING, label=LABELS).to_csv(path := tmp_path / "d.csv", index=False)
    assert "give --keep" in cli("train", path, "-o", tmp_path / "model").stderr
    assert cli("train", path, "--keep", "size", "-o", tmp_path / "model").exit_code == 0
    assert load(tmp_path / "model").score(pd.read_csv(path), LABELS.astype(str)) > 0.9


def test_a_counter_that_restarts_in_each_table_is_refused(tmp_path):
    for label in range(3):
        NOISE[:40].assign(n=RISING[:40] * (label + 1), label=label).to_csv(tmp_path / f"{label}.csv", index=False)
    with pytest.warns(UserWarning, match="batches"), pytest.raises(DataError, match="give the answer away: 'n'"):
        read_dataset(tmp_path)


def test_a_model_of_an_array_takes_a_table_with_all_its_columns(cli, tmp_path):
    frame = NOISE.assign(nr=np.arange(120))
    with pytest.warns(UserWarning, match="not features: 3"):
        FusionClassifier().fit(frame.to_numpy(), LABELS).save(tmp_path / "model")
    frame.to_csv(tmp_path / "new.csv", index=False)
    with warnings.catch_warnings(action="default"):
        result = cli("predict", tmp_path / "model", tmp_path / "new.csv")
    assert result.exit_code == 0
    assert "taken to be in the order of training" in " ".join(result.stderr.split())
