"""Where rows are: their points, and the area that holds each."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from ...core.errors import UserError, quoted
from ...core.progress import part
from ...core.records.account import Account
from ...core.records.headers import IMPORTER, coordinate_columns
from ...core.records.values import match_keys, numbers, taken
from ...core.space.places import are_degrees, are_swapped, containing_polygon, far_points, faulty_points
from ..areas import Areas
from ..once import once
from ..rows import Rows
from ..run import Run
from ..sources import Source
from .projection import (
    WGS84,
    Crs,
    check_coordinates,
    crs_name,
    in_metres,
    metres_per_unit,
    require_crs,
    require_true_scale,
    transform,
)
from .rows import read_rows

_NOT_YET = -2  # in place of an area's position


@dataclass(frozen=True, eq=False)
class Points:
    rows: Rows
    xy: np.ndarray  # in `crs`; NaN where a row has no usable location
    crs: Crs
    faults: dict[str, np.ndarray]  # by reason: the rows that it took the location from

    def reject_unlocated(self, account: Account) -> None:
        for reason, rows in self.faults.items():
            account.reject(rows, reason)

    @cached_property
    def far(self) -> np.ndarray:
        return far_points(self.xy[:, 0], self.xy[:, 1], metres_per_unit(self.crs))

    def reject_far(self, account: Account) -> np.ndarray:
        require_crs(self.crs, self.rows.title)
        account.reject(self.far, "far from all the other points")
        return self.far

    def in_metres(self, run: Run, used: np.ndarray | None = None, *, measured: bool = True) -> np.ndarray:
        """For every row. If distances are `measured`, they must hold at the `used` rows."""
        sound = ~self.far if used is None else used
        xy = _in_metres(run, self, sound=sound)
        if measured:
            _require_true_scale(run, self, int(sound.sum()), sound=sound)
        return xy


@once
def _in_metres(run: Run, points: Points, *, sound: np.ndarray) -> np.ndarray:
    return in_metres(run, points.xy, points.crs, points.rows.title, sound)


@once
def _require_true_scale(run: Run, points: Points, size: int, *, sound: np.ndarray) -> None:
    require_true_scale(run, points.xy, points.crs, points.rows.title, sound)


def coordinate_fields(source: Source) -> list[str]:
    """The longitude and latitude columns of a table that has no geometry, if it has both."""
    return [] if source.has_geometry else coordinate_columns(source.names)


def has_locations(source: Source) -> bool:
    return source.has_shapes or bool(coordinate_fields(source))


def read_points(run: Run, source: Source, fields: Iterable[str] = ()) -> Points:
    """A layer's points, or a table's longitude and latitude, with the given fields."""
    return points_of(run, read_located(run, source, fields))


def read_located(run: Run, source: Source, fields: Iterable[str]) -> Rows:
    if not source.has_geometry and not coordinate_fields(source):
        by_key = " Or choose the field that holds its areas' keys (AREA_FIELD)." if run.has("AREA_FIELD") else ""
        raise UserError(
            f'The layer "{source.title}" has no geometry, and no columns named longitude and latitude. Make points of '
            f"it with {IMPORTER}, which takes any X and Y columns.{by_key}"
        )
    coordinates, fields = coordinate_fields(source), list(fields)
    numeric = [field for field in coordinates if field not in fields]
    return read_rows(run, source, [*fields, *coordinates], None if coordinates else "points", numeric=numeric)


@once
def points_of(run: Run, rows: Rows) -> Points:
    """Of rows that `read_located` has read."""
    coordinates = coordinate_fields(rows.source)
    crs = rows.crs
    if not coordinates:
        xy = rows.geometry.copy()
    else:
        xy = np.column_stack([numbers(rows.columns.stored[field], field, lenient=True) for field in coordinates])
        if swapped := are_swapped(xy):
            xy, coordinates = xy[:, ::-1].copy(), coordinates[::-1]
        if not are_degrees(xy):
            raise UserError(
                f'The columns {quoted(coordinates)} of "{rows.title}" do not hold longitude and latitude. Read the '
                f"file with {IMPORTER}, and give it their CRS."
            )
        run.note(f"The columns {quoted(coordinates)} were read as longitude and latitude in WGS 84.", warning=swapped)
        crs = Crs(WGS84)
    faults = faulty_points(xy, degrees=crs.isGeographic())
    xy[faults["no location"] | faults["location is (0, 0)"]] = np.nan
    if (impossible := faults.get("impossible coordinates", np.zeros(0, bool))).any():
        check_coordinates(run, xy, crs, rows.title)
        xy[impossible] = np.nan
    return Points(rows, xy, crs, faults)


@once
def _located_so_far(run: Run, points: Points, areas: Areas) -> np.ndarray:
    return np.full(len(points.xy), _NOT_YET)


def area_by_location(run: Run, points: Points, areas: Areas, account: Account) -> np.ndarray:
    """Each row's area, or -1. Tested in the areas' own CRS, where their borders are straight."""

    def locate() -> np.ndarray:
        if points.crs != areas.crs:
            require_crs(areas.crs, areas.title)
            check_coordinates(run, points.xy, points.crs, points.rows.title)
        x, y = transform(run, points.xy[new], points.crs, areas.crs).T
        return containing_polygon(x, y, areas.own_shapes, part(run.reading, 0.7, 0.9))

    # Only the rows that are asked for, and each of them once for all of a briefing's parts.
    known, asked = _located_so_far(run, points, areas), account.used
    if (new := asked & (known == _NOT_YET)).any():
        known[new] = locate()
    area = np.where(asked, known, -1)
    if asked.any() and not (area[asked] >= 0).any():
        box = [*points.xy[asked].min(axis=0), *points.xy[asked].max(axis=0)]
        raise UserError(
            f"0 of {asked.sum():,} incidents fall in any area. The incidents ({crs_name(points.crs)}) span "
            f"{_extent(box)}; the areas ({crs_name(areas.crs)}) span "
            f"{_extent(shapely.total_bounds(areas.own_shapes))}. Check both CRSs, and that x and y are not swapped."
        )
    account.reject(area < 0, "outside every area")
    return area


def area_by_key(run: Run, rows: Rows, field: str, areas: Areas, account: Account) -> np.ndarray:
    """Each row's area, or -1, by the key in `field`."""
    asked = account.used
    area = np.full(len(rows), -1)
    area[asked], unmatched = match_keys(taken(rows.columns.stored[field], asked), areas.keys)
    if asked.any() and not (area >= 0).any():
        raise UserError(
            f'0 of {asked.sum():,} rows of "{rows.title}" match an area. Its field "{field}" holds '
            f"{quoted(unmatched, 3) or 'only blanks'}; "
            f"the areas' keys are {quoted(areas.keys, 3)}. Choose the two fields that hold the same keys."
        )
    if unmatched:
        run.note(f'Keys in "{field}" of "{rows.title}" that match no area: {quoted(unmatched, 10)}.', warning=True)
    account.reject(area < 0, "key is blank or matches no area")
    return area


def _extent(box: "np.ndarray | list[float]") -> str:
    return f"({box[0]:.7g}, {box[1]:.7g}) to ({box[2]:.7g}, {box[3]:.7g})"
