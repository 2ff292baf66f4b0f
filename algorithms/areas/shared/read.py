"""The panel of the tools that work on rates."""

import numpy as np
import shapely

from ...core.methods.areas.rates import Exposure
from ...layers.areas import Areas
from ...layers.reading.panels import read_panel
from ...layers.run import Run


def read_exposure(run: Run, fewest_periods: int) -> tuple[Exposure, Areas]:
    """Counts are divided by the population if there is any; else by ground area; else by nothing."""
    panel, areas = read_panel(run, fewest_periods)
    if panel.population is not None:
        return Exposure(panel, np.ones(len(areas)), "per 1,000 people"), areas
    if not areas.in_metres:
        lacking = "CRS" if areas.has_shapes else "shapes"
        run.note(f"No population was given and the areas have no {lacking}, so each rate is simply the count.")
        return Exposure(panel, np.ones(len(areas)), f"per {areas.noun}"), areas
    run.note("No population was given, so rates are per km² of ground.")
    return Exposure(panel, shapely.area(areas.shapes) / 1e6, "per km²"), areas
