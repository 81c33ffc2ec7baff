"""Jobs for testing the job layer. They live in a module so that a spawned worker can import them."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cellhood.analysis.errors import InputError


@dataclass(frozen=True)
class Toy:
    values: np.ndarray
    process: int


def _log_run(folder):
    with (Path(folder) / "runs").open("a") as log:
        log.write(f"{os.getpid()}\n")


def double(folder, *, value, progress):
    _log_run(folder)
    return Toy(np.array([2 * value]), os.getpid())


def until_released(folder, *, value, progress):
    _log_run(folder)
    while not (Path(folder) / "release").exists():
        progress("Holding", 0.25)
        time.sleep(0.01)
    return Toy(np.array([value]), os.getpid())


def deaf(folder, *, value, progress):
    progress("Not listening", None)
    _log_run(folder)
    time.sleep(300)


def die(folder, *, value, progress):
    """Kills its process on each of the first `value` runs."""
    _log_run(folder)
    if len((Path(folder) / "runs").read_text().split()) <= value:
        os._exit(1)
    return Toy(np.array([value]), os.getpid())


def refuse(folder, *, value, progress):
    raise InputError("That will not do; try another.")


def crash(folder, *, value, progress):
    _log_run(folder)
    raise KeyError(value)
