"""Other processes: each has a time limit, has its memory watched, and leaves nothing running."""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from threading import Event, Thread
from typing import IO

import psutil

from benchmarks.harness.results import Timing

ROOT = Path(__file__).parents[2]
# Taken before cellhood is imported, which names a numba cache that the peers must not share.
_ENVIRONMENT = dict(os.environ)
_SAMPLE_SECONDS = 0.02
_SAMPLES_A_SEARCH = 25  # looking for children costs far more than reading their sizes


class Watched:
    def __init__(self, command: Sequence[object], output: IO[bytes], timeout: float, settings: dict[str, str]) -> None:
        self.started, self.timeout, self.output = time.perf_counter(), timeout, output
        self.process = subprocess.Popen(
            list(map(str, command)),
            stdout=output,
            stderr=output,
            stdin=subprocess.DEVNULL,
            cwd=ROOT,
            env=_ENVIRONMENT | settings,
        )
        self.peak_bytes, self.timed_out = 0, False
        self._root = psutil.Process(self.process.pid)
        self._family, self._over = {self._root}, Event()
        Thread(target=self._watch, daemon=True).start()

    @property
    def age(self) -> float:
        return time.perf_counter() - self.started

    def timing(self, *seconds: float) -> Timing:
        return Timing(list(seconds), self.peak_bytes)

    def complaint(self) -> str:
        if self.timed_out:
            return f"no result within {self.timeout:.0f} s"
        self.output.seek(0)
        lines = self.output.read().decode(errors="replace").strip().splitlines()
        print(*lines[-15:], sep="\n", flush=True)
        return f"exit code {self.process.returncode}, {brief(lines[-1] if lines else 'no message')}"

    def wait_until_idle(self, patience: float = 15) -> None:
        """So that work left over from one step does not slow the next."""
        end = time.perf_counter() + patience
        while time.perf_counter() < end:
            before = self._processor_seconds()
            time.sleep(0.15)
            if self._processor_seconds() - before < 0.04:
                return

    def stop(self) -> None:
        self._over.set()
        self._find_children()
        with suppress(subprocess.TimeoutExpired):
            self.process.terminate()
            self.process.wait(10)
        for member in self._family:
            with suppress(psutil.Error):
                member.kill()
        self.process.wait()

    def _find_children(self) -> None:
        with suppress(psutil.Error):
            self._family = self._family | set(self._root.children(recursive=True))

    def _processor_seconds(self) -> float:
        total = 0.0
        for member in self._family:
            with suppress(psutil.Error):
                total += sum(member.cpu_times()[:2])
        return total

    def _watch(self) -> None:
        for sample in count():
            if self._over.wait(_SAMPLE_SECONDS):
                return
            if sample % _SAMPLES_A_SEARCH == 0:
                self._find_children()
            total = 0
            for member in self._family:
                with suppress(psutil.Error):
                    total += member.memory_info().rss
            self.peak_bytes = max(self.peak_bytes, total)
            if self.age > self.timeout:
                self.timed_out = True
                self.stop()


@contextmanager
def running(command: Sequence[object], timeout: float, **settings: str) -> Iterator[Watched]:
    """`settings` are added to its environment."""
    with tempfile.TemporaryFile() as output:
        watched = Watched(command, output, timeout, settings)
        try:
            yield watched
        finally:
            watched.stop()


def run(command: Sequence[object], timeout: float, **settings: str) -> Timing:
    """From the start of a command to its end. The answer is what it printed."""
    with running(command, timeout, **settings) as watched:
        code, seconds = watched.process.wait(), watched.age
        if code or watched.timed_out:
            return Timing.failed(watched.complaint())
        watched.output.seek(0)
        printed = watched.output.read().decode(errors="replace")
        return Timing([seconds], watched.peak_bytes, answer={"printed": printed})


def joined(timings: Sequence[Timing]) -> Timing:
    """Several runs as one timing. One problem spoils them all."""
    if spoilt := next((timing for timing in timings if timing.problem), None):
        return spoilt
    seconds = [lap for timing in timings for lap in timing.seconds]
    return Timing(seconds, max(timing.peak_bytes for timing in timings), answer=timings[-1].answer)


def brief(message: object) -> str:
    """One line for the table, without this machine's folders or any address."""
    return re.sub(r"\S*[/\\]", "", str(message).partition("\n")[0])[:160]
