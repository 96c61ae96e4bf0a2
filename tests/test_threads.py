import threading
import weakref

import numpy as np
import pytest

from cuefusion.runtime.threads import parallel_map, using_threads


@pytest.mark.parametrize("n_jobs", [1, 2, 7])
def test_nested_maps_keep_their_order(n_jobs):
    with using_threads(n_jobs):
        table = parallel_map(lambda row: parallel_map(lambda column: row * column, range(20)), range(20))
    assert table == [[row * column for column in range(20)] for row in range(20)]


def test_the_threads_really_work_together():
    barrier = threading.Barrier(3, timeout=30)
    with using_threads(3):
        assert sorted(parallel_map(lambda _: barrier.wait(), range(3))) == [0, 1, 2]


def test_a_failure_is_raised_and_stops_the_rest():
    started = []

    def work(item):
        started.append(item)
        threading.Event().wait(0.001)
        return 1 / item

    with using_threads(2), pytest.raises(ZeroDivisionError):
        parallel_map(work, range(5000))
    assert len(started) < 5000


def test_a_busy_pool_keeps_no_data_of_finished_maps():
    def inner_data_is_freed(_):
        data = np.zeros(2)
        watched = weakref.ref(data)
        barrier.wait()
        parallel_map(data.item, range(2))
        del data
        freed = watched() is None
        barrier.wait()
        return freed

    barrier = threading.Barrier(2, timeout=30)
    with using_threads(2):
        assert parallel_map(inner_data_is_freed, range(2)) == [True, True]
