"""The panel of the tools that work on rates."""

from dataclasses import dataclass

import numpy as np
import shapely

from ...core.house_style import ground_unit
from ...core.records.panel import Panel
from ...layers.areas import Areas
from ...layers.reading.panels import read_panel
from ...layers.run import Run


@dataclass(frozen=True)
class RatedPanel:
    panel: Panel
    areas: Areas
    square_km: np.ndarray | None  # where rates are per unit of ground


def read_rated(run: Run, fewest_periods: int) -> RatedPanel:
    """Counts are divided by the population if there is any; else by ground area; else by nothing."""
    panel, areas = read_panel(run, fewest_periods)
    if panel.population is not None:
        return RatedPanel(panel, areas, None)
    if not areas.in_metres:
        lacking = "CRS" if areas.has_shapes else "shapes"
        run.note(f"No population was given and the areas have no {lacking}, so each rate is simply the count.")
        return RatedPanel(panel, areas, None)
    run.note(f"No population was given, so rates are per {ground_unit().symbol} of ground.")
    return RatedPanel(panel, areas, shapely.area(areas.shapes) / 1e6)
