"""The page's three workers. UMAP can take minutes to compile and a hierarchy to fit; neither may hold up the rest."""

from functools import partial
from pathlib import Path

from cellhood.analysis.jobs.runner import Jobs
from cellhood.analysis.jobs.worker import WorkerProcess

LANES = SPACE, MAP, HIERARCHY = "space", "map", "hierarchy"


def start_jobs(folder: Path) -> Jobs:
    """Only the worker for the first picture starts now."""
    background = partial(WorkerProcess, background=True)
    jobs = Jobs(folder, {SPACE: WorkerProcess, MAP: background, HIERARCHY: background})
    from cellhood.analysis.explorer import tasks

    jobs.warm_up(SPACE, tasks.warm_space)
    return jobs
