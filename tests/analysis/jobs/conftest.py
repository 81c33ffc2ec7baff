from contextlib import ExitStack, closing
from functools import partial

import pytest
import toy_jobs
from waiting import outcome, until

from cellhood.analysis.jobs import turns
from cellhood.analysis.jobs.job import Job, NotReadyError, Visitor
from cellhood.analysis.jobs.runner import Jobs
from cellhood.analysis.jobs.worker import WorkerProcess


class Bench:
    """Toy jobs, which leave their marks in `folder`."""

    def __init__(self, folder, jobs, lane):
        self.folder, self.jobs, self.lane = folder, jobs, lane
        self.cache = folder / "cache" / "results"

    def job(self, function, value=1, source="data"):
        name, data = f"toy_jobs:{function.__name__}", partial(tuple, [str(self.folder)])
        return Job("Toy", self.lane, name, toy_jobs.Toy, source, data, {"value": value})

    def finish(self, job, visitor=None):
        return outcome(lambda: self.jobs.result(job, visitor or Visitor("anyone")))

    def status(self, job, visitor=None):
        with pytest.raises(NotReadyError) as raised:
            self.jobs.result(job, visitor or Visitor("anyone"))
        return raised.value.status

    def runs(self):
        log = self.folder / "runs"
        return [int(process) for process in log.read_text().split()] if log.exists() else []

    def processes(self, value, mark="started"):
        """In which a `gated` job has started, or ended."""
        return [int(file.stem.split()[1]) for file in self.folder.glob(f"{value} *.{mark}")]

    def hold(self, value, visitor=None):
        """A `gated` job, once it is running."""
        job = self.job(toy_jobs.gated, value)
        until(lambda: self.status(job, visitor).detail == "Holding")
        return job

    def release(self, value):
        (self.folder / f"release {value}").touch()


@pytest.fixture
def new_bench(tmp_path, monkeypatch):
    """Each call is a server of its own on the same cache. Leases never lapse, however busy the machine is."""
    monkeypatch.setattr(turns, "LEASE_SECONDS", 10_000)

    def start(executor=WorkerProcess, jobs=None, lane="only"):
        jobs = jobs or Jobs(tmp_path / "cache", {lane: executor})
        return Bench(tmp_path, stack.enter_context(closing(jobs)), lane)

    with ExitStack() as stack:
        yield start


@pytest.fixture
def bench(new_bench):
    return new_bench()
