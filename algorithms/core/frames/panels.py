"""Panels of counts by area and period, from incidents or from a table of counts."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..choices import checked
from ..errors import UserError, listed
from ..records.coverage import judge_coverage
from ..records.dates import Dates, days_present, is_weekly
from ..records.incidents import Incidents
from ..records.panel import Panel, require_periods, tally
from ..records.record_end import ends_midway_through_a_day, last_real_day
from ..space.grid import CellShape, choose_cell_size, make_grid
from ..space.neighbours import Contiguity, contiguity, from_lists, from_pairs
from ..space.places import containing_polygon
from ..time.periods import UNITS, Periods, coarser
from . import columns
from .attributes import area_of_row, with_constants
from .incidents import counts_of


def panel_from_incidents(
    incidents: Incidents,
    areas: pd.DataFrame,
    period: str = "month",
    *,
    population: str = "",
    covariates: Sequence[str] = (),
    neighbours: Any = "queen",
    start: str | None = None,
    end: str | None = None,
) -> Panel:
    """Count incidents in polygons, period by period.

    Incidents outside every area are left out with a warning, and so are periods that the data cover only in part.

    Parameters
    ----------
    incidents : Incidents
        As from `incidents_from_frame`.
    areas : geopandas.GeoDataFrame
        Polygons in the incidents' CRS. A DataFrame with shapely polygons in a column ``geometry`` will do.
    period : {"day", "week", "month", "quarter", "year"}
        Weeks begin on Monday.
    population : str, optional
        The areas' column of people. An area with none, or with zero, has no rate.
    covariates : sequence of str
        The areas' explanatory columns.
    neighbours : {"queen", "rook"} or matrix
        Areas that touch, or that share a border. In a matrix of areas x areas, all but zero is a link.
    start, end : str, optional
        The first and the last day on which the data are complete, such as "2020-01-01". By default the data say.

    Returns
    -------
    Panel
        Its `counts` are areas x periods, with the areas in the order of the frame's rows.
    """
    shapes = columns.polygons(areas)
    if shapes is None:
        raise UserError("The areas have no geometry. To count by a column of keys, use panel_from_counts.")
    area = containing_polygon(incidents.xy[:, 0], incidents.xy[:, 1], shapes)
    outside = area < 0
    if outside.all():
        raise UserError("No incident lies in any area. Give both in the same CRS.")
    if outside.any():
        lost, total = incidents.counts[outside].sum(), incidents.counts.sum()
        warnings.warn(f"{lost:,} of the {total:,} incidents lie in no area, and are left out.", stacklevel=2)
    periods = _complete_periods(Dates(incidents.times), incidents.stated_counts, period, start, end)
    counts = _counted(area, incidents.times, incidents.stated_counts, len(areas), periods)
    panel = Panel(counts, periods, _links(shapes, neighbours, len(areas)))
    return with_constants(panel, areas, population, covariates)


def panel_from_counts(
    table: pd.DataFrame,
    areas: pd.DataFrame,
    period: str = "month",
    *,
    key: str,
    date: str,
    count: str,
    population: str = "",
    covariates: Sequence[str] = (),
    neighbours: Any = "queen",
    start: str | None = None,
    end: str | None = None,
    date_format: str = "",
) -> Panel:
    """Add up a table of counts by area and period. In a period that the table covers, an area with no row has zero.

    Parameters
    ----------
    table : pandas.DataFrame
        Rows of an area, a date and a count.
    areas : pandas.DataFrame or geopandas.GeoDataFrame
        A row for each area. Without polygons or a matrix of `neighbours`, no area has a neighbour.
    key : str
        The column that names the area in both frames.
    date, count : str
        The table's columns of dates, such as 2021 or "2021-03", and of counts.
    period, population, covariates, neighbours, start, end
        As for `panel_from_incidents`.
    date_format : str, optional
        As for `incidents_from_frame`.

    Returns
    -------
    Panel
        Its `counts` are areas x periods, with the areas in the order of their frame's rows.
    """
    dates = columns.dates(table, date, date_format, period)
    stated = counts_of(table, count)
    area = area_of_row(table, areas, key)
    periods = _complete_periods(dates, stated, period, start, end)
    counts = _counted(area, dates.times, stated, len(areas), periods)
    panel = Panel(counts, periods, _links(columns.polygons(areas), neighbours, len(areas)))
    return with_constants(panel, areas, population, covariates)


@dataclass(frozen=True, kw_only=True)
class GridPanel:
    """A panel whose areas are the cells of a grid."""

    panel: Panel
    cells: np.ndarray  # shapely polygons
    cell_size: float  # metres
    rim: np.ndarray  # True for a cell that is not surrounded by others


def panel_on_grid(
    incidents: Incidents,
    period: str = "month",
    *,
    cell_size: float | None = None,
    shape: CellShape = "square",
    neighbours: Contiguity = "queen",
    start: str | None = None,
    end: str | None = None,
) -> GridPanel:
    """Count incidents in the cells that hold any, and in the empty cells that those enclose.

    Parameters
    ----------
    incidents : Incidents
        As from `incidents_from_frame`.
    cell_size : float, optional
        In metres. By default it is the smallest round size that gives a cell an incident every other period.
    shape : {"square", "hexagon"}
        Of the cells.
    period, neighbours, start, end
        As for `panel_from_incidents`.

    Returns
    -------
    GridPanel
        The `panel`, and its `cells` as polygons.
    """
    periods = _complete_periods(Dates(incidents.times), incidents.stated_counts, period, start, end)
    incidents = incidents.during(periods)
    if not len(incidents):
        raise UserError(f"No incident lies in {periods.span}.")
    x, y = incidents.xy.T
    if cell_size is None:
        cell_size = choose_cell_size(x, y, incidents.counts.sum(), len(periods), shape)
    elif not cell_size >= 1:
        raise UserError(f"The cell size is in metres and must be 1 or more, not {cell_size:g}.")
    grid = make_grid(x, y, cell_size, shape)
    counts = _counted(grid.cell_of_point, incidents.times, incidents.stated_counts, len(grid.cells), periods)
    panel = Panel(counts, periods, _links(grid.cells, neighbours, len(grid.cells)))
    return GridPanel(panel=panel, cells=grid.cells, cell_size=cell_size, rim=grid.rim)


def _complete_periods(
    dates: Dates, counts: np.ndarray | None, unit: str, start: str | None, end: str | None
) -> Periods:
    """The periods that the rows cover wholly. A warning names the others."""
    if unit not in UNITS:
        raise UserError(f'The period must be one of {listed(UNITS)}, not "{unit}".')
    first, last = (None if day is None else np.datetime64(pd.Timestamp(day).date()) for day in (start, end))
    if first is not None and last is not None and first > last:
        raise UserError(f"The start, {first}, is after the end, {last}.")
    recorded = np.ones(len(dates.times), bool) if last is not None else _before_the_end(dates)
    days, rows = days_present(dates.times[recorded])
    incidents = None if counts is None else days_present(dates.times[recorded], np.maximum(counts[recorded], 1))[1]

    weekly = dates.resolution == "day" and is_weekly(days, rows if incidents is None else incidents)
    resolution = "week" if weekly else dates.resolution
    if coarser(resolution, unit) or (weekly and unit in ("month", "quarter")):  # those hold unequal numbers of weeks
        raise UserError(f'The dates are known only to the {resolution}. Set the period to "{resolution}".')
    if (first is not None and first > days[-1]) or (last is not None and last < days[0]):
        raise UserError(f"The dates run from {days[0]} to {days[-1]}, so none lies between the start and the end.")

    coverage = judge_coverage(days, rows, incidents, resolution, unit, start=first, end=last)
    require_periods(coverage.complete, 1, resolution)
    left_out = Periods(unit, np.union1d(coverage.partial.numbers, coverage.gaps.numbers))
    if len(left_out):
        warnings.warn(
            f"Left out, as the data cover them in part or not at all: {listed(left_out.stretches)}. To keep them, "
            "give start and end.",
            stacklevel=3,
        )
    return coverage.complete


def _before_the_end(dates: Dates) -> np.ndarray:
    """All rows but the few that are dated after the rest have ended, and those of a last day that stops midway."""
    days, rows = days_present(dates.times)
    if coarser(dates.resolution, "day") or is_weekly(days, rows):
        return np.ones(len(dates.times), bool)
    last_day = last_real_day(days, rows)
    recorded = dates.times < last_day + np.timedelta64(1, "D")
    if dates.resolution == "hour" and ends_midway_through_a_day(dates.times[recorded]):
        return dates.times < last_day
    return recorded


def _counted(
    area: np.ndarray, times: np.ndarray, counts: np.ndarray | None, areas: int, periods: Periods
) -> np.ndarray:
    period = periods.locate(times)
    inside = (area >= 0) & (period >= 0)
    return tally(area[inside], period[inside], None if counts is None else counts[inside], areas, periods)


def _links(shapes: np.ndarray | None, neighbours: Any, areas: int) -> sparse.csr_matrix:
    """By a rule of contiguity, or from the caller's own matrix."""
    if isinstance(neighbours, str):
        rule = checked(neighbours, Contiguity)
        return from_lists({}, areas) if shapes is None else contiguity(shapes, rule)
    matrix = sparse.coo_matrix(neighbours)
    if matrix.shape != (areas, areas):
        raise UserError(f"The matrix of neighbours must have a row and a column for each of the {areas:,} areas.")
    first, second = matrix.nonzero()
    return from_pairs(first, second, areas)
