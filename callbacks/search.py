"""The list of matches under the gene search."""

from dash.development.base_component import Component

from cellhood.analysis.genes import GeneIndex, split_list
from cellhood.components import genes


def matches(index: GeneIndex, typed: str | None) -> list[Component]:
    text = (typed or "").strip()
    if not text:
        return []
    if index.find(text) is None and len(names := split_list(text)) > 1:
        return genes.list_hint(len(names))
    text = text[:100]
    found = [(index.labels[gene], index.names[gene]) for gene in index.search(text)]
    starts = any(name.casefold().startswith(text.casefold()) for both in found for name in both)
    return genes.matches(text, found, not starts)
