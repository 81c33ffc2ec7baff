"""The library.

Each call has a process of its own, and starts from counts with their PCs. A cold call on one gene searches the
neighbours, which the library then remembers. "A patchy gene" is detected in about 30% of the cells, and "the commonest
gene" in the most. At ten times the cells, the target for a warm call on genes is twelve times the time.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import SimpleNamespace

import anndata
import numpy as np

import cellhood as ch
from benchmarks.harness import inputs
from benchmarks.harness.bench import Bench
from benchmarks.harness.child import Steps, timed
from benchmarks.harness.inputs import Cells, gene_detected_in
from benchmarks.harness.results import Row

_GROWTH = 12
_FEWEST_IN_BATCHES = 3000  # or no cluster has enough cells of each batch for kBET


@dataclass(frozen=True)
class Call:
    work: Callable[[SimpleNamespace], object]
    scope: str = "medium"  # which inputs it gets without --thorough; see _inputs
    within: float | None = None  # the target at the medium size, or at the small one if that is its scope
    before: Callable[[anndata.AnnData], object] | None = None
    warm_runs: int = 1


def _layout(layout: str, use_tree: bool) -> Call:
    return Call(
        lambda g: ch.draw_graph(g.adata, layout=layout, use_tree=use_tree),
        within=10,
        before=ch.fit_hierarchy,
        warm_runs=0,
    )


def _integration(method: str, scope: str = "medium", column: str = "condition") -> Call:
    return Call(lambda g: ch.integrate(g.adata, column, method=method), scope, warm_runs=0)


CALLS = {
    "`smooth`, a patchy gene": Call(lambda g: ch.smooth(g.adata, g.patchy), "large", 0.005, warm_runs=20),
    "`residuals`, a patchy gene": Call(lambda g: ch.residuals(g.adata, g.patchy), "medium", 0.03, warm_runs=10),
    "`residuals`, the commonest gene": Call(lambda g: ch.residuals(g.adata, g.commonest), "all", 0.03, warm_runs=10),
    "`scan`, 100 variable genes": Call(lambda g: ch.scan(g.adata, g.variable[:: len(g.variable) // 100][:100]), "all"),
    "`scan`, 2,000 variable genes": Call(lambda g: ch.scan(g.adata, g.variable), within=10, warm_runs=0),
    "`difference`, in a given space": Call(
        lambda g: ch.difference(g.adata, g.patchy, condition="condition", use_rep="X_pca"), "large", warm_runs=3
    ),
    "`rank_differences`": Call(lambda g: ch.rank_differences(g.adata, condition="condition")),
    "`loo_score`": Call(lambda g: ch.loo_score(g.adata, g.patchy)),
    "`correlation`": Call(lambda g: ch.correlation(g.adata, g.patchy, g.commonest)),
    "`quality`": Call(lambda g: ch.quality(g.adata), "large"),
    "`integrate`, anchors over the batches": _integration("anchors", "batches", "batch"),
    "`integrate`, CCA": _integration("cca"),
    "`integrate`, Harmony over the batches": _integration("harmony", "batches", "batch"),
    "`kbet_per_cluster`": Call(lambda g: ch.kbet_per_cluster(g.adata, "batch", "cell_type"), "batches"),
    "`batch_silhouette`": Call(lambda g: ch.batch_silhouette(g.adata, "batch")),
    "`pc_regression`": Call(lambda g: ch.pc_regression(g.adata, "batch"), "large"),
    "`lisi`": Call(lambda g: ch.lisi(g.adata, "batch")),
    "`leiden_clusters`": Call(lambda g: ch.leiden_clusters(g.adata)),
    "`cell_affinity`": Call(lambda g: ch.cell_affinity(g.adata), before=ch.fit_hierarchy),
    "`sample_hierarchy`": Call(lambda g: ch.sample_hierarchy(g.adata), "small", 30, ch.fit_hierarchy, warm_runs=0),
    "`draw_graph`, SFDP from the tree": _layout("sfdp", True),
    "`draw_graph`, Fruchterman-Reingold": _layout("fr", False),
}


def own(name: str, counts: str, components: str) -> Steps:
    call, adata, stored = CALLS[name], anndata.read_h5ad(counts), np.load(components)
    adata.obsm["X_pca"], adata.var["highly_variable"] = stored["points"], stored["is_variable"]
    genes = {"patchy": gene_detected_in(adata, 0.3), "commonest": gene_detected_in(adata, 1)}
    given = SimpleNamespace(adata=adata, variable=list(adata.var_names[stored["is_variable"]]), **genes)
    if call.before:
        call.before(adata)

    def work() -> None:
        call.work(given)

    return {"call": timed(work, 1 + call.warm_runs)}


def _inputs(bench: Bench, call: Call) -> list[Cells]:
    plan = bench.plan
    if plan.is_thorough and call.scope != "small":
        return [
            *bench.blood(plan.small, plan.medium, plan.large),
            *bench.untuned("many", "unbalanced", "deep", "continuum"),
        ]
    return {
        "small": bench.blood(plan.small),
        "medium": bench.blood(plan.medium),
        "batches": [
            *bench.blood(plan.medium),
            *bench.untuned("many", "unbalanced", size=max(plan.medium, _FEWEST_IN_BATCHES)),
        ],
        "large": bench.blood(plan.medium, plan.large),
        "all": [*bench.usual(plan.medium, plan.large), *bench.untuned("deep", "continuum")],
    }[call.scope]


def rows(bench: Bench) -> Iterator[Row]:
    for name, call in CALLS.items():
        scaled = None
        for cells in _inputs(bench, call):
            given = {"counts": bench.counts(cells), "components": bench.derived(cells, inputs.components)}
            timing = bench.measure(own, name=name, **given)["call"]
            within = call.within if bench.is_medium(cells) or call.scope == "small" else None
            if cells.kind == "blood" and bench.is_large(cells):
                within = scaled
            if cells.kind == "blood" or not call.warm_runs:
                yield Row(f"{name}, {cells}, cold", timing.cold, within=None if call.warm_runs else within)
            if call.warm_runs:
                yield Row(f"{name}, {cells}, warm", timing.warm, within=within)
                grows = name.startswith(("`smooth", "`residuals", "`scan"))
                if grows and cells.kind == "blood" and bench.is_medium(cells) and not timing.problem:
                    scaled = _GROWTH * timing.warm.median
