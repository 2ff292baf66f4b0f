"""The one reader of incidents: it filters, dates and places the rows, and accounts for each."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from ...core.errors import UserError
from ...core.records.account import Account
from ...core.records.panel import require_periods
from ...core.time.periods import Periods, coarser, period_numbers
from ..incidents import Calendar, IncidentRows, constant
from ..rows import Rows
from ..run import Run
from .categories import rows_of_offence
from .counts import read_counts
from .dating import date_rows, report_dates, undated_period
from .filtering import filter_fields, matching
from .gazetteer import address_fields
from .guessing import guessed_roles
from .locations import read_located
from .placing import Places, place_incidents, placeable
from .recent import recent_rows, recent_source
from .repeats import reject_repeats
from .rows import empty_rows, read_rows
from .times import time_field

PeriodsWanted = Literal["complete", "all"] | None


def read_incidents(
    run: Run,
    *,
    periods: PeriodsWanted = None,
    fewest_periods: int = 1,
    needs: str = "year",
    exact: bool = False,
    places: Places | None = "points",
    fields: Sequence[str] = (),
    recent_days: int = 0,
) -> IncidentRows:
    """Read the `incidents` block, with `period` and `areas` where the options call for them.

    periods: "complete" rejects rows in incomplete periods; "all" keeps them, with period -1.
    needs: how exact the dates must be (`hour`, `day`, ...), besides what PERIOD asks.
    exact: read dates to the day where they have one, though `needs` allows coarser ones.
    places: "points" gives `xy`, inside AREAS if that is given. "areas" gives `area`, by key, location or
        grid. "both" gives both. None reads no location.
    fields: further fields to read, for `column` and `labels`. Those of the shared blocks are read anyway.
    recent_days: the tool needs no more than these last days, so older rows may be passed over.
    """
    located = places in ("points", "both") or (places == "areas" and not run.field("AREA_FIELD"))
    incidents = read_dated(
        run,
        periods=periods,
        fewest_periods=fewest_periods,
        needs=needs,
        exact=exact,
        located=located,
        fields=fields,
        recent_days=recent_days,
    )
    if places:
        incidents = place_incidents(run, incidents, places)
    describe(run, incidents, by_period=periods == "complete")
    return incidents


def read_dated(
    run: Run,
    *,
    periods: PeriodsWanted = None,
    fewest_periods: int = 1,
    needs: str = "year",
    exact: bool = False,
    located: bool = False,
    fields: Sequence[str] = (),
    recent_days: int = 0,
) -> IncidentRows:
    """The first step: rows that match and are dated, wherever they lie. `located` reads their locations too."""
    table = _read_table(run, located, fields, run.shared.recent_days or recent_days)
    account = Account(len(table), table.older)
    account.reject(empty_rows(run, table), "")
    account.reject(~matching(run, table, run.text("FILTER")), "does not match the filter")
    if run.offence:
        account.reject(~rows_of_offence(run, table, run.offence), "another offence")
    counts, blank = read_counts(run, table, account)
    if run.field("DATE_FIELD"):
        placed = placeable(run, table, located)
        times, calendar = date_rows(run, table, placed, account, by_period=bool(periods), needs=needs, exact=exact)
    elif run.given("START") or run.given("END") or (periods and fewest_periods > 1):
        raise UserError(f"{run.label('DATE_FIELD')} is needed.")
    elif periods:
        times, calendar = undated_period(len(table))
    else:
        times, calendar = np.full(len(table), np.datetime64("NaT", "s")), Calendar("year")
    reported = report_dates(run, table, times, account)
    noun = reject_repeats(run, table, account, times)
    calendar, period = _in_periods(run, calendar, times, account, periods, fewest_periods)
    rows, nowhere = np.arange(len(table), dtype=np.int32), constant(-1, len(table))
    every_row = IncidentRows(
        table=table,
        account=account,
        calendar=calendar,
        rows=rows,
        times=times,
        counts=counts,
        blank=blank,
        period=period,
        area=nowhere,
        reported=reported,
        noun=noun,
        address_fields=address_fields(run) if located else (),
        id_field=run.field("ID_FIELD") or guessed_roles(run, run.source("INCIDENTS")).id,
        counted=bool(run.field("COUNT_FIELD")),
    )
    return every_row.take(account.used)


def describe(run: Run, incidents: IncidentRows, *, by_period: bool = False) -> None:
    """The last step: make these the incidents that the log and the report account for."""
    incidents.without(incidents.blank, "count is blank")
    run.account = incidents.account
    run.settle(incidents.account, incidents.table.title)
    if incidents.before_placing is not None and incidents.calendar.unlocated_tail:
        run.opening = incidents.calendar.unlocated_tail
        run.note(run.opening, warning=True)
    span = ""
    if by_period:
        span = incidents.periods.span
    elif run.field("DATE_FIELD"):
        grain = incidents.resolution if coarser(incidents.resolution, "day") else "day"
        span = Periods(grain, period_numbers(np.array([incidents.times.min(), incidents.times.max()]), grain)).span
    run.subject = ", ".join(filter(None, [incidents.table.title, run.text("FILTER").strip(), span]))


def _read_table(run: Run, located: bool, fields: Sequence[str], recent_days: int) -> Rows:
    source, recent = run.source("INCIDENTS"), recent_days and run.field("DATE_FIELD") and not run.given("START")
    if not run.field("COUNT_FIELD") and source.field_called("count"):
        run.note(
            'Each row counts as one incident. If the field "count" says how many, choose it as COUNT_FIELD.',
            warning=True,
        )
    shared = ("DATE_FIELD", "COUNT_FIELD", "AREA_FIELD", "ID_FIELD", "CATEGORY_FIELD", "WEIGHT_FIELD", "REPORTED_FIELD")
    wanted = [*map(run.field, shared), time_field(run), *fields, *filter_fields(run.text("FILTER"), source)]
    source = recent_source(run, source, recent_days) if recent else source
    table = read_located(run, source, [*wanted, *address_fields(run)]) if located else read_rows(run, source, wanted)
    return recent_rows(run, table, recent_days) if recent else table


def _in_periods(
    run: Run, calendar: Calendar, times: np.ndarray, account: Account, wanted: PeriodsWanted, fewest: int
) -> tuple[Calendar, np.ndarray]:
    if (coverage := calendar.coverage) is None:
        return calendar, constant(-1, len(times))
    if wanted == "all" and not len(coverage.complete):
        run.note(
            f"The data cover no whole {coverage.partial.unit}, so the counts by period are of part of one. Try a "
            "shorter PERIOD.",
            warning=True,
        )
        coverage = replace(coverage, complete=coverage.partial)
    period = np.full(len(times), -1)
    period[account.used] = coverage.complete.locate(times[account.used])
    if wanted == "complete":
        require_periods(coverage.complete, fewest, calendar.resolution)
        account.reject(period < 0, f"in an incomplete {coverage.complete.unit}")
    return replace(calendar, coverage=coverage), period
