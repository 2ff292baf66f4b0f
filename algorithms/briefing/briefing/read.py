"""The parts of a briefing: other tools, run as steps on data that are read once."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...areas.area_hot_spots.algorithm import AreaHotSpots
from ...areas.forecast_counts.algorithm import ForecastCounts
from ...base import Algorithm
from ...bayes.bayesian_trend.algorithm import BayesianTrend
from ...change.alerts.algorithm import Alerts
from ...change.compare_periods.algorithm import ComparePeriods
from ...change.compstat.algorithm import Compstat
from ...core.errors import UserError
from ...core.progress import Progress, stages
from ...core.time.periods import coarser, day_label
from ...hotspots.emerging_hot_spots.algorithm import EmergingHotSpots
from ...hotspots.hot_places.algorithm import HotPlaces
from ...layers.blocks import shared_names
from ...layers.reading.incidents import describe, read_dated
from ...layers.reading.locations import has_locations
from ...layers.reading.placing import place_incidents
from ...layers.run import Run
from ...markov.spatial_markov.algorithm import SpatialMarkov
from ...packages import missing_package
from ...patrol.patrol_plan.algorithm import PatrolPlan
from ...stica.stica.algorithm import Stica
from ...trips.trip_flows.algorithm import TripFlows
from .layers import Gathered, Part

_YEARS = 6  # as many as the patrol plan learns from; older years say little of this week
_OF_AREAS = ("POPULATION", "CENSUS", "CENSUS_AREA_FIELD", "CENSUS_DATE_FIELD", "CENSUS_POPULATION")


@dataclass(frozen=True)
class _Step:
    tool: type[Algorithm]
    needs: str = ""  # the input without which the part is not tried
    on_grid: bool = False  # wards are too coarse for it, so they only bound its grid
    without: tuple[str, ...] = ()  # shared inputs that mean something else to it
    settings: dict[str, Any] = field(default_factory=dict)


_STEPS = {
    "compstat": _Step(Compstat, without=("CELL_SIZE",)),
    "alerts": _Step(Alerts),
    "patrol plan": _Step(PatrolPlan, without=("CELL_SIZE",)),
    "hot places": _Step(HotPlaces, without=("START",)),
    "spread": _Step(SpatialMarkov, on_grid=True, without=_OF_AREAS),
    "rhythms": _Step(Stica, without=("CELL_SIZE",), settings={"CLUSTERS": "4", "RESAMPLES": 0}),
    "high rates": _Step(AreaHotSpots, needs="AREAS"),
    "forecast": _Step(ForecastCounts),
    "trends": _Step(BayesianTrend),
    "trips": _Step(TripFlows, needs="TRIPS"),
    "emerging hot spots": _Step(EmergingHotSpots, on_grid=True, without=_OF_AREAS),
    "two periods": _Step(ComparePeriods),
}


def run_parts(run: Run) -> Gathered:
    if run.given("PACKS") and not (run.given("AREAS") or run.field("AREA_FIELD")):
        raise UserError(f"{run.label('PACKS')} needs {run.label('AREAS')}.")
    run.shared.recent_days = 365 * _YEARS
    # Read first, so that a fault in the input stops the whole run and no part reads the layer again.
    located = has_locations(run.source("INCIDENTS"))
    city = read_dated(run, exact=True, located=located)
    describe(run, city)
    placed = None
    if located or run.field("AREA_FIELD"):
        placed = place_incidents(run, city, "areas" if not located else "points")
    now = city.recorded()[-1:]
    if len(now):
        last = now.span if coarser(now.unit, "week") else day_label(now.stops[0] - np.timedelta64(1, "D"))
        run.subject = ", ".join(filter(None, [city.table.title, run.text("FILTER").strip(), f"as of {last}"]))
    names = [name for name in run.choices("PARTS") if not _STEPS[name].needs or run.given(_STEPS[name].needs)]
    parts, left_out = {}, {}
    for name, progress in stages(sorted(names, key=list(_STEPS).index), run.progress):
        run.feedback.setProgressText(name.capitalize())
        try:
            parts[name] = _run(run, _STEPS[name], progress)
        except (UserError, ImportError) as error:
            if (why := missing_package(error) if isinstance(error, ImportError) else str(error)) is None:
                raise
            left_out[name] = why
            run.feedback.pushWarning(f"{name.capitalize()}: left out. {why}")
    if not parts:
        raise UserError(f"These data support no part of the briefing. {next(iter(left_out.values()), '')}".strip())
    return Gathered(parts, left_out, placed, run.subject, list(run.notes))


def _run(run: Run, step: _Step, progress: Progress) -> Part:
    tool = step.tool()
    tool.initAlgorithm()
    given = {name: name for name in shared_names() if run.has(name) and tool.parameterDefinition(name)}
    if step.tool is TripFlows:
        if not run.given("AREAS"):
            raise UserError(f"Trips are counted between {run.label('AREAS')}, which was not given.")
        given = {"TRIPS": "TRIPS", "ZONES": "AREAS", "ZONE_ID": "AREA_ID", "AREA_NAME": "AREA_NAME"}
    inner = run.step(
        tool, {name: outer for name, outer in given.items() if name not in step.without}, step.settings, progress
    )
    inner.on_grid = step.on_grid and not run.field("AREA_FIELD")
    return Part(tool.displayName(), tool.analyse(inner), inner.notes)
