"""One window of the CompStat sheet, such as the last 28 days: its counts, what they are set against, and its tests.

Row 0 is the city, then come the areas, and last the incidents in no area, if there are both. Column 0 is all categories
together, then comes each.
"""

from dataclasses import dataclass

import numpy as np

from ...errors import known
from ...progress import Progress
from ...stats.significance import LEVEL, Z95
from ...time.periods import Periods, coarser, period_numbers
from ...time.windows import Windows, past_year, year_lag
from .change import Change, rate_test
from .compare_periods import Comparison, reports_to_come
from .ledger import Ledger, Level, LevelName

YEAR_TO_DATE = "year to date"
USUAL_YEARS = 3
_NEGLIGIBLE = 0.03  # of the city: an area this small may be missing from an earlier total. A fifth of a lasting shift.
_SEASON_DAYS = 28  # a step over so long that stops short of the year's average is the season turning
_RECENT_WINDOWS = 4  # their median is the recent level, a return to which is no rise or fall


@dataclass(frozen=True, kw_only=True)
class Tests:
    """Each array has the sheet's rows x columns."""

    p: np.ndarray
    q: np.ndarray
    direction: np.ndarray  # 1 for a rise beyond chance, -1 for such a fall, otherwise 0
    explanation: np.ndarray  # why a change that passes its test is neither, or an empty string
    in_step: np.ndarray  # for areas: the count had they moved with the rest of the city


@dataclass(frozen=True, kw_only=True, eq=False)
class Window:
    """Each array has the sheet's rows x columns, with NaN for what is unknown.

    With report dates, the earlier and the usual counts are as they stood at the same age.
    """

    name: str
    periods: Periods
    yearly: bool  # tested against last year, not the period before
    count: np.ndarray
    previous: np.ndarray
    last_year: np.ndarray
    usual: np.ndarray
    tests: Tests
    relabelled: np.ndarray  # for each column: whether its label started or stopped since last year's or the usual count
    comparison: Comparison | None  # none where the data do not cover the earlier period
    to_come: float  # the reports that the city's count is still likely to get; NaN without report dates

    @property
    def comparable(self) -> np.ndarray:
        """For each column: whether its label meant the same in the earlier period of the test."""
        return self.tests.explanation[0] != "relabelled"

    @property
    def against(self) -> np.ndarray:
        """The counts of the earlier period in the test."""
        return self.last_year if self.yearly else self.previous


def laid_out(ledger: Ledger, cells: np.ndarray, *, unknown: np.ndarray, left_out: np.ndarray) -> np.ndarray:
    """The cells' values as rows x columns. Areas that are `unknown` are NaN; the city's sum lacks those `left_out`."""
    kinds = max(ledger.kinds, 1)
    row_of_cell = np.where(ledger.area < 0, ledger.areas, ledger.area)
    parts = np.bincount(row_of_cell * kinds + ledger.kind, cells, (ledger.areas + 1) * kinds).reshape(-1, kinds)
    areas, in_no_area = parts[:-1], parts[-1]
    city = areas[~left_out].sum(axis=0) + in_no_area
    areas[unknown] = np.nan
    has_strays = ledger.areas and (ledger.area < 0).any()
    rows = np.vstack([city, areas, in_no_area] if has_strays else [city, areas])
    return np.column_stack([rows.sum(axis=1), rows]) if ledger.kinds else rows


def sheet_window(ledger: Ledger, name: str, windows: Windows, progress: Progress) -> Window:
    """`windows.before` is the stretch just before; for the year to date, the same dates of last year."""
    now = windows.after
    if name == YEAR_TO_DATE:
        previous = _moved_back(ledger, now, now.numbers[-1] - now.numbers[0] + 1)
        last_year = windows.before if len(windows.before) else None
        usual_from = _same_dates_of_earlier_years(ledger, last_year) if last_year else None
    else:
        previous = windows.before if len(windows.before) == len(now) else None
        last_year = _moved_back(ledger, now, year_lag(now.unit))
        usual_from = past_year(ledger.recorded, now) if previous else None

    # Months differ too much by season to be set against their neighbours, where last year can serve.
    yearly = name == YEAR_TO_DATE or (coarser(now.unit, "week") and last_year is not None)
    earlier = last_year if yearly else previous
    comparison = Comparison(ledger, Windows(earlier, now), progress) if earlier else None
    left_out = comparison.stopped if comparison else ledger.unreported(now)

    cells = ledger.tally.within(now)
    count = laid_out(ledger, cells, unknown=ledger.unreported(now), left_out=left_out)

    def counted(periods: Periods | None) -> np.ndarray:
        if periods is None:
            return np.full(count.shape, np.nan)
        as_it_stood = ledger.like_with_like(periods, now)
        unknown = ledger.unreported(periods)
        counts = laid_out(ledger, as_it_stood, unknown=unknown, left_out=left_out)
        if cells @ ledger.of_cells(unknown & ~left_out) > _NEGLIGIBLE * cells.sum():
            counts[0] = np.nan
        return counts

    usual = counted(None)
    if usual_from:
        scale = len(now) / len(usual_from) if name == YEAR_TO_DATE else now.days.sum() / usual_from.days.sum()
        average = scale * np.nan_to_num(ledger.filled(usual_from, np.ones(len(usual_from))))
        usual = laid_out(ledger, average * ledger.share_in(now)[ledger.kind], unknown=left_out, left_out=left_out)

    oldest = min((each for each in (now, previous, last_year, usual_from) if each), key=lambda each: each.numbers[0])
    relabelled = np.append(False, ledger.relabelled(oldest, now))[: count.shape[1]]

    recent_level = counted(None)
    if comparison and not yearly:
        recent = [_moved_back(ledger, now, back * len(now)) for back in range(1, _RECENT_WINDOWS + 1)]
        if len(covered := [counted(periods) for periods in recent if periods]) > 1:
            recent_level = np.median(covered, axis=0)

    return Window(
        name=name,
        periods=now,
        yearly=yearly,
        count=count,
        previous=counted(previous),
        last_year=counted(last_year),
        usual=usual,
        tests=_tests(ledger, comparison, recent_level, counted(None) if yearly else usual),
        relabelled=relabelled,
        comparison=comparison,
        to_come=reports_to_come(ledger, now, cells * ~ledger.of_cells(left_out)),
    )


def _moved_back(ledger: Ledger, periods: Periods, steps: int) -> Periods | None:
    """None where the data do not cover it."""
    moved = Periods(periods.unit, periods.numbers - steps)
    return moved if ledger.covers(moved) else None


def _same_dates_of_earlier_years(ledger: Ledger, last_year: Periods) -> Periods:
    """Those of last year and the years before that the data cover. Days go by the calendar, to keep New Year's Day."""
    years_back = np.arange(USUAL_YEARS)
    lags = years_back * year_lag(last_year.unit)
    if last_year.unit == "day":
        years = last_year.starts[0].astype("datetime64[Y]") - years_back.astype("timedelta64[Y]")
        new_years = period_numbers(years, "day")
        lags = new_years[0] - new_years
    covered = [year.numbers for lag in lags if (year := _moved_back(ledger, last_year, int(lag)))]
    return Periods(last_year.unit, np.unique(covered))


def _tests(ledger: Ledger, comparison: Comparison | None, recent_level: np.ndarray, usual: np.ndarray) -> Tests:
    shape = recent_level.shape
    tests = Tests(
        p=np.full(shape, np.nan),
        q=np.full(shape, np.nan),
        direction=np.zeros(shape, int),
        explanation=np.full(shape, "", object),
        in_step=np.full(shape, np.nan),
    )
    for name, change in _changes(comparison).items() if comparison else ():
        level = ledger.levels[name]
        cells = level.area + 1, level.kind + 1
        change = change.explained(_rebounds(change, level, recent_level[cells]), "rebound")
        if change.share or known(comparison).windows.days[1] >= _SEASON_DAYS:
            change = change.explained(_returns_to(usual[cells], change), "rebound")
        tests.p[cells] = change.p
        tests.q[cells] = change.q
        tests.direction[cells] = change.direction
        tests.explanation[cells] = change.explanation
        tests.in_step[cells] = change.expected if change.share else np.nan
    return tests


def _changes(comparison: Comparison) -> dict[LevelName, Change]:
    ledger = comparison.ledger
    changes: dict[LevelName, Change] = {"city": comparison.overall}
    if ledger.kinds:
        changes["kinds"] = comparison.by_kind
    if ledger.areas:
        changes["areas"] = comparison.by_area
    if ledger.areas and ledger.kinds:
        changes["cells"] = comparison.by_cell
    return changes


def _returns_to(usual: np.ndarray, change: Change) -> np.ndarray:
    """The flagged series that stop short of their usual level, or pass it by less than they lay on its other side."""
    beyond_usual = change.direction * (change.after - usual)
    ground_made_up = change.direction * (usual - change.before)
    return np.flatnonzero(beyond_usual < np.maximum(ground_made_up, 0))


def _rebounds(change: Change, level: Level, recent_level: np.ndarray) -> np.ndarray:
    """The flagged series that do not also differ from their recent level: the period before was the odd one."""
    rows = np.flatnonzero((change.direction != 0) & np.isfinite(recent_level))
    recent, count, direction = recent_level[rows], change.after[rows], change.direction[rows]
    if (level.area >= 0).all():
        # An area was already tested against its whole past year, so chance alone sets this bar.
        return rows[direction * (count - recent) <= Z95 * np.sqrt(recent)]
    test = rate_test(_RECENT_WINDOWS * recent, count, 1 / _RECENT_WINDOWS, change.dispersion[rows])
    return rows[(np.sign(count - recent) != direction) | ~(test.p / 2 <= LEVEL)]  # one-sided: the direction is given
