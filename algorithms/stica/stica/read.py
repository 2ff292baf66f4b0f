"""The study of `stica`, and what is set against its zones."""

from dataclasses import replace
from typing import Literal

import numpy as np
import shapely

from ...core.errors import UserError, listed
from ...core.methods.stica.factors import FactorLayer
from ...core.methods.stica.outside import Outside
from ...core.methods.stica.stica import Stica
from ...core.methods.stica.study import AreaStudy, Study
from ...core.methods.stica.timeline import Timeline
from ...core.methods.stica.week_zones import WeekZones
from ...core.methods.stica.zones import ZoneSearch
from ...core.records.dates import read_dates
from ...core.records.values import numbers
from ...core.time.periods import coarser
from ...layers.areas import Areas
from ...layers.reading.categories import read_offences
from ...layers.reading.factors import read_kinds
from ...layers.reading.incidents import read_incidents
from ...layers.reading.panels import panel_of
from ...layers.reading.rows import read_rows
from ...layers.run import Run
from ..shared.layers import Setting
from ..shared.read import note_unsettled, read_study


def by_the_hour(run: Run) -> bool:
    """Whether the curves are of the hours of the week."""
    return run.choice("CYCLE", Literal["none", "week"]) == "week"


def study(run: Run, search: ZoneSearch) -> tuple[Study, Setting]:
    """For curves by period."""
    if _zones_are_areas(run):
        incidents = read_incidents(run, periods="complete", fewest_periods=2, places="areas")
        panel, areas = panel_of(run, incidents)
        _require_incidents(panel.counts)
        found = AreaStudy.of(panel.counts, Timeline(panel.periods, run.flag("POOL")), areas.shapes, _km2(areas))
        return found, Setting(panel.periods.unit, areas, None, None, incidents.gazetteer)
    incidents = read_incidents(run, periods="complete", fewest_periods=2, exact=True)
    timeline = Timeline(incidents.periods, run.flag("POOL"))
    return read_study(run, incidents, timeline, "shape" if search.by_shape else "density")


def week_study(run: Run) -> tuple[Study, Setting]:
    """For curves by the hours of the week."""
    if run.given("SERIES"):
        raise UserError(
            f"{run.label('SERIES')} is set against periods, not hours. Leave it empty, or set CYCLE to none."
        )
    of_areas = _zones_are_areas(run)
    incidents = read_incidents(run, needs="hour", places="areas" if of_areas else "points")
    incidents.require_local_time()
    _require_incidents(incidents.counts)
    offences = read_offences(run, incidents)
    labels = None if offences is None else offences.labels
    timeline = Timeline.of_all_days(incidents.times)
    if not of_areas:
        return read_study(run, incidents, timeline, "hours", labels)
    areas = incidents.areas
    found = AreaStudy.of_rows(
        incidents.area, incidents.times, incidents.counts, timeline=timeline, shapes=areas.shapes, km2=_km2(areas)
    )
    if labels is not None:
        found = replace(found, offence=labels.codes, offence_names=labels.names)
    return found, Setting(incidents.resolution, areas, None, None, incidents.gazetteer)


def _zones_are_areas(run: Run) -> bool:
    if run.text("ZONE_FROM") != "areas" and not run.field("AREA_FIELD"):
        return False
    if not run.given("AREAS") and not run.field("AREA_FIELD"):
        raise UserError(f"Zones of areas need {run.label('AREAS')}. Give it, or set ZONE_FROM to grid.")
    if run.given("RASTER"):
        raise UserError("Zones of areas have no raster. Leave RASTER empty: OUTPUT has each area's zone.")
    return True


def _require_incidents(counts: np.ndarray) -> None:
    if not counts.any():
        raise UserError("Every count is zero, so there are no curves to group.")


def _km2(areas: Areas) -> np.ndarray:
    return shapely.area(areas.shapes) / 1e6 if areas.in_metres else np.ones(len(areas))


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


def note_left_out(run: Run, found: Stica | WeekZones, counts: list[int]) -> None:
    cells = "areas" if isinstance(found.study, AreaStudy) else "cells"
    if found.unzoned:
        run.note(
            f"{found.unzoned:,} of {found.unzoned + len(found.study.cells):,} {cells} have too few incidents "
            "to have a shape, and get no zone."
        )
    note_unsettled(run, found.zonings)
    if skipped := counts[len(found.zonings) :]:
        run.note(f"The {cells} have too few different curves for {listed(skipped)} zones.", warning=True)
