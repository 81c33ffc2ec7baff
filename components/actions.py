"""Buttons that change the view state when clicked; page.js acts on their attributes."""

import json
from typing import Any

from dash import html
from dash.development.base_component import Component


def sets(**changes: object) -> dict[str, Any]:
    return {"data-set": json.dumps(changes)}


def toggles(field: str, value: str) -> dict[str, Any]:
    """Set a field, or clear it if it already has this value."""
    return {"data-toggle": json.dumps([field, value])}


def link(label: str, **changes: object) -> Component:
    return html.Button(label, className="link", **sets(**changes))


def neighbourhood_links() -> list[Component]:
    """For a clicked cell. Zooming is up to the page, since it is not part of the view state."""
    attributes: dict[str, Any] = {"data-zoom": "neighbours"}
    return [html.Button("Zoom to the neighbours", className="link", **attributes), link("Close the cell", cell="")]


def option(label: str, is_chosen: bool, kind: str = "chip", /, **changes: object) -> Component:
    """One of several buttons, of which some are in force."""
    attributes: dict[str, Any] = {"aria-pressed": str(is_chosen).lower(), **sets(**changes)}
    return html.Button(label, className=kind, **attributes)
