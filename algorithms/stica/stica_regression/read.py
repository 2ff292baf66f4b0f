"""Buildings, places and other layers, read as a value for each cell."""

import numpy as np

from ....ui.words import count, number
from ...core.errors import UserError
from ...core.methods.stica.factors import covered_area, measured
from ...core.methods.stica.stica_regression import require_few_factors
from ...core.methods.stica.study import GridStudy
from ...core.methods.stica.timeline import Timeline
from ...core.methods.stica.zones import read_cluster_counts
from ...core.progress import Progress, cancel_only, part, stages
from ...core.records.values import numbers
from ...layers.reading.factors import read_factors, read_kinds
from ...layers.reading.incidents import read_incidents
from ...layers.reading.shapes import read_shapes
from ...layers.run import Run
from ..shared.layers import Setting
from ..shared.read import read_study
from .layers import Factor

_MEASURES = {
    "points": ("Density of ", "per km²"),
    "lines": ("Distance to ", "m"),
    "polygons": ("Cover of ", "% of the cell"),
    "raster": ("", ""),
}


def study(run: Run) -> tuple[GridStudy, Setting]:
    incidents = read_incidents(run, periods="complete", fewest_periods=2)
    found, setting = read_study(run, incidents, Timeline(incidents.periods))
    if setting.areas is None:
        run.note("With no study area (AREAS), the cells are those inside the incidents' outline, their convex hull.")
        found = found.within_hull(cancel_only(run.reading))
    return found, setting


def number_of_zones(run: Run) -> int:
    k, *others = read_cluster_counts(run.text("CLUSTERS"))
    if others:
        run.note(f"The regression is fitted for one number of zones, the smallest given: {k}.")
    require_few_factors(_count_factors(run), k)
    return k


def _count_factors(run: Run) -> int:
    run.field("FLOORS_FIELD")  # stops if it has no buildings
    size = run.given("BUILDINGS") + run.given("PLACES") + len(run.sources("FACTORS")) + len(run.fields("COVARIATES"))
    if not size:
        raise UserError(
            f"There is nothing to explain the density with. Give {run.label('BUILDINGS')}, {run.label('PLACES')} or "
            f"{run.label('FACTORS')}."
        )
    return size


def factors(run: Run, study: GridStudy, setting: Setting, progress: Progress) -> tuple[list[Factor], list[np.ndarray]]:
    """The factors, and each one's value in each cell: NaN where the cell is not modelled."""
    found: list[tuple[Factor, np.ndarray]] = []
    used = np.ones(len(study.cells), bool)
    if run.given("BUILDINGS"):
        floor_area = _floor_area(run, study, part(progress, 0, 0.5))
        found.append((Factor("floor_area", "Floor area", "m² in the cell"), floor_area))
        used = floor_area > 0
        run.note(f"{used.sum():,} of {len(used):,} cells touch a building, and only those are modelled.")
    if run.given("PLACES"):
        density = measured(read_kinds(run, run.source("PLACES"), as_points=True)[0], study, part(progress, 0.5, 0.6))
        found.append((Factor("places", "Density of places", "per km²"), density))
    others = [
        (_MEASURES[layer.kind][0] + layer.title, _MEASURES[layer.kind][1], measured(layer, study, stage))
        for layer, stage in stages(read_factors(run), part(progress, 0.6, 1))
    ]
    if setting.areas is not None and setting.area_of_cell is not None:
        area = setting.area_of_cell[study.cells]
        others += [(name, "", numbers(setting.areas.columns[name], name)[area]) for name in run.fields("COVARIATES")]
    for index, (label, unit, values) in enumerate(others, 1):
        repeated = label in [factor.label for factor, _ in found]
        found.append((Factor(f"factor_{index}", f"{label} {index}" if repeated else label, unit), values))
        if (unknown := used & ~np.isfinite(values)).any():
            run.note(f'Cells with no value for "{label}" are left out: {unknown.sum():,}.', warning=True)
            used = used & ~unknown
    return [factor for factor, _ in found], [np.where(used, values, np.nan) for _, values in found]


def _floor_area(run: Run, study: GridStudy, progress: Progress) -> np.ndarray:
    field = run.field("FLOORS_FIELD")
    buildings = read_shapes(run, run.source("BUILDINGS"), 2, [field])
    floors = numbers(buildings.column(field), field) if field else np.ones(len(buildings.rows))
    known = floors > 0  # registers write 0 or -1 for "not known"
    if not known.any():
        raise UserError(f'The field "{field}" gives no building a number of floors above 0. Choose another, or none.')
    if not known.all():
        usual = float(np.median(floors[known]))
        run.note(
            f"{count(int((~known).sum()), 'building')} with no number of floors above 0 took the others' median, "
            f"{number(usual)}.",
            warning=True,
        )
        floors = np.where(known, floors, usual)
    return covered_area(buildings.shapes, floors, study.grid, progress)[study.cells]
