"""The CompStat sheet: area by category, in a few windows that end today."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...errors import UserError
from ...progress import Progress, silent, stages
from ...time.periods import PER_YEAR, Periods, coarser, period_numbers
from ...time.windows import Windows, between, latest_windows, past_year, preset_windows, require_recorded, year_lag
from .compare_periods import Comparison
from .ledger import Ledger

YEAR_TO_DATE = "year to date"
_MOST_ROWS = 1_000_000  # of the table; a spreadsheet holds little more
USUAL_YEARS = 3
_LEAST_MATCHED = 0.98  # a week of a year may be missing, as from any complete period
_LENGTHS = {
    "day": {"7 days": 7, "28 days": 28},
    "week": {"7 days": 1, "28 days": 4},
    "month": {"1 month": 1, "3 months": 3},
    "quarter": {"1 quarter": 1},
    "year": {},
}
_TREND_STEPS = {"day": 26, "week": 26, "month": 24, "quarter": 12, "year": 10}


@dataclass(frozen=True)
class Window:
    """Each array has the sheet's rows x columns, with NaN for what is unknown."""

    name: str
    periods: Periods
    yearly: bool  # tested against last year, not the period before
    count: np.ndarray
    previous: np.ndarray
    last_year: np.ndarray
    usual: np.ndarray
    in_step: np.ndarray  # for areas: the count had they moved with the rest of the city
    p: np.ndarray
    q: np.ndarray
    direction: np.ndarray  # 1 for a rise beyond chance, -1 for such a fall, otherwise 0
    comparison: Comparison | None  # none where the data do not cover the earlier period

    @property
    def against(self) -> np.ndarray:
        """The counts of the earlier period in the test."""
        return self.last_year if self.yearly else self.previous


@dataclass(frozen=True)
class Sheet:
    """Row 0 is the city, then come the areas, and last the incidents in no area, if there are both.

    Column 0 is all categories together, then comes each.
    """

    ledger: Ledger
    windows: list[Window]

    @property
    def main(self) -> Window:
        """The window that leads: 28 days or a month, if the data allow its test."""
        tested = [window for window in self.windows if window.comparison] or self.windows
        return next((window for window in tested if window.name == "28 days"), tested[0])

    @property
    def rises(self) -> int:
        return sum(int((window.direction > 0).sum()) for window in self.windows)

    @cached_property
    def steps(self) -> list[Periods]:
        """The latest weeks, or longer periods."""
        unit, last = self.ledger.recorded.unit, int(self.ledger.recorded.numbers[-1])
        return self.ledger.steps(7 if unit == "day" else 1, _TREND_STEPS[unit], last)

    @cached_property
    def trend(self) -> np.ndarray:
        """Rows x columns x `steps`."""
        ledger, trend = self.ledger, np.zeros((*self.main.count.shape, len(self.steps)))
        left_out = ledger.unreported(ledger.recorded[:0], *self.steps)
        for index, step in enumerate(self.steps):
            trend[..., index] = _laid_out(ledger, ledger.tally.within(step), ledger.unreported(step), left_out)
        return trend

    def findings(self, sign: int) -> list[tuple[Window, int, int]]:
        """The window, row and column of each flagged rise (1) or fall (-1): the main window's first, clearest first.

        A row and column come once, and an area's total gives way to a category of it that moved more clearly.
        """
        found: dict[tuple[int, int], Window] = {}
        for window in sorted(self.windows, key=lambda window: window is not self.main):
            cells = np.argwhere(window.direction == sign)
            for row, column in cells[np.argsort(window.p[tuple(cells.T)], kind="stable")].tolist():
                if column or not any(row == seen for seen, _ in found):
                    found.setdefault((row, column), window)
        return [(window, *cell) for cell, window in found.items()]


def widest_windows(recorded: Periods) -> Windows:
    """The last year and the one before, in which every count on the sheet lies."""
    require_recorded(recorded)
    return latest_windows(recorded, min(math.ceil(PER_YEAR[recorded.unit]), len(recorded) - 1))


def compstat(ledger: Ledger, progress: Progress = silent) -> Sheet:
    recorded = ledger.recorded
    if (rows := 3 * (ledger.areas + 2) * (ledger.kinds + 1)) > _MOST_ROWS:
        raise UserError(
            f"{ledger.areas:,} areas and {ledger.kinds:,} categories make a table of {rows:,} rows, over the limit of "
            f"{_MOST_ROWS:,}. Use larger areas, or group the categories (OFFENCES)."
        )
    spans = {
        name: latest_windows(recorded, length)
        for name, length in _LENGTHS[recorded.unit].items()
        if length <= len(recorded)
    }
    spans[YEAR_TO_DATE] = _year_to_date(recorded)
    return Sheet(ledger, [_window(ledger, name, spans[name], part) for name, part in stages(list(spans), progress)])


def _year_to_date(recorded: Periods) -> Windows:
    """All of this year that is recorded; against last year, if the data cover nearly all the same days of it."""
    new_year = period_numbers(recorded.starts[-1:].astype("datetime64[Y]"), recorded.unit)[0]
    now = between(recorded, new_year, recorded.numbers[-1])
    try:
        both = preset_windows(recorded, "year_to_date")
    except UserError:
        return Windows(recorded[:0], now)
    return Windows(both.before if len(both.after) >= _LEAST_MATCHED * len(now) else recorded[:0], now)


def _years_back(periods: Periods) -> np.ndarray:
    """The lags to the same dates in each of the usual years. Days go by the calendar, to keep New Year's Day in."""
    back = np.arange(USUAL_YEARS)
    if periods.unit != "day":
        return back * year_lag(periods.unit)
    new_years = period_numbers(periods.starts[0].astype("datetime64[Y]") - back.astype("timedelta64[Y]"), "day")
    return new_years[0] - new_years


def _window(ledger: Ledger, name: str, windows: Windows, progress: Progress) -> Window:
    recorded, now, whole_year = ledger.recorded, windows.after, name == YEAR_TO_DATE
    covered = len(windows.before) > 0 if whole_year else len(windows.before) == len(now)

    def moved(periods: Periods, back: int) -> Periods | None:
        numbers = periods.numbers - back
        return Periods(periods.unit, numbers) if np.isin(numbers, recorded.numbers).all() else None

    def counted(periods: Periods | None) -> np.ndarray:
        if periods is None:
            return _laid_out(ledger, np.zeros(ledger.tally.size), left_out, left_out) * np.nan
        return _laid_out(ledger, ledger.tally.within(periods), ledger.unreported(periods), left_out)

    before = windows.before if covered else None
    if whole_year:
        previous, last_year = moved(now, now.numbers[-1] - now.numbers[0] + 1), before
        like = [moved(before, lag) for lag in _years_back(before)] if before else []
        past = Periods(recorded.unit, np.unique([one.numbers for one in like if one]))
        scale = len(now) / max(len(past), 1)
    else:
        previous, last_year = before, moved(now, year_lag(recorded.unit))
        past = past_year(recorded, now)
        scale = now.days.sum() / past.days.sum() if len(past) else 0
    # Months differ too much by season to be set against their neighbours, where last year can serve.
    yearly = whole_year or (coarser(recorded.unit, "week") and last_year is not None)
    earlier = last_year if yearly else previous
    comparison = Comparison(ledger, Windows(earlier, now), progress) if earlier else None
    left_out = comparison.stopped if comparison else ledger.unreported(now)
    usual = counted(None)
    if len(past) and covered:
        usual = _laid_out(ledger, scale * np.nan_to_num(ledger.filled(past, np.ones(len(past)))), left_out, left_out)
    counts = counted(now), counted(previous), counted(last_year), usual
    return Window(name, now, yearly, *counts, *_tests(ledger, comparison, usual.shape), comparison)


def _laid_out(ledger: Ledger, cells: np.ndarray, unknown: np.ndarray, left_out: np.ndarray) -> np.ndarray:
    """The cells' values as rows x columns. The city's row is the sum of the others, but for the areas `left_out`."""
    parts = np.zeros((ledger.areas + 1, max(ledger.kinds, 1)))
    np.add.at(parts, (np.maximum(ledger.area, -1), ledger.kind), cells)
    parts[:-1][unknown] = np.nan
    city = parts[np.append(~left_out, True)].sum(axis=0)
    rows = np.vstack([city, parts if ledger.areas and (ledger.area < 0).any() else parts[:-1]])
    return np.column_stack([rows.sum(axis=1), rows]) if ledger.kinds else rows


def _tests(
    ledger: Ledger, found: Comparison | None, shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    in_step, p, q = np.full((3, *shape), np.nan)
    direction, levels = np.zeros(shape, int), ledger.levels
    tests = [(levels["city"], found.overall)] if found else []
    if found and ledger.kinds:
        tests.append((levels["kinds"], found.by_kind))
    if found and ledger.areas:
        tests.append((levels["areas"], found.by_area))
    if found and ledger.areas and ledger.kinds:
        tests.append((levels["cells"], found.by_cell))
    for level, change in tests:
        at = level.area + 1, level.kind + 1
        p[at], q[at], direction[at] = change.p, change.q, change.direction
        in_step[at] = change.expected if change.share else np.nan
    return in_step, p, q, direction
