"""The alluvial plot of a hierarchy. Groups are in tree order, so ribbons never cross."""

from collections import defaultdict
from typing import Any

import numpy as np

from cellhood.analysis.arrays import Floats, Mask
from cellhood.analysis.explorer.columns import Groups
from cellhood.analysis.hierarchy.tree import Tree
from cellhood.components.figure import Figure, figure, plain
from cellhood.components.wording import counted, percent

_BAR_WIDTH = 0.2
_GAP, _MOST_GAPS = 0.015, 0.22  # as shares of the height: between two groups, and in all
_LEAST_LABELLED = 0.021
_LONGEST_LABEL = 18
_ALONG = np.linspace(0, 1, 13)
_EASED = _ALONG**2 * (3 - 2 * _ALONG)


def alluvial(
    tree: Tree, colours: dict[int, list[str]], selected: tuple[int, int] | None, annotation: Groups | None
) -> Figure:
    """One column for each level in `colours`, coarsest first. Only the lineage of a selected group stays bright."""
    levels = sorted(colours, reverse=True)
    spans = {level: _spans(tree, level) for level in levels}
    bright = {level: _in_lineage(tree, level, selected) for level in levels}
    commonest = {level: _commonest(tree, level, annotation) for level in levels}

    # One trace a colour: plotly is slow with hundreds of traces or shapes.
    outlines: dict[str, list[Floats]] = defaultdict(list)
    for column, level in enumerate(levels[1:]):
        for group, outline in enumerate(_ribbons(tree, level, column, spans[level + 1], spans[level])):
            outlines[colours[level][group] + ("73" if bright[level][group] else "14")].append(outline)
    ribbons = [_filled(colour, parts) for colour, parts in outlines.items()]

    groups = [(level, group) for level in levels for group in range(len(tree.sizes[level]))]
    starts, heights = np.concatenate([spans[level] for level in levels], axis=1)
    bars = {
        "type": "bar",
        "name": "groups",
        "x": [levels.index(level) for level, _ in groups],
        "base": starts,
        "y": heights,
        "width": _BAR_WIDTH,
        "marker": {
            "color": [colours[level][group] + ("ff" if bright[level][group] else "33") for level, group in groups],
            "line": {"width": 0},
        },
        "customdata": [["select", f"{level}.{group}"] for level, group in groups],
        "hovertext": [_about(tree, level, group, commonest[level][group]) for level, group in groups],
        "hoverinfo": "text",
    }
    labels = _labels(levels[-1], len(levels) - 1, spans[levels[-1]], commonest[levels[-1]])
    titles = [f"Level {level}<br>{counted(len(tree.sizes[level]), 'group')}" for level in levels]
    return figure(
        [*ribbons, bars, labels],
        {
            "range": [-_BAR_WIDTH, len(levels) - 1 + _BAR_WIDTH / 2],
            "tickvals": list(range(len(levels))),
            "ticktext": titles,
            "tickangle": 0,
            "side": "top",
            "showgrid": False,
        },
        {"range": [1.005, -0.005], "visible": False},
        margin={"l": 22, "r": 150 if annotation else 50, "t": 40, "b": 10},
    )


def _spans(tree: Tree, level: int) -> Floats:
    """Each group's start and height, in a column of height 1."""
    sizes = tree.sizes[level]
    gap = min(_GAP, _MOST_GAPS / len(sizes))
    heights = sizes / sizes.sum() * (1 - gap * (len(sizes) - 1))
    return np.array([np.cumsum(heights + gap) - heights - gap, heights])


def _ribbons(tree: Tree, level: int, column: int, parent_spans: Floats, spans: Floats) -> Floats:
    """For each group, the outline from its share of its parent's bar to its own bar, ended by a gap."""
    parents, sizes = tree.ancestors(level, level + 1), tree.sizes[level]
    before = np.cumsum(sizes) - sizes
    per_cell = (parent_spans[1] / tree.sizes[level + 1])[parents]
    start = parent_spans[0][parents] + (before - before[np.searchsorted(parents, parents)]) * per_cell
    upper = start[:, None] + np.outer(spans[0] - start, _EASED)
    lower = upper + (sizes * per_cell)[:, None] + np.outer(spans[1] - sizes * per_cell, _EASED)
    x = column + _BAR_WIDTH / 2 + _ALONG * (1 - _BAR_WIDTH)
    y = np.column_stack([upper, lower[:, ::-1], np.full(len(sizes), np.nan)])
    return np.stack([np.broadcast_to([*x, *x[::-1], np.nan], y.shape), y], axis=1)


def _filled(colour: str, outlines: list[Floats]) -> dict[str, Any]:
    x, y = np.concatenate(outlines, axis=1).round(4)
    return {"x": x, "y": y, "mode": "none", "fill": "toself", "fillcolor": colour, "hoverinfo": "skip"}


def _in_lineage(tree: Tree, level: int, selected: tuple[int, int] | None) -> Mask:
    if selected is None:
        return np.ones(len(tree.sizes[level]), bool)
    return np.bincount(tree.labels[level], tree.members(*selected)) > 0


def _commonest(tree: Tree, level: int, annotation: Groups | None) -> list[tuple[str, float] | None]:
    """Each group's most frequent label, and its share of the group."""
    sizes = tree.sizes[level]
    if annotation is None:
        return [None] * len(sizes)
    table = np.zeros((len(sizes), len(annotation.labels) + 1))
    np.add.at(table, (tree.labels[level], annotation.codes), 1)
    best = table[:, :-1].argmax(axis=1)
    shares = table[np.arange(len(sizes)), best] / sizes
    return [(annotation.labels[code], share) if share else None for code, share in zip(best, shares, strict=True)]


def _about(tree: Tree, level: int, group: int, commonest: tuple[str, float] | None) -> str:
    make_up = f"<br>{percent(commonest[1])} {plain(commonest[0])}" if commonest else ""
    return f"<b>Group {level}.{group}</b><br>{counted(tree.sizes[level][group], 'cell')}{make_up}"


def _labels(level: int, column: int, spans: Floats, commonest: list[tuple[str, float] | None]) -> dict[str, Any]:
    """Beside the last column, for the groups that have room: the number, and the label that most cells share."""
    middles = spans[0] + spans[1] / 2
    roomy: list[int] = []
    for group in np.argsort(-spans[1], kind="stable")[:200]:
        if not (np.abs(middles[roomy] - middles[group]) < _LEAST_LABELLED).any():
            roomy.append(group)
    names = [found[0] if found and found[1] > 0.5 else "" for found in commonest]
    short = [name if len(name) <= _LONGEST_LABEL else name[: _LONGEST_LABEL - 1] + "…" for name in names]
    return {
        "x": [column + _BAR_WIDTH / 2] * len(roomy),
        "y": middles[roomy],
        "text": [f" {level}.{group} {plain(short[group])}" for group in roomy],
        "mode": "text",
        "textposition": "middle right",
        "textfont": {"size": 11},
        "cliponaxis": False,
        "hoverinfo": "skip",
    }
