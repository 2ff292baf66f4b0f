"""The one reader of incidents: it dates, places and filters the rows, and accounts for each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import shapely

from ...ui.styles import Style
from ...ui.words import count
from ..core.account import Account
from ..core.coverage import Coverage
from ..core.errors import UserError
from ..core.grid import choose_cell_size, make_grid
from ..core.panel import require_periods, tally
from ..core.periods import Periods, coarser, period_numbers
from ..core.values import Labels, labels, whole_counts
from .areas import Areas, grid_areas, read_areas
from .dating import date_rows, recorded_days
from .filtering import filter_fields, matching
from .locations import Points, area_by_key, area_by_location, read_points
from .results import Columns, InputRows, Layer
from .rows import Rows, read_rows
from .run import Run


@dataclass(frozen=True)
class Incidents:
    """The rows that are used. Each array has an entry for each of them, in the layer's order."""

    run: Run
    table: Rows  # all the rows, used or not
    account: Account
    rows: np.ndarray  # positions in `table`
    times: np.ndarray  # datetime64[s]; NaT throughout if there is no date field
    counts: np.ndarray  # how many incidents the row stands for; 0 where that is blank
    blank: np.ndarray  # True where the count is blank
    resolution: str  # hour, day, month, quarter or year: how exact the dates are
    coverage: Coverage | None  # with `periods`
    period: np.ndarray  # position among `periods`, or -1
    area: np.ndarray  # position among the areas, or -1
    _areas: Areas | None
    _points: Points | None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def periods(self) -> Periods:
        if self.coverage is None:
            raise ValueError("the incidents were read without periods")
        return self.coverage.complete

    @property
    def areas(self) -> Areas:
        if self._areas is None:
            raise ValueError("the incidents were read without areas")
        return self._areas

    @property
    def has_areas(self) -> bool:
        return self._areas is not None

    @cached_property
    def xy(self) -> np.ndarray:
        """Rows of x and y in the working CRS, in metres."""
        if self._points is None:
            raise ValueError("the incidents were read without locations")
        return self._points.in_metres(self.run)[self.rows]

    def column(self, field: str) -> np.ndarray:
        return self.table.columns[field][self.rows]

    def labels(self, field: str) -> Labels:
        return labels(self.column(field))

    def by_area_and_period(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The counts as areas x periods, and which of them are unknown, if any are."""
        inside = self.period >= 0

        def total(rows: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
            return tally(self.area[rows], self.period[rows], weights, len(self.areas), self.periods)

        counts = total(inside, self.counts[inside])
        unknown = (total(inside & self.blank) > 0) & (total(inside & ~self.blank) == 0) if self.blank.any() else None
        return counts, unknown if unknown is not None and unknown.any() else None

    def recorded(self) -> Periods:
        """The days that the layer covers, whatever the filter; months or longer where dates are no more exact."""
        return recorded_days(self.run, self.table, _placed(self.run, self.table, self._points))

    def on_grid(self, incidents: int, periods: int = 1) -> "Incidents":
        """Points put on a grid whose default cell size suits this many incidents over this many periods."""
        areas, area = _grid(self.run, None, self.xy, incidents, periods)
        return replace(self, area=area, _areas=areas)

    def order(self) -> np.ndarray:
        """By time, then place: sort by this before drawing random numbers, so that row order cannot matter."""
        return np.lexsort((self.counts, self.xy[:, 1], self.xy[:, 0], self.times))

    def layer(self, title: str, columns: Columns, style: Style) -> Layer:
        """A point for each incident, with its own fields."""
        return Layer(
            title,
            columns,
            shapely.points(self.xy),
            style,
            input_rows=InputRows(self.table.source, self.table.ids[self.rows]),
        )


def read_incidents(
    run: Run,
    *,
    periods: Literal["complete", "all"] | None = None,
    fewest_periods: int = 1,
    needs: str = "year",
    exact: bool = False,
    places: Literal["points", "areas", "both"] | None = "points",
    fields: Sequence[str] = (),
) -> Incidents:
    """Read the `incidents` block, with `period` and `areas` where the options call for them.

    periods: "complete" rejects rows in incomplete periods; "all" keeps them, with period -1.
    needs: how exact the dates must be (`hour`, `day`, ...), besides what PERIOD asks.
    exact: read dates to the day where they have one, though `needs` allows coarser ones.
    places: "points" gives `xy`, inside AREAS if that is given. "areas" gives `area`, by key, location or
        grid. "both" gives both. None reads no location.
    fields: further fields to read, for `column` and `labels`.
    """
    date_field, count_field, key_field = run.field("DATE_FIELD"), run.field("COUNT_FIELD"), run.field("AREA_FIELD")
    if key_field and not run.given("AREAS"):
        raise UserError(f"{run.label('AREA_FIELD')} joins incidents to {run.label('AREAS')}, which was not given.")
    if not count_field and run.source("INCIDENTS").fields().lookupField("count") >= 0:
        run.note(
            'Each row counts as one incident. If the field "count" says how many, choose it as COUNT_FIELD.',
            warning=True,
        )
    areas = read_areas(run) if places and run.given("AREAS") else None
    wanted = [date_field, count_field, key_field, *fields, *filter_fields(run)]
    located = places in ("points", "both") or (places == "areas" and not key_field)
    points = read_points(run, "INCIDENTS", wanted) if located else None
    table = points.rows if points else read_rows(run, "INCIDENTS", wanted)
    account = run.account = Account(len(table))
    account.reject(~matching(run, table), "does not match the filter")

    counts = np.ones(len(table))
    if count_field:
        counts[account.used] = whole_counts(
            table.columns[count_field][account.used], count_field, 1 + np.flatnonzero(account.used)
        )
    times, resolution, coverage = np.full(len(table), np.datetime64("NaT", "s")), "year", None
    if date_field:
        times, resolution, coverage = date_rows(
            run, table, _placed(run, table, points), account, periods is not None, needs, exact
        )
    elif periods or run.given("START") or run.given("END"):
        raise UserError(f"{run.label('DATE_FIELD')} is needed.")
    period = np.full(len(table), -1)
    if coverage and periods == "all" and not len(coverage.complete):
        run.note(
            f"The data cover no whole {coverage.partial.unit}, so the counts by period are of part of one. Try a "
            "shorter PERIOD.",
            warning=True,
        )
        coverage = replace(coverage, complete=coverage.partial)
    if coverage:
        period[account.used] = coverage.complete.locate(times[account.used])
        if periods == "complete":
            require_periods(coverage.complete, fewest_periods, resolution)
            account.reject(period < 0, f"in an incomplete {coverage.complete.unit}")

    area = np.full(len(table), -1)
    if points:
        points.reject_unlocated(account)
    if areas and key_field:
        area = area_by_key(run, table, key_field, areas, account)
    elif areas and points:
        area = area_by_location(run, points, areas, account)
    if points and (key_field or not areas):
        points.reject_far(account)
    rows = np.flatnonzero(account.used)
    blank = np.isnan(counts)
    account.reject(blank, "count is blank")
    run.settle(account, table.title)
    grain, ends = resolution if coarser(resolution, "day") else "day", np.array([times[rows].min(), times[rows].max()])
    span = Periods(grain, period_numbers(ends, grain)).span if date_field else ""
    span = coverage.complete.span if coverage and periods == "complete" else span
    run.subject = ", ".join(filter(None, [table.title, run.text("FILTER").strip(), span]))
    counts = np.nan_to_num(counts[rows]).astype(np.int64)
    if points and (run.on_grid or not areas) and places != "points":
        areas, area[rows] = _grid(
            run, areas, points.in_metres(run)[rows], int(counts.sum()), len(coverage.complete) if coverage else 1
        )
    return Incidents(
        run,
        table,
        account,
        rows,
        times[rows],
        counts,
        blank[rows],
        resolution,
        coverage,
        period[rows],
        area[rows],
        areas,
        points,
    )


def _placed(run: Run, table: Rows, points: Points | None) -> np.ndarray:
    """Which rows have a location or a key at all, whether or not it is in an area."""
    if points:
        return np.isfinite(points.xy[:, 0])
    keys = table.columns.get(run.field("AREA_FIELD"), np.zeros(len(table)))
    return keys != b"" if keys.dtype.kind == "S" else keys == keys


def _grid(run: Run, within: Areas | None, xy: np.ndarray, incidents: int, periods: int) -> tuple[Areas, np.ndarray]:
    shape, size = run.text("GRID") or "square", run.number("CELL_SIZE")
    x, y = xy.T
    origin = "" if size else ", chosen from the data (CELL_SIZE changes it)"
    size = size or choose_cell_size(x, y, incidents, periods, shape)
    grid = make_grid(x, y, size, shape)
    run.note(
        f"The areas are a grid of {count(len(grid.cells), f'{shape} cell')} around the incidents. The cell size is "
        f"{size:g} m{origin}."
    )
    return grid_areas(grid, run.shared.crs, within), grid.cell_of_point
