"""The page's three workers. UMAP can take minutes to compile and a model to fit; neither may hold up the rest."""

from functools import partial
from pathlib import Path

from cellhood.analysis.jobs.runner import Jobs
from cellhood.analysis.jobs.worker import WorkerProcess

LANES = QUICK, MAP, SLOW = "quick", "map", "slow"


def start_jobs(folder: Path, scheduler: str | None = None) -> Jobs:
    """Only the worker for the first picture starts now."""
    background = partial(WorkerProcess, background=True)
    jobs = Jobs(folder, {QUICK: WorkerProcess, MAP: background, SLOW: background})
    warm_up(jobs, QUICK)
    return jobs


def warm_up(jobs: Jobs, lane: str) -> None:
    jobs.warm_up(lane, f"cellhood.analysis.explorer.warming:warm_{lane}")
