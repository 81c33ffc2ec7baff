"""What runs on a Dask worker: it keeps the data that it was sent, and runs pieces of work on them."""

from collections.abc import Callable
from functools import cache
from threading import Lock
from typing import Any

from cachetools import LRUCache

from cellhood.analysis.jobs.job import code_version
from cellhood.analysis.jobs.signals import Reporter, call, plain

TOPIC = "cellhood-progress"
# Kept here, since Dask would drop a worker's copy between two jobs.
KEPT_BYTES = 2 << 30
_lock = Lock()


class LostError(Exception):
    """A piece has lost its worker, or its worker has lost the data."""


@cache
def _kept() -> "LRUCache[str, tuple[Any, int]]":
    # Capped, so that one job's data always fit together.
    return LRUCache(KEPT_BYTES, getsizeof=lambda entry: min(entry[1], KEPT_BYTES // 8))


def inventory(names: list[str]) -> tuple[str, list[str]]:
    """The version of the code here, and which data are lacking. The others count as used, and so stay."""
    with _lock:
        return code_version(), [name for name in names if _kept().get(name) is None]


def keep(name: str, scattered: str, n_bytes: int, dask_worker: Any) -> None:
    with _lock:
        _kept()[name] = dask_worker.data[scattered], n_bytes


def run_piece(key: str, work: Callable[..., Any], names: list[str], piece: Any) -> Any:
    """Returns its error instead of raising it, or the worker would log each stop as a failure."""
    from distributed import get_worker, secede

    worker = get_worker()
    with _lock:
        entries = [entry for name in names if (entry := _kept().get(name))]
    if len(entries) < len(names):
        return LostError()
    # The lanes bound what runs at once. Holding one of Dask's threads would make a short job wait for a long one.
    secede()

    def is_cancelled() -> bool:
        """By the server, or by the scheduler when the server has gone."""
        return getattr(worker.state.tasks.get(key), "state", "cancelled") == "cancelled"

    progress = Reporter(lambda stage, done: worker.log_event(TOPIC, (key, stage, done)), is_cancelled)
    try:
        return work(*(value for value, _ in entries), piece, progress)
    except Exception as error:
        return plain(error)


def whole_job(function: str, *arguments: Any) -> Any:
    """A job that is not split is one piece: its options."""
    *data, options, progress = arguments
    return call(function, tuple(data), options, progress)
