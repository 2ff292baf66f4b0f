"""The cases and settings of `spacetimescan`."""

from dataclasses import replace

import numpy as np

from ....core.errors import UserError
from ....core.methods.change.scan.circles import usual_radius
from ....core.methods.change.space_time_scan import Cases, ScanModel, ScanSettings, ScanTime
from ....core.records.values import whole_counts
from ....core.space.grid import round_size_above
from ....core.time.periods import Periods, period_numbers
from ....layers.incidents import IncidentRows
from ....layers.reading.filtering import filter_fields, matching
from ....layers.reading.incidents import describe
from ....layers.reading.projection import Crs
from ....layers.run import Run
from .places import in_cells_if_slow, placed_incidents, places_of
from .population import read_strata, with_population

_MANY_PLACES = 1000  # beyond this, circles of any size would be millions
_INPUTS_OF = {"poisson": ("POPULATION", "CENSUS"), "bernoulli": ("CASE_FILTER", "CONTROL_FIELD")}


def scan_inputs(run: Run) -> tuple[IncidentRows, Cases, ScanSettings]:
    settings = _settings(run)
    case_fields = filter_fields(run.text("CASE_FILTER"), run.source("INCIDENTS"))
    incidents = placed_incidents(run, settings, [*run.fields("STRATA"), _control_field(run), *case_fields])
    if settings.model == "poisson":
        incidents, stratum, population = with_population(run, incidents)
    else:
        stratum, population = read_strata(run, incidents)[0], None
    periods, period = _periods(incidents, settings)
    if (incidents.period < 0).any() and settings.time != "none":
        run.note(f"The {settings.model} model is not misled by incomplete {periods.unit}s, so they are scanned too.")
    if run.flag("WEEKDAYS"):
        if (settings.model, periods.unit) != ("permutation", "day"):
            raise UserError(f"{run.label('WEEKDAYS')} needs MODEL permutation and PERIOD day.")
        stratum = 7 * stratum + periods.seasons[period]
    xy, place = places_of(incidents)
    if settings.max_radius == np.inf and len(xy) > _MANY_PLACES:
        settings = replace(settings, max_radius=round_size_above(usual_radius(xy)))
        run.note(
            f"With {len(xy):,} places, circles reach {settings.max_radius:,.0f} m at most (MAX_RADIUS changes it)."
        )
    if not incidents.has_areas and run.shared.crs is not None:
        incidents = in_cells_if_slow(run, incidents, len(periods), settings)
        xy, place = places_of(incidents)
    describe(run, incidents, by_period=settings.model == "poisson" and bool(run.field("DATE_FIELD")))
    counts, controls = (
        _cases_and_controls(run, incidents) if settings.model == "bernoulli" else (incidents.counts, None)
    )
    return incidents, Cases(xy, periods, place, period, counts, stratum, controls, population), settings


def unknown_crs(run: Run) -> Crs | None:
    return Crs() if run.shared.crs is None else None


def _settings(run: Run) -> ScanSettings:
    model, time = run.choice("MODEL", ScanModel), run.choice("TIME", ScanTime)
    for other, names in _INPUTS_OF.items():
        if other != model and (given := next(filter(run.given, names), "")):
            raise UserError(f"{run.label(given)} is for another model. Set MODEL to {other}, or leave it empty.")
    if model == "bernoulli" and run.fields("STRATA"):
        raise UserError(
            f"The Bernoulli model cannot use {run.label('STRATA')}. Scan one stratum at a time with FILTER."
        )
    if time != "none" and not run.field("DATE_FIELD"):
        raise UserError(f"{run.label('DATE_FIELD')} is needed, unless TIME is none.")
    radius, share = run.number("MAX_RADIUS") or np.inf, run.number("MAX_SHARE")
    return ScanSettings(model, time, radius, share, run.integer("MAX_PERIODS"), run.integer("SIMULATIONS"))


def _periods(incidents: IncidentRows, settings: ScanSettings) -> tuple[Periods, np.ndarray]:
    """The periods, and each row's. Only the Poisson model would mistake an incomplete one for a quiet one."""
    periods = incidents.periods
    if periods.dated and (settings.model != "poisson" or settings.time == "none"):
        held = np.append(periods.numbers, period_numbers(incidents.times, periods.unit))
        periods = Periods(periods.unit, np.arange(held.min(), held.max() + 1))
    return periods, periods.locate(incidents.times)


def _control_field(run: Run) -> str:
    if run.text("MODEL") != "bernoulli" or run.given("CASE_FILTER"):
        return ""
    return run.field("CONTROL_FIELD") or run.source("INCIDENTS").field_called("controls")


def _cases_and_controls(run: Run, incidents: IncidentRows) -> tuple[np.ndarray, np.ndarray]:
    if run.given("CASE_FILTER"):
        is_case = matching(run, incidents.table, run.text("CASE_FILTER"), "CASE_FILTER")[incidents.rows]
        return incidents.counts * is_case, incidents.counts * ~is_case
    if not (field := _control_field(run)) or not run.field("COUNT_FIELD"):
        raise UserError(
            f"The Bernoulli model needs {run.label('CASE_FILTER')}, or else the counts of both: the cases as "
            f"{run.label('COUNT_FIELD')} and {run.label('CONTROL_FIELD')}."
        )
    return incidents.counts, np.nan_to_num(whole_counts(incidents.column(field), field, 1 + incidents.rows)).astype(int)
