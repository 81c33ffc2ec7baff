"""Progress from a worker to the server, and requests to stop in the other direction."""

import json
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from cellhood.analysis.jobs.store import open_cache

_REPORT_EVERY = 0.1
_KEEP_SECONDS = 24 * 3600
# Apart from the results, whose eviction must never drop a signal.
_board = cache(open_cache)


class StoppedError(Exception):
    """Raised inside a job that was asked to stop."""


@dataclass
class Signals:
    """The two ends of one run. In the worker it serves as the job's `progress`."""

    folder: Path
    run: str
    _stage: str = ""
    _reported: float = 0.0

    def __call__(self, stage: str, done: float | None) -> None:
        if stage == self._stage and time.monotonic() - self._reported < _REPORT_EVERY:
            return
        self._stage, self._reported = stage, time.monotonic()
        if f"stop {self.run}" in _board(self.folder):
            raise StoppedError
        _board(self.folder).set(self.run, json.dumps([stage, done]), expire=_KEEP_SECONDS, retry=True)

    def latest(self) -> tuple[str, float | None]:
        stage, done = json.loads(_board(self.folder).get(self.run, '["Starting", null]'))
        return stage, done

    def request_stop(self) -> None:
        _board(self.folder).set(f"stop {self.run}", "", expire=_KEEP_SECONDS, retry=True)


def call(function: str, data: tuple[Any, ...], options: dict[str, Any], signals: Signals) -> Any:
    """What an executor runs."""
    return resolve_name(function)(*data, **options, progress=signals)
