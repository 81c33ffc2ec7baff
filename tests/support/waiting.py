import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import psutil

from cellhood.analysis.jobs.job import NotReadyError


def until(condition, seconds=240):
    """The first true value of `condition`. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return value


def is_gone(process):
    """An orphan stays a zombie where nothing collects it, as in some containers."""
    try:
        return psutil.Process(process).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def outcome(ask):
    """What `ask` returns once no job that it needs is running, or the status of the job that stopped it."""

    def attempt():
        try:
            return [ask()]
        except NotReadyError as error:
            return error.status.state != "running" and [error.status]

    return until(attempt)[0]


class Gate:
    """Makes executors that hold every job while it is shut, reporting a stage as a slow job would."""

    def __init__(self):
        self.opened = Event()
        self.opened.set()

    def executor(self):
        gate = self

        class Gated(ThreadPoolExecutor):
            def submit(self, call, function, data, options, signals):
                def held():
                    while not gate.opened.wait(0.02):
                        signals("Held by the test", 0.5)
                    # Warming up is for processes; here it would only compile what the test does not use.
                    return None if ".warming:" in function else call(function, data, options, signals)

                return super().submit(held)

        return Gated(1)
