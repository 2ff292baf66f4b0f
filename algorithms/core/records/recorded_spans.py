"""The stretches of time in which records were really kept. A span is its first day and the day after its last."""

from dataclasses import dataclass, replace

import numpy as np

from ..time.periods import CYCLE, PER_YEAR, Periods, coarser, first_days, period_numbers

ROWS_DUE = 7.0  # an empty stretch is no accident when so many rows were due in it: chance gives that once in 1,000
# A period at either end is thin when it holds less than this share of what the next six hold. It is set by
# judgement, well below the swing between two real months.
_THIN_SHARE, _PERIODS_COMPARED = 0.4, 6
# With hundreds of rows a day, no storm or holiday halves them for five days, so such a run is thin too, even where it
# ends in a smaller step.
_BUSY_DAY_ROWS, _LONG_RUN_DAYS, _LONG_RUN_SHARE, _LONG_RUN_STEP = 100, 5, 0.5, 2 / 3
_PERIODS_BESIDE = 12  # on each side of an empty run, which show what was due in it
_MOST_STRAGGLERS = 2
_LONGEST_SKIP_YEARS = 3  # a table of counts skips the years that it does not know
_DAY = np.timedelta64(1, "D")


@dataclass(frozen=True, kw_only=True)
class Record:
    """The days that have rows, in order. The arrays have an entry for each."""

    days: np.ndarray
    rows: np.ndarray
    incidents: np.ndarray  # the same as `rows`, unless rows stand for counts
    volume: np.ndarray  # whichever of the two shows a thin end
    grain: str  # the stretch of time that one date stands for
    is_counted: bool

    def take(self, which: np.ndarray) -> "Record":
        """Some of its days."""
        arrays = {name: getattr(self, name)[which] for name in ("days", "rows", "incidents", "volume")}
        return replace(self, **arrays)


def recorded_spans(record: Record, unit: str) -> np.ndarray:
    """A row for each span, judged in periods of `unit`."""
    solid = record
    if coarser("month", unit):  # a thin start shows by month where single days or weeks are too noisy
        solid = solid.take(_between_thin_ends(solid, "month", by_pace=True))
    solid = solid.take(_between_thin_ends(solid, unit, by_pace=False))
    solid = solid.take(~_stragglers(solid, unit))

    stretches = np.split(np.arange(len(solid.days)), _days_after_gaps(solid, unit))
    spans = np.array([_span_of(solid.take(stretch), unit) for stretch in stretches])

    # In sparse data, a quarter or year whose first months are empty may still be whole.
    pace = solid.incidents.sum() / ((spans[:, 1] - spans[:, 0]).sum() / _DAY)
    empty_by_chance = int(ROWS_DUE / pace) * _DAY
    if empty_by_chance > 28 * _DAY:
        if solid.days[0] == record.days[0]:
            spans[0, 0] -= empty_by_chance
        if solid.days[-1] == record.days[-1]:
            spans[-1, 1] += empty_by_chance
    return spans


def covered_share(periods: Periods, spans: np.ndarray) -> np.ndarray:
    """The share of each period's days that lie in the spans."""
    starts, stops = periods.starts, periods.stops
    covered = np.zeros(len(periods))
    for first, stop in spans:
        overlap = (np.minimum(stops, stop) - np.maximum(starts, first)) / _DAY
        covered += np.maximum(overlap, 0)
    return covered / periods.days


def usual_pause(pauses: np.ndarray, exceptions: int = 0) -> int:
    """The longest pause, in days, that comes about every third month or more often, as a weekend does."""
    quarters = int((pauses.sum() + len(pauses)) / 91)
    rank = max(quarters, 1) + exceptions
    return int(np.sort(pauses)[-rank]) if rank <= len(pauses) else 0


def _span_of(stretch: Record, unit: str) -> list[np.datetime64]:
    """From its first row to its last; or out to the edge of their periods, where so few days may be empty by chance."""
    grains = period_numbers(stretch.days, stretch.grain)
    starts, stops = first_days(grains, stretch.grain), first_days(grains + 1, stretch.grain)
    pauses = (starts[1:] - stops[:-1]).astype(np.int64)
    longest_usual = usual_pause(pauses) if len(pauses) > 4 else 0
    days_of_pace = min((stops[-1] - starts[0]) / _DAY, 366)

    def edge(row: int, seen: np.datetime64, period_edge: np.datetime64) -> np.datetime64:
        within_a_year = np.abs(stretch.days - stretch.days[row]) < 366 * _DAY
        pace = stretch.incidents[within_a_year].sum() / days_of_pace
        empty_days = abs((period_edge - seen) / _DAY)
        is_cut_short = empty_days > longest_usual and empty_days * pace > ROWS_DUE
        return seen if is_cut_short else period_edge

    outer = Periods(unit, period_numbers(stretch.days[[0, -1]], unit))
    return [edge(0, starts[0], outer.starts[0]), edge(-1, stops[-1], outer.stops[1])]


def _between_thin_ends(record: Record, unit: str, *, by_pace: bool) -> np.ndarray:
    """Which days lie between the thin periods at the two ends. `by_pace` excuses an end period for being cut short."""
    numbers = period_numbers(record.days, unit)
    period = numbers - numbers[0]
    totals = np.bincount(period, record.volume)
    if by_pace:
        whole_record = np.array([[record.days[0], record.days[-1] + _DAY]])
        totals[[0, -1]] /= covered_share(Periods(unit, numbers[[0, -1]]), whole_record)
    busy_days = bool(np.median(record.volume) >= _BUSY_DAY_ROWS) and unit == "day"
    thin_first = _thin_start(totals, CYCLE[unit], busy_days=busy_days)
    thin_last = _thin_start(totals[thin_first:][::-1], CYCLE[unit], busy_days=busy_days)
    return (period >= thin_first) & (period < len(totals) - thin_last)


def _thin_start(totals: np.ndarray, cycle: int, *, busy_days: bool) -> int:
    """How many periods at the start stand a clear step below those that follow, and hold few of all the rows."""
    # Where hundreds of rows come in each day, a sudden step is the data's doing however long it lasts.
    most_share = 0.3 if busy_days else 0.1
    highest_so_far, sum_so_far = np.maximum.accumulate(totals), np.cumsum(totals)
    thin = 0
    for size in range(1, len(totals) - 1):
        if size > 1 and sum_so_far[size - 1] > most_share * sum_so_far[-1]:
            break
        is_long_run = busy_days and size >= _LONG_RUN_DAYS
        step, thin_share = (_LONG_RUN_STEP, _LONG_RUN_SHARE) if is_long_run else (_THIN_SHARE, _THIN_SHARE)
        steps_up = totals[size - 1] < step * totals[size]
        if not steps_up:
            continue
        level = float(np.median(totals[size : size + _PERIODS_COMPARED]))
        next_season = int(totals[:size].argmax()) + cycle
        if cycle > 1 and size <= next_season < len(totals):
            level = min(level, totals[next_season])  # a quiet season is quiet the next time too
        beyond_chance = level - 4 * np.sqrt(level)
        if highest_so_far[size - 1] < min(thin_share * level, beyond_chance):
            thin = size
    return thin


def _stragglers(record: Record, unit: str) -> np.ndarray:
    """A row or two at either end, beyond an empty run that is too long for chance: mistyped dates, in sparse data."""
    numbers = period_numbers(record.days, unit)
    stragglers = np.zeros(len(numbers), bool)
    for periods_from_end in (numbers - numbers[0], numbers[-1] - numbers):
        totals = np.bincount(periods_from_end, record.incidents)
        body = int((np.cumsum(totals) > _MOST_STRAGGLERS).argmax())
        if body:
            empty = body - 1 - np.flatnonzero(totals[:body])[-1]
            if _is_no_accident(empty, totals[body : body + _PERIODS_BESIDE], len(totals)):
                stragglers |= periods_from_end < body
    return stragglers


def _days_after_gaps(record: Record, unit: str) -> list[int]:
    """The positions of the days that follow a run of empty periods too long for chance."""
    numbers = period_numbers(record.days, unit)
    period = numbers - numbers[0]
    totals = np.bincount(period, record.incidents)
    # Years can pass between rare incidents, so only a table of counts has a run that is too long in any case.
    is_table = record.is_counted or coarser(record.grain, "month")
    too_long = _LONGEST_SKIP_YEARS * PER_YEAR[unit] if is_table else np.inf
    positions = []
    for after in np.flatnonzero(np.diff(period) > 1) + 1:
        left, right = period[after - 1], period[after]
        empty = right - left - 1
        sides = totals[max(left + 1 - _PERIODS_BESIDE, 0) : left + 1], totals[right : right + _PERIODS_BESIDE]
        if empty >= too_long or all(_is_no_accident(empty, side, len(totals)) for side in sides):
            positions.append(int(after))
    return positions


def _is_no_accident(empty: int, beside: np.ndarray, periods: int) -> bool:
    """Whether the rows `beside` a run of `empty` periods would hardly all have missed it, anywhere among `periods`.

    Each row misses it with chance b / (b + e), for b periods beside it and e in it.
    """
    minus_log_chance = beside.sum() * np.log1p(empty / len(beside))
    return bool(minus_log_chance > ROWS_DUE + np.log(periods))
