"""When rows happened, and which periods they cover."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ....ui.words import count
from ...core.errors import UserError, listed
from ...core.records.account import Account
from ...core.records.coverage import Coverage, grain_of, judge_coverage
from ...core.records.dates import Dates, days_present, is_weekly, require_resolution
from ...core.records.record_end import ends_midway_through_a_day, last_real_day
from ...core.records.values import numbers
from ...core.time.periods import Periods, coarser, day_label
from ..incidents import Calendar
from ..once import once
from ..rows import Rows
from ..run import Run
from .times import read_times

_DAY = np.timedelta64(1, "D")
_FEWEST_UNPLACED = 7  # newest rows. Chance would hardly leave so many running without a place.
Day = np.datetime64 | None


@dataclass(frozen=True, eq=False)
class _Evidence:
    """What shows which days the data cover."""

    days: np.ndarray  # those that have rows, in order
    rows: np.ndarray  # on each
    incidents: np.ndarray | None  # on each, where rows stand for counts
    resolution: str
    start: Day
    end: Day


def date_rows(
    run: Run, table: Rows, placed: np.ndarray, account: Account, *, by_period: bool, needs: str, exact: bool
) -> tuple[np.ndarray, Calendar]:
    """Each row's time, and the calendar, with its coverage if `by_period`. Rejects rows by their dates.

    Only the `placed` rows show which periods the places cover: the newest of an export are often not yet geocoded.
    """
    field, start, end = run.field("DATE_FIELD"), run.date("START"), run.date("END")
    if start is not None and end is not None and start > end:
        raise UserError(f"{run.label('START')} is after {run.label('END')}.")
    unit = run.text("PERIOD") if by_period else needs
    needs_days = exact or start is not None or end is not None
    dates = read_times(run, table, field, "day" if needs_days else needs if coarser(unit, needs) else unit)

    account.reject(~dates.read, "date is blank or unreadable")
    account.reject(_outside(dates.times, start, end), "before the first day or after the last")
    if start is None or end is None:
        account.reject(dates.stray, "stray date, years from the rest")
    if end is None:
        account.reject(dated_ahead(run, table, dates), "stray date, after the rest have ended")

    of_all = _evidence(run, table, dates, start, end, len(table), rows=np.ones(len(table), bool))
    of_placed = _evidence(run, table, dates, start, end, int(placed.sum()), rows=placed)
    require_resolution(of_placed.resolution, needs, field)
    calendar = Calendar(
        resolution=of_placed.resolution,
        start=start,
        end=end,
        recorded=partial(_recorded, run, of_all),
        recorded_with_places=partial(_recorded, run, of_placed),
        zone_doubt=dates.doubt,
        unlocated_tail=_unlocated_tail(of_all, of_placed),
    )
    if by_period and account.used.any():
        calendar = replace(calendar, coverage=_coverage(run, of_placed, _unit(run, unit, calendar.resolution, field)))
    return dates.times, calendar


def report_dates(run: Run, table: Rows, times: np.ndarray, account: Account) -> np.ndarray | None:
    """The day on which each row entered the records, if REPORTED_FIELD says. Rejects those not known by END.

    A row with no report date, or with one before it happened, counts as reported on its own day.
    """
    if not (field := run.field("REPORTED_FIELD")):
        return None
    reported = np.fmax(read_times(run, table, field, optional=True).times, times).astype("datetime64[D]")
    if (end := run.date("END")) is not None:
        account.reject(reported > end, "reported after the last day")
    return reported


def undated_period(rows: int) -> tuple[np.ndarray, Calendar]:
    """For a table with no dates: one period that holds every row."""
    whole, none = Periods("year", np.zeros(1, int), dated=False), Periods("year", np.zeros(0, int))
    coverage = Coverage(whole, none, none, none)
    calendar = Calendar("year", coverage=coverage, recorded=lambda: whole, recorded_with_places=lambda: whole)
    return np.zeros(rows, "datetime64[s]"), calendar


@once
def dated_ahead(run: Run, table: Rows, dates: Dates) -> np.ndarray:
    """The few rows that are dated after the rest have ended. In a table of counts, one row can be a whole period."""
    days, rows = days_present(dates.times[dates.read & ~dates.stray])
    if coarser(dates.resolution, "day") or not len(days) or is_weekly(days, rows):
        return np.zeros(len(table), bool)
    return dates.times >= last_real_day(days, rows) + _DAY


def _outside(times: np.ndarray, start: Day, end: Day) -> np.ndarray:
    outside = np.zeros(len(times), bool)
    if start is not None:
        outside |= times < start
    if end is not None:
        outside |= times >= end + _DAY
    return outside


@once
def _evidence(run: Run, table: Rows, dates: Dates, start: Day, end: Day, size: int, *, rows: np.ndarray) -> _Evidence:
    """From the `size` rows of a mask, or from all if it has none."""
    sound = dates.read & ~dates.stray
    if start is not None and end is not None:
        sound |= dates.read & ~_outside(dates.times, start, end)
    sound = _narrowed(sound, rows)
    sound = _narrowed(sound, ~dated_ahead(run, table, dates) if end is None else ~_outside(dates.times, None, end))
    times = dates.times[sound]
    if end is None and dates.resolution == "hour" and ends_midway_through_a_day(times):
        last_day = times.max().astype("datetime64[D]")
        sound &= dates.times < last_day
        if size == len(table):
            run.note(f"The rows stop midway through {day_label(last_day)}, so that day is not taken as recorded.")
    days, daily_rows = days_present(dates.times[sound])
    incidents = None
    if field := run.field("COUNT_FIELD"):
        counts = numbers(table.columns.stored[field], field, whole=True, lenient=True)[sound]
        # A row that stands for many incidents makes an empty period beside it that much less likely.
        incidents = days_present(dates.times[sound], np.fmax(counts, 1))[1]
    weekly = dates.resolution == "day" and is_weekly(days, daily_rows if incidents is None else incidents)
    return _Evidence(days, daily_rows, incidents, "week" if weekly else dates.resolution, start, end)


def _narrowed(rows: np.ndarray, narrower: np.ndarray) -> np.ndarray:
    both = rows & narrower
    return both if both.any() else rows


def _unlocated_tail(of_all: _Evidence, of_placed: _Evidence) -> str:
    if not len(of_placed.days):
        return ""
    later = int(of_all.rows[of_all.days > of_placed.days[-1]].sum())
    if later < _FEWEST_UNPLACED:
        return ""
    return (
        f"The newest {count(later, 'row')}, up to {day_label(of_all.days[-1])}, have no location yet, so this covers "
        f"only the time up to {day_label(of_placed.days[-1])}."
    )


def _recorded(run: Run, evidence: _Evidence) -> Periods:
    # Counts dated once a period, say on each month's last day, stand for whole periods.
    grain = grain_of(evidence.days, evidence.resolution, "year" if run.field("COUNT_FIELD") else "day")
    return _coverage(run, evidence, grain, by_rows=True).complete


def _unit(run: Run, asked: str, resolution: str, field: str) -> str:
    # Months and quarters hold unequal numbers of weeks, so level counts would swing.
    uneven = resolution == "week" and asked in ("month", "quarter")
    default = asked == run.algorithm.parameterDefinition("PERIOD").defaultValue()
    if uneven or (coarser(resolution, asked) and default):
        run.note(f"The dates are known only to the {resolution}, so the period is a {resolution}.")
        return resolution
    require_resolution(resolution, asked, field, f"Set PERIOD to {resolution}.")
    return asked


@once
def _judged(run: Run, evidence: _Evidence, unit: str, by_rows: bool) -> Coverage:
    incidents = None if by_rows else evidence.incidents
    return judge_coverage(
        evidence.days, evidence.rows, incidents, evidence.resolution, unit, start=evidence.start, end=evidence.end
    )


def _coverage(run: Run, evidence: _Evidence, unit: str, *, by_rows: bool = False) -> Coverage:
    coverage = _judged(run, evidence, unit, by_rows or evidence.incidents is None)
    units, cure = f"{unit}s", "To keep them, set the first and last day (START and END)."
    partial_periods, gaps = coverage.partial, coverage.gaps
    first = coverage.complete[:1]
    if len(first) and np.count_nonzero(gaps.numbers < first.numbers[0]):  # such as old offences that were reported late
        run.note(f"The rows before {first.span} are too scattered to be a record, so that time is left out. {cure}")
        partial_periods, gaps = (each[each.numbers > first.numbers[0]] for each in (partial_periods, gaps))
    if len(partial_periods) and len(coverage.complete):
        run.note(
            f"Incomplete {units}, left out where {units} are compared: {listed(partial_periods.stretches)}. {cure}",
            warning=True,
        )
    if len(gaps):
        run.note(f"Gaps with no data, left out and not read as zero: {listed(gaps.stretches)}. {cure}", warning=True)
    if len(coverage.kept_empty):
        run.note(
            f"No rows are dated {listed(coverage.kept_empty.stretches)}. START and END ask for those {units}, so "
            "they count as zero.",
            warning=True,
        )
    return coverage
