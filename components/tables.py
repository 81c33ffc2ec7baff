"""Tables of a few dozen rows."""

from collections.abc import Iterable, Sequence
from typing import Any

from dash import html
from dash.development.base_component import Component


def table(headings: Sequence[Any], rows: Iterable[Sequence[Any]]) -> Component:
    """The first column names the row, and the others are aligned as numbers."""
    head = html.Thead(html.Tr([html.Th(heading) for heading in headings]))
    return html.Table([head, html.Tbody([html.Tr([html.Td(cell) for cell in row]) for row in rows])])
