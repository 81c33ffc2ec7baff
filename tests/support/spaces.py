from contextlib import closing, contextmanager

from waiting import Gate, outcome

from cellhood.analysis.explorer import workers
from cellhood.analysis.explorer.settle import settle
from cellhood.analysis.explorer.space import Space
from cellhood.analysis.explorer.state import TABS, ViewState
from cellhood.analysis.jobs.job import NotReadyError, Visitor
from cellhood.analysis.jobs.runner import Jobs


@contextmanager
def thread_jobs(folder, gate=None):
    with closing(Jobs(folder, dict.fromkeys(workers.LANES, (gate or Gate()).executor))) as jobs:
        yield jobs


def state_of(tab="maps", **fields):
    """With the PCs as the map, since a UMAP takes long to compile."""
    view = next(view for view, tabs in TABS.items() if tab in tabs)
    return ViewState(view=view, tab=tab, **{"map": "pcs", **fields})


def space_of(explorer, tab="maps", **fields):
    state, notices = settle(state_of(tab, **fields), explorer.dataset)
    assert not notices, notices
    return Space(explorer, state, Visitor())


def finished(ask, space):
    """What `ask` makes of a space once it does without nothing."""

    def attempt():
        fresh = Space(space.explorer, space.asked, Visitor())
        result = ask(fresh)
        if fresh.awaited:
            raise NotReadyError(fresh.awaited[0])
        return result

    return outcome(attempt)
