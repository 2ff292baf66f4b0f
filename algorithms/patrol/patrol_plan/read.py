"""The inputs of `patrolplan`, and the notes on what was chosen from them."""

from typing import NamedTuple

from ....ui.words import count, number
from ...core.errors import UserError, listed
from ...core.methods.patrol.patrol_plan import SMALLEST_CELL, City, Plan, Settings, steps_for
from ...core.methods.patrol.planner import Offences
from ...core.space.network.snapping import MAX_DISTANCE
from ...core.time.periods import Periods
from ...layers.incidents import IncidentRows
from ...layers.reading.categories import read_weights
from ...layers.reading.gazetteer import read_streets
from ...layers.reading.incidents import describe, read_dated
from ...layers.reading.placing import place_incidents
from ...layers.run import Run
from ..shared.read import read_places, read_signals


class PlanInputs(NamedTuple):
    offences: Offences
    recorded: Periods
    settings: Settings
    city: City
    signals: Offences | None


def read_inputs(run: Run) -> tuple[IncidentRows, PlanInputs]:
    settings = Settings(run.integer("DAYS"), run.number("GROUND"), run.number("CELL_SIZE"), run.integer("TEST_PERIODS"))
    if 0 < settings.cell_size < SMALLEST_CELL:
        raise UserError(f"{run.label('CELL_SIZE')} must be {SMALLEST_CELL} m or more: a smaller cell is one house.")
    dated = read_dated(run, exact=True, located=True, recent_days=settings.days_needed(settings.days))
    steps = steps_for(dated.recorded(), settings)
    span = steps.span(0, steps.count - 1)
    dated = dated.without(dated.times < span.starts[0], "too old to bear on the plan")
    dated = dated.without(dated.times >= span.stops[-1], f"after the last whole {span.unit}")
    incidents = place_incidents(run, dated, "points")
    offences = Offences(incidents.xy, incidents.times, incidents.counts, read_weights(run, incidents))
    outlines, streets = incidents.areas.shapes if incidents.has_areas else None, read_streets(run)
    city = City(outlines, streets and streets[0].shapes, incidents.has_hours, read_places(run))
    signals = read_signals(run, incidents, steps.recorded[steps.recorded.numbers >= span.numbers[0]], outlines)
    return incidents, PlanInputs(offences, steps.recorded, settings, city, signals)


def note_choices(run: Run, incidents: IncidentRows, plan: Plan) -> None:
    describe(run, incidents.without(plan.unplaced, f"over {MAX_DISTANCE:g} m from any street"))
    sites = "pieces of street of up to" if plan.on_streets else "square cells of"
    run.note(f"The plan is made of {sites} {plan.cell_size:g} m (CELL_SIZE changes it).")
    if not run.number("GROUND"):
        run.note(
            f"The ground to patrol is {number(plan.budget / 1e6)} km² of the city's {number(plan.city_ground / 1e6)} "
            "km² (GROUND changes it)."
        )
    if (unit := plan.ahead.unit) != "day":
        run.note(
            f"Dates are known only to the {unit}, so the plan is for {count(len(plan.ahead), unit)}, with no hours."
        )
    elif incidents.calendar.zone_doubt:
        run.note(f"No hours are given. {incidents.calendar.zone_doubt}", warning=True)
    if plan.city.factors:
        run.note(
            f"The forecast also learns from {listed((factor.title for factor in plan.city.factors), 20)}, which the "
            "tests take to have been there throughout."
        )
