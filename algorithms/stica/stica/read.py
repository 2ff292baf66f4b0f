"""The study of `stica`, and what is set against its zones."""

import numpy as np
import shapely

from ...core.errors import UserError, listed
from ...core.methods.stica.factors import FactorLayer
from ...core.methods.stica.outside import Outside
from ...core.methods.stica.stica import Stica
from ...core.methods.stica.study import AreaStudy, Study, Timeline
from ...core.methods.stica.zones import Method
from ...core.progress import cancel_only
from ...core.records.dates import read_dates
from ...core.records.values import numbers
from ...core.time.periods import coarser
from ...layers.reading.factors import read_kinds
from ...layers.reading.incidents import read_incidents
from ...layers.reading.panels import panel_of
from ...layers.reading.rows import read_rows
from ...layers.run import Run
from ..shared.layers import Setting
from ..shared.read import read_study


def study(run: Run, method: Method) -> tuple[Study, Setting]:
    if run.text("ZONE_FROM") == "areas" or run.field("AREA_FIELD"):
        return _of_areas(run)
    incidents = read_incidents(run, periods="complete", fewest_periods=2, exact=True)
    found, setting = read_study(run, incidents, Timeline(incidents.periods, run.flag("POOL")), by_shape=method.by_shape)
    return found if setting.areas else found.within_bandwidth(cancel_only(run.reading)), setting


def _of_areas(run: Run) -> tuple[Study, Setting]:
    if not run.given("AREAS") and not run.field("AREA_FIELD"):
        raise UserError(f"Zones of areas need {run.label('AREAS')}. Give it, or set ZONE_FROM to grid.")
    if run.given("RASTER"):
        raise UserError("Zones of areas have no raster. Leave RASTER empty: OUTPUT has each area's zone.")
    incidents = read_incidents(run, periods="complete", fewest_periods=2, places="areas")
    panel, areas = panel_of(run, incidents)
    if not panel.counts.any():
        raise UserError("Every count is zero, so there are no curves to group.")
    km2 = shapely.area(areas.shapes) / 1e6 if areas.in_metres else np.ones(len(areas))
    found = AreaStudy.of(panel.counts, Timeline(panel.periods, run.flag("POOL")), areas.shapes, km2)
    return found, Setting(panel.periods.unit, areas, None, None, incidents.gazetteer)


def outside_series(run: Run, found: Study) -> list[Outside]:
    fields, periods = run.fields("SERIES_FIELDS"), found.timeline.periods
    if not run.given("SERIES"):
        return []
    source = run.source("SERIES")
    if not (date_field := run.field("SERIES_DATE_FIELD") or source.field_called("date")) or not fields:
        raise UserError(f"{source.label} needs {run.label('SERIES_FIELDS' if date_field else 'SERIES_DATE_FIELD')}.")
    rows = read_rows(run, source, [date_field, *fields])
    dates = read_dates(rows.columns[date_field], date_field, run.text("DATE_FORMAT"))
    if coarser(dates.resolution, periods.unit):
        raise UserError(f'"{source.title}" is dated only to the {dates.resolution}. Set PERIOD to {dates.resolution}.')
    series = [Outside.of(field, dates.times, numbers(rows.columns[field], field), periods) for field in fields]
    for outside in series:
        if (unknown := np.isnan(outside.values)).all():
            raise UserError(f'"{source.title}" has no value of "{outside.name}" in {periods.span}. Give one that has.')
        if unknown.any():
            run.note(f'"{outside.name}" is not known for {listed(periods[unknown].stretches)}.', warning=True)
    return series


def overlays(run: Run, setting: Setting) -> list[FactorLayer]:
    given = [name for name in ("BUILDINGS", "PLACES") if run.given(name)]
    if given and setting.areas:
        setting.areas.require_metres()
    return [read_kinds(run, run.source(name), as_points=name == "PLACES")[0] for name in given]


def note_left_out(run: Run, found: Stica, counts: list[int]) -> None:
    cells = "areas" if isinstance(found.study, AreaStudy) else "cells"
    if found.shapeless:
        run.note(
            f"{found.shapeless:,} of {found.shapeless + len(found.study.cells):,} {cells} have too few incidents "
            "to have a shape, and get no zone."
        )
    if skipped := counts[len(found.zonings) :]:
        run.note(f"The {cells} have too few different curves for {listed(skipped)} zones.", warning=True)
