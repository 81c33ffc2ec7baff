"""The controls. Each edits the field of the view state that it is named after."""

from collections.abc import Mapping, Sequence
from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from cellhood.analysis.explorer.dataset import Dataset
from cellhood.analysis.explorer.space import map_choices, space_choices
from cellhood.analysis.explorer.state import MAX_ALPHA, MAX_K, MIN_ALPHA, ViewState
from cellhood.components.actions import sets
from cellhood.components.smooth import METHOD_NAMES

_OF_THE_FIT = ("levels", "batch_k")
# Every control, and the fields that lose their meaning when it changes.
RESETS: dict[str, tuple[str, ...]] = {
    "cells": ("select", "map", *_OF_THE_FIT),
    "space": ("select", *_OF_THE_FIT),
    "batch": ("batch_k",),
    **dict.fromkeys(
        ("method", "k", "colour", "measure", "dispersion", "batch_k", "alpha", "levels", "map", "order"), ()
    ),
}
_DISPERSIONS = {"": "Fit to the gene", "0": "0 (Poisson)", "0.3": "0.3", "1": "1"}


def control_id(field: str) -> str:
    return f"control-{field}"


def controls(dataset: Dataset) -> list[Component]:
    """Their values arrive with the first answer."""
    groups = {
        token: f"{column.name}: {column.labels[code]}" for token, (column, code) in dataset.groups_by_token.items()
    }
    colours = {"": "The gene, raw"} | {name: name for name in dataset.columns}
    slider: dict[str, Any] = {"updatemode": "drag"}
    return [
        _field("Cells", _dropdown("cells", groups, multi=True, placeholder=f"All {dataset.n_cells:,}", clearable=True)),
        _field("Method", _dropdown("method", METHOD_NAMES), "smooth"),
        _field("Neighbours, k", dcc.Slider(2, MAX_K, 1, marks=None, id=control_id("k"), **slider), "smooth residuals"),
        _field("Colour the left map by", _dropdown("colour", colours), "smooth"),
        _field("Colour by", _dropdown("measure", {"pvalue": "p-value", "residual": "Pearson residual"}), "residuals"),
        _field("Dispersion", _dropdown("dispersion", _DISPERSIONS), "residuals"),
        _field("Batch column", _dropdown("batch", {name: name for name in dataset.groupings}), "batch"),
        _field(
            ["Neighbourhood, k", html.Output(id="batch-k-readout")],
            dcc.Slider(0, 1, 1, marks=None, allow_direct_input=False, id=control_id("batch_k"), **slider),
            "batch",
        ),
        _field(
            "Test level, α",
            dcc.Slider(MIN_ALPHA, MAX_ALPHA, 0.001, marks=None, id=control_id("alpha"), **slider),
            "batch",
        ),
        _field(
            "Levels (0 is the finest)",
            dcc.RangeSlider(0, 1, 1, value=[0, 1], allow_direct_input=False, id=control_id("levels"), **slider),
            "hierarchy",
        ),
        html.Details(
            [
                html.Summary("More"),
                _field("Map", _dropdown("map", map_choices(dataset))),
                _field("Find neighbours in", _dropdown("space", space_choices(dataset))),
                _field("Drawing order", _dropdown("order", {"shuffled": "Shuffled", "high": "High on top"})),
            ]
        ),
    ]


def control_values(state: ViewState) -> dict[str, dict[str, Any]]:
    """The controls' properties by id, for a state whose defaults are filled in. Two wait for their result."""
    dispersion = "" if state.dispersion is None else f"{state.dispersion:g}"
    options = _options(_DISPERSIONS if dispersion in _DISPERSIONS else {**_DISPERSIONS, dispersion: dispersion})
    return {
        **{control_id(field): {"value": getattr(state, field)} for field in RESETS},
        **{control_id(field): {"disabled": True} for field in _OF_THE_FIT},
        control_id("dispersion"): {"value": dispersion, "options": options},
        "batch-k-readout": {"children": [] if state.batch_k is None else _batch_k_readout(state.batch_k, False)},
    }


def batch_k_control(sizes: Sequence[int], k: int, automatic: bool) -> dict[str, dict[str, Any]]:
    """The slider moves over positions in `sizes`; page.js turns a position back into its size."""
    position = min(range(len(sizes)), key=lambda step: abs(sizes[step] - k))
    return {
        control_id("batch_k"): {"max": max(len(sizes) - 1, 1), "value": position, "disabled": len(sizes) == 1},
        "@choices": {"batch_k": sizes},
        "batch-k-readout": {"children": _batch_k_readout(k, automatic)},
    }


def levels_control(top: int, finest: int, coarsest: int) -> dict[str, dict[str, Any]]:
    marks = {level: str(level) for level in range(top + 1)}
    return {
        control_id("levels"): {"max": max(top, 1), "marks": marks, "value": [finest, coarsest], "disabled": not top}
    }


def _batch_k_readout(k: int, automatic: bool) -> list[Any]:
    back = html.Button("reset", className="link", title="Use the size with the highest rate", **sets(batch_k=""))
    return [html.B(f"{k:,}"), html.Span("auto") if automatic else back]


def _field(label: Any, control: Component, views: str | None = None) -> Component:
    label_id = f"{control.to_plotly_json()['props']['id']}-label"
    attributes: dict[str, Any] = {"aria-labelledby": label_id} | ({"data-views": views} if views else {})
    heading = html.Div(label, id=label_id, className="label")
    return html.Div([heading, control], className="field", role="group", **attributes)


def _dropdown(field: str, choices: Mapping[Any, str], **settings: Any) -> Component:
    defaults: dict[str, Any] = {
        "clearable": False,
        "searchable": len(choices) > 10,
        "maxHeight": 340,
        "placeholder": "Choose",
    }
    return dcc.Dropdown(_options(choices), id=control_id(field), **defaults | settings)


def _options(choices: Mapping[Any, str]) -> list[Any]:
    return [{"value": value, "label": label} for value, label in choices.items()]
