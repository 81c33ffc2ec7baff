import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import diskcache
import psutil
import pytest
import toy_jobs
from waiting import outcome, until

from cellhood import InputError
from cellhood.analysis.jobs import job as job_module
from cellhood.analysis.jobs import lane, turns
from cellhood.analysis.jobs.job import Job, NotReadyError, Visitor
from cellhood.analysis.jobs.runner import Jobs
from cellhood.analysis.jobs.worker import WorkerProcess

ANYONE = Visitor("anyone")


class Bench:
    def __init__(self, folder, executor=WorkerProcess):
        self.folder = folder
        self.jobs = Jobs(folder / "cache", {"only": executor})
        self.close = self.jobs.close

    def job(self, function, value=1, source="data"):
        return Job(
            "Toy",
            "only",
            f"toy_jobs:{function.__name__}",
            toy_jobs.Toy,
            source,
            lambda: (str(self.folder),),
            {"value": value},
        )

    def finish(self, job):
        return outcome(lambda: self.jobs.result(job, ANYONE))

    def status(self, job, visitor=ANYONE):
        with pytest.raises(NotReadyError) as raised:
            self.jobs.result(job, visitor)
        return raised.value.status

    def runs(self):
        with suppress(FileNotFoundError):
            return [int(process) for process in (self.folder / "runs").read_text().split()]
        return []


@pytest.fixture
def bench(tmp_path):
    with closing(Bench(tmp_path)) as started:
        yield started


def test_jobs_run_on_one_warm_process(bench):
    first, second = (bench.finish(bench.job(toy_jobs.double, value)) for value in (2, 5))
    assert (first.values, second.values) == ([4], [10])
    assert first.process == second.process != os.getpid()


def test_identical_requests_share_one_run_and_see_its_progress(bench):
    job = bench.job(toy_jobs.until_released)
    with ThreadPoolExecutor(8) as crowd:
        list(crowd.map(lambda number: bench.status(job, Visitor(str(number))), range(30)))
    until(lambda: bench.status(job).detail == "Holding")
    assert bench.status(job).done == 0.25
    (bench.folder / "release").touch()
    assert bench.finish(job).values == [1]
    assert len(bench.runs()) == 1


def test_a_restart_finds_the_result_without_a_worker(bench):
    job = bench.job(toy_jobs.double, 3)
    before = bench.finish(job)
    with closing(Bench(bench.folder, executor=None)) as restarted:
        assert restarted.jobs.result(job, ANYONE) == before


def test_the_key_covers_data_options_function_and_code(bench, monkeypatch):
    keys = {bench.job(toy_jobs.double, *rest).key for rest in ((1, "a"), (2, "a"), (1, "b"))}
    keys.add(bench.job(toy_jobs.die, 1, "a").key)
    monkeypatch.setattr(job_module, "code_version", lambda: "edited")
    assert len(keys | {bench.job(toy_jobs.double, 1, "a").key}) == 5


def test_cancel_stops_a_job_only_when_its_last_visitor_leaves(bench, monkeypatch):
    monkeypatch.setattr(turns, "LEASE_SECONDS", 1000)
    monkeypatch.setattr(lane, "GRACE_SECONDS", 1000)
    job, other = bench.job(toy_jobs.until_released), bench.job(toy_jobs.double)
    bench.status(job, Visitor("second"))
    until(lambda: bench.status(job).detail == "Holding")
    assert bench.status(job, Visitor("second", frozenset([job.key]))).state == "cancelled"
    assert bench.status(job).detail == "Holding"
    assert bench.status(other).detail == "Waiting for another job: Toy"
    bench.status(job, Visitor("anyone", frozenset([job.key])))
    assert bench.finish(other).process == bench.runs()[0]


def test_a_job_that_ignores_cancel_loses_its_worker(bench):
    job = bench.job(toy_jobs.deaf)
    until(lambda: bench.status(job) and bench.runs())
    bench.status(job, Visitor("anyone", frozenset([job.key])))
    assert bench.finish(bench.job(toy_jobs.double)).process != bench.runs()[0]
    assert until(lambda: not psutil.pid_exists(bench.runs()[0]))


def test_work_done_ahead_gives_way_to_a_request(bench):
    bench.jobs.prefetch(bench.job(toy_jobs.until_released))
    until(bench.runs)
    assert bench.finish(bench.job(toy_jobs.double, 4)).values == [8]


def test_the_earlier_steps_of_a_drag_give_way_to_the_last(bench, monkeypatch):
    monkeypatch.setattr(turns, "LEASE_SECONDS", 1000)
    until(lambda: bench.status(bench.job(toy_jobs.until_released), Visitor("dragging")) and bench.runs())
    bench.status(bench.job(toy_jobs.until_released, 2), Visitor("dragging"))
    last, request = bench.job(toy_jobs.double, 3), Visitor("dragging")
    bench.status(last, request)
    bench.jobs.release_others(request)
    assert bench.finish(last).values == [6]
    assert len(bench.runs()) == 2


@pytest.mark.parametrize(("deaths", "state"), [(1, None), (2, "failed")])
def test_a_dead_worker_is_replaced_once(bench, deaths, state):
    assert getattr(bench.finish(bench.job(toy_jobs.die, deaths)), "state", None) == state
    assert len(set(bench.runs())) == 2


def test_errors_reach_the_visitor_and_run_again_only_on_request(bench):
    with pytest.raises(InputError, match="will not do"):
        bench.finish(bench.job(toy_jobs.refuse))
    job = bench.job(toy_jobs.crash)
    assert "KeyError" in bench.finish(job).detail
    bench.jobs.prefetch(job)
    bench.finish(bench.job(toy_jobs.double))
    assert (bench.status(job).state, len(bench.runs())) == ("failed", 2)
    bench.jobs.forget_failure(job.key)
    assert (bench.finish(job).state, len(bench.runs())) == ("failed", 3)


class Trap:
    def __init__(self, folder):
        self.folder = folder

    def __reduce__(self):
        return os.mkdir, (str(self.folder),)


@pytest.mark.parametrize("planted", ["damage", "pickle"])
def test_a_damaged_or_pickled_entry_is_computed_again(bench, planted):
    job = bench.job(toy_jobs.double, 6)
    with diskcache.Cache(bench.folder / "cache" / "results") as cache:
        cache[job.key] = b"PK\x03\x04 cut short" if planted == "damage" else Trap(bench.folder / "sprung")
    assert bench.finish(job).values == [12]
    assert not (bench.folder / "sprung").exists()
    assert not psutil.POSIX or (bench.folder / "cache" / "results").stat().st_mode & 0o077 == 0
