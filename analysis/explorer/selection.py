"""The selected cells. An address holds how they were chosen, or else the set itself."""

import re
from dataclasses import dataclass

import numpy as np

from cellhood.analysis.arrays import Mask
from cellhood.analysis.explorer import choices, hierarchy, smoothing
from cellhood.analysis.explorer.dataset import Dataset
from cellhood.analysis.explorer.space import Space
from cellhood.analysis.explorer.state import ViewState
from cellhood.analysis.hierarchy.tree import GROUP_NAME
from cellhood.analysis.smoothing.uniformity import worst_first
from cellhood.analysis.storage.cell_sets import CELL_SET

# The first and last rank of a stretch of a QQ plot, and the settings that gave that plot.
_BRUSH = re.compile(r"ranks:([0-9]{1,9}):([0-9]{1,9}):(.*)")
BRUSH_FIELDS = {"gene", "k", "model", "dispersion", "plots", "holdout", "space", "n_pcs", "batch"}


@dataclass(frozen=True)
class Selection:
    name: str
    members: Mask


def can_select(text: str, dataset: Dataset) -> bool:
    is_named = text in dataset.groups_by_token or CELL_SET.fullmatch(text) or GROUP_NAME.fullmatch(text)
    return bool(is_named or _brush(text, dataset))


def selection_of(space: Space) -> Selection | None:
    return chosen_by(space, space.state.select)


def against_of(space: Space) -> Selection | None:
    """The second selection, which markers compare the first with."""
    return chosen_by(space, space.state.against)


def name_of(word: str, dataset: Dataset) -> str:
    """For a label; a set of cells has none."""
    column, code = dataset.groups_by_token.get(word, (None, 0))
    return column.labels[code] if column else ""


def chosen_by(space: Space, text: str) -> Selection | None:
    dataset = space.dataset
    if not text:
        return None
    chosen = np.zeros(dataset.n_cells, bool)
    if text in dataset.groups_by_token or CELL_SET.fullmatch(text):
        name, chosen = name_of(text, dataset) or "Selection", space.explorer.cells_named(text)
    elif brush := _brush(text, dataset):
        origin = space.variant(view="residuals", tab="", **brush[1].model_dump(include=BRUSH_FIELDS))
        gene, whole = smoothing.judged(origin)
        result = smoothing.residuals(origin, gene, origin.points(whole), origin.within_reach(origin.state.k)[0])[1]
        chosen[origin.cells[worst_first(result, plain=origin.state.plots == "plain")[1][brush[0]]]] = True
        name = f"Brushed for {gene.name}"
    else:
        origin = space.variant(view="hierarchy", tab="")
        tree, name = hierarchy.hierarchy(origin).tree, f"Group {text}"
        if not (group := tree.find(text)):
            return None
        chosen[origin.cells] = tree.members(*group)
    return Selection(name, space.of(chosen))


def _brush(text: str, dataset: Dataset) -> tuple[slice, ViewState] | None:
    if not (match := _BRUSH.fullmatch(text)):
        return None
    state, faults = ViewState.from_address(match[3])
    is_known = (
        dataset.has_counts
        and state.gene
        and None not in map(dataset.genes.find, state.gene)
        and state.space in ("", *choices.spaces(dataset))
        and state.batch in ("", *dataset.groupings)
    )
    return (slice(int(match[1]), int(match[2]) + 1), state) if is_known and not faults else None
