"""The frame of the page: empty slots that each answer fills."""

from typing import Any, get_args

from dash import dcc, html
from dash.development.base_component import Component

from cellhood.analysis.counts import NO_COUNTS
from cellhood.analysis.explorer.dataset import Dataset
from cellhood.analysis.explorer.state import View
from cellhood.components.actions import sets
from cellhood.components.controls import controls
from cellhood.components.genes import search_box
from cellhood.components.scene import SLOTS
from cellhood.components.status import status_card

INDEX = """<!DOCTYPE html>
<html lang="en">
<head>{%metas%}<title>{%title%}</title><link rel="icon" href="assets/icon.svg">{%css%}</head>
<body>{%app_entry%}{%config%}{%scripts%}{%renderer%}</body>
</html>"""


def page(dataset: Dataset) -> Component:
    panels = [_panel(kind, slot) for kind, n_slots in SLOTS.items() for slot in range(n_slots)]
    words = html.P([html.Span(id="sentence"), html.Span(id="actions")])
    main = [
        html.Div(id="tabs"),
        html.Div(id="strip"),
        html.Div(id="notices", role="alert"),
        html.Div("The server does not answer; start cellhood again and this page will carry on.", id="offline"),
        html.Div([*panels, html.Div(id="problem", hidden=True, role="alert"), status_card("job")], id="stage"),
        status_card("side-job"),
        html.Footer([words, html.P(id="notes")]),
    ]
    sides = [html.Aside(controls(dataset), id="controls"), html.Aside(id="selection")]
    stores = [dcc.Store(id=name) for name in ("request", "answer", "hovered")]
    body = html.Div([html.Div(sides, id="sides"), html.Main(main)], id="body")
    return html.Div([_header(dataset), body, html.Div(html.Div(id="tip-text"), id="tip"), *stores], id="page")


def _header(dataset: Dataset) -> Component:
    badge = [html.Span("Simulated", className="badge")] if dataset.simulated else []
    about = [html.B(dataset.name, title=dataset.name), *badge, html.Span(f"{dataset.n_cells:,} cells")]
    needs_counts: dict[str, Any] = {} if dataset.has_counts else {"disabled": True, "title": NO_COUNTS}
    tabs = [
        html.Button(
            view.capitalize(), id=f"view-{view}", **sets(view=view), **(needs_counts if view == "residuals" else {})
        )
        for view in get_args(View)
    ]
    how = [html.P("Start cellhood with an h5ad file that holds raw counts:"), html.Code("cellhood your_cells.h5ad")]
    return html.Header(
        [
            html.H1("cellhood"),
            html.Div(about, id="dataset"),
            search_box(len(dataset.genes.names)),
            html.Nav(tabs),
            html.Details([html.Summary("Open your file", className="button"), html.Div(how)], id="open"),
        ]
    )


def _panel(kind: str, slot: int) -> Component:
    """The scripts fill the body of a map or a plot; it has no children here, so React leaves it alone."""
    name = f"{kind}-{slot}"
    heading = html.Div([html.H2(id=f"{name}-title"), html.Span(id=f"{name}-caption")], className="heading")
    parts = [heading, html.Div(id=f"{name}-body", className=kind)]
    if kind == "map":
        parts.append(html.Div(id=f"{name}-legend", className="legend"))
    return html.Section(parts, id=name, className="panel", style={"gridArea": f"{kind[0]}{slot}"})
