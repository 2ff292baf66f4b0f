"""From the shared inputs to a study: the incidents, the bandwidth, the grid and its mask."""

from typing import Literal

import numpy as np
import shapely

from ....ui.words import count
from ...core.errors import UserError, listed
from ...core.house_style import distance
from ...core.methods.stica.ground import GridChoices, Purpose, lay_ground, study_on
from ...core.methods.stica.study import GridStudy
from ...core.methods.stica.timeline import Timeline
from ...core.methods.stica.zones import ZoneSearch, Zoning
from ...core.progress import cancel_only
from ...core.records.values import Labels, numbers
from ...layers.incidents import IncidentRows
from ...layers.reading.panels import location_uplift
from ...layers.run import Run
from .layers import Setting


def read_study(
    run: Run, incidents: IncidentRows, timeline: Timeline, purpose: Purpose = "density", offences: Labels | None = None
) -> tuple[GridStudy, Setting]:
    """The study's cells are those in the mask, or else the whole grid."""
    areas = incidents.areas if incidents.has_areas else None
    checked = incidents.checked(offences, _weights(run, incidents))
    choices = GridChoices(
        bandwidth=run.number("BANDWIDTH") or None,
        cell_size=run.number("CELL_SIZE") or None,
        areas=None if areas is None else areas.shapes,
        full_extent=run.flag("FULL_EXTENT"),
        purpose=purpose,
    )
    ground = lay_ground(checked, timeline, choices, run.reading)
    if not ground.covers_mask:
        run.note(
            "The study area is far larger than the incidents' extent, so the grid covers only that part of it "
            "(FULL_EXTENT covers all)."
        )
    if (far := ground.off_grid) is not None:
        incidents.without(far, "far out of town, off the grid")
        run.note(
            f"{count(far.sum(), 'row')} far out of town would stretch the grid, and "
            f"{'is' if far.sum() == 1 else 'are'} left out (FULL_EXTENT keeps them).",
            warning=True,
        )
    if choices.bandwidth is None:
        run.note(f"The bandwidth is {distance(ground.bandwidth)}, chosen from the data (BANDWIDTH changes it).")
    if choices.cell_size is None:
        run.note(f"The cell size is {distance(ground.grid.cell_size)}, chosen from the data (CELL_SIZE changes it).")

    remedy = "So each period's density is scaled up to all its incidents."
    uplift = None if timeline.summed else location_uplift(run, incidents, remedy)
    study = study_on(ground, checked, timeline, uplift, cancel_only(run.reading))
    borders = None
    if areas is not None:
        borders = areas.shapes if ground.covers_mask else shapely.clip_by_rect(areas.shapes, *ground.grid.bounds)
    return study, Setting(incidents.resolution, areas, ground.area_of_cell, borders, incidents.gazetteer)


def read_search(run: Run) -> ZoneSearch:
    """How the zones are searched for."""
    by_shape = run.has("CLUSTER_BY") and run.choice("CLUSTER_BY", Literal["density", "shape"]) == "shape"
    starts = 0 if run.choice("INITIAL", Literal["best", "spss"]) == "spss" else run.integer("STARTS")
    return ZoneSearch(by_shape=by_shape, starts=starts, seed=run.integer("SEED"))


def note_unsettled(run: Run, zonings: list[Zoning]) -> None:
    """Say so if a search stopped before its centres came to rest."""
    if unsettled := [zoning.k for zoning in zonings if not zoning.converged]:
        run.note(f"The search for {listed(unsettled)} zones did not settle, so those outlines are rough.", warning=True)


def _weights(run: Run, incidents: IncidentRows) -> np.ndarray | None:
    if not (field := run.field("WEIGHT_FIELD")):
        return None
    weights = numbers(incidents.column(field), field)
    if len(negative := np.flatnonzero(weights < 0)):
        raise UserError(
            f'The weight field "{field}" must hold numbers from 0 up, but row {incidents.rows[negative[0]] + 1} '
            f"holds {weights[negative[0]]:g}."
        )
    if (blank := np.isnan(weights)).any():
        incidents.without(blank, "weight is blank")
        run.note(f"Rows with a blank weight are left out: {blank.sum():,}.", warning=True)
    return np.nan_to_num(weights)
