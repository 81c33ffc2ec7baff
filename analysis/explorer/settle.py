"""Making a view state agree with the open data."""

from dataclasses import dataclass

from cellhood.analysis.explorer.dataset import Dataset
from cellhood.analysis.explorer.space import map_choices, space_choices
from cellhood.analysis.explorer.state import ViewState


@dataclass(frozen=True)
class Notice:
    text: str
    genes: tuple[str, ...] = ()  # to offer instead


def settle(state: ViewState, dataset: Dataset, search: str = "") -> tuple[ViewState, list[Notice]]:
    """Drop whatever the data do not have, and take the gene from `search` if there is one."""
    known = {
        "map": state.map in map_choices(dataset),
        "space": state.space in space_choices(dataset),
        "colour": state.colour in dataset.columns,
        "batch": state.batch in dataset.groupings,
        "select": state.select in dataset.groups_by_token or state.selected_group is not None,
    }
    unknown = {field: value for field, found in known.items() if (value := getattr(state, field)) and not found}
    strangers = [token for token in state.cells if token not in dataset.groups_by_token]
    notices = [
        Notice(f"These data have no “{name}”, so that part of the address was ignored.")
        for name in [*unknown.values(), *strangers[:3]]
    ]
    gene, gene_notices = _gene(dataset, search.strip() or state.gene, state.gene)
    cells = tuple(dict.fromkeys(token for token in state.cells if token in dataset.groups_by_token))
    return state.but(gene=gene, cells=cells, **dict.fromkeys(unknown, "")), notices + gene_notices


def _gene(dataset: Dataset, wanted: str, current: str) -> tuple[str, list[Notice]]:
    genes = dataset.genes
    if (exact := genes.find(wanted)) is not None:
        return genes.labels[exact], []
    if near := [genes.labels[gene] for gene in genes.search(wanted, 6)]:
        others = " Other near matches:" if near[1:] else ""
        return near[0], [Notice(f"No gene is called “{wanted}”; showing {near[0]}.{others}", tuple(near[1:]))]
    kept = genes.find(current)
    gene = genes.labels[kept if kept is not None else next(iter(dataset.suggested_genes), 0)]
    return gene, [Notice(f"No gene is called “{wanted}” or anything near it; names here look like {gene}.")] * bool(
        wanted
    )
