"""A scene as parts: the properties of page elements by id, and the canvas's data under names that start with @."""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cellhood.analysis.arrays import Array, Mask
from cellhood.analysis.explorer.space import Map
from cellhood.components import palettes
from cellhood.components.scene import MAP_SLOTS, PLOT_SLOTS, Layer, Plot, Scene


@dataclass(frozen=True)
class Keyed:
    """A large part, built only for a page that does not have it yet."""

    key: str
    build: Callable[[], dict[str, Any]]


Parts = dict[str, dict[str, Any] | Keyed]


def scene_parts(scene: Scene, arrangement: str, cell_map: Map | None, lit: Mask | None, high_on_top: bool) -> Parts:
    """`arrangement` is the class by which the style sheet places the panels."""
    parts: Parts = {
        "@stage": {"arrangement": arrangement},
        "sentence": {"children": scene.sentence},
        "notes": {"children": " ".join(scene.notes)},
    }
    for slot in range(MAP_SLOTS):
        parts[f"map-{slot}"] = {"hidden": slot >= len(scene.layers)}
    for slot in range(PLOT_SLOTS):
        parts[f"plot-{slot}"] = {"hidden": slot >= len(scene.plots)}
    for slot, plot in enumerate(scene.plots):
        parts |= _plot_parts(f"plot-{slot}", plot)
    if cell_map is not None:
        parts["@cells"] = Keyed(cell_map.key, lambda: {"xy": _encode(cell_map.positions.astype("<f4"))})
        parts["@style"] = {"lit": None if lit is None else _encode(lit), "highOnTop": high_on_top}
        for slot, layer in enumerate(scene.layers):
            parts |= _map_parts(f"map-{slot}", layer, cell_map.name)
    return parts


def _map_parts(name: str, layer: Layer, axes: str) -> Parts:
    colouring = layer.colouring
    return {
        f"{name}-title": {"children": layer.title},
        f"{name}-axes": {"children": axes},
        f"{name}-legend": {"children": colouring.legend},
        f"@{name}": {
            "label": f"Map of the cells, coloured by {layer.title}",
            "codes": _encode(colouring.codes),
            "colours": colouring.colours,
            "missing": palettes.MISSING,
            "isRamp": colouring.is_ramp,
        },
    }


def _plot_parts(name: str, plot: Plot) -> Parts:
    return {f"{name}-title": {"children": plot.title}, f"{name}-graph": {"figure": plot.figure}}


def _encode(array: Array) -> str:
    return base64.b64encode(np.ascontiguousarray(array).data).decode()
