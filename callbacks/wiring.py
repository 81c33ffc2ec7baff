"""Connects the page to the functions that answer it."""

import json
from typing import Any

from dash import Dash, Input, Output

from cellhood.analysis.explorer.explorer import Explorer
from cellhood.callbacks import search
from cellhood.callbacks.exchange import Request, answer
from cellhood.callbacks.hover import Hover, tooltip
from cellhood.components.controls import RESETS, control_id
from cellhood.components.scene import PLOT_SLOTS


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
    for field, resets in RESETS.items():
        in_browser(f"edited({json.dumps(field)}, value, {json.dumps(resets)})", Input(control_id(field), "value"))
    for slot in range(PLOT_SLOTS):
        in_browser(f"plotClicked('plot-{slot}-graph', value)", Input(f"plot-{slot}-graph", "clickData"))
