"""The inputs of `patrolplan`, and the notes on what was chosen from them."""

from dataclasses import dataclass

from ....ui.words import count
from ...core.errors import UserError, listed
from ...core.house_style import distance
from ...core.methods.patrol.patrol_plan import SMALLEST_CELL, City, Plan, PlanSettings, steps_for
from ...core.records.incidents import Incidents
from ...core.space.network.snapping import MAX_DISTANCE
from ...core.time.periods import Periods
from ...layers.incidents import IncidentRows
from ...layers.reading.categories import read_weights
from ...layers.reading.incidents import describe, read_dated
from ...layers.reading.placing import place_incidents
from ...layers.reading.private_rows import privacy_fields, read_unlisted
from ...layers.reading.streets import read_network
from ...layers.run import Run
from ..shared.read import note_failed_fits, read_places, read_signals
from .report import patrolled


@dataclass(frozen=True, kw_only=True)
class PlanInputs:
    rows: IncidentRows
    incidents: Incidents
    recorded: Periods
    settings: PlanSettings
    city: City
    signals: Incidents | None


def read_inputs(run: Run) -> PlanInputs:
    settings = PlanSettings(
        days=run.integer("DAYS"),
        ground=run.number("GROUND"),
        cell_size=run.number("CELL_SIZE"),
        test_periods=run.integer("TEST_PERIODS"),
    )
    if 0 < settings.cell_size < SMALLEST_CELL:
        raise UserError(f"{run.label('CELL_SIZE')} must be {SMALLEST_CELL} m or more: a smaller cell is one house.")
    dated = read_dated(
        run, exact=True, located=True, fields=privacy_fields(run), recent_days=settings.days_needed(settings.days)
    )
    steps = steps_for(dated.recorded(with_places=True), settings)
    span = steps.span(0, steps.count - 1)
    dated = dated.without(dated.times < span.starts[0], "too old to bear on the plan")
    dated = dated.without(dated.times >= span.stops[-1], f"after the last whole {span.unit}")
    rows = place_incidents(run, dated, "points")
    incidents = rows.checked(weights=read_weights(run, rows), private=read_unlisted(run, rows))
    outlines = rows.areas.shapes if rows.has_areas else None
    streets = read_network(run)
    return PlanInputs(
        rows=rows,
        incidents=incidents,
        recorded=steps.recorded,
        settings=settings,
        city=City(outlines=outlines, streets=streets, factors=read_places(run)),
        signals=read_signals(run, rows, steps.recorded[steps.recorded.numbers >= span.numbers[0]], outlines),
    )


def note_choices(run: Run, incidents: IncidentRows, plan: Plan) -> None:
    describe(run, incidents.without(plan.unplaced, f"over {distance(MAX_DISTANCE)} from any street"))
    sites = "pieces of street of up to" if plan.on_streets else "square cells of"
    run.note(f"The plan is made of {sites} {distance(plan.cell_size)} (CELL_SIZE changes it).")
    if not run.number("GROUND"):
        budget, city = (patrolled(plan, plan.sites.in_own_unit(m2)) for m2 in (plan.budget, plan.city_ground))
        run.note(f"The ground to patrol is {budget}, of the city's {city} (GROUND changes it).")
    if plan.households:
        run.note(f"Not listed: {count(plan.households, 'place')} that could point to one household.")
    note_failed_fits(run, plan.failed_fits)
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
