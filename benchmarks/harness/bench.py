"""What a part measures with: the sizes, the input files, the peers and a process for each measurement."""

import json
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import anndata
import numpy as np

from benchmarks.harness import inputs, processes
from benchmarks.harness.environments import Environment, Peers
from benchmarks.harness.inputs import Cells
from benchmarks.harness.results import Timing

Timings = dict[str, Timing]


class OutOfTimeError(Exception):
    pass


@dataclass(frozen=True)
class Plan:
    small: int = 2_000
    medium: int = 14_000
    named: int = 100_000  # the size that some targets name
    large: int = 140_000
    n_genes: int = 14_000
    n_untuned_genes: int = 4_000
    runs: int = 3
    timeout: float = 900
    is_quick: bool = False
    is_thorough: bool = False


USUAL = Plan()
QUICK = Plan(600, 600, 600, 600, 2_500, 2_500, runs=1, is_quick=True)
THOROUGH = Plan(runs=5, timeout=7_200, is_thorough=True)


@dataclass
class Bench:
    plan: Plan
    peers: Peers
    kept: Path
    scratch: Path
    sources: list[Path]
    deadline: float
    versions: dict[str, str] = field(default_factory=dict)

    def blood(self, *sizes: int) -> list[Cells]:
        return [Cells("blood", size, self.plan.n_genes) for size in dict.fromkeys(sizes)]

    def untuned(self, *kinds: str, size: int | None = None) -> list[Cells]:
        return [Cells(kind, size or self.plan.medium, self.plan.n_untuned_genes) for kind in kinds]

    @cached_property
    def real(self) -> list[Cells]:
        shapes = {source: self._opened(Cells("real", source=source)).shape for source in self.sources}
        return [Cells("real", *shape, source) for source, shape in shapes.items()]

    def usual(self, *sizes: int, needs: str = "") -> list[Cells]:
        """Small simulated cells, these sizes, and the real files that have the column `needs`.

        A small real file takes the place of the small simulated one, for which the budget has no room as well.
        """
        real = [cells for cells in self.real if not needs or needs in self._opened(cells).obs]
        has_small = not self.plan.is_thorough and any(cells.n_cells <= 2 * self.plan.small for cells in real)
        return [*self.blood(*[self.plan.small] * (not has_small), *sizes), *real]

    def is_medium(self, cells: Cells) -> bool:
        return cells.n_cells == self.plan.medium

    def is_large(self, cells: Cells) -> bool:
        return cells.n_cells > 2 * self.plan.medium

    def counts(self, cells: Cells) -> Path:
        if cells.source:
            return self.made(f"{cells.stem}.h5ad", inputs.real_counts, source=cells.source)
        if cells.kind == "blood" and cells.n_cells == self.plan.named < self.plan.large:
            most = self.counts(self.blood(self.plan.large)[0])  # simulating takes a minute at this size
            return self.made(f"{cells.stem}.h5ad", inputs.first_cells, counts=most, n_cells=cells.n_cells)
        shape = {"kind": cells.kind, "n_cells": cells.n_cells, "n_genes": cells.n_genes}
        return self.made(f"{cells.stem}.h5ad", inputs.simulated_counts, **shape)

    def derived(self, cells: Cells, maker: Callable[..., None]) -> Path:
        return self.made(f"{cells.stem}-{maker.__name__}{inputs.SUFFIXES[maker]}", maker, counts=self.counts(cells))

    def made(self, name: str, maker: Callable[..., None], **arguments: Any) -> Path:
        """An input, made on first use. It gets its name only when it is whole."""
        if not (file := self.kept / name).exists():
            print(f"Making {name}", flush=True)
            unfinished = self.kept / f"unfinished-{name}"
            if (outcome := self._child(maker, None, {"out": unfinished, **arguments})[0]).problem:
                raise RuntimeError(f"making {name} {outcome.problem}")
            unfinished.replace(file)
        return file

    def folder(self) -> Path:
        return Path(mkdtemp(dir=self.scratch))

    def timeout(self) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise OutOfTimeError
        return min(self.plan.timeout, left)

    def obstacle(self, peer: Environment) -> Timing | None:
        start = time.monotonic()
        if not (found := self.peers.obstacle(peer)):
            self.versions |= peer.pins
        self.deadline += time.monotonic() - start  # installing is not part of the budget
        return found

    def run(self, command: Sequence[object], **settings: str) -> Timing:
        outcome = processes.run(command, self.timeout(), **settings)
        if outcome.problem:
            self.timeout()  # a process that the budget cut short has not failed
        return outcome

    def measure(self, work: Callable[..., Any], peer: Environment | None = None, **arguments: Any) -> Timings:
        """The steps that `work` times in a new process. If that fails, every step gives the failure."""
        if peer and (obstacle := self.obstacle(peer)):
            return every_step(obstacle)
        outcome, out = self._child(work, peer, arguments)
        if outcome.problem:
            return every_step(outcome)
        steps = defaultdict(dict)
        with np.load(out) as saved:
            for name, value in saved.items():
                step, _, key = name.rpartition(":")
                steps[step][key] = value
        return {
            name: Timing(step.pop("seconds").tolist(), outcome.peak_bytes, "", step) for name, step in steps.items()
        }

    def _child(
        self, work: Callable[..., Any], peer: Environment | None, arguments: dict[str, Any]
    ) -> tuple[Timing, Path]:
        python, out = self.peers.program(peer) if peer else sys.executable, self.folder() / "steps.npz"
        call = f"{work.__module__}:{work.__name__}", json.dumps(arguments, default=str)
        return self.run([python, "-m", "benchmarks.harness.child", *call, out]), out

    def _opened(self, cells: Cells) -> anndata.AnnData:
        return anndata.read_h5ad(self.counts(cells), backed="r")


def every_step(timing: Timing) -> Timings:
    return defaultdict(lambda: timing)


def compared(check: Callable[..., Any], *timings: Timing) -> Any:
    """`check` of their answers, if they all have one."""
    return None if any(timing.problem for timing in timings) else check(*(timing.answer for timing in timings))
