"""The tooltip of a cell. The page has only colour codes, so the numbers come from here."""

from contextlib import suppress

from cellhood.analysis.errors import InputError
from cellhood.analysis.explorer.explorer import Explorer
from cellhood.analysis.jobs.job import NotReadyError
from cellhood.callbacks.exchange import Request
from cellhood.callbacks.picture import SCENES
from cellhood.components.colouring import column_layer


class Hover(Request):
    cell: int


def tooltip(explorer: Explorer, hover: Hover) -> str:
    """One line a fact; the first names the cell."""
    space, _ = hover.open(explorer)
    if not 0 <= hover.cell < space.n_cells:
        return ""
    layers = []
    with suppress(NotReadyError, InputError):
        layers = SCENES[space.state.tab](space).layers
    layers += map(column_layer, space.summary_columns())
    facts = {layer.title: layer.colouring.describe(hover.cell) for layer in layers}
    name = space.dataset.cell_names[space.cells[hover.cell]]
    return "\n".join([name, *(f"{title}: {value}" for title, value in facts.items())])
