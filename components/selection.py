"""The side panel: how many cells are selected, and what they are."""

from typing import Any

import numpy as np
from dash import html
from dash.development.base_component import Component

from cellhood.analysis.explorer.columns import Groups
from cellhood.analysis.explorer.selection import Selection
from cellhood.components.actions import link, toggles
from cellhood.components.wording import counted, percent

_ROWS = 14


def selection_panel(selection: Selection | None, n_cells: int, columns: list[Groups]) -> list[Component]:
    if selection is None:
        heading = [html.H2("No selection"), html.P(f"All {counted(n_cells, 'cell')}. Click a group to select it.")]
        return [*heading, *map(_make_up, columns)]
    members = np.flatnonzero(selection.members)
    return [
        html.Div([html.H2(selection.name), link("Clear", select="")], className="row"),
        html.P(f"{counted(len(members), 'cell')}, {percent(len(members) / n_cells)} of those shown."),
        *(_make_up(column.of(members)) for column in columns if len(members)),
    ]


def _make_up(column: Groups) -> Component:
    n_cells = len(column.codes)
    present = np.argsort(-column.sizes, kind="stable")[: np.count_nonzero(column.sizes)]
    rows = [
        html.Button(
            column.labels[code],
            title=column.labels[code],
            **_bar(int(column.sizes[code]), n_cells),
            **toggles("select", column.token(code)),
        )
        for code in present[:_ROWS]
    ]
    rest = {f"{len(present) - _ROWS} more": int(column.sizes[present[_ROWS:]].sum()), "missing": column.n_missing}
    others = [html.Div(name, **_bar(size, n_cells)) for name, size in rest.items() if size]
    return html.Section([html.H3(column.name), *rows, *others])


def _bar(size: int, n_cells: int) -> dict[str, Any]:
    """One element a row, drawn by the style sheet: every Dash component slows every update."""
    return {
        "className": "bar",
        "style": {"--share": f"{size / n_cells:.1%}"},
        "data-size": f"{size:,}",
    }
