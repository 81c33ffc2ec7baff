"""What a data set offers for the fields of the view state that name a map, a space, a fit or a column."""

from cellhood.analysis.explorer.dataset import Dataset
from cellhood.analysis.explorer.state import N_SEEDS, STORED

UMAP, PCS = "umap", "pcs"
INTEGRATIONS = {"anchors": "Anchor-corrected PCs", "harmony": "Harmony", "cca": "CCA", "cca_l2": "CCA-L2"}
GRAPH_LAYOUTS = {
    "sfdp": "Spring layout",
    "sfdp_tree": "Spring layout, from the tree",
    "fr": "Fruchterman-Reingold",
    "fr_tree": "Fruchterman-Reingold, from the tree",
}
# Marked, so that a column called gene or leiden is not mistaken for them.
THE_GENE, LEIDEN = "=gene", "=leiden"


def maps(dataset: Dataset) -> dict[str, str]:
    stored = {STORED + name: f"{name} (stored)" for name in dataset.embeddings}
    return {UMAP: "UMAP", PCS: "First two components", **stored, **GRAPH_LAYOUTS}


def spaces(dataset: Dataset) -> dict[str, str]:
    """Flat embeddings are for display, so they come last."""
    names = sorted(dataset.embeddings, key=lambda name: dataset.embeddings[name].shape[1] <= 3)
    computed = {PCS: "PCs of these cells", **INTEGRATIONS} if dataset.has_counts else {}
    stored = {STORED + name: f"{name} (stored)" for name in names}
    return (computed | stored) or {PCS: "PCs of the values as stored"}


def fits(dataset: Dataset) -> dict[str, str]:
    stored = {STORED: "Stored in the file"} if dataset.stored_levels.notna().any(axis=None) else {}
    models = {"corrected": "Degree-corrected", "plain": "Not corrected"}
    return stored | {
        f"{model}-{seed}": f"{name}, seed {seed}" for model, name in models.items() for seed in range(N_SEEDS)
    }


def groupings(dataset: Dataset) -> dict[str, str]:
    return {name: name for name in dataset.groupings}


def colours(dataset: Dataset) -> dict[str, str]:
    return {"": "The gene", **{name: name for name in dataset.columns}}


def paints(dataset: Dataset) -> dict[str, str]:
    return colours(dataset) | {"": "Group"} | ({THE_GENE: "The gene"} if dataset.has_counts else {})


def comparisons(dataset: Dataset) -> dict[str, str]:
    return {"": "Nothing", LEIDEN: "Leiden clusters", **groupings(dataset)}


OF_FIELD = {
    "map": maps,
    "space": spaces,
    "shared": spaces,
    "fit": fits,
    "colour": colours,
    "paint": paints,
    "compare": comparisons,
    **dict.fromkeys(("batch", "condition", "donor", "cluster", "makeup", "split", "labels"), groupings),
}
