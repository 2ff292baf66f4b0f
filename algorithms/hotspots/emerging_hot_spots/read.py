"""The panel of `emerginghotspots`, whose grid stays fine where incidents are sparse."""

from ...core.methods.hotspots.emerging_hot_spots import cell_size
from ...core.records.panel import Panel
from ...core.space.grid import CellShape
from ...layers.areas import Areas
from ...layers.reading.incidents import describe, read_dated
from ...layers.reading.panels import panel_of, read_panel
from ...layers.reading.placing import on_grid, place_incidents
from ...layers.run import Run


def read_counts(run: Run) -> tuple[Panel, Areas]:
    if run.field("AREA_FIELD") or run.number("CELL_SIZE") or (run.given("AREAS") and not run.on_grid):
        return read_panel(run, 1)
    incidents = place_incidents(run, read_dated(run, periods="complete", located=True), "points")
    total, periods = int(incidents.counts.sum()), len(incidents.periods)
    size = cell_size(incidents.xy, total, periods, run.choice("GRID", CellShape))
    incidents = on_grid(run, incidents, total, size=size)
    describe(run, incidents, by_period=True)
    return panel_of(run, incidents)
