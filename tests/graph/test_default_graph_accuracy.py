"""With no settings, on public tables."""

import numpy as np
import pandas as pd
import pytest

from tests.benchmarks import bench_tables
from tests.benchmarks.bench_views import read_sets
from tests.multiview import calibration_error, fit_on_first, with_gaps


@pytest.mark.parametrize("name", ["credit-g", "vehicle"])
def test_a_table_as_it_comes_is_about_as_good_as_autogluon(data, name):
    about = pd.read_csv(data / "tables/index.csv", index_col="name", keep_default_na=False).loc[name]
    _, loss, _ = bench_tables.score(*bench_tables.split(data / "tables", about))
    assert loss < 1.02 * bench_tables.AUTOGLUON[name][0]


@pytest.mark.usefixtures("short_race")
def test_digits_with_missing_views_and_with_noise(data):
    views, labels = read_sets(data)["mfeat"]
    rng = np.random.default_rng(0)
    order = rng.permutation(len(labels))
    views, labels = {name: view[order] for name, view in views.items()}, labels[order]

    model, new, truth = fit_on_first(800, with_gaps(views, 0.3), labels)
    assert model.score(new, truth) > 0.97
    assert calibration_error(model.predict_proba(new), truth) < 0.03

    noise = {f"noise{width}": rng.normal(size=(len(labels), width)) for width in (10, 50, 200)}
    clean, noisy = (fit_on_first(800, each, labels) for each in (views, views | noise))
    assert noisy[0].score(*noisy[1:]) > clean[0].score(*clean[1:]) - 0.003 > 0.975
