"""The command line.

From the start of the process to its end. The first `cellhood run` has an empty result cache, and the second the cache
that the first filled. The checks are the cells that `inspect` counts and those with results in the written file.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import anndata

from benchmarks.harness.bench import Bench
from benchmarks.harness.processes import joined
from benchmarks.harness.results import Check, Row

_CELLHOOD = (sys.executable, "-m", "cellhood.app")
_START_SECONDS = 0.5


def _has_results(out: Path, n_cells: int) -> Check:
    written = anndata.read_h5ad(out, backed="r")
    placed = int(written.obs["nsbm_level_0"].notna().sum()) if "nsbm_level_0" in written.obs else 0
    skipped = list(written.uns["cellhood"]["skipped"])
    written.file.close()
    return Check(f"{placed:,} cells in the hierarchy; skipped: {', '.join(skipped) or 'nothing'}", placed == n_cells)


def rows(bench: Bench) -> Iterator[Row]:
    plan = bench.plan
    for what, command in (
        ("`import cellhood`", [sys.executable, "-c", "import cellhood"]),
        ("`cellhood --help`", [*_CELLHOOD, "--help"]),
    ):
        yield Row(what, joined([bench.run(command) for _ in range(2 * plan.runs)]), within=_START_SECONDS)
    for cells in bench.usual(plan.medium, plan.large):
        file, folder = cells.source or bench.counts(cells), bench.folder()
        timing, check = joined([bench.run([*_CELLHOOD, "inspect", file, "--json"]) for _ in range(plan.runs)]), None
        if not timing.problem:
            printed = timing.answer["printed"]
            n_cells = json.JSONDecoder().raw_decode(printed, printed.index("{"))[0]["n_cells"]
            # A real file may also hold empty cells, which only the analyses drop.
            check = Check(f"{n_cells:,} cells", n_cells >= cells.n_cells if cells.source else n_cells == cells.n_cells)
        yield Row(f"`cellhood inspect`, {cells}", timing, check=check)
        out = folder / "out.h5ad"
        command = [*_CELLHOOD, "run", file, "-o", out, "--cache-dir", folder / "cache", "--data-dir", folder / "data"]
        for cache in ("empty", "filled"):
            out.unlink(missing_ok=True)
            timing = bench.run(command)
            check = None if timing.problem else _has_results(out, cells.n_cells)
            yield Row(f"`cellhood run`, {cells}, {cache} cache", timing, check=check)
