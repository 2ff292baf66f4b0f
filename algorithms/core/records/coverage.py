"""Which periods the data cover, so that a missing or half-recorded period is never read as a fall.

1. A quiet season that comes every year is filled in, so that no later step takes it for missing.
2. The recorded spans are found (`recorded_spans`): without thin ends and stragglers, and broken at gaps.
3. The user's first and last day stretch or cut those spans.
4. A period is complete if the spans cover nearly all its days, and it has no hole of a week or more.
"""

from dataclasses import dataclass

import numpy as np

from ..time.periods import PER_YEAR, Periods, coarser, period_numbers
from .recorded_spans import ROWS_DUE, Record, covered_share, recorded_spans, usual_pause
from .seasons import quiet_season_days

_TOLERATED_SHARE = 0.02  # of its days that a period may lack: a week of a year, but not a day of a month
_FEWEST_DATES = 12  # in a shorter table of counts, a step is as likely to be the finding as a fault
_SHORTEST_HOLE_DAYS = 7
_BESIDE_HOLE_DAYS = 60  # on each side, which show what was due in it
_MOST_ROWS_A_DAY = 5  # that count as evidence of a hole: rows that come in batches are weaker than their number
_DAY = np.timedelta64(1, "D")


@dataclass(frozen=True)
class Coverage:
    """Every period from the first day to the last is in one of the first three."""

    complete: Periods
    partial: Periods  # covered in part, or thinly
    gaps: Periods  # not covered at all
    kept_empty: Periods  # look like gaps, but the user's START and END keep them


def judge_coverage(
    days: np.ndarray,
    rows: np.ndarray,
    incidents: np.ndarray | None,
    resolution: str,
    unit: str,
    *,
    start: np.datetime64 | None = None,
    end: np.datetime64 | None = None,
) -> Coverage:
    """Sort periods by how well the data cover them.

    Parameters
    ----------
    days, rows : numpy.ndarray
        The days that have rows, in order, and how many each has.
    incidents : numpy.ndarray or None
        Each day's incidents, where rows stand for counts.
    resolution, unit : str
        How exact the dates are, and the period that is asked for.
    start, end : numpy.datetime64, optional
        The days from and to which the user says that the data are complete. By default, those of the data.
    """
    first = days[0] if start is None else start
    last = days[-1] if end is None else end
    first_number, last_number = period_numbers(np.array([first, last]), unit)
    periods = Periods(unit, np.arange(first_number, last_number + 1))
    has_rows = np.isin(periods.numbers, period_numbers(days, unit))

    grain = grain_of(days, resolution, unit)
    record = _with_quiet_seasons(days, rows, incidents, grain)
    step = grain if coarser(grain, "month") else "month" if coarser(unit, "month") else unit
    spans = recorded_spans(record, step)

    complete = covered_share(periods, _within_limits(spans, start, end)) >= 1 - _TOLERATED_SHARE
    may_have_holes = grain == "day" and unit != "day" and (start is None or end is None)
    if may_have_holes:
        complete &= _days_in_holes(periods, record) <= _TOLERATED_SHARE * periods.days
    unrecorded = covered_share(periods, spans) == 0
    return Coverage(
        complete=periods[complete],
        partial=periods[~complete & has_rows],
        gaps=periods[~complete & ~has_rows],
        kept_empty=periods[complete & ~has_rows & unrecorded],
    )


def grain_of(days: np.ndarray, resolution: str, unit: str) -> str:
    """The stretch of time that one date stands for."""
    spacing = np.diff(days).astype(np.int64)
    # Counts dated once a period, say each 31 December, stand for whole periods.
    for period in ("year", "quarter", "month", "week"):
        length = 365.25 / PER_YEAR[period]
        if not coarser(period, unit) and len(spacing) and spacing.min() >= 0.9 * length:
            return period if coarser(period, resolution) else resolution
    return "day" if resolution == "hour" else resolution


def _with_quiet_seasons(days: np.ndarray, rows: np.ndarray, incidents: np.ndarray | None, grain: str) -> Record:
    """The record as if its quiet seasons were busy ones."""
    evidence = rows if incidents is None else incidents
    quiet_days, busy_pace = quiet_season_days(days, evidence, grain)
    every_day = np.union1d(days, quiet_days)

    def filled(values: np.ndarray) -> np.ndarray:
        whole = np.zeros(len(every_day))
        whole[np.searchsorted(every_day, days)] = values
        whole[np.searchsorted(every_day, quiet_days)] = busy_pace * values.sum() / evidence.sum()
        return whole

    return Record(
        days=every_day,
        rows=filled(rows),
        incidents=filled(evidence),
        volume=filled(evidence if len(every_day) >= _FEWEST_DATES else rows),
        grain=grain,
        is_counted=incidents is not None,
    )


def _within_limits(spans: np.ndarray, start: np.datetime64 | None, end: np.datetime64 | None) -> np.ndarray:
    """The spans stretched or cut to the user's days. With both given, all between them is recorded."""
    if start is not None and end is not None:
        return np.array([[start, end + _DAY]])
    spans = spans.copy()
    if start is not None:
        spans[0, 0] = start
        spans[:, 0] = np.maximum(spans[:, 0], start)
    if end is not None:
        spans[-1, 1] = end + _DAY
        spans[:, 1] = np.minimum(spans[:, 1], end + _DAY)
    return spans


def _days_in_holes(periods: Periods, record: Record) -> np.ndarray:
    """How many of each period's days lie in a week or more with no rows, which chance cannot explain."""
    numbers = record.days.astype(np.int64)
    pauses = np.diff(numbers) - 1
    shortest = max(_SHORTEST_HOLE_DAYS, 2 * usual_pause(pauses, exceptions=1))
    lost = np.zeros(len(periods))
    for before in np.flatnonzero(pauses >= shortest):
        first = max(numbers[before] - _BESIDE_HOLE_DAYS, numbers[0])
        stop = min(numbers[before + 1] + _BESIDE_HOLE_DAYS + 1, numbers[-1] + 1)
        rows_beside = record.rows[(numbers >= first) & (numbers < stop)]
        evidence = min(rows_beside.sum(), _MOST_ROWS_A_DAY * len(rows_beside))
        days_beside = stop - first - pauses[before]
        # Minus the log of the chance that all those rows would miss the hole, which could have lain anywhere.
        surprise = evidence * np.log1p(pauses[before] / days_beside)
        if surprise > ROWS_DUE + np.log(len(numbers)):
            hole = np.array([[record.days[before] + _DAY, record.days[before + 1]]])
            days_inside = covered_share(periods, hole) * periods.days
            rows_due = days_inside * evidence / days_beside
            lost += np.where(rows_due > ROWS_DUE, days_inside, 0)
    return lost
