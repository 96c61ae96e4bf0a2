import numpy as np
import pytest
from scipy.stats import binomtest

from cuefusion.evaluation.statistics import beats_chance, calibration_bins, paired_interval


@pytest.mark.parametrize(("won", "lost"), [(0, 0), (4, 0), (5, 0), (7, 0), (12, 5), (15, 4), (40, 28), (40, 20)])
def test_an_interval_excludes_zero_when_mcnemars_exact_test_rejects(won, lost):
    differences = np.repeat([1.0, -1.0, 0.0], [won, lost, 200])
    rejects = won > 0 and binomtest(won, won + lost).pvalue < 0.05
    groups = np.arange(len(differences))
    assert (paired_interval(differences, groups).low > 0) == rejects
    assert (paired_interval(-differences, groups).high < 0) == rejects


def test_a_large_sample_gets_the_normal_interval():
    differences = np.repeat([1.0, -1.0, 0.0], [900, 500, 8600])
    half = 1.96 * differences.std() / 100
    assert paired_interval(differences, np.arange(10_000)) == pytest.approx((0.04, 0.04 - half, 0.04 + half), abs=5e-4)


def test_intervals_cover_the_truth_only_if_groups_are_resampled_whole():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(15), 20)
    covered = np.zeros(2)
    for _ in range(60):
        differences = rng.choice([-1.0, 0.0, 1.0], 15)[groups] * (rng.random(300) < 0.6)
        covered += [low <= 0 <= high for _, low, high in map(paired_interval, [differences] * 2, [groups, range(300)])]
    assert covered[0] >= 56
    assert covered[1] < 40


def test_always_naming_the_commonest_class_is_chance():
    labels = np.repeat([0, 1], [950, 50])
    assert not beats_chance(np.zeros(1000, dtype=int), labels, np.arange(1000), tries=1)
    assert beats_chance(labels, labels, np.arange(1000), tries=5)


def test_a_few_large_groups_can_beat_chance():
    labels = np.arange(400) % 4
    predicted = np.where(np.random.default_rng(0).random(400) < 0.9, labels, 0)
    assert beats_chance(predicted, labels, np.arange(400) // 100, tries=3)


def test_calibration_error_is_the_mean_gap():
    bins = calibration_bins(np.array([0.55, 0.55, 1.0, 1.0, 1.0, 1.0]), np.array([1, 0, 1, 1, 1, 0]))
    assert bins.calibration_error == pytest.approx((2 * 0.05 + 4 * 0.25) / 6)


@pytest.mark.parametrize("counts", [(0, 0, 40), (6, 2, 32)])
def test_a_sample_counts_once_however_often_it_is_tested(counts):
    rng, differences = np.random.default_rng(0), np.repeat([1.0, -1.0, 0.0], counts)
    once, rows = paired_interval(differences, np.arange(40)), np.tile(np.arange(40), 10)
    reshuffled = np.concatenate([rng.permutation(differences) for _ in range(10)])
    assert paired_interval(reshuffled, rows, rows) == pytest.approx(once, abs=0.005)
    unevenly = np.append(np.arange(40), rng.integers(10, size=100))
    assert paired_interval(differences[unevenly], unevenly, unevenly) == pytest.approx(once, abs=0.005)
    assert paired_interval(differences[rows], rows) == pytest.approx(once, abs=0.005)


def test_repeats_do_not_turn_luck_into_proof():
    labels, rows = np.arange(40) % 2, np.tile(np.arange(40), 20)
    predicted = np.where(np.random.default_rng(0).random(800) < 0.62, labels[rows], 1 - labels[rows])
    assert beats_chance(predicted, labels[rows], np.arange(800), tries=1)
    assert not beats_chance(predicted, labels[rows], rows, tries=1, rows=rows)
