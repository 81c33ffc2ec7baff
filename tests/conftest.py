import os
from pathlib import Path

import pytest
from hypothesis import settings

import cellhood as ch

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def unavailable():
    """Skip for want of something outside the project, or fail where everything must run."""

    def stop(reason):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)

    return stop


@pytest.fixture(scope="session")
def shared(unavailable):
    """The folder of real data and reference values, read in place."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "reference").is_dir():
        unavailable("needs the real data and reference values in ../shared")
    return folder


@pytest.fixture(scope="session")
def _simulated():
    adata = ch.simulate(600, n_genes=500, seed=1)
    ch.prepare(adata, umap=False)
    return adata


@pytest.fixture
def simulated(_simulated):
    """600 simulated cells with their PCs, to change at will."""
    return _simulated.copy()
