"""Sends pieces of work to a Dask cluster, when there is one."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from cuefusion.execution import executing, execution

Item = TypeVar("Item")
Result = TypeVar("Result")


def on_cluster() -> bool:
    return execution().client is not None


def cluster_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map(function, items)`, by the workers if there is a cluster. There, everything must pickle."""
    if (client := execution().client) is None:
        yield from map(function, items)
        return
    import cloudpickle

    # Each task carries its own data. Scattered data would die with its worker; this way Dask just runs it again.
    limits = execution().memory, execution().cache
    warnings.filterwarnings("ignore", "Sending large graph")
    futures = [client.submit(_run, cloudpickle.dumps((function, item)), *limits, pure=False) for item in items]
    while futures:
        result, caught = futures.pop(0).result()
        for warning in caught:
            warnings.warn(warning, stacklevel=1)
        yield result


def _run(work: bytes, memory: float, cache: Path | None) -> tuple[Any, list[Warning]]:
    import cloudpickle

    function, item = cloudpickle.loads(work)
    # A warning, such as that a solver did not converge, must reach the user rather than a worker's log.
    with executing(memory=memory, cache=cache), warnings.catch_warnings(record=True) as caught:
        return function(item), [each.message for each in caught if isinstance(each.message, UserWarning)]
