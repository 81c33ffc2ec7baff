"""The gene search and the buttons that choose a gene."""

from collections.abc import Sequence
from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from cellhood.analysis.explorer.settle import Notice
from cellhood.components.actions import sets


def search_box(n_genes: int) -> Component:
    box = dcc.Input(id="search", value="", placeholder=f"Search {n_genes:,} genes", spellCheck=False, maxLength=100)
    label = html.Label("Gene search", htmlFor="search", className="unseen")
    return html.Div([label, box, html.Kbd("/"), html.Div(id="matches")], className="search", role="search")


def matches(text: str, found: Sequence[tuple[str, str]], is_near: bool) -> list[Component]:
    """`found` holds each gene's label and its other name."""
    rows = []
    for label, name in found:
        attributes: dict[str, Any] = {"data-name": name if name != label else "", **sets(gene=label)}
        rows.append(html.Button(label, tabIndex=-1, **attributes))
    if not found:
        return [html.P(f"No gene is called “{text}” or anything near it.")]
    return [html.P(f"No gene starts with “{text}”. Near matches:"), *rows] if is_near else [*rows]


def chips(genes: Sequence[str]) -> list[Component]:
    return [html.Button(gene, className="chip", **sets(gene=gene)) for gene in genes]


def notices(found: Sequence[Notice]) -> list[Component]:
    return [html.Div([html.Span(notice.text), *chips(notice.genes)], className="notice") for notice in found]
