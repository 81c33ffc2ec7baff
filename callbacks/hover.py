"""The tooltip of a cell. The page has only colour codes, so the numbers come from here."""

from contextlib import suppress

from cellhood.analysis.errors import InputError
from cellhood.analysis.explorer.shelf import Shelf
from cellhood.analysis.explorer.space import Space
from cellhood.analysis.jobs.job import NotReadyError
from cellhood.callbacks.request import Request
from cellhood.callbacks.scenes import SCENES
from cellhood.components.colouring import column_layer
from cellhood.components.scene import Layer


class Hover(Request):
    cell: int


def tooltip(shelf: Shelf, hover: Hover, author: str) -> str:
    """One line a fact; the first names the cell."""
    try:
        space = hover.open(shelf, author)
    except (NotReadyError, InputError):
        return ""
    if not 0 <= hover.cell < space.n_cells:
        return ""
    layers = [*_layers(space), *map(column_layer, space.summary_columns())]
    facts = {layer.title: layer.colouring.describe(hover.cell) for layer in layers}
    name = space.dataset.cell_names[space.cells[hover.cell]]
    return "\n".join([name, *(f"{title}: {value}" for title, value in facts.items())])


def _layers(space: Space) -> list[Layer]:
    """Remembered, since the pointer asks about one picture many times; but not while a job may still change it."""
    with suppress(NotReadyError, InputError):
        return space.remember(("layers", space.dataset.columns_key, space.asked), lambda: _finished_layers(space))
    return []


def _finished_layers(space: Space) -> list[Layer]:
    layers = SCENES[space.state.tab](space).layers
    if space.awaited and space.state.shade == "affinity":
        raise NotReadyError(space.awaited[0])
    return layers
