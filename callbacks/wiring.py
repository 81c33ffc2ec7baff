"""Connects the page to the functions that answer it."""

import json
from pathlib import Path
from typing import Any

import plotly
from dash import Dash, Input, Output
from flask import Response, send_file

from cellhood.analysis.explorer.explorer import Explorer
from cellhood.callbacks import search
from cellhood.callbacks.exchange import Request, answer
from cellhood.callbacks.hover import Hover, tooltip
from cellhood.components.controls import CONTROLS, control_id


def connect(app: Dash, explorer: Explorer) -> None:
    @app.callback(Output("answer", "data"), Input("request", "data"))
    def on_request(request: dict[str, Any]) -> dict[str, Any]:
        return answer(explorer, Request.model_validate(request))

    @app.callback(Output("tip-text", "children"), Input("hovered", "data"))
    def on_hover(hover: dict[str, Any]) -> str:
        return tooltip(explorer, Hover.model_validate(hover))

    @app.callback(Output("matches", "children"), Input("search", "value"))
    def on_typing(typed: str | None) -> list[Any]:
        return search.matches(explorer.dataset.genes, typed)

    def in_browser(call: str, trigger: Input, **settings: Any) -> None:
        app.clientside_callback(f"(value) => {{ cellhood.{call}; }}", trigger, **settings)

    in_browser("start()", Input("page", "id"), prevent_initial_call=False)
    in_browser("receive(value)", Input("answer", "data"))
    for name, control in CONTROLS.items():
        if name != "model":  # its buttons act by themselves
            settings = json.dumps({"name": name, "field": control.field or name, "empty": control.empty})
            in_browser(f"edited({settings}, value)", Input(control_id(name), "value"))

    @app.server.get("/plotly.js")
    def plotly_script() -> Response:
        return send_file(Path(plotly.__file__).parent / "package_data" / "plotly.min.js")
