"""The panels of `spatialmarkov`."""

from typing import NamedTuple

from ...core.methods.markov.finer_grid import finer_panel
from ...core.records.panel import Panel
from ...layers.areas import Areas
from ...layers.reading.incidents import read_incidents
from ...layers.reading.panels import panel_of
from ...layers.run import Run
from ..shared.report import cell_size


class Panels(NamedTuple):
    panel: Panel
    areas: Areas
    finer: Panel | None


def panels(run: Run) -> Panels:
    """Only a grid that was chosen from the data gets a finer one beside it."""
    incidents = read_incidents(run, periods="complete", fewest_periods=2, places="areas")
    panel, areas = panel_of(run, incidents)
    if areas.cells is None or run.number("CELL_SIZE"):
        return Panels(panel, areas, None)
    inside = incidents.take(incidents.period >= 0)
    return Panels(panel, areas, finer_panel(inside.xy, inside.period, inside.counts, panel, cell_size(areas)))
