"""Explore single-cell RNA-seq data by neighbourhood."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cellhood.analysis.batch.entry import kbet as kbet
    from cellhood.analysis.errors import DataWarning as DataWarning
    from cellhood.analysis.errors import InputError as InputError
    from cellhood.analysis.hierarchy.entry import fit_hierarchy as fit_hierarchy
    from cellhood.analysis.preprocessing.entry import prepare as prepare
    from cellhood.analysis.reading import read as read
    from cellhood.analysis.simulation.counts import simulate as simulate
    from cellhood.analysis.simulation.counts import true_rate as true_rate
    from cellhood.analysis.smoothing.entry import residuals as residuals
    from cellhood.analysis.smoothing.entry import smooth as smooth

# Each name loads on first use, so that importing the package and starting the command take no time.
_HOMES = {
    "DataWarning": "errors",
    "InputError": "errors",
    "fit_hierarchy": "hierarchy.entry",
    "kbet": "batch.entry",
    "prepare": "preprocessing.entry",
    "read": "reading",
    "residuals": "smoothing.entry",
    "simulate": "simulation.counts",
    "smooth": "smoothing.entry",
    "true_rate": "simulation.counts",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cellhood' has no attribute {name!r}")
    return getattr(import_module(f"cellhood.analysis.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
