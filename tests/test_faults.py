"""Awkward data, and awkward places to run in. Each gives the right result or a message that names the cause."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cuefusion
from cuefusion import Branch, FusionClassifier
from cuefusion.errors import DataError
from cuefusion.runtime.threads import parallel_map, using_threads
from tests.synthetic import striped_images, table_views


@pytest.fixture(scope="module")
def images():
    return striped_images()[0]


@pytest.fixture(scope="module")
def model():
    return FusionClassifier.from_recipe("das-coil").fit(*striped_images(seed=1))


@pytest.fixture(scope="module")
def model_path(model, tmp_path_factory):
    model.save(path := tmp_path_factory.mktemp("models") / "model")
    return path


def test_a_class_with_one_sample():
    views, labels = table_views(noise=0.1)
    kept = (labels != 2) | (np.arange(60) == 2)
    model = FusionClassifier().fit({name: view[kept] for name, view in views.items()}, labels[kept])
    np.testing.assert_array_equal(model.predict(views), labels)


@pytest.mark.parametrize("count", [2, 3])
def test_fewer_groups_than_folds(count):
    views, labels = table_views(noise=0.1)
    assert FusionClassifier().fit(views, labels, groups=np.arange(60) // 3 % count).score(views, labels) == 1


def test_one_group_for_each_class():
    views, labels = table_views()
    with pytest.raises(DataError, match="only one group"):
        FusionClassifier().fit(views, labels, groups=labels)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_a_class_that_is_a_hundred_times_rarer(class_weight):
    views, labels = table_views(per_class=500, n_classes=2, noise=0.4)
    kept = (labels == 0) | (np.arange(1000) < 10)
    model = FusionClassifier(class_weight=class_weight)
    model.fit({name: view[kept] for name, view in views.items()}, labels[kept])
    assert model.predict(views)[~kept].mean() > 0.8


def test_infinity_is_named_by_its_row_and_nan_is_unknown():
    views, labels = table_views(noise=0.1)
    views["b"][3, 1] = np.nan
    model = FusionClassifier().fit(views, labels)
    assert model.score(views, labels) == 1
    views["b"][7, 1] = np.inf
    for call in (model.predict, lambda views: model.fit(views, labels)):
        with pytest.raises(DataError, match="'b' contains infinity, first in row 7"):
            call(views)


def test_negative_values_under_chi_square():
    views, labels = table_views()
    with pytest.raises(cuefusion.CuefusionError, match="negative"):
        FusionClassifier({"a": Branch(kernel="chi2")}).fit(views, labels)


def test_a_constant_view_does_no_harm():
    views, labels = table_views(noise=0.1)
    views["b"][:] = 3
    model = FusionClassifier().fit(views, labels)
    assert model.score(views, labels) == 1
    assert model.weights_["a"] > 0.5


def test_many_threads_share_one_model(model, model_path, images):
    opened = cuefusion.load(model_path)
    batches = [images[start::8] for start in range(8)] * 4
    with ThreadPoolExecutor(8) as pool:
        for batch, result in zip(batches, pool.map(opened.predict_proba, batches), strict=True):
            np.testing.assert_array_equal(result, model.predict_proba(batch))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_other_processes_predict_the_same(model, images, method):
    expected = model.predict_proba(images)
    with multiprocessing.get_context(method).Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(model.predict_proba, [images]).get(timeout=120), expected)


@pytest.fixture
def interruptible():
    """A shell starts a background job with SIGINT ignored, and Python then leaves it so."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_leaves_the_rest_of_the_work_undone():
    done = []

    def work(item):
        if item == 10:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(0.005)
        done.append(item)

    with using_threads(2), pytest.raises(KeyboardInterrupt):
        parallel_map(lambda block: parallel_map(work, range(block, block + 1000)), [0, 1000])
    assert len(done) < 500


def test_a_closed_pipe_ends_quietly(model_path, photos):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "cuefusion", "predict", model_path, photos]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert result.stderr == ""


def test_compiled_code_runs_where_nothing_can_be_written(tmp_path):
    """A file in the place of each cache folder stops even the superuser."""
    (tmp_path / "__pycache__").touch()
    (tmp_path / "plugin.py").write_text("from cuefusion.api import compiled\n@compiled\ndef double(x): return 2 * x\n")
    homeless = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    homeless |= dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path / "__pycache__"))
    command = [sys.executable, "-c", "import plugin; print(plugin.double(21))"]
    result = subprocess.run(command, cwd=tmp_path, env=homeless, capture_output=True, text=True)
    assert result.stdout == "42\n", result.stderr
