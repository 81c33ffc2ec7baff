"""A data set together with the jobs and the recent results that all visitors share."""

from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any, TypeVar

from cachetools import LRUCache

from cellhood.analysis.explorer import workers
from cellhood.analysis.explorer.dataset import Dataset
from cellhood.analysis.jobs.runner import Jobs
from cellhood.analysis.smoothing.smoothers import Smoother

Value = TypeVar("Value")
_LEAST_BYTES, _BYTES_A_CELL, _USUAL_BYTES_A_CELL = 400 << 20, 4000, 200


class Explorer:
    def __init__(self, dataset: Dataset, jobs: Jobs) -> None:
        self.dataset, self.jobs = dataset, jobs
        budget = max(_LEAST_BYTES, _BYTES_A_CELL * dataset.n_cells)

        def size(value: Any) -> int:
            """A drag of k leaves a wide table of weights at every step; anything else is a few numbers a cell."""
            usual = dataset.n_cells * _USUAL_BYTES_A_CELL
            return min(value.weights.nnz * 12 + usual if isinstance(value, Smoother) else usual, budget // 2)

        self._recent: LRUCache[Hashable, Any] = LRUCache(budget, getsizeof=size)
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
