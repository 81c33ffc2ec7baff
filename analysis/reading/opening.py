"""From paths to one data set."""

from pathlib import Path

from cellhood.analysis.reading.guards import refusing_damage
from cellhood.analysis.reading.hdf5 import read_hdf5
from cellhood.analysis.reading.matrix import settle
from cellhood.analysis.reading.report import Findings
from cellhood.analysis.reading.sample import Sample


def open_files(paths: list[Path], metadata: Path | None, findings: Findings) -> tuple[Sample, list[str]]:
    name = paths[0].name
    with refusing_damage(name, "h5ad"):
        return settle(name, read_hdf5(paths[0], name, findings), findings), [name]
