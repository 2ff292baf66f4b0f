"""The parts of a briefing: other tools, run as steps on data that are read once."""

from ...areas.area_hot_spots.algorithm import AreaHotSpots
from ...areas.forecast_counts.algorithm import ForecastCounts
from ...bayes.bayesian_trend.algorithm import BayesianTrend
from ...change.alerts.algorithm import Alerts
from ...change.compare_periods.algorithm import ComparePeriods
from ...change.compstat.algorithm import Compstat
from ...change.compstat.read import period_heading
from ...core.errors import UserError
from ...core.progress import stages
from ...hotspots.emerging_hot_spots.algorithm import EmergingHotSpots
from ...hotspots.hot_places.algorithm import HotPlaces
from ...layers.documents import CENSUS_INPUTS, Step, run_step
from ...layers.parts import LeftOut, Part
from ...layers.reading.areas import given_areas
from ...layers.reading.incidents import describe, read_dated
from ...layers.reading.locations import has_locations
from ...layers.reading.offence_table import usual_offences
from ...layers.reading.placing import place_incidents
from ...layers.reading.private_rows import privacy_fields
from ...layers.run import Run
from ...markov.spatial_markov.algorithm import SpatialMarkov
from ...patrol.patrol_plan.algorithm import PatrolPlan
from ...stica.stica.algorithm import Stica
from ..shared.read import TRIPS_STEP
from .layers import Gathered

_YEARS = 6  # as many as the patrol plan learns from; older years say little of this week
_MOST_PACKS = 500
_STEPS = {
    "compstat": Step(Compstat, without=("CELL_SIZE",)),
    "alerts": Step(Alerts),
    "patrol plan": Step(PatrolPlan, without=("CELL_SIZE",)),
    "hot places": Step(HotPlaces, without=("START",)),
    "spread": Step(SpatialMarkov, on_grid=True, without=CENSUS_INPUTS),
    "rhythms": Step(Stica, without=("CELL_SIZE",), settings={"CLUSTERS": "4", "RESAMPLES": 0}),
    "high rates": Step(AreaHotSpots, needs=("AREAS",)),
    "forecast": Step(ForecastCounts),
    "trends": Step(BayesianTrend),
    "trips": TRIPS_STEP,
    "emerging hot spots": Step(EmergingHotSpots, on_grid=True, without=CENSUS_INPUTS),
    "two periods": Step(ComparePeriods),
}


def run_parts(run: Run) -> Gathered:
    if run.given("PACKS"):
        if not run.given("AREAS") and not run.field("AREA_FIELD"):
            raise UserError(f"{run.label('PACKS')} needs {run.label('AREAS')} or {run.label('AREA_FIELD')}.")
        _refuse_too_many_packs(len(given_areas(run) or ()))
    run.shared.recent_days = 365 * _YEARS
    # Read first, so that a fault in the input stops the whole run and no part reads the layer again.
    located = has_locations(run.source("INCIDENTS"))
    city = read_dated(run, exact=True, located=located, fields=privacy_fields(run))
    describe(run, city)
    run.subject = period_heading(run, city)
    placed = None
    if located or run.field("AREA_FIELD"):
        placed = place_incidents(run, city, "points" if located else "areas")
        _refuse_too_many_packs(len(placed.areas) if run.given("PACKS") else 0)

    parts: dict[str, Part] = {}
    left_out: dict[str, LeftOut] = {}
    for name, progress in stages([name for name in _STEPS if name in run.choices("PARTS")], run.progress):
        run.feedback.setProgressText(name.capitalize())
        outcome = run_step(run, _STEPS[name], progress)
        if isinstance(outcome, Part):
            parts[name] = outcome
        else:
            left_out[name] = outcome
            run.feedback.pushWarning(f"{name.capitalize()}: left out. {outcome.reason}")
    if not parts:
        reasons = [each.reason for each in left_out.values()]
        raise UserError(" ".join(["These data support no part of the briefing.", *reasons[:1]]))
    return Gathered(
        parts=parts,
        left_out=left_out,
        incidents=placed,
        is_homicide=_is_homicide,
        data_notes=list(run.notes),
    )


def _refuse_too_many_packs(areas: int) -> None:
    if areas > _MOST_PACKS:
        raise UserError(f"{areas:,} areas are over the limit of {_MOST_PACKS} for PACKS. Use larger areas.")


def _is_homicide(group: str) -> bool:
    usual = usual_offences().recognise(group)
    return usual is not None and usual.group == "Homicide"
