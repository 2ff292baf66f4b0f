"""Which days the data cover, so that a missing or half-recorded period is never read as a fall."""

from dataclasses import dataclass

import numpy as np

from ..time.periods import CYCLE, PER_YEAR, Periods, coarser, first_days, period_numbers
from .seasons import quiet_season_days

# A period may lack this share of its days: a week of a year, but not a day of a month.
_TOLERATED_SHARE = 0.02
# A period at either end is thin when it holds less than this share of the rows that its neighbours hold.
_THIN_SHARE = 0.4
# An empty stretch is no accident when this many rows were due in it: chance gives that once in 1,000.
_ROWS_DUE = 7.0


@dataclass(frozen=True)
class Coverage:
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
    """Sort the periods from `start` to `end` (by default, of the data) by how well the data cover them.

    `days` are those that have rows, with their numbers of `rows` and, where rows stand for counts, of `incidents`.
    """
    evidence = rows if incidents is None else incidents
    grain = grain_of(days, resolution, unit)
    first = days[0] if start is None else start
    last = days[-1] if end is None else end
    present = period_numbers(days, unit)
    days, rows, evidence = _with_quiet_seasons(days, rows, evidence, grain)
    # In a short table of counts, a step is as likely to be the finding as a fault.
    volume = evidence if len(days) >= 12 else rows
    spans = _covered_spans(
        days, volume, evidence, grain, grain if coarser(grain, "month") else _month_or_less(unit), incidents is not None
    )
    bounds = period_numbers(np.array([first, last]), unit)
    periods = Periods(unit, np.arange(bounds[0], bounds[1] + 1))
    seen = _covered_share(periods, spans)
    stop = last + np.timedelta64(1, "D")
    if start is not None and end is not None:
        spans = np.array([[first, stop]])
    if start is not None:
        spans[0, 0] = min(spans[0, 0], start)
        spans[:, 0] = np.maximum(spans[:, 0], start)
    if end is not None:
        spans[-1, 1] = max(spans[-1, 1], stop)
        spans[:, 1] = np.minimum(spans[:, 1], stop)
    complete = _covered_share(periods, spans) >= 1 - _TOLERATED_SHARE
    if grain == "day" != unit and (start is None or end is None):
        complete &= _days_in_holes(periods, days, rows) <= _TOLERATED_SHARE * periods.days
    has_rows = np.isin(periods.numbers, present)
    return Coverage(
        periods[complete],
        periods[~complete & has_rows],
        periods[~complete & ~has_rows],
        periods[complete & ~has_rows & (seen == 0)],
    )


def _with_quiet_seasons(days: np.ndarray, rows: np.ndarray, evidence: np.ndarray, grain: str) -> list[np.ndarray]:
    """The record as if its quiet seasons were busy ones, which no rule below then takes for missing."""
    quiet, pace = quiet_season_days(days, evidence, grain)
    every = np.union1d(days, quiet)
    filled = np.zeros((2, len(every)))
    filled[:, np.searchsorted(every, days)] = rows, evidence
    filled[:, np.searchsorted(every, quiet)] = [[pace * rows.sum() / evidence.sum()], [pace]]
    return [every, *filled]


def _month_or_less(unit: str) -> str:
    return "month" if coarser(unit, "month") else unit


def grain_of(days: np.ndarray, resolution: str, unit: str) -> str:
    """The stretch of time that one date stands for."""
    spacing = np.diff(days).astype(np.int64)
    # Counts dated once a period, say each 31 December, stand for whole periods.
    for label in ("year", "quarter", "month", "week"):
        length = 365.25 / PER_YEAR[label]
        if not coarser(label, unit) and len(spacing) and spacing.min() >= 0.9 * length:
            return label if coarser(label, resolution) else resolution
    return "day" if resolution == "hour" else resolution


def _covered_spans(
    days: np.ndarray, rows: np.ndarray, evidence: np.ndarray, grain: str, unit: str, counted: bool
) -> np.ndarray:
    """The stretches that were recorded, as rows of first day and the day after the last."""
    kept = np.ones(len(days), bool)
    # A thin start shows by month where single days or weeks are too noisy.
    for step in ("month", unit) if coarser("month", unit) else (unit,):
        kept[kept] = _solid_days(days[kept], rows[kept], step, step != unit)
    kept[kept] = ~_stragglers(period_numbers(days[kept], unit), evidence[kept])
    days, evidence = days[kept], evidence[kept]
    numbers = period_numbers(days, unit)
    slots = numbers - numbers[0]

    grains = period_numbers(days, grain)
    starts, stops = first_days(grains, grain), first_days(grains + 1, grain)
    # A table of counts skips the years that it does not know, but years can pass between rare incidents.
    longest = 3 * PER_YEAR[unit] if counted or coarser(grain, "month") else np.inf
    breaks = _gap_ends(slots, np.bincount(slots, evidence), longest)
    spans = []
    for stretch in np.split(np.arange(len(days)), breaks):
        head, tail = stretch[0], stretch[-1]
        outer = first_days(slots[[head, tail]] + numbers[0] + [0, 1], unit)
        pauses = (starts[stretch[1:]] - stops[stretch[:-1]]).astype(np.int64)
        usual_pause = _usual_pause(pauses, 0) if len(pauses) > 4 else 0
        edges = []
        for edge, seen, whole in zip((head, tail), (starts[head], stops[tail]), outer):
            # The pace near this edge: a year of data at most.
            near = stretch[np.abs(days[stretch] - days[edge]) < np.timedelta64(366, "D")]
            pace = evidence[near].sum() / min((stops[tail] - starts[head]).astype(np.int64), 366)
            unseen = abs((whole - seen).astype(np.int64))
            edges.append(seen if unseen > usual_pause and unseen * pace > _ROWS_DUE else whole)
        spans.append(edges)
    return _widen_sparse_ends(np.array(spans), evidence.sum(), kept[0], kept[-1])


def _usual_pause(pauses: np.ndarray, exceptions: int) -> int:
    """The longest pause, in days, that comes about every third month or more often, as a weekend does."""
    rank = max(int((pauses.sum() + len(pauses)) / 91), 1) + exceptions
    return int(np.sort(pauses)[-rank]) if rank <= len(pauses) else 0


def _days_in_holes(periods: Periods, days: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """How many of each period's days lie in a week or more with no rows, which chance cannot explain."""
    lost, numbers = np.zeros(len(periods)), days.astype(np.int64)
    pauses = np.diff(numbers) - 1
    for before in np.flatnonzero(pauses >= max(7, 2 * _usual_pause(pauses, 1))):
        first, stop = np.clip([numbers[before] - 60, numbers[before + 1] + 61], numbers[0], numbers[-1] + 1)
        near = rows[slice(*np.searchsorted(numbers, [first, stop]))]
        # Rows that come in batches are weaker evidence than their number suggests.
        seen, length = min(near.sum(), 5 * len(near)), stop - first - pauses[before]
        if seen * np.log1p(pauses[before] / length) > _ROWS_DUE + np.log(len(days)):
            hole = np.array([[days[before] + np.timedelta64(1, "D"), days[before + 1]]])
            inside = _covered_share(periods, hole) * periods.days
            lost += inside * (inside * seen / length > _ROWS_DUE)
    return lost


def _widen_sparse_ends(spans: np.ndarray, rows: float, open_start: bool, open_end: bool) -> np.ndarray:
    """In sparse data, a quarter or year whose first months are empty may still be whole."""
    pace = rows / (spans[:, 1] - spans[:, 0]).astype(np.int64).sum()
    by_chance = np.timedelta64(int(_ROWS_DUE / pace), "D")
    if by_chance > np.timedelta64(28, "D"):
        spans[0, 0] -= by_chance * open_start
        spans[-1, 1] += by_chance * open_end
    return spans


def _solid_days(days: np.ndarray, rows: np.ndarray, unit: str, by_pace: bool) -> np.ndarray:
    """Which days lie between the thin periods at the two ends. `by_pace` excuses an end period for being cut short."""
    numbers = period_numbers(days, unit)
    slots = numbers - numbers[0]
    totals = np.bincount(slots, rows)
    if by_pace:
        ends = Periods(unit, numbers[[0, -1]])
        totals[[0, -1]] /= _covered_share(ends, np.array([[days[0], days[-1] + np.timedelta64(1, "D")]]))
    # Where hundreds of rows come in each day, a sudden step is the data's doing however long it lasts.
    most = 0.3 if np.median(rows) >= 100 and unit == "day" else 0.1
    first = _thin_start(totals, CYCLE[unit], most)
    return (slots >= first) & (slots < len(totals) - _thin_start(totals[first:][::-1], CYCLE[unit], most))


def _thin_start(totals: np.ndarray, cycle: int, most: float) -> int:
    """How many periods at the start stand a clear step below those that follow, with at `most` a share of all."""
    thin, highest, so_far = 0, np.maximum.accumulate(totals), np.cumsum(totals)
    for size in range(1, len(totals) - 1):
        if size > 1 and so_far[size - 1] > most * so_far[-1]:
            break
        if totals[size] * _THIN_SHARE <= totals[size - 1]:
            continue
        level = float(np.median(totals[size : size + 6]))
        peak = int(totals[:size].argmax())
        if cycle > 1 and size <= peak + cycle < len(totals):
            level = min(level, totals[peak + cycle])  # a quiet season is quiet the next time too
        if highest[size - 1] < min(_THIN_SHARE * level, level - 4 * np.sqrt(level)):
            thin = size
    return thin


def _stragglers(numbers: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A row or two at either end, beyond an empty run that is too long for chance: mistyped dates, in sparse data."""
    found, totals = np.zeros(len(numbers), bool), np.bincount(numbers - numbers[0], rows)
    for slots, series in ((numbers - numbers[0], totals), (numbers[-1] - numbers, totals[::-1])):
        body = int((np.cumsum(series) > 2).argmax())
        if body and _surprise(series[body : body + 12], body - 1 - np.flatnonzero(series[:body])[-1], len(series)):
            found |= slots < body
    return found


def _surprise(beside: np.ndarray, empty: int, periods: int) -> bool:
    """Whether the rows `beside` an empty run would hardly all have missed it, anywhere in so many periods."""
    return bool(beside.sum() * np.log1p(empty / len(beside)) > _ROWS_DUE + np.log(periods))


def _gap_ends(slots: np.ndarray, totals: np.ndarray, longest: float) -> list[int]:
    """The positions in `slots` that follow an empty run too long for chance."""
    ends = []
    for after in np.flatnonzero(np.diff(slots) > 1) + 1:
        left, right = slots[after - 1], slots[after]
        empty, sides = right - left - 1, (totals[max(slots[0], left - 11) : left + 1], totals[right : right + 12])
        if all(_surprise(side, empty, len(totals)) for side in sides) or empty >= longest:
            ends.append(int(after))
    return ends


def _covered_share(periods: Periods, spans: np.ndarray) -> np.ndarray:
    covered = np.zeros(len(periods))
    starts, stops = periods.starts, periods.stops
    for first, stop in spans:
        covered += np.maximum((np.minimum(stops, stop) - np.maximum(starts, first)).astype(np.int64), 0)
    return covered / periods.days
