"""Every analysis without a page: the same jobs, into the same cache and the same file."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from cellhood.analysis.errors import InputError
from cellhood.analysis.explorer import smoothing
from cellhood.analysis.explorer.explorer import Explorer
from cellhood.analysis.explorer.settle import settle
from cellhood.analysis.explorer.space import Space
from cellhood.analysis.explorer.state import ViewState
from cellhood.analysis.export.h5ad import write
from cellhood.analysis.export.results import results
from cellhood.analysis.jobs.job import NotReadyError, Status, Visitor

_POLL_SECONDS = 0.1


def run(
    explorer: Explorer,
    state: ViewState,
    out: Path,
    show: Callable[[list[Status]], None],
    *,
    inputs: Iterable[Path] = (),
) -> dict[str, str]:
    """Write the results to `out`, and return why each analysis that was skipped was.

    `show` gets the jobs that are awaited, several times a second, and an empty list when none is left.
    """
    require_writable(out, inputs)
    state, adata = settle(state, explorer.dataset)[0], None
    while True:
        space = Space(explorer, state, Visitor("run"))
        if adata is None:
            with suppress(NotReadyError):
                adata = results(space)
        if adata is not None:
            _scan(space.variant(view="residuals", tab="scan"))  # last, or it would hold up the fit in their lane
        awaited = list({status.key: status for status in space.awaited}.values())
        unscanned = {}
        if stopped := next((status for status in awaited if status.state != "running"), None):
            if adata is None:
                raise InputError(f"{stopped.title} {stopped.state}. {stopped.detail}")
            awaited, unscanned = [], {"scan": stopped.detail}  # the file does not need it
        show(awaited)
        if adata is not None and not awaited:
            write(adata, out)
            return adata.uns["cellhood"]["skipped"] | unscanned
        time.sleep(_POLL_SECONDS)


def require_writable(out: Path, inputs: Iterable[Path]) -> None:
    """Cheap enough to call before the inputs are read."""
    if out.is_dir() or not out.parent.is_dir():
        raise InputError(f"No file can be written at {out}; name a file in a folder that exists.")
    if out.exists():
        for given in inputs:
            if given.exists() and (out.samefile(given) or out.resolve().is_relative_to(given.resolve())):
                raise InputError(f"{out} is one of the input files, which are never overwritten; choose another name.")


def _scan(space: Space) -> None:
    """Only for the cache."""
    with suppress(InputError):
        space.meanwhile(lambda: smoothing.scan(space, space.within_reach(space.state.k)[0]))
