"""The inputs of `riskterrain`, and the notes on what was chosen from them."""

from dataclasses import dataclass

import numpy as np

from ...core.errors import UserError, listed
from ...core.house_style import distance
from ...core.methods.patrol.risk_terrain import Terrain
from ...core.methods.patrol.terrain_ground import TerrainSettings
from ...core.methods.stica.factors import FactorLayer
from ...layers.incidents import IncidentRows
from ...layers.reading.gazetteer import read_streets
from ...layers.reading.incidents import read_incidents
from ...layers.run import Run
from ..shared.read import read_places


@dataclass(frozen=True, kw_only=True)
class TerrainInputs:
    rows: IncidentRows
    factors: list[FactorLayer]
    settings: TerrainSettings
    outlines: np.ndarray | None
    streets: np.ndarray | None


def read_inputs(run: Run) -> TerrainInputs:
    if not run.given("FACTORS") and not run.given("PLACES"):
        raise UserError(f"There are no places to weigh. Give {run.label('FACTORS')} or {run.label('PLACES')}.")
    rows = read_incidents(run, exact=True)
    streets = read_streets(run)
    return TerrainInputs(
        rows=rows,
        factors=read_places(run),
        settings=TerrainSettings(
            cell_size=run.number("CELL_SIZE"), max_distance=run.number("MAX_DISTANCE"), coverage=run.number("COVERAGE")
        ),
        outlines=rows.areas.shapes if rows.has_areas else None,
        streets=streets and streets[0].shapes,
    )


def note_choices(run: Run, terrain: Terrain) -> None:
    ground = terrain.ground
    run.note(
        f"The ground is {len(ground.cells):,} square cells of {distance(ground.grid.cell_size)} (CELL_SIZE changes "
        f"it), in neighbourhoods of {distance(ground.neighbourhood)}. The fit uses the {terrain.active.sum():,} cells "
        "that lie near some incident."
    )
    if terrain.unsettled:
        run.note(
            f"The fit did not converge while it held {listed(terrain.unsettled, 20)}. They were left out of the model, "
            "and their relative risks cannot be trusted.",
            warning=True,
        )
    if terrain.unjudged:
        run.note(
            f"These cannot be judged, as they are too few, or lie nearly everywhere: {listed(terrain.unjudged, 20)}.",
            warning=True,
        )
