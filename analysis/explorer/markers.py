"""The genes that set the selection apart."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from cellhood.analysis.arrays import Floats, fingerprint
from cellhood.analysis.explorer import smoothing
from cellhood.analysis.explorer.columns import Groups
from cellhood.analysis.explorer.selection import Selection, against_of
from cellhood.analysis.explorer.space import Space
from cellhood.analysis.markers.wilcoxon import Ranked, best_first, dot_values


@dataclass(frozen=True)
class Dots:
    """Groups x genes."""

    groups: list[str]
    genes: list[str]
    means: Floats
    detected: Floats


def markers(space: Space, selection: Selection) -> pd.DataFrame:
    """Every gene, best first. Genes are sorted once for each set of shown cells; a selection is then one pass."""
    against, dataset = against_of(space), space.dataset
    second = against.members if against else None

    def compute() -> pd.DataFrame:
        ranked = space.remember(("ranked", space.counts_key), lambda: Ranked.of(space.counts().tocsc(), space.totals))
        table = ranked.compare(selection.members, second).set_axis(dataset.genes.labels)
        return best_first(table, dataset.shared)

    return space.aside(
        "Finding markers", ("markers", space.counts_key, fingerprint(selection.members, second)), compute
    )


def make_up_columns(space: Space) -> list[Groups]:
    return [space.groupings[space.state.makeup]] if space.state.makeup else space.summary_columns()


def dots(space: Space, selection: Selection, genes: list[str], column: Groups | None) -> Dots:
    """In the two sides that were compared, and then in the groups of a column."""
    against, first = against_of(space), selection.members
    second = against.members if against else ~first
    sides = np.select([first & ~second, second & ~first], [0, 1], -1)
    groupings = [Groups("", sides, ["The selection", "The second selection" if against else "The rest"])]
    groupings += [column] if column else []
    columns = (sparse.csc_array(smoothing.expression(space, (gene,)).counts[:, None]) for gene in genes)
    counts = sparse.hstack(list(columns), format="csc")
    found = [
        np.array(dot_values(counts, space.totals, list(range(len(genes))), each.codes, len(each.labels)))[
            :, each.sizes > 0
        ]
        for each in groupings
    ]
    return Dots([label for each in groupings for label in each.present], genes, *np.concatenate(found, axis=1))
