"""Results of any type, kept in memory only."""

from collections.abc import Callable
from threading import Lock
from typing import Any

from cachetools import LRUCache


class InMemory:
    """Takes the place of a `Store`. The latest result always stays, however large."""

    def __init__(self, most_bytes: int, size: Callable[[Any], int]) -> None:
        self._results: LRUCache[str, Any] = LRUCache(most_bytes, lambda result: min(size(result), most_bytes))
        self._lock = Lock()

    def recent(self, key: str) -> Any:
        with self._lock:
            return self._results.get(key)

    def get(self, key: str, result_type: object) -> Any:
        return self.recent(key)

    def set(self, key: str, result: Any) -> None:
        with self._lock:
            self._results[key] = result

    def drop(self, is_unwanted: Callable[[Any], bool]) -> None:
        with self._lock:
            for key in [key for key, result in self._results.items() if is_unwanted(result)]:
                del self._results[key]
