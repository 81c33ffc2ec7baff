"""The tabs of the Data view."""

import numpy as np

from cellhood.analysis.counts import NO_COUNTS
from cellhood.analysis.errors import InputError
from cellhood.analysis.explorer.space import Space
from cellhood.components.data import found, opening, quality
from cellhood.components.scene import Scene


def show_found(space: Space) -> Scene:
    return found.scene(space.dataset, space.asked)


def show_quality(space: Space) -> Scene:
    dataset = space.dataset
    if dataset.quality is None:
        raise InputError(NO_COUNTS)
    kept = dataset.as_rows(np.flatnonzero(space.explorer.passing(space.state.limits)))
    return quality.scene(dataset.quality, kept, space.state)


def show_open(space: Space) -> Scene:
    explorer = space.explorer
    return opening.scene(explorer.home, explorer.folder.uploads.of(explorer.author))
