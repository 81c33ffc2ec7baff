"""What a view asks the page to show."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from dash.development.base_component import Component

from cellhood.analysis.arrays import Integers
from cellhood.components.palettes import Colours

MAP_SLOTS = 2
PLOT_SLOTS = 2
MISSING_CODE = 255


@dataclass(frozen=True)
class Colouring:
    """One byte a cell. Codes index `colours`, or run along them from 0 to 254 if they are a ramp."""

    codes: Integers
    colours: Colours
    is_ramp: bool
    legend: list[Component]
    describe: Callable[[int], str]  # one cell's value, for the tooltip


@dataclass(frozen=True)
class Layer:
    title: str
    colouring: Colouring


@dataclass(frozen=True)
class Plot:
    title: str
    figure: dict[str, Any]


@dataclass(frozen=True)
class Scene:
    sentence: str = ""
    layers: list[Layer] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    controls: dict[str, dict[str, Any]] = field(default_factory=dict)  # properties that only the result can tell
