"""When rows happened, and which periods they cover."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.errors import UserError, listed
from ...core.records.account import Account
from ...core.records.coverage import Coverage, grain_of, judge_coverage
from ...core.records.dates import (
    Dates,
    days_present,
    is_weekly,
    read_dates,
    refuse_swapped_years,
    require_resolution,
)
from ...core.records.time_zones import AS_WRITTEN, as_local, is_utc
from ...core.records.values import numbers
from ...core.time.periods import UNITS, Periods, coarser
from ..incidents import Calendar
from ..rows import Rows
from ..run import Run
from .rows import empty_rows
from .time_zones import typed_offsets, whereabouts_of


def read_times(run: Run, table: Rows, field: str, finest: str = "day", *, optional: bool = False) -> Dates:
    """Any date field of the incidents, for all the table's rows, in local clock time."""

    def read() -> Dates:
        column = table.columns.stored[field]
        dates = read_dates(
            column, field, run.text("DATE_FORMAT"), finest, optional=optional, padding=int(empty_rows(run, table).sum())
        )
        if column[:1].dtype.kind != "M":
            return _localised(run, table, field, dates, dates.offsets)
        if "JSON" in table.source.storage:
            refuse_swapped_years(dates.times, field)
        named = run.text("TIME_ZONE").strip().casefold() not in ("", AS_WRITTEN)
        return _localised(run, table, field, dates, typed_offsets(table, field, every_row=named))

    exact = run.shared.cache.get(("dates", table, field, "day"))
    if exact is not None and exact.read.all():  # nothing is left for a coarser reading to save
        return exact
    return run.once(("dates", table, field, finest if coarser(finest, "day") else "day"), read)


def share_times(run: Run, table: Rows, field: str, dates: Dates) -> None:
    """For a part of a table, whose dates were settled by the whole."""
    for finest in UNITS:
        run.once(("dates", table, field, finest), lambda: dates)


def _localised(run: Run, table: Rows, field: str, dates: Dates, offsets: np.ndarray | None) -> Dates:
    if offsets is None or np.isnan(offsets).all():
        return dates
    zone, main = run.text("TIME_ZONE").strip(), run.field("DATE_FIELD")
    if not zone and main not in ("", field):  # an end goes as its start does
        zone = read_times(run, table, main).zone
    place = whereabouts_of(run, table) if not zone and is_utc(offsets, dates.times) else None
    local = as_local(dates.times, offsets, field, zone, place)
    if local.note or local.doubt:
        run.note(local.doubt or local.note, warning=bool(local.doubt))
    return dates.at(local)


def report_dates(run: Run, table: Rows, times: np.ndarray, account: Account) -> np.ndarray | None:
    """The day on which each row entered the records, if REPORTED_FIELD says. Rejects those not known by END.

    A row with no report date, or with one before it happened, counts as reported on its own day.
    """
    if not (field := run.field("REPORTED_FIELD")):
        return None
    reported = np.fmax(read_times(run, table, field).times, times).astype("datetime64[D]")
    if (end := run.date("END")) is not None:
        account.reject(reported > end, "reported after the last day")
    return reported


def undated_period(rows: int) -> tuple[np.ndarray, Calendar]:
    """For a table with no dates: one period that holds every row."""
    whole, none = Periods("year", np.zeros(1, int), dated=False), Periods("year", np.zeros(0, int))
    calendar = Calendar("year", coverage=Coverage(whole, none, none, none), recorded=lambda: whole)
    return np.zeros(rows, "datetime64[s]"), calendar


@dataclass(frozen=True)
class _Evidence:
    """What shows which days the data cover. Only placed rows do: the newest of an export are often not yet geocoded."""

    days: np.ndarray  # those that have rows, in order
    rows: np.ndarray  # on each
    incidents: np.ndarray | None  # on each, where rows stand for counts
    resolution: str


def date_rows(
    run: Run, table: Rows, placed: np.ndarray, account: Account, by_period: bool, needs: str, exact: bool
) -> tuple[np.ndarray, Calendar]:
    """Each row's time, and the calendar, with its coverage if `by_period`. Rejects rows by their dates."""
    field, start, end = run.field("DATE_FIELD"), run.date("START"), run.date("END")
    if start is not None and end is not None and start > end:
        raise UserError(f"{run.label('START')} is after {run.label('END')}.")
    unit = run.text("PERIOD") if by_period else needs
    finest = "day" if exact or start is not None or end is not None else needs if coarser(unit, needs) else unit
    dates = read_times(run, table, field, finest)
    times, outside = dates.times, np.zeros(len(table), bool)
    if start is not None:
        outside |= times < start
    if end is not None:
        outside |= times >= end + np.timedelta64(1, "D")
    account.reject(~dates.read, "date is blank or unreadable")
    account.reject(outside, "before the first day or after the last")
    if start is None or end is None:
        account.reject(dates.stray, "stray date, years from the rest")
    key = ("evidence", dates, int(placed.sum()), start, end)
    evidence = run.once(key, lambda: _evidence(run, table, dates, placed, start, end))
    resolution = evidence.resolution
    require_resolution(resolution, needs, field)

    def recorded() -> Periods:
        # Counts dated once a period, say on each month's last day, stand for whole periods.
        grain = grain_of(evidence.days, resolution, "year" if run.field("COUNT_FIELD") else "day")
        return _coverage(run, replace(evidence, incidents=None), grain, key).complete

    calendar = Calendar(resolution, start, end, None, recorded, dates.doubt)
    if not by_period or not account.used.any():
        return times, calendar
    return times, replace(calendar, coverage=_coverage(run, evidence, _unit(run, unit, resolution, field), key))


def _evidence(
    run: Run, table: Rows, dates: Dates, placed: np.ndarray, start: np.datetime64 | None, end: np.datetime64 | None
) -> _Evidence:
    sound = dates.read & ~dates.stray
    if start is not None and end is not None:
        sound |= (dates.times >= start) & (dates.times < end + np.timedelta64(1, "D"))
    for narrower in (placed, dates.times < end + np.timedelta64(1, "D") if end is not None else sound):
        sound = sound & narrower if (sound & narrower).any() else sound
    days, rows = days_present(dates.times[sound])
    incidents = None
    if field := run.field("COUNT_FIELD"):
        counts = numbers(table.columns.stored[field], field, whole=True, lenient=True)[sound]
        # A row that stands for many incidents makes an empty period beside it that much less likely.
        incidents = days_present(dates.times[sound], np.fmax(counts, 1))[1]
    weekly = dates.resolution == "day" and is_weekly(days, rows if incidents is None else incidents)
    return _Evidence(days, rows, incidents, "week" if weekly else dates.resolution)


def _unit(run: Run, asked: str, resolution: str, field: str) -> str:
    # Months and quarters hold unequal numbers of weeks, so level counts would swing.
    uneven = resolution == "week" and asked in ("month", "quarter")
    default = asked == run.algorithm.parameterDefinition("PERIOD").defaultValue()
    if uneven or (coarser(resolution, asked) and default):
        run.note(f"The dates are known only to the {resolution}, so the period is a {resolution}.")
        return resolution
    require_resolution(resolution, asked, field, f"Set PERIOD to {resolution}.")
    return asked


def _coverage(run: Run, evidence: _Evidence, unit: str, key: tuple) -> Coverage:
    start, end = key[-2:]
    coverage = run.once(
        (*key, unit, evidence.incidents is None),
        lambda: judge_coverage(evidence.days, evidence.rows, evidence.incidents, evidence.resolution, unit, start, end),
    )
    units, cure = f"{unit}s", "To keep them, set the first and last day (START and END)."
    if len(coverage.partial) and len(coverage.complete):
        run.note(
            f"Incomplete {units}, left out where {units} are compared: {listed(coverage.partial.stretches)}. {cure}",
            warning=True,
        )
    if len(coverage.gaps):
        run.note(
            f"Gaps with no data, left out and not read as zero: {listed(coverage.gaps.stretches)}. {cure}", warning=True
        )
    if len(coverage.kept_empty):
        run.note(
            f"No rows are dated {listed(coverage.kept_empty.stretches)}. START and END ask for those {units}, so "
            "they count as zero.",
            warning=True,
        )
    return coverage
