"""Against a real scheduler and two worker processes, on loopback."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import attrs
import numpy as np
import pytest

from cuefusion import Branch, FusionClassifier, evaluate
from cuefusion.engine.evidence import BranchEvidence
from cuefusion.engine.handles import BranchHandle
from cuefusion.errors import ClusterError, DataError, GraphError
from cuefusion.runtime.execution import executing, execution
from cuefusion_builtin.cues import ColorHistogram
from cuefusion_builtin.inputs.images import Images
from tests.synthetic import striped_images, table_views, write_class_folders

pytestmark = pytest.mark.usefixtures("short_race")

distributed = pytest.importorskip("distributed")

IMAGES, LABELS = striped_images(per_class=70, side=16)


@contextmanager
def cluster(folder, workers=2, **variables):
    """The scheduler's address and its process."""
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", folder / "address.json"]
    worker = ["worker", "--nthreads", "1", "--no-nanny", *shared]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parent.parent), *sys.path])}
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *command], cwd=folder, env=environment | variables, stderr=subprocess.DEVNULL
        )
        for command in (
            ["scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0", *shared],
            *[worker] * workers,
        )
    ]
    try:
        with distributed.Client(scheduler_file=folder / "address.json", timeout=90, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=90)
            address = client.scheduler.address
        yield address, processes[0]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("cluster")) as (address, _):
        yield address


def test_workers_extract_and_train_and_give_the_local_result(scheduler, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = write_class_folders(Path("photos"), IMAGES, LABELS)
    recipe = FusionClassifier.from_recipe("das-coil", integrator="auto")
    expected = recipe.fit(paths, LABELS).predict_proba(paths)
    monkeypatch.setattr(Images, "decode", None)
    monkeypatch.setattr(BranchEvidence, "for_learner", None)
    remote = recipe.set_params(scheduler=scheduler).fit(paths, LABELS)
    np.testing.assert_array_equal(remote.predict_proba(paths), expected)


def test_the_low_rank_path_gives_the_local_result(scheduler):
    views, labels = table_views(per_class=100)
    local, remote = (FusionClassifier(memory=0.001, scheduler=each).fit(views, labels) for each in (None, scheduler))
    assert remote.n_landmarks_
    np.testing.assert_array_equal(remote.predict_proba(views), local.predict_proba(views))


def test_evaluation_folds_run_on_the_workers(scheduler, monkeypatch):
    model = FusionClassifier.from_recipe("das-coil")
    expected = evaluate(IMAGES, LABELS, model, cv=3, integrators=[]).fused.log_loss
    monkeypatch.setattr(BranchHandle, "train", None)
    assert (
        evaluate(IMAGES, LABELS, model.set_params(scheduler=scheduler), cv=3, integrators=[]).fused.log_loss == expected
    )


def test_unreadable_images_are_named(scheduler, tmp_path):
    with pytest.raises(DataError, match=r"absent\.png"):
        FusionClassifier.from_recipe("das-coil", scheduler=scheduler).fit(
            [*IMAGES[1:], tmp_path / "absent.png"], LABELS
        )


def test_a_bad_address_is_named():
    with pytest.raises(GraphError, match="No Dask scheduler answers at nonsense://127"):
        FusionClassifier(scheduler="nonsense://127.0.0.1").fit(*table_views())


@attrs.frozen
class Fatal(ColorHistogram):
    """Kills the first worker that runs it."""

    fuse: Path | None = None

    def extract(self, sample):
        with suppress(FileNotFoundError):
            self.fuse.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return super().extract(sample)


def test_a_worker_killed_mid_run_changes_nothing(scheduler, tmp_path):
    model = FusionClassifier({"color": Branch(Fatal(fuse=tmp_path / "fuse")), "shape": "receptive-field-histogram"})
    expected = model.fit(IMAGES, LABELS).predict_proba(IMAGES)
    (tmp_path / "fuse").touch()
    np.testing.assert_array_equal(
        model.set_params(scheduler=scheduler).fit(IMAGES, LABELS).predict_proba(IMAGES), expected
    )
    with distributed.Client(scheduler, set_as_default=False) as client:
        assert len(client.nthreads()) == 1


@pytest.mark.parametrize(
    ("victim", "retries", "cause"),
    [("worker", "0", "died"), ("worker", "3", "no worker for"), ("scheduler", "3", "scheduler was lost")],
)
def test_a_cluster_that_fails_is_named(tmp_path, monkeypatch, victim, retries, cause):
    with cluster(tmp_path, 1, DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES=retries) as (address, process):
        monkeypatch.setattr("cuefusion.runtime.executors._SECONDS_BETWEEN_CHECKS", 1)
        monkeypatch.setattr("cuefusion.runtime.executors._SECONDS_WITHOUT_WORKERS", 1)
        targets = [process.pid if victim == "scheduler" else None]
        with pytest.raises(ClusterError, match=cause), executing(scheduler=address):
            list(execution().executor.each(lambda pid: os.kill(pid or os.getpid(), signal.SIGKILL), targets))
