"""Covariates of areas, measured from layers: land use for each person, road density and the like."""

from collections.abc import Sequence

import numpy as np
import shapely

from ...progress import Progress, silent, stages
from ...records.panel import Attribute, Panel
from ...space.density import RasterGrid
from ...space.places import centres, containing_polygon
from ..stica.factors import FactorLayer
from ..stica.layout import polygon_of_cell

_SAMPLES_ACROSS = 20  # of a raster, across the median area: enough for its mean, by judgement
_MOST_SAMPLES = 4_000_000


def measured_covariates(
    factors: Sequence[FactorLayer], shapes: np.ndarray, panel: Panel, progress: Progress = silent
) -> dict[str, Attribute]:
    """The panel's covariates, and one more for each layer, named with its unit."""
    found = dict(panel.covariates)
    ground = shapely.area(shapes)[:, None]
    for factor, stage in stages(factors, progress):
        amounts = _amounts(factor, shapes, stage)
        if factor.kind == "raster":
            unit, values = "mean", amounts
        elif factor.kind == "lines":
            unit, values = "km per km²", Attribute(amounts.days, 1e3 * amounts.values / ground)
        elif factor.kind == "points":
            unit, values = "per km²", Attribute(amounts.days, 1e6 * amounts.values / ground)
        elif panel.population is None:
            unit, values = "% of the area", Attribute(amounts.days, 100 * amounts.values / ground)
        else:
            each = amounts.at(panel.periods) / panel.population.at(panel.periods)
            unit, values = "m² a person", Attribute(panel.periods.starts, each)
        name = f"{factor.title} ({unit})"
        found[f"{name} {len(found) + 1}" if name in found else name] = values
    return found


def _amounts(factor: FactorLayer, shapes: np.ndarray, progress: Progress) -> Attribute:
    """At each of the layer's dates: the number of points, metres of line, m2 or a raster's mean."""
    if factor.surveys is None or factor.dates is None:
        return Attribute.constant(_amount(factor, factor.geometry, shapes, progress))
    surveys = stages(factor.surveys.tolist(), progress)
    amounts = [_amount(factor, factor.geometry[factor.dates == day], shapes, stage) for day, stage in surveys]
    return Attribute(factor.surveys, np.column_stack(amounts))


def _amount(factor: FactorLayer, geometry: np.ndarray, shapes: np.ndarray, progress: Progress) -> np.ndarray:
    if factor.cell_means:
        corners = shapely.total_bounds(shapes).reshape(2, 2)
        fine = np.median(shapely.area(shapes)) / _SAMPLES_ACROSS**2
        grid = RasterGrid.covering(corners, np.sqrt(max(fine, np.ptp(corners, axis=0).prod() / _MOST_SAMPLES)))
        values, area = factor.cell_means(grid), polygon_of_cell(grid, shapes, progress)
        known = (area >= 0) & np.isfinite(values)
        total, size = (np.bincount(area[known], weights, len(shapes)) for weights in (values[known], None))
        return np.where(size > 0, total / np.maximum(size, 1), values[grid.cell_of(centres(shapes))])
    if factor.kind == "points":
        area = containing_polygon(geometry[:, 0], geometry[:, 1], shapes, progress)
        return np.bincount(area[area >= 0], minlength=len(shapes)).astype(float)
    amounts, tree = np.zeros(len(shapes)), shapely.STRtree(geometry)
    for index, shape in enumerate(shapes):
        progress(index / len(shapes))
        pieces = geometry[tree.query(shape, "intersects")]
        # Ground under two polygons counts once. A road along a border counts on both sides, as it serves both.
        amounts[index] = (
            shapely.length(shapely.intersection(pieces, shape)).sum()
            if factor.kind == "lines"
            else shapely.union_all(shapely.intersection(pieces, shape)).area
        )
    return amounts
