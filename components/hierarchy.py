"""The Hierarchy view: the block model's groups on the map and as an alluvial plot."""

import numpy as np
from dash import html

from cellhood.analysis.arrays import Integers
from cellhood.analysis.explorer.columns import Groups
from cellhood.analysis.hierarchy.tree import GRAPH_K, Tree
from cellhood.components import palettes
from cellhood.components.alluvial import alluvial
from cellhood.components.colouring import entry
from cellhood.components.controls import levels_control
from cellhood.components.palettes import Colours
from cellhood.components.scene import Colouring, Layer, Plot, Scene
from cellhood.components.wording import counted

_MOST_HUES = 14
_MOST_GROUPS_AT_FIRST = 60
# Each hue comes as itself and in these steps towards white or black, which neighbouring groups take in turn.
_SHADES = ((0, "#ffffff"), (0.35, "#ffffff"), (0.28, "#000000"), (0.17, "#ffffff"), (0.14, "#000000"))
_PALETTE = (*(palettes.mix(hue, end, share) for hue in palettes.HUES for share, end in _SHADES), palettes.NEUTRAL)


def scene(
    tree: Tree, levels: tuple[int, int] | None, selected: tuple[int, int] | None, annotation: Groups | None
) -> Scene:
    if levels is None:
        levels = _finest_with_at_most(tree, _MOST_GROUPS_AT_FIRST, 0), tree.top
    finest, coarsest = sorted(min(level, tree.top) for level in levels)
    anchor = min(_finest_with_at_most(tree, _MOST_HUES, finest), coarsest)
    codes = {level: _colour_codes(tree, level, anchor) for level in range(finest, coarsest + 1)}
    colours = {level: [_PALETTE[code] for code in level_codes] for level, level_codes in codes.items()}

    legend = [
        entry(colour, f"{anchor}.{group}", select=f"{anchor}.{group}")
        for group, colour in enumerate(colours[anchor][: len(palettes.HUES)])
    ]
    if len(colours[anchor]) > len(palettes.HUES):
        legend.append(html.Span("then the colours repeat", className="unit"))
    elif anchor > finest:
        legend.append(html.Span(f"shades are their groups at level {finest}", className="unit"))
    colouring = Colouring(
        codes[finest][tree.labels[finest]].astype(np.uint8),
        Colours(_PALETTE, _PALETTE),
        False,
        legend,
        lambda cell: " › ".join(f"{level}.{tree.labels[level, cell]}" for level in reversed(codes)),
    )
    return Scene(
        _reading(tree),
        [Layer(f"Groups at level {finest}", colouring)],
        [Plot("Nested groups, coarse to fine", alluvial(tree, colours, selected, annotation))],
        [
            f"The degree-corrected model describes the graph of {GRAPH_K}-cell neighbourhoods in "
            f"{tree.description_length:,.0f} nats."
        ],
        levels_control(tree.top, finest, coarsest),
    )


def _finest_with_at_most(tree: Tree, n_groups: int, start: int) -> int:
    return next((level for level in range(start, tree.top) if len(tree.sizes[level]) <= n_groups), tree.top)


def _colour_codes(tree: Tree, level: int, anchor: int) -> Integers:
    """Groups of the anchor level get hues, their descendants shades of those, and their ancestors grey."""
    if level > anchor:
        return np.full(len(tree.sizes[level]), len(_PALETTE) - 1)
    family = tree.ancestors(level, anchor)
    rank_in_family = np.arange(len(family)) - np.searchsorted(family, family)
    return family % len(palettes.HUES) * len(_SHADES) + rank_in_family % len(_SHADES)


def _reading(tree: Tree) -> str:
    if len(tree.sizes[0]) == 1:
        return "The model finds no groups: one group describes these cells more briefly than any division."
    coarse = f", nested in {len(tree.sizes[tree.top])} at level {tree.top}" if tree.top else ""
    return f"The model finds {counted(len(tree.sizes[0]), 'group')} at level 0{coarse}; click one to light its cells."
