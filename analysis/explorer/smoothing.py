"""The results behind the Smooth and Residuals views."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from cellhood.analysis.arrays import Floats, Integers, fingerprint
from cellhood.analysis.counts import level
from cellhood.analysis.errors import InputError
from cellhood.analysis.explorer import choices, workers
from cellhood.analysis.explorer.space import Coordinates, Space
from cellhood.analysis.explorer.state import MAX_K, MAX_PCS, STORED
from cellhood.analysis.gene_counts import counts_of
from cellhood.analysis.neighbours.table import Neighbours
from cellhood.analysis.smoothing import tuning
from cellhood.analysis.smoothing.correlation import Correlation, correlate
from cellhood.analysis.smoothing.residuals import LeaveOneOut, Residuals
from cellhood.analysis.smoothing.scan import Scan
from cellhood.analysis.smoothing.smoothers import Method, Smoother, reach
from cellhood.analysis.smoothing.thinning import HalfSpace, held_counts, thin_gene

_LEAST_DETECTED = 10
_GALLERY_AT_FIRST = 6


@dataclass(frozen=True)
class Expression:
    """One gene, or the sum of a list, in the cells of a space."""

    name: str
    counts: Floats
    totals: Floats
    # Smoothers' sums of the totals, shared by all genes that have these totals.
    pooled: WeakKeyDictionary[Smoother, Floats] = field(default_factory=WeakKeyDictionary)

    @cached_property
    def raw(self) -> Floats:
        return level(self.counts, self.totals)

    def smoothed(self, by: Smoother) -> Floats:
        if by not in self.pooled:
            self.pooled[by] = by.sums(self.totals)
        return by(self.counts, self.totals, self.pooled[by])

    @cached_property
    def key(self) -> str:
        return fingerprint(self.counts, self.totals)


@dataclass(frozen=True)
class ScoreCurve:
    steps: tuple[int, ...]
    scores: Floats
    current: int

    @property
    def best(self) -> int:
        return self.steps[int(self.scores.argmax())]

    @property
    def relative(self) -> Floats:
        return self.scores - self.scores[self.steps.index(self.current)]


def expression(space: Space, genes: tuple[str, ...] | None = None, *, thin: float = 1) -> Expression:
    genes = genes or space.state.gene
    matrix, positions, totals = space.dataset.counts, space.dataset.positions(genes), space.totals
    counts = space.remember(("counts", space.counts_key, positions), lambda: space.of(counts_of(matrix, positions)))
    if thin < 1:
        return Expression(_name(genes), *thin_gene(counts, totals, thin, seed=positions[0]))
    return Expression(_name(genes), counts, totals, space.remember(("pooled", space.counts_key), WeakKeyDictionary))


def stored_values(space: Space) -> tuple[str, Floats]:
    """The name and the values of the gene in a file that has no counts."""
    genes = space.state.gene
    return _name(genes), counts_of(space.dataset.matrix, space.dataset.positions(genes))[space.cells]


def where_measured(space: Space) -> Expression:
    """The gene's counts, which are NaN in the cells of samples that do not list it."""
    dataset, genes = space.dataset, space.state.gene
    positions = [dataset.genes.require(gene) for gene in genes]
    counts = counts_of(dataset.listed, positions)[space.cells]
    if (coverage := space.explorer.dataset.coverage) is not None:
        counts[~coverage.measured_cells(positions)[space.cells]] = np.nan
    return Expression(_name(genes), counts, space.totals)


def smoother(space: Space, method: Method) -> tuple[Smoother, list[str]]:
    """With a note if the cells are too few for it."""
    n_others, notes = space.within_reach(reach(method, space.state.k, space.state.width))
    return _smoother(space, method, n_others, space.points() if n_others else None), notes


def correlation(space: Space) -> Correlation:
    state, first, second = space.state, expression(space), expression(space, (versus(space),))
    counts, totals = thin_gene(np.array([first.counts, second.counts]), first.totals, state.thin)
    smooth = smoother(space, state.method)[0]
    key = ("pair", fingerprint(counts, totals), space.points().key, state.method, state.k, state.width)
    return space.inline_if_few(
        "Simulating unrelated genes", key, lambda: correlate(counts[0], counts[1], totals, smooth)
    )


def judged(space: Space, *, thin: float = 1) -> tuple[Expression, Coordinates]:
    """The counts to check, and the coordinates that choose their neighbours, as the holdout has them."""
    gene, positions = expression(space, thin=thin), space.dataset.positions(space.state.gene)
    if space.state.holdout == "gene":
        found = space.principal(space.components(positions), positions)
        return gene, replace(found, origin=f"{found.origin} without {gene.name}")
    if space.state.holdout == "half":
        function = "smoothing.thinning:half_space"
        half = space.run(
            "Preprocessing half of the counts", function, HalfSpace, space.counts_key, lambda: (space.counts(),)
        )
        counts = space.inline_if_few(
            "Splitting the gene's counts",
            ("held", space.counts_key, positions),
            lambda: held_counts(lambda gene: space.of(counts_of(space.dataset.counts, [gene])), positions),
        )
        origin = "the PCA of one half of the counts; the other half is checked"
        held = Expression(gene.name, *thin_gene(counts, half.held_totals, thin, seed=positions[0]))
        return held, Coordinates(f"{space.counts_key} half", half.scores, origin)
    return gene, space.coordinates()


def chooses_own_neighbours(space: Space) -> bool:
    """Whether the gene is known to be among those that the coordinates were made from."""
    if space.state.holdout or space.name not in (choices.PCS, STORED + "X_pca"):
        return False
    variable = space.components().genes if space.name == choices.PCS else space.dataset.marked_variable
    return variable is not None and bool(np.isin(space.dataset.positions(space.state.gene), variable).any())


def residuals(space: Space, gene: Expression, points: Coordinates, k: int) -> tuple[str, Residuals]:
    """With a key that identifies them."""
    model, dispersion = space.state.model, space.state.dispersion
    key = fingerprint("residuals", gene.key, points.key, k, model, dispersion)

    def compute() -> Residuals:
        check = LeaveOneOut.build(_smoother(space, "pooled", k, points).weights, gene.totals)
        return check.residuals(gene.counts, model=model, dispersion=dispersion)

    return key, space.remember(key, compute)


def scan(space: Space, k: int) -> Scan:
    points = space.points()
    others = _smoother(space, "pooled", k, points).weights
    return space.run(
        "Scanning all genes",
        "smoothing.scan:scan_genes",
        Scan,
        fingerprint(space.counts_key, points.key, k),
        lambda: (space.counts(), others, space.totals),
        workers.SLOW,
        model=space.state.model,
        dispersion=space.state.dispersion,
    )


def k_steps(space: Space, k: int) -> tuple[int, ...]:
    return tuning.steps_with(tuning.K_STEPS, k, min(MAX_K, space.n_cells - 1, space.most_neighbours))


def pc_steps(space: Space, whole: Coordinates) -> tuple[int, ...]:
    return tuning.steps_with(tuning.PC_STEPS, space.state.n_pcs, min(MAX_PCS, whole.scores.shape[1]))


def scores_by_k(space: Space, gene: Expression, points: Coordinates, k: int) -> ScoreCurve:
    steps = k_steps(space, k)
    indices = space.neighbours(steps[-1], points).indices
    source, function = fingerprint(gene.key, points.key), "smoothing.tuning:score_sizes"
    found = space.run(
        "Scoring each k", function, tuning.Scores, source, lambda: (gene.counts, gene.totals, indices), steps=steps
    )
    return ScoreCurve(steps, found.values, k)


def scores_by_pcs(space: Space, gene: Expression, whole: Coordinates, k: int) -> ScoreCurve:
    """The neighbours in each number of PCs are a job of their own, since they serve every gene."""
    steps = pc_steps(space, whole)
    title = "Scoring each number of PCs"
    if len(steps) * k > 3 * space.most_neighbours:  # these tables have no distances, so they take a third
        raise InputError(
            f"Scoring each number of PCs needs too much memory at k = {k}; lower k, or choose fewer cells."
        )
    search = space.job(
        title,
        "smoothing.tuning:neighbours_of_each",
        tuning.Tables,
        fingerprint(whole.key, steps),
        lambda: ([whole.leading(step).scores for step in steps],),
        k=k,
    )
    tables, source = space.result(search).indices, fingerprint(gene.key, search.key)
    function = "smoothing.tuning:score_tables"
    found = space.run(title, function, tuning.Scores, source, lambda: (gene.counts, gene.totals, tables))
    return ScoreCurve(steps, found.values, min(space.state.n_pcs, steps[-1]))


def gallery_genes(space: Space) -> list[str]:
    dataset = space.dataset
    suggested = [dataset.genes.labels[gene] for gene in dataset.suggested_genes[:_GALLERY_AT_FIRST]]
    return list(space.state.pins or suggested or space.state.gene[:1])


def versus(space: Space) -> str:
    state, labels = space.state, space.dataset.genes.labels
    others = (labels[gene] for gene in [*space.dataset.suggested_genes, *range(len(labels))])
    return state.versus or next((name for name in others if name not in state.gene), state.gene[0])


def suggested_genes(space: Space, limit: int) -> list[str]:
    """Empty while the job behind the chosen kind is still running."""
    dataset, kind = space.dataset, space.state.suggest
    ranked: Integers | list[int] = dataset.suggested_genes
    if kind == "variable":
        components = space.meanwhile(space.components)
        detected = space.remember(
            ("detected", space.counts_key), lambda: sparse.csr_matrix(space.counts()).getnnz(axis=0)
        )
        ranked = components.genes[detected[components.genes] >= _LEAST_DETECTED] if components else []
    elif kind == "gain":
        # At the usual settings, so that moving a slider does not start the scan again.
        usual = space.variant(model="predictive", dispersion=None)
        scanned = space.meanwhile(lambda: scan(usual, space.within_reach(30)[0]))
        ranked = np.argsort(-scanned.gain) if scanned else []
    return [dataset.genes.labels[gene] for gene in ranked[:limit]]


def _name(genes: tuple[str, ...]) -> str:
    return " + ".join(genes) if len(genes) <= 3 else f"{genes[0]} + {len(genes) - 1} more"


def _smoother(space: Space, method: Method, n_others: int, points: Coordinates | None) -> Smoother:
    def build() -> Smoother:
        found = space.neighbours(n_others, points) if points else Neighbours.none(space.n_cells)
        return Smoother.build(method, found)

    return space.remember(("smoother", points.key if points else space.n_cells, method, n_others), build)
