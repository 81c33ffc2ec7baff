"""What a graph layout returns."""

from dataclasses import dataclass

from cellhood.analysis.arrays import Floats

LAYOUTS = {"sfdp": "Multilevel spring-electrical", "fr": "Fruchterman-Reingold"}


@dataclass(frozen=True)
class GraphLayout:
    positions: Floats  # cells x 2, centred, widest along the first axis
