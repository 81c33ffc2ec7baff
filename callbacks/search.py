"""The list of matches under the gene search."""

from dash.development.base_component import Component

from cellhood.analysis.genes import GeneIndex
from cellhood.components import genes


def matches(index: GeneIndex, typed: str | None) -> list[Component]:
    text = (typed or "").strip()[:100]
    if not text:
        return []
    found = [(index.labels[gene], index.names[gene]) for gene in index.search(text)]
    starts = any(name.casefold().startswith(text.casefold()) for names in found for name in names)
    return genes.matches(text, found, not starts)
