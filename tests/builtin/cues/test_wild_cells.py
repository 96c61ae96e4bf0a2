import numpy as np
import pytest
from scipy import sparse

from cuefusion import FusionClassifier, FusionDetector
from cuefusion.api import dense
from cuefusion_builtin.cues import Vector

pytestmark = pytest.mark.usefixtures("short_race")

LABELS = np.arange(600) % 3
TABLES = {
    "measurements": lambda rng, y: rng.normal(4 * np.eye(8)[y] + 4 * np.eye(8)[y + 3]),
    "incomes": lambda rng, y: rng.lognormal(3 + 2 * np.eye(6)[y] + 2 * np.eye(6)[y + 3], 0.4),
    "counts": lambda rng, y: rng.poisson(10 + 12 * (np.arange(40) % 4 == y[:, None])),
    "words": lambda rng, y: rng.poisson(0.02 + 0.3 * (np.arange(300) % 8 == y[:, None])),
    "shares": lambda rng, y: np.array(
        [rng.dirichlet(4 + 30 * np.eye(8)[each] + 30 * np.eye(8)[each + 3]) for each in y]
    ),
}


def drawn(name, labels=LABELS):
    return TABLES[name](np.random.default_rng(0), labels).astype(float)


def spoiled(table, values, count):
    """With a wild cell in each of the first rows, column by column."""
    table, rows = table.copy(), np.arange(count)
    table[rows, rows % table.shape[1]] = np.resize(values, count)
    return table


@pytest.mark.parametrize("values", [[-999], [1e9], [9999, -999, 1e30]])
@pytest.mark.parametrize("count", [1, 40])
@pytest.mark.parametrize("name", TABLES)
def test_wild_cells_change_no_choice_and_no_answer(name, count, values):
    table = drawn(name)
    train = spoiled(table[:300], values, count)
    clean, wild = Vector().fit(table[:300], None, 0), Vector().fit(sparse.csr_array(train), None, 0)
    assert wild.scaling_ == clean.scaling_
    assert np.array_equal(wild.rooted_, clean.rooted_)
    assert wild.fill_ == pytest.approx(table[:300].mean(axis=0), rel=0.1, abs=0.1)
    model = FusionClassifier().fit(train, LABELS[:300])
    assert model.score(table[300:], LABELS[300:]) > 0.97
    assert model.score(spoiled(table[300:], values[:count], 300), LABELS[300:]) > 0.9


@pytest.mark.parametrize("count", [0, 3, 40])
@pytest.mark.parametrize("name", TABLES)
def test_a_detector_sees_faults_past_wild_cells_and_flags_new_ones(name, count):
    faulty = np.arange(600) >= 500
    table = drawn(name, faulty.astype(int))
    detector = FusionDetector().fit(spoiled(table[:300], [-999, 1e9], count))
    assert np.mean(detector.predict(table[300:500]) == -1) < 0.12
    assert np.mean(detector.predict(table[500:]) == -1) > 0.9
    assert (detector.predict(spoiled(table[300:340], [-9999, 1e8], 40)) == -1).all()


@pytest.mark.parametrize("code", [-1, -999])
def test_a_negative_code_within_a_wide_range_keeps_the_roots(code):
    rng = np.random.default_rng(0)
    assert Vector().fit(spoiled(rng.lognormal(10, 1, (200, 3)), [code], 5), None, 0).rooted_.all()
    assert (
        Vector().fit(spoiled(rng.poisson(np.geomspace(50, 2000, 60), (200, 60)), [code], 5), None, 0).scaling_
        == "counts"
    )


@pytest.mark.parametrize(
    "column",
    [lambda rng, y: y, lambda rng, y: y * rng.lognormal(8, 1, len(y)), lambda rng, y: rng.normal(80 * y)],
    ids=["flag", "amount", "far class"],
)
def test_rare_real_values_stay_informative(column):
    rng, labels = np.random.default_rng(0), (np.arange(2000) % 100 == 50).astype(int)
    table = np.column_stack([column(rng, labels), rng.normal(size=(2000, 4))])
    table[0, 0] = -1e9
    predicted = FusionClassifier().fit(table[:1000], labels[:1000]).predict(table[1000:])
    assert np.count_nonzero(predicted != labels[1000:]) <= 2


def test_a_heavy_tail_keeps_its_order():
    table = np.random.default_rng(0).lognormal(0, 2, (2000, 1))
    features = dense(Vector().fit(table[:1000], None, 0).encode(np.sort(table[1000:], axis=0)))
    assert np.count_nonzero(np.diff(features[:, 0]) <= 0) <= 1


@pytest.mark.parametrize("seen", [[], [600], [9999] * 30, [-999] * 30], ids=["clean", "real", "high code", "low code"])
@pytest.mark.parametrize(("sign", "graph"), [(1, None), (1, {"X": Vector()}), (-1, {"X": Vector()})])
def test_a_real_extreme_answers_like_the_most_extreme_training_rows(seen, sign, graph):
    table = np.random.default_rng(0).normal([100, 0, 0, 0], [15, 1, 1, 1], (300, 4))
    labels = table[:, 0] > 115
    table[np.flatnonzero(labels)[:1] if len(seen) == 1 else slice(len(seen)), 0] = seen
    new = np.outer([150, 200, 250, 300, 400, 600, 1e6], [1, 0, 0, 0])
    model = FusionClassifier(graph).fit(sign * table, labels)
    assert model.predict_proba(sign * new)[:, 1].min() > 0.8


@pytest.mark.parametrize("codes", [[-999], [9999, -999, -888]])
@pytest.mark.parametrize("share", [0.06, 0.45, 0.7])
@pytest.mark.parametrize("levels", [None, 5])
def test_a_common_code_does_not_flatten_its_column(codes, share, levels):
    table = np.random.default_rng(0).normal(size=(600, 4))
    table[:, 0] = np.arange(600) // 3 % 2 + 2 * LABELS if levels else 2 * LABELS + 0.3 * table[:, 0]
    table[: int(300 * share), 0] = np.resize(np.repeat(codes, 3), int(300 * share))
    assert FusionClassifier({"X": Vector()}).fit(table[:300], LABELS[:300]).score(table[300:], LABELS[300:]) > 0.9


@pytest.mark.parametrize(
    ("column", "codes"),
    [
        ([0] * 90 + [1] * 10, []),
        ([0] * 50 + [1000] * 50, []),
        ([0] * 80 + list(range(1000, 1020)), []),
        ([1, 10, 100, 1000] * 25, []),
        ([0] * 60 + [1] * 20 + [-999] * 20, [-999]),
        ([0] * 20 + list(np.linspace(1000, 1020, 80)), [0]),
    ],
    ids=["flag", "two levels", "mostly zero", "doses", "flag with a code", "dropouts"],
)
def test_which_repeated_values_are_codes(column, codes):
    assert Vector("measurements").fit(np.array(column, float)[:, None], None, 0).codes_.tolist() == codes
