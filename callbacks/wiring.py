"""Connects the page to the functions that answer it."""

import json
from typing import Any

import orjson
from dash import Dash, Input, Output
from flask import Response, request
from pydantic import ValidationError

from cellhood.analysis.errors import InputError
from cellhood.analysis.explorer.shelf import Shelf
from cellhood.callbacks import search
from cellhood.callbacks.exchange import answer_always
from cellhood.callbacks.hover import Hover, tooltip
from cellhood.callbacks.request import Request
from cellhood.callbacks.server.access import author
from cellhood.components.controls import CONTROLS, control_id


def connect(app: Dash, shelf: Shelf) -> None:
    # Not a Dash callback: the renderer's queues add about 25 ms to each exchange, and hide a failed one from the page.
    @app.server.post("/answer")
    def on_request() -> Response:
        return Response(
            orjson.dumps(answer_always(shelf, request.get_json(force=True), author())), mimetype="application/json"
        )

    @app.callback(Output("tip-text", "children"), Input("hovered", "data"))
    def on_hover(hover: dict[str, Any]) -> str:
        return tooltip(shelf, Hover.model_validate(hover), author())

    @app.callback(Output("matches", "children"), Input("typed", "data"))
    def on_typing(typed: dict[str, Any]) -> list[Any]:
        return search.matches(shelf, Request.model_validate(typed), author())

    def in_browser(call: str, trigger: Input, **settings: Any) -> None:
        app.clientside_callback(f"(value) => {{ cellhood.{call}; }}", trigger, **settings)

    in_browser("start()", Input("page", "id"), prevent_initial_call=False)
    in_browser("suggest(value)", Input("search", "value"))
    for name, control in CONTROLS.items():
        if name != "model":  # its buttons act by themselves
            settings = json.dumps({"name": name, "field": control.field or name, "empty": control.empty})
            in_browser(f"parts.edited({settings}, value)", Input(control_id(name), "value"))

    @app.server.errorhandler(InputError)
    def refuse(error: InputError) -> Response:
        return Response(str(error), 400, mimetype="text/plain")

    @app.server.errorhandler(ValidationError)
    def refuse_past_limits(error: ValidationError) -> Response:
        return refuse(InputError(f"That was refused: {error.errors()[0]['msg']}."))
