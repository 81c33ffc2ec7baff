"""Finding a gene from what a user types."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

import pandas as pd
from rapidfuzz import process
from rapidfuzz.distance import OSA

from cellhood.analysis.errors import InputError

_SYMBOL_COLUMNS = ("gene_symbol", "gene_symbols", "feature_name", "gene_name", "gene_short_name", "symbol")
_LEAST_SIMILARITY = 0.5


class GeneIndex:
    """The genes of a data set, by position. Each answers to its name and its symbol, in any letter case."""

    def __init__(self, var: pd.DataFrame) -> None:
        self.names: list[str] = var.index.astype(str).tolist()
        column = next((name for name in var.columns if str(name).lower() in _SYMBOL_COLUMNS), None)
        self.labels: list[str] = self.names if column is None else _labels(self.names, var[column])

    @cached_property
    def _exact(self) -> dict[str, int]:
        return _first_positions(self.names, self.labels)

    @cached_property
    def _folded(self) -> dict[str, int]:
        return _first_positions(map(str.casefold, self.names), map(str.casefold, self.labels))

    def find(self, text: str) -> int | None:
        return self._exact.get(text, self._folded.get(text.strip().casefold()))

    def search(self, text: str, limit: int = 8) -> list[int]:
        """The best matches first: the gene itself, then genes that start with `text`, then near spellings."""
        folded = text.strip().casefold()
        if not folded:
            return []
        starting = sorted((name for name in self._folded if name.startswith(folded)), key=lambda n: (len(n), n))
        near = process.extract(
            folded, self._folded.keys(), scorer=OSA.normalized_similarity, limit=limit, score_cutoff=_LEAST_SIMILARITY
        )
        found = [self.find(text), *(self._folded[name] for name in [*starting[:limit], *(hit[0] for hit in near)])]
        return list(dict.fromkeys(gene for gene in found if gene is not None))[:limit]

    def require(self, text: str) -> int:
        gene = self.find(text)
        if gene is None:
            near = ", ".join(self.labels[match] for match in self.search(text, 5))
            remedy = f"did you mean {near}?" if near else f"genes here have names like {self.labels[0]}."
            raise InputError(f"No gene is called {text!r}; {remedy}")
        return gene


def gene_positions(var: pd.DataFrame, genes: str | Sequence[str]) -> tuple[int, ...]:
    """The positions of one gene or of a list. Exact names are found without building an index."""
    names = [genes] if isinstance(genes, str) else list(genes)
    if not names:
        raise InputError("The list of genes is empty; name at least one.")
    exact = var.index.is_unique and all(name in var.index for name in names)
    return tuple(dict.fromkeys(map(var.index.get_loc if exact else GeneIndex(var).require, names)))


def split_list(text: str) -> list[str]:
    """The names in a list as people paste it: from a column, a sentence, or R or Python code."""
    return list(dict.fromkeys(re.findall(r"[^\s,;|\"'“”‘’()\[\]]+", re.sub(r"^\s*c\(", "", text))))


def _labels(names: list[str], symbols: pd.Series) -> list[str]:
    """A gene's symbol; with its name where the symbol alone would point to another gene too."""
    texts = symbols.astype("string").fillna("").tolist()
    repeated = pd.Index(texts).duplicated()
    return [
        name if not symbol else f"{symbol} ({name})" if again else symbol
        for name, symbol, again in zip(names, texts, repeated, strict=True)
    ]


def _first_positions(*spellings: Iterable[str]) -> dict[str, int]:
    positions: dict[str, int] = {}
    for spelling in spellings:
        for position, name in enumerate(spelling):
            positions.setdefault(name, position)
    return positions
