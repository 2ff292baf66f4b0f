"""The cases and settings of `spacetimescan`."""

from dataclasses import replace

import numpy as np

from ....core.errors import UserError
from ....core.house_style import distance
from ....core.methods.change.scan.circles import usual_radius
from ....core.methods.change.space_time_scan import CaseTable, ScanModel, ScanSettings, ScanTime
from ....core.records.privacy import is_sensitive
from ....core.records.values import whole_counts
from ....core.space.grid import round_size_above
from ....core.time.periods import Periods, period_numbers
from ....layers.incidents import IncidentRows
from ....layers.reading.categories import sensitive_names
from ....layers.reading.filtering import filter_fields, matching
from ....layers.reading.guessing import guessed_roles
from ....layers.reading.incidents import describe
from ....layers.reading.projection import Crs
from ....layers.run import Run
from .places import in_cells_if_slow, placed_incidents, places_of
from .population import read_strata, with_population

_MANY_PLACES = 1000  # beyond this, circles of any size would be millions
_INPUTS_OF = {"poisson": ("POPULATION", "CENSUS"), "bernoulli": ("CASE_FILTER", "CONTROL_FIELD")}


def scan_inputs(run: Run) -> tuple[IncidentRows, CaseTable, ScanSettings]:
    settings = _settings(run)
    case_fields = filter_fields(run.text("CASE_FILTER"), run.source("INCIDENTS"))
    incidents = placed_incidents(
        run, settings, [*run.fields("STRATA"), _control_field(run), _offence_field(run), *case_fields]
    )
    if settings.time != "none":
        incidents = _without_unknown_counts(run, incidents, settings.model)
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
        reach = distance(settings.max_radius)
        run.note(f"With {len(xy):,} places, circles reach {reach} at most (MAX_RADIUS changes it).")
    if not incidents.has_areas and run.shared.crs is not None:
        incidents = in_cells_if_slow(run, incidents, len(periods), settings)
        xy, place = places_of(incidents)
    describe(run, incidents, by_period=settings.model == "poisson" and bool(run.field("DATE_FIELD")))
    counts, controls = (
        _cases_and_controls(run, incidents) if settings.model == "bernoulli" else (incidents.counts, None)
    )
    cases = CaseTable(
        xy=xy,
        periods=periods,
        place=place,
        period=period,
        counts=counts,
        stratum=stratum,
        controls=controls,
        population=population,
        unknown=incidents.unreported(periods) if incidents.lapses and settings.time != "none" else None,
    )
    return incidents, cases, settings


def _without_unknown_counts(run: Run, incidents: IncidentRows, model: ScanModel) -> IncidentRows:
    """An area that did not report for a time would be a cluster for the time that it did.

    The Poisson model expects nothing of those periods, and in the Bernoulli model they have no controls either. The
    permutation model cannot leave out a part of an area's past, so the whole area goes, as SaTScan's guide advises.
    """
    if incidents.lapses is None or model == "bernoulli":
        return incidents
    if model == "poisson":
        unknown = incidents.unreported(incidents.periods)[incidents.area, incidents.period]
        return incidents.without(unknown, "its area reported only part of that period")
    lapsed = np.isin(np.arange(len(incidents.areas)), incidents.lapses.area)
    run.note(
        f"Not scanned, as some of their counts are unknown: {incidents.areas.named(lapsed, 10)}. To scan them, set "
        "START and END to a span in which they reported.",
        warning=True,
    )
    incidents = incidents.without(lapsed[incidents.area], "its area did not report throughout")
    if not len(incidents):
        describe(run, incidents)
    return incidents


def sensitive_rows(run: Run, incidents: IncidentRows) -> np.ndarray:
    """Which rows are sexual, domestic or child offences, or would be taken for them from the report's settings."""
    if incidents.table_xy is None:  # they lie in areas, which name no household
        return np.zeros(len(incidents), bool)
    if incidents.gazetteer.is_sensitive() or is_sensitive(run.text("CASE_FILTER")):
        return np.ones(len(incidents), bool)
    if not (field := _offence_field(run)):
        return np.zeros(len(incidents), bool)
    offences = incidents.labels(field)
    return np.append(sensitive_names(run, offences.names), False)[offences.codes]


def _offence_field(run: Run) -> str:
    return guessed_roles(run, run.source("INCIDENTS")).offence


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
    return ScanSettings(
        model=model,
        time=time,
        max_radius=run.number("MAX_RADIUS") or np.inf,
        max_share=run.number("MAX_SHARE"),
        max_periods=run.integer("MAX_PERIODS"),
        simulations=run.integer("SIMULATIONS"),
        seed=run.integer("SEED"),
    )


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
