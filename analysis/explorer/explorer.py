"""A data set together with the jobs and the recent results that all visitors share."""

from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any, TypeVar

from cachetools import LRUCache

from cellhood.analysis.explorer import workers
from cellhood.analysis.explorer.dataset import Dataset
from cellhood.analysis.jobs.runner import Jobs

Value = TypeVar("Value")


class Explorer:
    def __init__(self, dataset: Dataset, jobs: Jobs) -> None:
        self.dataset, self.jobs = dataset, jobs
        # Entries grow with the cells, so fewer are kept of a larger data set.
        self._recent: LRUCache[Hashable, Any] = LRUCache(min(max(1_000_000 // dataset.n_cells, 24), 96))
        self._lock = Lock()
        self._cold = [workers.MAP, workers.SLOW]

    def remember(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """For work of a few milliseconds, which is done inline."""
        with self._lock:
            if key in self._recent:
                return self._recent[key]
        value = make()
        with self._lock:
            self._recent[key] = value
        return value

    def warm_up_rest(self) -> None:
        """Start the slow workers, once. Called when a picture is up, so that they never compete with the first one."""
        with self._lock:
            while self._cold:
                workers.warm_up(self.jobs, self._cold.pop())
