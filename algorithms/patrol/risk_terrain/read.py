"""The inputs of `riskterrain`, and the notes on what was chosen from them."""

from typing import NamedTuple

import numpy as np

from ...core.errors import UserError, listed
from ...core.methods.patrol.planner import Offences
from ...core.methods.patrol.risk_terrain import Terrain
from ...core.methods.patrol.terrain_ground import Settings
from ...core.methods.stica.factors import FactorLayer
from ...layers.incidents import IncidentRows
from ...layers.reading.gazetteer import read_streets
from ...layers.reading.incidents import read_incidents
from ...layers.run import Run
from ..shared.read import read_places


class TerrainInputs(NamedTuple):
    offences: Offences
    factors: list[FactorLayer]
    settings: Settings
    outlines: np.ndarray | None
    streets: np.ndarray | None


def read_inputs(run: Run) -> tuple[IncidentRows, TerrainInputs]:
    if not run.given("FACTORS") and not run.given("PLACES"):
        raise UserError(f"There are no places to weigh. Give {run.label('FACTORS')} or {run.label('PLACES')}.")
    incidents = read_incidents(run, exact=True)
    settings = Settings(run.number("CELL_SIZE"), run.number("MAX_DISTANCE"), run.number("COVERAGE"))
    offences, streets = Offences(incidents.xy, incidents.times, incidents.counts), read_streets(run)
    outlines = incidents.areas.shapes if incidents.has_areas else None
    return incidents, TerrainInputs(offences, read_places(run), settings, outlines, streets and streets[0].shapes)


def note_choices(run: Run, terrain: Terrain) -> None:
    ground = terrain.ground
    run.note(
        f"The ground is {len(ground.cells):,} square cells of {ground.grid.cell_size:g} m (CELL_SIZE changes it), in "
        f"neighbourhoods of {ground.neighbourhood:g} m. The fit uses the {terrain.active.sum():,} cells that lie near "
        "some incident."
    )
    if terrain.unjudged:
        run.note(
            f"These cannot be judged, as they are too few, or lie nearly everywhere: {listed(terrain.unjudged, 20)}.",
            warning=True,
        )
