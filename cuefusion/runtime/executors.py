"""Who does the heavy work: this machine's threads, or the workers of a Dask cluster."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any, TypeAlias, TypeVar

import attrs

from cuefusion.arrays import Batch, blocks, length
from cuefusion.errors import ClusterError
from cuefusion.runtime.progress import Advance
from cuefusion.runtime.threads import parallel_map

Item = TypeVar("Item")
Result = TypeVar("Result")
Context: TypeAlias = Callable[[], AbstractContextManager[None]]

_BATCHES_IN_A_TASK = 16
_SECONDS_BETWEEN_CHECKS = 5
_SECONDS_WITHOUT_WORKERS = 60


class Executor:
    """This machine's threads. Work for another executor must pickle."""

    def each(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """`map` for large pieces of work, each of which can keep a whole machine busy."""
        return map(function, items)

    def spread(
        self,
        function: Callable[[Batch], Result],
        batches: Sequence[Batch],
        advance: Advance,
        portable: Callable[[Batch], Batch],
    ) -> list[Result]:
        """`map` for many small batches of samples. `portable` prepares a batch that is to leave this process."""

        def run(batch: Batch) -> Result:
            result = function(batch)
            advance(length(batch))
            return result

        return parallel_map(run, batches)


@attrs.frozen
class DaskExecutor(Executor):
    client: Any
    worker_context: Callable[[], Context]
    """Gives the context that puts a worker under the limits that the caller has now."""

    def each(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        import cloudpickle

        warnings.filterwarnings("ignore", "Sending large graph")
        # Each task carries its own data. Scattered data would die with its worker; this way Dask just runs it again.
        tasks = (cloudpickle.dumps((self.worker_context(), function, item)) for item in items)
        with self._explaining_failure():
            futures = [self.client.submit(_run, task, pure=False) for task in tasks]
            while futures:
                result, caught = self._result(futures.pop(0))
                for warning in caught:
                    warnings.warn(warning, stacklevel=1)
                yield result

    def _result(self, future: Any) -> Any:
        """Dask itself would wait for ever once its last worker is gone."""
        while True:
            try:
                future.exception(timeout=_SECONDS_BETWEEN_CHECKS)
            except TimeoutError:
                wait_for_a_worker(self.client)
            else:
                return future.result()

    @contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError
        from distributed.comm.core import CommClosedError

        try:
            yield
        except KilledWorker as error:
            raise ClusterError(
                "Every Dask worker that ran one of the tasks died, most likely for lack of memory. Give the workers "
                "more, or lower `memory`."
            ) from error
        except Exception as error:
            if self.client.status == "running" and not isinstance(error, FutureCancelledError | CommClosedError):
                raise
            raise ClusterError("The connection to the Dask scheduler was lost before the work was done.") from error

    def spread(
        self,
        function: Callable[[Batch], Result],
        batches: Sequence[Batch],
        advance: Advance,
        portable: Callable[[Batch], Batch],
    ) -> list[Result]:
        tasks = [list(map(portable, batches[some])) for some in blocks(len(batches), _BATCHES_IN_A_TASK)]
        results = []
        for task, done in zip(tasks, self.each(partial(parallel_map, function), tasks), strict=True):
            results += done
            advance(sum(map(length, task)))
        return results


def wait_for_a_worker(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=_SECONDS_WITHOUT_WORKERS)
    except TimeoutError as error:
        raise ClusterError(f"The Dask scheduler has had no worker for {_SECONDS_WITHOUT_WORKERS} seconds.") from error


def _run(task: bytes) -> tuple[Any, list[Warning]]:
    import cloudpickle

    context, function, item = cloudpickle.loads(task)
    # A warning, such as that a solver did not converge, must reach the user rather than a worker's log.
    with context(), warnings.catch_warnings(record=True) as caught:
        return function(item), [each.message for each in caught if isinstance(each.message, UserWarning)]
