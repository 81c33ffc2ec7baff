"""The frame of the page: empty slots that each answer fills."""

from typing import Any, get_args

from dash import dcc, html
from dash.development.base_component import Component

from cellhood.analysis.explorer.dataset import Dataset
from cellhood.analysis.explorer.state import View
from cellhood.components.actions import sets
from cellhood.components.controls import controls
from cellhood.components.figure import figure
from cellhood.components.genes import chips, search_box
from cellhood.components.scene import MAP_SLOTS, PLOT_SLOTS
from cellhood.components.status import status_card

INDEX = """<!DOCTYPE html>
<html lang="en">
<head>{%metas%}<title>{%title%}</title><link rel="icon" href="assets/icon.svg">{%css%}</head>
<body>{%app_entry%}{%config%}{%scripts%}{%renderer%}</body>
</html>"""


def page(dataset: Dataset) -> Component:
    suggested = [dataset.genes.labels[gene] for gene in dataset.suggested_genes]
    for_genes: dict[str, Any] = {"data-views": "smooth residuals", "hidden": not suggested}
    panels = [*map(_map_panel, range(MAP_SLOTS)), *map(_plot_panel, range(PLOT_SLOTS))]
    main = [
        html.Div([html.Span("Suggested genes"), *chips(suggested)], id="suggested", **for_genes),
        html.Div(id="notices", role="alert"),
        html.Div("The server does not answer; start cellhood again and this page will carry on.", id="offline"),
        html.Div([*panels, html.Div(id="problem", hidden=True, role="alert"), status_card("job")], id="stage"),
        status_card("map-job"),
        html.Footer([html.P(id="sentence"), html.P(id="notes")]),
    ]
    sides = [html.Aside(controls(dataset), id="controls"), html.Aside(id="selection")]
    stores = [dcc.Store(id=name) for name in ("request", "answer", "hovered")]
    body = html.Div([html.Div(sides, id="sides"), html.Main(main)], id="body")
    return html.Div([_header(dataset), body, html.Div(html.Div(id="tip-text"), id="tip"), *stores], id="page")


def _header(dataset: Dataset) -> Component:
    badge = [html.Span("Simulated", className="badge")] if dataset.simulated else []
    about = [html.B(dataset.name, title=dataset.name), *badge, html.Span(f"{dataset.n_cells:,} cells")]
    tabs = [html.Button(view.capitalize(), id=f"tab-{view}", **sets(view=view)) for view in get_args(View)]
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


def _map_panel(slot: int) -> Component:
    name = f"map-{slot}"
    heading = html.Div([html.H2(id=f"{name}-title"), html.Span(id=f"{name}-axes")], className="heading")
    # map.js fills this element; it has no children here, so React leaves it alone.
    picture = html.Div(id=f"{name}-picture", className="picture", role="img")
    legend = html.Div(id=f"{name}-legend", className="legend")
    return html.Section([heading, picture, legend], id=name, className="panel", hidden=True)


def _plot_panel(slot: int) -> Component:
    name = f"plot-{slot}"
    blank = figure([], {"visible": False}, {"visible": False})
    config: Any = {"displayModeBar": False, "doubleClick": False, "showTips": False}
    graph = dcc.Graph(id=f"{name}-graph", className="graph", figure=blank, config=config, responsive=True)
    heading = html.Div(html.H2(id=f"{name}-title"), className="heading")
    return html.Section([heading, graph], id=name, className="panel", hidden=True)
