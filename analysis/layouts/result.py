"""What a layout returns."""

from dataclasses import dataclass

from cellhood.analysis.arrays import Floats

LAYOUTS = {"sfdp": "Multilevel spring-electrical", "fr": "Fruchterman-Reingold"}


@dataclass(frozen=True)
class Layout:
    positions: Floats  # cells x 2
