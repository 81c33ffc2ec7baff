"""A queue in front of one worker. Jobs are submitted one at a time, so a crash loses only one."""

import logging
import time
import uuid
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from dataclasses import dataclass, field
from pathlib import Path
from threading import Condition, Thread
from typing import Any

from cachetools import LRUCache

from cellhood.analysis.errors import InputError
from cellhood.analysis.jobs.job import Job, NotReadyError, Result, Status, Visitor
from cellhood.analysis.jobs.signals import Signals, StoppedError, call
from cellhood.analysis.jobs.store import Store

# A page that waits asks several times a second; one that has not asked for this long has moved on.
LEASE_SECONDS = 3.0
# How long a cancelled job may take to notice before its worker is replaced.
GRACE_SECONDS = 1.5
_log = logging.getLogger(__name__)


@dataclass
class _Run:
    job: Job[Any]
    signals: Signals
    unasked: bool  # queued ahead of need, so kept without anyone waiting
    queued_at: float = field(default_factory=time.monotonic)
    last_asked: dict[str, float] = field(default_factory=dict)
    cancelled_at: float | None = None

    @property
    def wanted(self) -> bool:
        return any(time.monotonic() - asked < LEASE_SECONDS for asked in self.last_asked.values())


class Lane:
    """Identical requests share one run. A run that nobody waits for goes on, but gives way to one that is wanted."""

    def __init__(self, new_executor: Callable[[], Executor], store: Store, signals_folder: Path) -> None:
        self._new_executor, self._store, self._signals_folder = new_executor, store, signals_folder
        self._executor: Executor | None = None
        self._runs: dict[str, _Run] = {}
        self._current: _Run | None = None
        self._failures: LRUCache[str, InputError | str] = LRUCache(256)
        self._closed = False
        self._changed = Condition()
        self._thread = Thread(target=self._serve, daemon=True)
        self._thread.start()

    def result(self, job: Job[Result], visitor: Visitor) -> Result:
        """The job's result. If there is none yet, see that it is under way and raise `NotReadyError`."""
        key = job.key
        with self._changed:
            # Under the lock, or a run could end between the look-up and the request, and be made twice.
            if (result := self._store.get(key, job.result_type)) is not None:
                return result
            if isinstance(failure := self._failures.get(key), InputError):
                raise InputError(*failure.args)
            if failure is not None:
                raise NotReadyError(Status(key, job.title, "failed", failure))
            if key in visitor.cancelled:
                self._withdraw(key, visitor)
                raise NotReadyError(Status(key, job.title, "cancelled"))
            run = self._enqueue(job, unasked=False)
            run.last_asked[visitor.id] = time.monotonic()
            visitor.asked.add(key)
            ahead = self._current or run
        # While the worker warms up, that is the stage; behind another job, its progress is not ours.
        own = ahead is run or ahead.job.result_type is type(None)
        stage, done = ahead.signals.latest() if own else (f"Waiting for another job: {ahead.job.title}", None)
        raise NotReadyError(Status(key, job.title, "running", stage, done, time.monotonic() - run.queued_at))

    def prefetch(self, job: Job[Any]) -> None:
        """Run a job when nothing else is wanted."""
        with self._changed:
            if job.key not in self._failures and self._store.get(job.key, job.result_type) is None:
                self._enqueue(job, unasked=True)

    def release_others(self, visitor: Visitor) -> None:
        with self._changed:
            for key in self._runs.keys() - visitor.asked:
                self._runs[key].last_asked.pop(visitor.id, None)

    def forget_failure(self, key: str) -> None:
        with self._changed:
            self._failures.pop(key, None)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def _enqueue(self, job: Job[Any], *, unasked: bool) -> _Run:
        if job.key not in self._runs:
            self._runs[job.key] = _Run(job, Signals(self._signals_folder, uuid.uuid4().hex), unasked)
            self._changed.notify()
        return self._runs[job.key]

    def _withdraw(self, key: str, visitor: Visitor) -> None:
        if run := self._runs.get(key):
            run.last_asked.pop(visitor.id, None)
            if not run.wanted:
                run.cancelled_at = time.monotonic()
                del self._runs[key]

    def _serve(self) -> None:
        while run := self._take_next():
            failure = self._execute(run)
            with self._changed:
                if failure is not None:
                    self._failures[run.job.key] = failure
                if self._runs.get(run.job.key) is run:
                    del self._runs[run.job.key]
                self._current = None
        self._discard_worker()

    def _take_next(self) -> _Run | None:
        with self._changed:
            while not self._closed:
                self._runs = {key: run for key, run in self._runs.items() if run.wanted or run.unasked}
                if self._runs:
                    self._current = max(self._runs.values(), key=lambda run: run.wanted)
                    return self._current
                self._changed.wait()
        return None

    def _execute(self, run: _Run) -> InputError | str | None:
        """Store the result, or return what went wrong."""
        for _ in range(2):
            try:
                self._executor = self._executor or self._new_executor()
                future = self._executor.submit(call, run.job.function, run.job.data(), run.job.options, run.signals)
                if (result := self._outcome(run, future)) is not None:
                    self._store.set(run.job.key, result)
            except BrokenExecutor:
                self._discard_worker()
                continue
            except StoppedError:
                pass
            except InputError as error:
                return error
            except Exception as error:
                _log.exception("%s failed.", run.job.title)
                return f"It ended with an unexpected {type(error).__name__}; the terminal has the details."
            return None
        return "Its worker process died twice, most likely for lack of memory; close other programs or use fewer cells."

    def _outcome(self, run: _Run, future: Future[Any]) -> Any:
        while not wait([future], timeout=0.05).done:
            with self._changed:
                displaced = not run.wanted and any(other.wanted for other in self._runs.values())
            if self._closed or (run.cancelled_at and time.monotonic() - run.cancelled_at > GRACE_SECONDS):
                run.signals.request_stop()  # for executors that cannot kill
                self._discard_worker()
                raise StoppedError
            if run.cancelled_at or displaced:
                run.signals.request_stop()
        return future.result()

    def _discard_worker(self) -> None:
        if self._executor is not None:
            self._executor.shutdown(wait=False, cancel_futures=True)
            self._executor = None
