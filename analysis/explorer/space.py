"""A subset of the cells with its coordinates, neighbours and map."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cellhood.analysis.arrays import Floats, Integers, fingerprint
from cellhood.analysis.batch.curve import MixingCurve
from cellhood.analysis.errors import InputError
from cellhood.analysis.explorer import tasks, workers
from cellhood.analysis.explorer.columns import BATCH_NAMES, Groups, named_like
from cellhood.analysis.explorer.dataset import Dataset
from cellhood.analysis.explorer.explorer import Explorer
from cellhood.analysis.explorer.state import MAX_K, STORED, ViewState
from cellhood.analysis.hierarchy.tree import GRAPH_K, Tree
from cellhood.analysis.jobs.job import Job, NotReadyError, Result, Status, Visitor
from cellhood.analysis.neighbours import table
from cellhood.analysis.neighbours.table import N_PCS, Neighbours, as_points
from cellhood.analysis.preprocessing.result import Components, require_enough_cells
from cellhood.analysis.smoothing.residuals import LeaveOneOut, Residuals
from cellhood.analysis.smoothing.smoothers import Method, Smoother

UMAP, PCS = "umap", "pcs"
_WIDEST = 2 * MAX_K  # what the shifted tricube needs at the largest k
# An approximate search slows sharply with its width, so it starts with what the default k needs.
_WIDEST_AT_FIRST = 60
_PREFETCH_LIMIT = 20_000


def map_choices(dataset: Dataset) -> dict[str, str]:
    stored = {STORED + name: f"{name} (stored)" for name in dataset.embeddings}
    return {UMAP: "UMAP", PCS: "First two components", **stored}


def space_choices(dataset: Dataset) -> dict[str, str]:
    """Flat embeddings are for display; they serve as a space only where nothing else does."""
    wide = [name for name, array in dataset.embeddings.items() if array.shape[1] > 3]
    names = wide if wide or dataset.has_counts else list(dataset.embeddings)
    computed = {PCS: "PCs of these cells"} if dataset.has_counts else {}
    return computed | {STORED + name: f"{name} (stored)" for name in names}


@dataclass(frozen=True)
class Map:
    key: str
    name: str
    positions: Floats
    awaited: Status | None = None  # the job of the map that this one stands in for


class Space:
    """One request's view of the data. Whatever needs a job raises `NotReadyError` until it is there."""

    def __init__(self, explorer: Explorer, state: ViewState, visitor: Visitor) -> None:
        self.dataset = explorer.dataset
        self._explorer, self._visitor, self._chosen_batch = explorer, visitor, state.batch
        self.cells, self._cells_key = explorer.remember(("cells", state.cells), lambda: self._choose(state.cells))
        self.n_cells = len(self.cells)
        self.is_subset = self.n_cells < self.dataset.n_cells
        self.space_name = state.space or self._default_space()
        self.map_name = state.map or self._default_map()
        self._stored = self.space_name.removeprefix(STORED) if self.space_name != PCS else None
        origin = self.dataset.embedding_keys[self._stored] if self._stored else self.dataset.counts_key
        self._key = fingerprint(origin, self._cells_key)

    @cached_property
    def totals(self) -> Floats:
        return self.dataset.totals[self.cells]

    @cached_property
    def annotation(self) -> Groups | None:
        return self.dataset.annotation and self.dataset.annotation.of(self.cells)

    @cached_property
    def batch_name(self) -> str:
        """The chosen batch column, or the likeliest one that divides these cells."""
        if self._chosen_batch:
            return self._chosen_batch
        columns = (column.of(self.cells) for column in self.dataset.groupings.values())
        likeliest = self._explorer.remember(("batch", self._cells_key), lambda: named_like(BATCH_NAMES, columns))
        return likeliest.name if likeliest else ""

    def summary_columns(self) -> list[Groups]:
        """The columns that say most about a cell: its type and its batch."""
        names = dict.fromkeys([self.annotation.name if self.annotation else "", self.batch_name])
        return [self.dataset.groupings[name].of(self.cells) for name in names if name]

    def within_reach(self, n_others: int) -> tuple[int, list[str]]:
        """As many of `n_others` neighbours as a cell has here, and a note if that is fewer."""
        most = self.n_cells - 1
        return min(n_others, most), [f"With so few cells, each has only {most} neighbours."] * (n_others > most)

    def gene_counts(self, gene: str) -> Floats:
        return self.dataset.gene_counts(self.dataset.genes.require(gene))[self.cells]

    def points(self) -> Floats:
        return self._explorer.remember(("points", self._key), self._points)

    def map(self) -> Map:
        if self.map_name.startswith(STORED):
            name = self.map_name.removeprefix(STORED)
            key = fingerprint(self.dataset.embedding_keys[name], self._cells_key)
            return Map(key, f"{name}, stored", self.dataset.embeddings[name][self.cells, :2])
        points, awaited = self.points(), None
        if self.map_name == UMAP:
            job = self._job("Computing the UMAP", workers.MAP, tasks.umap, tasks.Layout, lambda: (points,))
            try:
                return Map(job.key, "UMAP", self._result(job).positions)
            except NotReadyError as error:
                awaited = error.status
        name = f"{self._stored} 1 and 2" if self._stored else "PC 1 and 2"
        return Map(self._key, name, points[:, :2], awaited)

    def neighbours(self, n_others: int) -> Neighbours:
        points = self.points()
        narrow = self.n_cells > table.EXACT_LIMIT and n_others <= _WIDEST_AT_FIRST
        width = min(_WIDEST_AT_FIRST if narrow else _WIDEST, self.n_cells - 1)
        job = self._job(
            "Finding neighbours", workers.SPACE, tasks.neighbours, Neighbours, lambda: (points,), n_others=width
        )
        return self._result(job).first(n_others)

    def smoother(self, method: Method, n_others: int) -> Smoother:
        key = "smoother", self._key, method, n_others
        return self._explorer.remember(key, lambda: Smoother.build(method, self.neighbours(n_others), self.totals))

    def residuals(self, gene: str, k: int, dispersion: float | None) -> Residuals:
        counts, remember = self.gene_counts(gene), self._explorer.remember
        check = remember(("leave one out", self._key, k), lambda: LeaveOneOut.build(self.neighbours(k), self.totals))
        key = "residuals", self._key, gene, k, dispersion
        return remember(key, lambda: check.residuals(counts, dispersion=dispersion))

    def mixing(self, labelled: Integers, codes: Integers, sizes: tuple[int, ...]) -> MixingCurve:
        """kBET's counts among the `labelled` cells, whose batches are `codes`."""
        points = self.points()
        job = Job(
            "Testing neighbourhoods",
            workers.SPACE,
            tasks.mixing,
            MixingCurve,
            fingerprint(self._key, labelled, codes),
            lambda: (points[labelled], codes),
            {"sizes": sizes},
        )
        return self._result(job)

    def tree(self) -> Tree:
        return self._result(self._tree_job())

    def prefetch(self) -> None:
        """Use idle time for what the user is likely to open next."""
        self._explorer.warm_up_rest()
        if not self.is_subset and self.n_cells <= _PREFETCH_LIMIT:
            with suppress(NotReadyError, InputError):
                if (job := self._tree_job()).key not in self._visitor.cancelled:
                    self._explorer.jobs.prefetch(job)

    def describe(self) -> list[str]:
        """Where the neighbours come from."""
        n_dimensions = self.points().shape[1]
        found = f"{'Neighbours' if self.n_cells <= table.EXACT_LIMIT else 'Approximate neighbours'} are found in"
        if self._stored:
            return [f"{found} the first {n_dimensions} columns of the stored {self._stored}."]
        components = self._components()
        return [
            f"{found} {n_dimensions} PCs of {len(components.genes):,} variable genes, "
            f"computed on these {self.n_cells:,} cells.",
            *components.notes,
        ]

    def _choose(self, tokens: tuple[str, ...]) -> tuple[Integers, str]:
        cells = self.dataset.cells_in(tokens)
        return cells, fingerprint(cells)

    def _default_space(self) -> str:
        choices = space_choices(self.dataset)
        stored = STORED + "X_pca"
        if stored in choices and not (self.is_subset and PCS in choices):
            return stored
        return next(iter(choices))

    def _default_map(self) -> str:
        """A stored map belongs to all the cells; a subset gets its own."""
        flat = [name for name, array in self.dataset.embeddings.items() if array.shape[1] <= 3]
        flat.sort(key=lambda name: (name != "X_umap", "umap" not in name.lower(), "tsne" not in name.lower()))
        return STORED + flat[0] if flat and not self.is_subset else UMAP

    def _points(self) -> Floats:
        require_enough_cells(self.n_cells)
        if self._stored:
            return as_points(self.dataset.embeddings[self._stored][self.cells, :N_PCS])
        return as_points(self._components().scores[:, :N_PCS])

    def _components(self) -> Components:
        def counts() -> tuple[Any]:
            return (self.dataset.counts[self.cells] if self.is_subset else self.dataset.counts,)

        return self._result(self._job("Preprocessing", workers.SPACE, tasks.components, Components, counts))

    def _tree_job(self) -> Job[Tree]:
        neighbours = self.neighbours(GRAPH_K - 1)
        return self._job(
            "Fitting the hierarchy", workers.HIERARCHY, tasks.hierarchy, Tree, lambda: (neighbours.matrix(),)
        )

    def _job(
        self,
        title: str,
        lane: str,
        function: Callable[..., Result],
        result_type: type[Result],
        data: Callable[[], tuple[Any, ...]],
        **options: Any,
    ) -> Job[Result]:
        return Job(title, lane, function, result_type, self._key, data, options)

    def _result(self, job: Job[Result]) -> Result:
        return self._explorer.jobs.result(job, self._visitor)
