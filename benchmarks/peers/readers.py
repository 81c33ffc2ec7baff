"""anndata's, scanpy's and pandas' readers."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from benchmarks.harness.child import Steps, timed


def timed_reading(read: Callable[[], Any], runs: int) -> Steps:
    """`read` gives cells x genes, which are summed outside the timing."""
    latest = []
    step = timed(lambda: latest.clear() or latest.append(read()), runs)
    return {"read": step | {"shape": latest[0].shape, "total": latest[0].sum(axis=1).sum(dtype=np.float64)}}


def read(file: str, runs: int, package: str) -> Steps:
    module = import_module(package)
    reader = {
        "anndata": lambda: module.read_h5ad(file).X,
        "scanpy": lambda: module.read_10x_mtx(file).X,
        "pandas": lambda: module.read_csv(file, index_col=0).to_numpy().T,
    }[package]
    return timed_reading(reader, runs)
