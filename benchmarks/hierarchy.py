"""Time the nested block model beside graph-tool 2.98, and print Markdown tables.

    micromamba create -p PEER -c conda-forge graph-tool-base=2.98
    python benchmarks/hierarchy.py --peer PEER/bin/python DATA.h5ad EDGES.csv.gz

Run it on an idle machine. Every timing is warm, in wall time, and starts from the finished neighbour graph. A CSV file
lists a graph's edges in columns i and j. graph-tool runs in its own interpreter, and takes minutes a seed at 14,000
cells; its time is that of `minimize_nested_blockmodel_dl`, and its length is after 300 more greedy merge-split sweeps.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from report import heading, row, seconds
from scipy import sparse

# cellhood is imported where it is used, since the peer's interpreter runs this file too.
PEER_VERSION = "2.98"
PARTS = ("fit", "large", "marginals", "layouts", "affinity", "recovery")
LARGE = 100_000


def peer_fits(graph: sparse.csr_array, seeds: int) -> dict[str, Any]:
    import graph_tool
    from graph_tool.all import NestedBlockState, minimize_nested_blockmodel_dl

    if not graph_tool.__version__.startswith(PEER_VERSION):
        sys.exit(f"This is graph-tool {graph_tool.__version__}; the comparison needs {PEER_VERSION}.")

    def network_of(matrix: sparse.csr_array) -> Any:
        network = graph_tool.Graph(directed=False)
        network.add_vertex(matrix.shape[0])
        network.add_edge_list(np.transpose(sparse.triu(matrix).nonzero()))
        return network

    # The first fit of a process builds tables.
    minimize_nested_blockmodel_dl(network_of(graph[:700][:, :700]))
    network = network_of(graph)
    times, lengths = [], []
    for seed in range(1, seeds + 1):  # its seed 0 means unseeded
        graph_tool.seed_rng(seed)
        np.random.seed(seed)  # noqa: NPY002
        start = time.perf_counter()
        state = minimize_nested_blockmodel_dl(network)
        times.append(time.perf_counter() - start)
        for _ in range(30):
            state.multiflip_mcmc_sweep(beta=np.inf, niter=10)
        # Only hierarchies that end in one group can be compared.
        rooted = [*state.get_bs(), np.zeros(state.get_bs()[-1].max() + 1, int)]
        lengths.append(NestedBlockState(network, bs=rooted).entropy())
    return {"seconds": times, "lengths": lengths}


def own_fits(graph: sparse.csr_array, seeds: int) -> dict[str, Any]:
    from cellhood.analysis.hierarchy.fit import fit_graph

    times, fits = over_seeds(partial(fit_graph, graph), seeds, partial(fit_graph, graph[:700][:, :700]))
    return {"seconds": times, "lengths": [fit.description_length for fit in fits]}


def watched_fits(graph: sparse.csr_array, seeds: int) -> dict[str, Any]:
    """Also the process's largest memory. The system's own peak would include that of the parent."""
    import psutil

    sizes = []

    def watch() -> None:
        while True:
            sizes.append(psutil.Process().memory_info().rss)
            time.sleep(0.02)

    threading.Thread(target=watch, daemon=True).start()
    return own_fits(graph, seeds) | {"bytes": max(sizes)}


def in_new_process(python: str, work: Callable[..., Any], graph: sparse.csr_array, seeds: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "graph.npz"
        sparse.save_npz(path, graph)
        # graph-tool warns that it cannot draw.
        command = [
            python,
            "-Wignore::RuntimeWarning",
            __file__,
            "--child",
            work.__name__,
            str(path),
            "--seeds",
            str(seeds),
        ]
        return json.loads(
            subprocess.run(command, stdout=subprocess.PIPE, check=True, text=True).stdout.splitlines()[-1]
        )


def over_seeds(work: Callable[..., Any], seeds: int, warm_up: Callable[[], Any]) -> tuple[list[float], list[Any]]:
    warm_up()
    times, results = [], []
    for seed in range(seeds):
        start = time.perf_counter()
        results.append(work(seed=seed))
        times.append(time.perf_counter() - start)
    return times, results


@cache
def graph_of(source: Path | int) -> sparse.csr_array:
    """The default graph of a data file or of so many simulated cells, or a list of edges."""
    import pandas as pd

    import cellhood as ch
    from cellhood.analysis.hierarchy.graphs import simple_graph
    from cellhood.analysis.hierarchy.inputs import cell_graph

    if isinstance(source, Path) and ".csv" in source.suffixes:
        edges = pd.read_csv(source)[["i", "j"]].to_numpy()
        return simple_graph(sparse.coo_array((np.ones(len(edges)), edges.T), (edges.max() + 1,) * 2))
    adata = ch.read(source) if isinstance(source, Path) else ch.simulate(source, seed=7)
    ch.prepare(adata, umap=False)
    return simple_graph(cell_graph(adata)[1])


@cache
def labels_of(source: Path | int) -> np.ndarray:
    from cellhood.analysis.hierarchy.fit import fit_graph

    return fit_graph(graph_of(source)).labels


def title(source: Path | int) -> str:
    name = source.name.split(".")[0] if isinstance(source, Path) else "simulated"
    return f"{name}, {graph_of(source).shape[0]:,} cells"


def compare_fits(sources: list[Path | int], peer: str, seeds: int) -> None:
    print(
        "| Graph | Time | graph-tool's | Faster | Target | Length | graph-tool's | Difference |\n" + "| --- " * 8 + "|"
    )
    for source in sources:
        graph = graph_of(source)
        results = own_fits(graph, seeds), in_new_process(peer, peer_fits, graph, seeds)
        (own_time, peer_time), (own_length, peer_length) = (
            [statistics.median(result[name]) for result in results] for name in ("seconds", "lengths")
        )
        target = "40×" if graph.shape[0] == 14_000 else "20×" if 2_000 <= graph.shape[0] <= 3_500 else ""
        print(
            f"| {title(source)} | {own_time:.3g} s | {peer_time:.3g} s | {peer_time / own_time:.1f}× | {target} "
            f"| {own_length:,.1f} | {peer_length:,.1f} | {own_length / peer_length - 1:+.2%} |",
            flush=True,
        )
    print()


def time_large_fit(cells: int, seeds: int) -> None:
    result = in_new_process(sys.executable, watched_fits, graph_of(cells), seeds)
    target = "90 s and 2 GB" if cells == LARGE else ""
    row(f"Fit: {title(cells)}, in {result['bytes'] / 1e9:.2f} GB", result["seconds"], target)


def time_marginals(source: Path | int, seeds: int) -> None:
    from cellhood.analysis.hierarchy.sampling import sample_posterior

    sample = partial(sample_posterior, graph_of(source), labels_of(source))
    times, posteriors = over_seeds(sample, seeds, partial(sample, n_rounds=20))
    converged = sum(posterior.converged for posterior in posteriors)
    r_hat = statistics.median(posterior.worst_r_hat for posterior in posteriors)
    target = "30 s" if graph_of(source).shape[0] == 2_800 else ""
    row(f"Group marginals: {title(source)} ({converged} of {seeds} converged, R-hat {r_hat:.2f})", times, target)


def time_layouts(cells: int, seeds: int) -> None:
    from cellhood.analysis.layouts.draw import draw_layout
    from cellhood.analysis.layouts.result import LAYOUTS

    for layout, name in LAYOUTS.items():
        for start, labels in (("plain start", None), ("from the tree", labels_of(cells))):
            draw = partial(draw_layout, graph_of(cells), labels, layout=layout)
            times = over_seeds(draw, seeds, partial(draw_layout, sparse.eye_array(50, k=1)))[0]
            row(f"{name}, {start}: {title(cells)}", times, "10 s" if cells == 14_000 else "")


def time_affinity(cells: int, repeats: int) -> None:
    import cellhood as ch
    from cellhood.analysis.hierarchy.affinity import graph_affinity
    from cellhood.analysis.hierarchy.markers import weighted_markers

    weigh = partial(graph_affinity, graph_of(cells), labels_of(cells))
    row(f"Affinity and stability: {title(cells)}", seconds(lambda: weigh().stability(), repeats))
    counts = sparse.csc_array(ch.simulate(cells, n_genes=14_000, seed=7).X)
    weights = weigh().of_group(len(labels_of(cells)) // 2, 0)
    times = seconds(partial(weighted_markers, counts, counts.sum(axis=1), weights), repeats)
    row(f"Weighted markers: {cells:,} cells, 14,000 genes, {counts.nnz / 1e6:.1f} million entries", times)


def is_alike(first: np.ndarray, second: np.ndarray) -> bool:
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))


def check_recovery(seeds: int) -> None:
    from cellhood.analysis.hierarchy.fit import fit_graph

    cells = np.arange(2_400)
    for name, truth, chances in (
        ("Planted hierarchy of 24 groups in 4", [cells // 100, cells // 600, cells * 0], [0.2, 0.02, 0.001]),
        ("Random graph, one group", [cells * 0], [0.008]),
    ):
        chance = np.select([np.equal.outer(level, level) for level in truth], chances)
        graph = sparse.csr_array(np.triu(np.random.default_rng(0).random(chance.shape) < chance, 1))
        times, fits = over_seeds(partial(fit_graph, graph), seeds, partial(fit_graph, graph[:100][:, :100]))
        # A further level may pair equal groups for a fraction of a nat, so only the finest must be the first.
        exact = sum(
            is_alike(fit.labels[0], truth[0]) and all(any(is_alike(a, b) for a in fit.labels) for b in truth)
            for fit in fits
        )
        row(f"{name}: every planted level found by {exact} of {seeds} seeds", times, "recovered")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, help="data sets or edge lists for the part 'fit'")
    parser.add_argument("--peer", help="a Python with graph-tool; the part 'fit' needs it")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--simulated", nargs="*", type=int, default=[2_800, 14_000], help="sizes for the part 'fit'")
    parser.add_argument("--marginals-on", type=Path, help="a data set to use in place of 2,800 simulated cells")
    parser.add_argument("--cells", type=int, help="one size for 'large', 'marginals', 'layouts' and 'affinity'")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        work = {"peer_fits": peer_fits, "watched_fits": watched_fits}[options.child]
        print(json.dumps(work(sparse.load_npz(options.files[0]), options.seeds)))
        return
    if "fit" in options.parts:
        if not options.peer:
            parser.error("the part 'fit' needs --peer")
        compare_fits([*options.files, *options.simulated], options.peer, options.seeds)
    timings = {
        "large": partial(time_large_fit, options.cells or LARGE),
        "marginals": partial(time_marginals, options.marginals_on or options.cells or 2_800),
        "layouts": partial(time_layouts, options.cells or 14_000),
        "affinity": partial(time_affinity, options.cells or 14_000),
        "recovery": check_recovery,
    }
    if chosen := [timing for part, timing in timings.items() if part in options.parts]:
        heading()
        for timing in chosen:
            timing(options.seeds)


if __name__ == "__main__":
    main()
