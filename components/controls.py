"""The controls, as built once. Each edits the field of the view state that it is named after."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from cellhood.analysis.explorer import choices
from cellhood.analysis.explorer.dataset import Dataset
from cellhood.analysis.explorer.state import MAX_ALPHA, MAX_K, MAX_PCS, MAX_REPEATS, MIN_ALPHA
from cellhood.components.smooth.names import METHOD_NAMES

Maker = Callable[[str, Dataset], Component]


@dataclass(frozen=True)
class Control:
    label: str
    make: Maker
    is_extra: bool = False  # under "More"
    field: str = ""  # where that is not its name
    empty: str = ""  # what it sets when cleared, where no value would mean the default


def control_id(name: str) -> str:
    return f"control-{name}"


def options(offered: Mapping[Any, str]) -> list[Any]:
    return [{"value": value, "label": label} for value, label in offered.items()]


def _dropdown(offer: Mapping[Any, str] | Callable[[Dataset], Mapping[str, str]], **settings: Any) -> Maker:
    def make(element: str, dataset: Dataset) -> Component:
        offered = offer(dataset) if callable(offer) else offer
        usual: dict[str, Any] = {"clearable": False, "searchable": len(offered) > 12, "placeholder": "Choose"}
        return dcc.Dropdown(options(offered), id=element, maxHeight=360, **usual | settings)

    return make


def _slider(low: float, high: float, step: float = 1, updatemode: Any = "drag") -> Maker:
    return lambda element, _: dcc.Slider(low, high, step, marks=None, id=element, updatemode=updatemode)


def _stepper(element: str, _: Dataset) -> Component:
    """A slider over a list of values, which come with each answer."""
    return dcc.Slider(0, 1, 1, marks=None, id=element, updatemode="drag", allow_direct_input=False)


def _range(element: str, _: Dataset) -> Component:
    return dcc.RangeSlider(0, 1, 1, value=[0, 1], id=element, updatemode="drag", allow_direct_input=False)


def _typed(kind: Any, placeholder: str) -> Maker:
    return lambda element, _: dcc.Input(id=element, type=kind, debounce=True, placeholder=placeholder, spellCheck=False)


def _buttons(element: str, _: Dataset) -> Component:
    return html.Div(id=element, className="buttons")


def _groups(dataset: Dataset) -> dict[str, str]:
    return {token: f"{column.name}: {column.labels[code]}" for token, (column, code) in dataset.groups_by_token.items()}


def _panels(dataset: Dataset) -> dict[str, str]:
    return {**dict(METHOD_NAMES.items()), **({"truth": "Simulated truth"} if dataset.has_truth else {})}


_MEASURES = {"pvalue": "p-value", "probability": "Probability", "residual": "Pearson residual"}
_PLOTS = {"calibrated": "Calibrated p-values", "plain": "Plain probabilities"}
_HOLDOUTS = {"": "All variable genes", "gene": "All but this gene", "half": "Half of the counts"}
_SHADES = {"groups": "As the ribbons", "affinity": "Affinity to selection", "stability": "Stability"}
_SHARES = {"adapted": "All but odd outsiders", "all": "All cells"}
_GROUPINGS = _dropdown(choices.groupings)
CONTROLS = {
    "cells": Control("Cells", _dropdown(_groups, multi=True, clearable=True)),
    "versus": Control("Against the gene", _typed("text", "A gene")),
    "condition": Control("Condition column", _GROUPINGS),
    "reference": Control("Reference", _dropdown({})),
    "treated": Control("Treated", _dropdown({})),
    "shared": Control("Shared space", _dropdown(choices.spaces)),
    "method": Control("Method", _dropdown(METHOD_NAMES)),
    "beside": Control("Beside it", _dropdown(_panels, multi=True, placeholder="Nothing"), empty="none"),
    "model": Control("Model", _buttons),
    "dispersion": Control("Dispersion", _stepper),
    "k": Control("Neighbours, k", _slider(2, MAX_K)),
    "width": Control("Kernel width", _slider(2, 2 * MAX_K)),
    "colour": Control("Colour the first map by", _dropdown(choices.colours)),
    "measure": Control("Colour by", _dropdown(_MEASURES)),
    "plots": Control("Plots of", _dropdown(_PLOTS)),
    "batch": Control("Batch column", _GROUPINGS),
    "cluster": Control("Cell types or clusters", _GROUPINGS),
    "batch_k": Control("Neighbourhood, k", _stepper),
    "alpha": Control("Test level, α", _slider(MIN_ALPHA, MAX_ALPHA, 0.001)),
    "test_size": Control("Cells in each draw", _stepper),
    "repeats": Control("Draws", _slider(10, MAX_REPEATS, 10)),
    "subsample": Control("Subsample", _stepper),
    "sampling": Control("Drawn", _dropdown({"random": "At random", "stratified": "Equally by batch"})),
    "levels": Control("Levels, fine to coarse", _range),
    "level": Control("Level", _stepper),
    "paint": Control("Colour the ribbons by", _dropdown(choices.paints)),
    "compare": Control("Compare with", _dropdown(choices.comparisons)),
    "resolution": Control("Leiden resolution", _slider(0.05, 10, 0.05, "mouseup")),
    "shade": Control("Colour the map", _dropdown(_SHADES)),
    "typed_k": Control("Any other k", _typed("number", "Type a size"), is_extra=True, field="batch_k"),
    "shares": Control("Test against the shares of", _dropdown(_SHARES), is_extra=True),
    "weighting": Control(
        "Dimensions weigh", _dropdown({"own": "As they are", "svd": "Equally (R’s SVD)"}), is_extra=True
    ),
    "donor": Control("Donor column", _GROUPINGS, is_extra=True),
    "fit": Control("Fit", _dropdown(choices.fits), is_extra=True),
    "holdout": Control("Choose neighbours by", _dropdown(_HOLDOUTS), is_extra=True),
    "thin": Control("Share of the counts kept", _slider(0.01, 1, 0.01), is_extra=True),
    "space": Control("Find neighbours in", _dropdown(choices.spaces), is_extra=True),
    "n_pcs": Control("Number of PCs", _slider(2, MAX_PCS, updatemode="mouseup"), is_extra=True),
    "map": Control("Map", _dropdown(choices.maps), is_extra=True),
    "order": Control("Drawing order", _dropdown({"shuffled": "Shuffled", "high": "High on top"}), is_extra=True),
}
# These show a value or buttons beside their label.
WITH_READOUT = ("dispersion", "width", "batch_k", "test_size", "subsample", "level")


def controls(dataset: Dataset) -> list[Component]:
    """Which of them show, and their values, arrive with each answer."""
    fields = {name: _field(name, control, dataset) for name, control in CONTROLS.items()}
    usual, extra = ([fields[name] for name in fields if CONTROLS[name].is_extra == kind] for kind in (False, True))
    return [*usual, html.Details([html.Summary("More"), *extra])]


def _field(name: str, control: Control, dataset: Dataset) -> Component:
    readout = [html.Output(id=f"readout-{name}")] if name in WITH_READOUT else []
    attributes: dict[str, Any] = {"aria-label": control.label, "data-name": name}
    parts = [html.Div([control.label, *readout], className="label"), control.make(control_id(name), dataset)]
    return html.Div(parts, className="field", role="group", **attributes)
