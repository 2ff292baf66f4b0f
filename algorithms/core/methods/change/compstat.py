"""The CompStat sheet: area by category, in a few windows that end today."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ...errors import UserError
from ...progress import Progress, cancel_only, silent, stages
from ...records.offences import Offence
from ...stats.significance import LEVEL
from ...time.periods import PER_YEAR, Periods, period_numbers
from ...time.windows import Windows, between, latest_windows, preset_windows, require_recorded, year_lag
from .compare_periods import areas_are_partial
from .lasting_shifts import lasting_shifts, of_few_events
from .ledger import Ledger
from .offence_lines import Line, offence_lines
from .sheet_window import YEAR_TO_DATE, Window, laid_out, sheet_window

CITY = TOTAL = 0  # the row of the whole city, and the column of all categories together
_MOST_ROWS = 1_000_000  # of the table; a spreadsheet holds little more
_LEAST_MATCHED = 0.98  # a week of a year may be missing, as from any complete period
_LENGTHS = {
    "day": {"7 days": 7, "28 days": 28},
    "week": {"7 days": 1, "28 days": 4},
    "month": {"1 month": 1, "3 months": 3},
    "quarter": {"1 quarter": 1},
    "year": {},
}
_TREND_STEPS = {"day": 26, "week": 26, "month": 24, "quarter": 12, "year": 10}
_NEARLY_ALL = 0.9  # of the city's count: an area that holds this much has the city's news
_TABLE_OFFENCES = 12  # with their sections' lines, they leave half of page one free
# A sheet has a dozen lists of tests, each at 5%. This q is low enough to leave the alerts their own 5% of page one.
FIRM_Q = 0.002
_FIRM_CITY_STEP = 0.1  # the city's total is the one figure that everybody asks for, so this step is firm at 5% too


@dataclass(frozen=True, kw_only=True)
class Movement:
    """A rise or a fall on the sheet."""

    window: Window
    row: int
    column: int
    sign: int  # 1 for a rise, -1 for a fall
    lasting: bool  # far from both the usual level and last year; or else a step beyond the usual swings
    q: float
    firm: bool  # stands out on the whole sheet, and not only in its own list

    @property
    def count(self) -> float:
        """The incidents in the window."""
        return float(self.window.count[self.row, self.column])

    @property
    def earlier(self) -> float:
        """Last year's count for a lasting shift; otherwise that of the earlier period in the test."""
        return float((self.window.last_year if self.lasting else self.window.against)[self.row, self.column])

    @property
    def usual(self) -> float:
        """What such a window usually holds."""
        return float(self.window.usual[self.row, self.column])

    @property
    def weekly_excess(self) -> float:
        """How many incidents a week it lies from the nearer of the earlier and the usual count."""
        nearer = np.nanmin(np.abs(self.count - np.array([self.earlier, self.usual])))
        return float(7 * nearer / self.window.periods.days.sum())


@dataclass(frozen=True, kw_only=True, eq=False)
class Sheet:
    """Its arrays are laid out as `sheet_window` describes."""

    ledger: Ledger
    windows: list[Window]
    offences: Sequence[Offence]  # one for each category
    inside_areas: "Sheet | None" = None  # where the areas cover only part of the city: the sheet of that part
    # By window: rows x columns, True where a movement must not be told, as it could point to one household.
    withheld: Mapping[str, np.ndarray] = field(default_factory=dict)
    _shifts: dict[int, list[Movement]] = field(default_factory=dict, init=False, repr=False)
    _few_events: dict[str, np.ndarray] = field(default_factory=dict, init=False, repr=False)
    _redrawn: dict[str, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    @property
    def headline(self) -> "Sheet":
        """The sheet whose first row leads: that of the areas together, if they are only part of the city."""
        return self.inside_areas or self

    @property
    def main(self) -> Window:
        """The window that leads: 28 days or a month, if the data allow its test."""
        tested = [window for window in self.windows if window.comparison] or self.windows
        return next((window for window in tested if window.name == "28 days"), tested[0])

    def window(self, name: str) -> Window:
        """By its name, such as `28 days`."""
        return next(window for window in self.windows if window.name == name)

    @property
    def rises(self) -> int:
        """How many cells are up beyond chance within their own list."""
        return sum(int((window.tests.direction > 0).sum()) for window in self.windows)

    @property
    def looks_lower(self) -> bool:
        """Whether the city's newest count fell beyond chance, be that a real fall or late reports."""
        newest = self.windows[0]
        return bool(newest.tests.q[CITY, TOTAL] <= LEVEL and newest.count[CITY, TOTAL] < newest.against[CITY, TOTAL])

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
            counts = ledger.tally.within(step)
            trend[..., index] = laid_out(ledger, counts, unknown=ledger.unreported(step), left_out=left_out)
        return trend

    @cached_property
    def sizes(self) -> np.ndarray:
        """Rows x columns: the sum of every count that the sheet shows of each."""
        shown = [counts for window in self.windows for counts in (window.count, window.previous, window.last_year)]
        return np.nansum(shown, axis=0)

    def lines(self, row: int = CITY) -> list[Line]:
        """The rows of the offence table. An offence that is up or down in this row has a claim to a line of its own."""
        verdicts = (self.headline if row == CITY else self).verdicts(row)
        moved = {each.column - 1 for each in verdicts if each.firm and not self._is_withheld(each)}
        return offence_lines(self.offences, self.sizes[CITY, 1:], _TABLE_OFFENCES, moved)

    @cached_property
    def harm(self) -> np.ndarray:
        """Of one incident in each column. Unknown harm is the median offence's, and the total's is the average."""
        harm = np.array([offence.harm for offence in self.offences], float)
        harm[np.isnan(harm)] = np.nanmedian(harm) if np.isfinite(harm).any() else 1.0
        average = np.average(harm, weights=self.sizes[CITY, 1:] + 1e-9) if len(harm) else 1.0
        return np.append(average, harm)

    def has_priority(self, column: int) -> bool:
        """Whether the chief answers for this column's offence."""
        return column != TOTAL and self.offences[column - 1].priority

    def weight(self, movement: Movement) -> float:
        """Harm and size together: the harm a week that a movement adds or saves.

        A rise in all crime weighs by the typical incident, because any grave part of it has a movement of its own.
        """
        is_rise_of_all = movement.column == TOTAL and movement.sign > 0
        return movement.weekly_excess * (self._typical_harm if is_rise_of_all else self.harm[movement.column])

    @cached_property
    def _typical_harm(self) -> float:
        """That of the median incident."""
        by_harm = 1 + np.argsort(self.harm[1:])
        incidents_so_far = np.cumsum(self.sizes[CITY, by_harm])
        if not len(by_harm):
            return 1.0
        return float(self.harm[by_harm[np.searchsorted(incidents_so_far, incidents_so_far[-1] / 2)]])

    def shifts(self, row: int) -> list[Movement]:
        """The lasting shifts in one row, tested by itself. An area's is firm only if the city shares it."""
        if row not in self._shifts:
            shifts = self._shifts_in(slice(row, row + 1))
            if row != CITY:
                shifts = [replace(each, firm=self._is_the_citys_too(each)) for each in shifts]
            self._shifts[row] = shifts
        return self._shifts[row]

    def _is_the_citys_too(self, shift: Movement) -> bool:
        return any(
            each.firm and (each.window.name, each.column, each.sign) == (shift.window.name, shift.column, shift.sign)
            for each in self.headline.verdicts(CITY)
        )

    @cached_property
    def area_shifts(self) -> list[Movement]:
        """The lasting shifts that stand out among all the areas, and go beyond the move of the others."""
        return self._shifts_in(slice(1, self.ledger.areas + 1), beyond_the_rest=True)

    def _shifts_in(self, rows: slice, *, beyond_the_rest: bool = False) -> list[Movement]:
        shifts = []
        for window in self.windows:
            allowance = self.ledger.late_allowance(window.periods)
            signs, q = lasting_shifts(window, rows, self.trend[rows], allowance, beyond_the_rest=beyond_the_rest)
            signs[:, window.relabelled] = 0
            signs[window.tests.explanation[rows] == "few events"] = 0
            if signs.any() and self.ledger.entries.spots is not None:
                signs[self._of_few_events(window)[rows]] = 0
            for at, column in np.argwhere(signs).tolist():
                row, sign = rows.start + at, int(signs[at, column])
                if row == CITY or not self._redrawn_since_last_year(window)[row - 1]:
                    cell_q = float(q[at, column])
                    shifts.append(
                        Movement(window=window, row=row, column=column, sign=sign, lasting=True, q=cell_q, firm=True)
                    )
        return shifts

    def _of_few_events(self, window: Window) -> np.ndarray:
        if window.name not in self._few_events:
            self._few_events[window.name] = of_few_events(self.ledger, window)
        return self._few_events[window.name]

    def _redrawn_since_last_year(self, window: Window) -> np.ndarray:
        if window.name not in self._redrawn:
            now = window.periods
            last_year = Periods(now.unit, now.numbers - year_lag(now.unit))
            self._redrawn[window.name] = self.ledger.redrawn(last_year, now)
        return self._redrawn[window.name]

    @cached_property
    def tested_steps(self) -> list[Movement]:
        """Every cell that its test flags."""
        return [
            _step(window, row, column)
            for window in self.windows
            for row, column in np.argwhere(window.tests.direction).tolist()
        ]

    @cached_property
    def coloured(self) -> list[Movement]:
        """The movements of the whole sheet, at most one for each window and cell."""
        return _one_for_each_cell([*self.tested_steps, *self.shifts(CITY), *self.area_shifts])

    def verdicts(self, row: int | None = None) -> list[Movement]:
        """At most one movement for each window and cell: of one row, or of the whole sheet.

        An area by itself also has the lasting shifts that the whole sheet leaves out, as shared or unsure.
        """
        if row is None and self.inside_areas:
            return [*self.inside_areas.verdicts(CITY), *(each for each in self.coloured if each.row != CITY)]
        if row is None:
            return self.coloured
        return _one_for_each_cell([*(each for each in self.coloured if each.row == row), *self.shifts(row)])

    def verdict(self, window: Window, row: int, column: int) -> Movement | None:
        """What is said of one cell, if anything."""
        return next((each for each in self.verdicts(row) if each.window is window and each.column == column), None)

    def withholding(self, nameable_in: Callable[[Periods], np.ndarray]) -> "Sheet":
        """The same sheet, which tells a category in an area only where a window's areas x categories allow it."""
        withheld = {window.name: np.zeros(window.count.shape, bool) for window in self.windows}
        for window in self.windows:
            withheld[window.name][1 : self.ledger.areas + 1, 1:] = ~nameable_in(window.periods)
        return replace(self, withheld=withheld)

    def _is_withheld(self, movement: Movement) -> bool:
        return bool(self.withheld and self.withheld[movement.window.name][movement.row, movement.column])

    def movements(self, sign: int, row: int | None = None) -> list[Movement]:
        """The rises (1) or falls (-1) to be told: the firm ones first, and then by harm and size.

        A cell comes once, in its weightiest window. An area's total gives way to a category of it that moved, and so
        does the city's where there is only one category.
        """
        ranked = sorted(self.verdicts(row), key=lambda each: (not each.firm, -self.weight(each), each.q))
        by_cell: dict[tuple[int, int], Movement] = {}
        for movement in (each for each in ranked if each.sign == sign and not self._is_withheld(each)):
            by_cell.setdefault((movement.row, movement.column), movement)

        def gives_way(total: Movement) -> bool:
            parts = [each for each in by_cell.values() if each.row == total.row and each.column != TOTAL]
            is_own_lasting_news = total.lasting and row is not None
            tells_the_same = len(self.offences) == 1 or (total.row != CITY and not is_own_lasting_news)
            return tells_the_same and any(part.firm >= total.firm for part in parts)

        def repeats_the_city(movement: Movement) -> bool:
            city_count = self.headline.window(movement.window.name).count[CITY, movement.column]
            is_nearly_all = movement.row != CITY and movement.count >= _NEARLY_ALL * city_count
            return is_nearly_all and (CITY, movement.column) in by_cell

        told = [each for each in by_cell.values() if not repeats_the_city(each)]
        return [each for each in told if each.column != TOTAL or not gives_way(each)]


def _one_for_each_cell(movements: Sequence[Movement]) -> list[Movement]:
    """A firm movement overrules one that may be chance, and then a lasting shift overrules a step."""
    weakest_first = sorted(movements, key=lambda each: (each.firm, each.lasting))
    return list({(each.window.name, each.row, each.column): each for each in weakest_first}.values())


def _step(window: Window, row: int, column: int) -> Movement:
    q = float(window.tests.q[row, column])
    count, earlier = window.count[row, column], window.against[row, column]
    is_large_for_the_city = (row, column) == (CITY, TOTAL) and abs(count - earlier) >= _FIRM_CITY_STEP * earlier
    return Movement(
        window=window,
        row=row,
        column=column,
        sign=int(window.tests.direction[row, column]),
        lasting=False,
        q=q,
        firm=bool(q <= FIRM_Q or is_large_for_the_city),
    )


def compstat(ledger: Ledger, offences: Sequence[Offence] | None = None, progress: Progress = silent) -> Sheet:
    """Count each category in each area for the last 7 days, 28 days and the year to date, and find what moved.

    Each window has the tests of `compare_periods`, against the period before or against last year. A return to the
    recent level is no finding. A count that has settled far from both the usual level and last year's is one, however
    much the city swings (`lasting_shifts`).

    Parameters
    ----------
    ledger : Ledger
        The incidents. `Ledger.of` makes one from `Incidents`.
    offences : sequence of Offence, optional
        Each category's name, section, harm and priority. Without it, they are numbered and weigh alike.
    progress : callable, optional
        Is told the share of the work that is done.

    Returns
    -------
    Sheet
    """
    recorded = ledger.recorded
    if (rows := 3 * (ledger.areas + 2) * (ledger.kinds + 1)) > _MOST_ROWS:
        raise UserError(
            f"{ledger.areas:,} areas and {ledger.kinds:,} categories make a table of {rows:,} rows, over the limit of "
            f"{_MOST_ROWS:,}. Use larger areas, or group the categories (OFFENCES)."
        )
    if offences is None:
        offences = [Offence(group=f"Category {kind}") for kind in range(ledger.kinds)]
    lengths = _LENGTHS[recorded.unit]
    spans = {name: latest_windows(recorded, length) for name, length in lengths.items() if length <= len(recorded)}
    spans[YEAR_TO_DATE] = _year_to_date(recorded)
    windows = [sheet_window(ledger, name, spans[name], part) for name, part in stages(list(spans), progress)]
    sheet = Sheet(ledger=ledger, windows=windows, offences=offences)
    if areas_are_partial(ledger):
        return replace(sheet, inside_areas=compstat(ledger.inside_areas(), offences, cancel_only(progress)))
    return sheet


def to_the_weeks_end(recorded: Periods, weekday: int | None) -> Periods:
    """The recorded days up to the last that is this weekday (0 is Monday), if there is a week of them."""
    if weekday is None or recorded.unit != "day":
        return recorded
    last_days = np.flatnonzero(recorded.seasons == weekday)
    return recorded[: last_days[-1] + 1] if len(last_days) and last_days[-1] >= 6 else recorded


def widest_windows(recorded: Periods) -> Windows:
    """The last year and the one before, in which every count on the sheet lies."""
    require_recorded(recorded)
    return latest_windows(recorded, min(math.ceil(PER_YEAR[recorded.unit]), len(recorded) - 1))


def _year_to_date(recorded: Periods) -> Windows:
    """All of this year that is recorded; against last year, if the data cover nearly all the same days of it."""
    new_year = period_numbers(recorded.starts[-1:].astype("datetime64[Y]"), recorded.unit)[0]
    now = between(recorded, new_year, recorded.numbers[-1])
    try:
        both = preset_windows(recorded, "year_to_date")
    except UserError:
        return Windows(recorded[:0], now)
    return Windows(both.before if len(both.after) >= _LEAST_MATCHED * len(now) else recorded[:0], now)
