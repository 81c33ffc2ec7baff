"""One open file, in the form that answers the page fastest."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from anndata import AnnData
from scipy import sparse

from cellhood.analysis.arrays import Floats, Integers, fingerprint
from cellhood.analysis.counts import NO_COUNTS, as_counts, cell_totals, counts_fingerprint, empty_cells_note
from cellhood.analysis.errors import InputError
from cellhood.analysis.explorer.columns import (
    CELL_TYPE_NAMES,
    MOST_LISTED_GROUPS,
    Groups,
    Measure,
    as_column,
    named_like,
)
from cellhood.analysis.genes import GeneIndex
from cellhood.analysis.hierarchy.stored import level_columns
from cellhood.analysis.preprocessing.result import require_enough_cells
from cellhood.analysis.simulation.counts import summed_true_rates

_BLOOD_MARKERS = ("CD3D", "CD79A", "GNLY", "CD14", "FCGR3A", "PPBP", "ISG15")
_SUGGESTIONS = 7
_NOT_COORDINATES = ("true_factors", "CA_", "CM_")  # the simulated truth; the block model's affinities and marginals


@dataclass(frozen=True)
class Origin:
    """How a script would read the same data: the bundled cells, an example, files by name, or else from memory."""

    is_bundled: bool = False
    example: str = ""
    files: tuple[str, ...] = ()  # without their folders, which visitors should not learn
    metadata: str = ""
    options: dict[str, str] = field(default_factory=dict)


class Dataset:
    """Read-only once built, so that every visitor can share it. Cells without counts are left out."""

    def __init__(self, adata: AnnData, name: str, origin: Origin | None = None) -> None:
        found = adata.uns.get("cellhood", {})
        self.name, self.origin = name, origin or Origin()
        self.annotated: tuple[str, ...] = ()  # the columns that were made on the page
        self.simulated = bool(found.get("simulated", False))
        self.genes = GeneIndex(adata.var)
        self.genes_key = fingerprint(self.genes.names)
        self.notes: list[str] = []
        self.counts_key = ""
        self.totals: Floats = np.ones(adata.n_obs)
        kept = np.arange(adata.n_obs)
        place = found.get("counts", "X")
        self.has_counts = bool(place)
        if self.has_counts:
            counts = as_counts(adata.X)
            totals = cell_totals(counts)
            kept = np.flatnonzero(totals)
            if len(kept) < adata.n_obs:
                counts = counts[kept]
                self.notes.append(empty_cells_note(totals > 0))
            if place != "X":
                self.notes.append(f"Counts come from {place}.")
            self.by_gene, self.counts_key, self.totals = counts.tocsc(), counts_fingerprint(counts), totals[kept]
        else:
            self.by_gene = sparse.csc_array(adata.shape if adata.X is None else adata.X, dtype=np.float32)
        require_enough_cells(len(kept))

        self.obs, self.var = adata.obs.iloc[kept], adata.var
        self.cell_names = self.obs.index
        self.columns: dict[str, Groups | Measure] = {
            str(column): as_column(str(column), series.iloc[kept]) for column, series in adata.obs.items()
        }
        arrays = {key: np.asarray(value) for key, value in adata.obsm.items() if not key.startswith(_NOT_COORDINATES)}
        self.embeddings: dict[str, Floats] = {
            key: array[kept]
            for key, array in arrays.items()
            if array.ndim == 2 and array.shape[1] >= 2 and array.dtype.kind in "iuf"
        }
        self.embedding_keys = {key: fingerprint(array) for key, array in self.embeddings.items()}
        has_truth = "true_factors" in adata.obsm and "true_loadings" in adata.varm
        self._truth = (adata.obsm["true_factors"][kept], adata.varm["true_loadings"]) if has_truth else None
        self.has_truth = has_truth
        marked = adata.var.get("highly_variable")
        self.marked_variable = None if marked is None else np.flatnonzero(marked.eq(True).fillna(False))
        self.stored_levels = adata.obs[list(level_columns(adata.obs).values())].iloc[kept]
        if not self.has_counts and not self.embeddings:
            raise InputError(NO_COUNTS)

    @property
    def n_cells(self) -> int:
        return len(self.cell_names)

    @property
    def counts(self) -> sparse.csc_array:
        """`by_gene`, for whatever is valid only on raw counts."""
        if not self.has_counts:
            raise InputError(NO_COUNTS)
        return self.by_gene

    def positions(self, genes: tuple[str, ...]) -> tuple[int, ...]:
        return tuple(map(self.genes.require, genes))

    def true_rates(self, genes: tuple[int, ...]) -> Floats:
        if self._truth is None:
            raise InputError("Only simulated data have true rates; choose another map.")
        return summed_true_rates(self._truth[0], self._truth[1][list(genes)])

    @cached_property
    def detected(self) -> Integers:
        """For each gene, the number of cells that have it."""
        return np.diff(self.counts.indptr)

    @cached_property
    def groupings(self) -> dict[str, Groups]:
        """The columns with few enough groups to list."""
        grouped = (column for column in self.columns.values() if isinstance(column, Groups))
        return {column.name: column for column in grouped if 0 < len(column.labels) <= MOST_LISTED_GROUPS}

    @cached_property
    def groups_by_token(self) -> dict[str, tuple[Groups, int]]:
        columns = self.groupings.values()
        return {column.token(code): (column, code) for column in columns for code in range(len(column.labels))}

    @cached_property
    def annotation(self) -> Groups | None:
        """The column that best says what the cells are."""
        return named_like([*CELL_TYPE_NAMES, ""], self.groupings.values())

    @cached_property
    def suggested_genes(self) -> list[int]:
        """Familiar blood markers, then genes that are high in some cells and absent from most."""
        if not self.has_counts:
            return []
        detected = self.detected
        markers = [gene for gene in map(self.genes.find, _BLOOD_MARKERS) if gene is not None and detected[gene] >= 10]
        if len(markers) >= _SUGGESTIONS - 2:
            return markers
        level = self.counts.sum(axis=0) / np.maximum(detected, 1)
        patchy = (detected >= 0.1 * self.n_cells) & (detected <= 0.6 * self.n_cells)
        others = np.lexsort((-level, ~patchy))[:_SUGGESTIONS].tolist()
        return list(dict.fromkeys(others[:3] + markers + others))[:_SUGGESTIONS]

    def cells_in(self, tokens: tuple[str, ...]) -> Integers:
        """The cells that are in one of the named groups of every column named."""
        codes: dict[str, list[int]] = {}
        for column, code in map(self.groups_by_token.__getitem__, tokens):
            codes.setdefault(column.name, []).append(code)
        chosen = np.ones(self.n_cells, bool)
        for name, wanted in codes.items():
            chosen &= np.isin(self.groupings[name].codes, wanted)
        return np.flatnonzero(chosen)
