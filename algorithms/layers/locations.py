"""Where rows are: their points, and the area that holds each."""

import re
from dataclasses import dataclass

import numpy as np
import shapely

from ..core.account import Account
from ..core.errors import UserError, quoted
from ..core.places import containing_polygon, far_points
from ..core.progress import part
from ..core.values import match_keys, numbers
from .areas import Areas
from .projection import WGS84, Crs, check_coordinates, crs_name, in_metres, metres_per_unit, require_crs, transform
from .rows import Rows, has_geometry, read_rows
from .run import Run


@dataclass(frozen=True, eq=False)
class Points:
    rows: Rows
    xy: np.ndarray  # in `crs`; NaN where a row has no usable location
    crs: Crs
    faults: dict[str, np.ndarray]  # by reason: the rows that it took the location from

    def reject_unlocated(self, account: Account) -> None:
        for reason, rows in self.faults.items():
            account.reject(rows, reason)

    def reject_far(self, account: Account) -> None:
        require_crs(self.crs, self.rows.title)
        known = np.isfinite(self.xy[:, 0])
        far = np.zeros(len(known), bool)
        far[known] = far_points(self.xy[known, 0], self.xy[known, 1], metres_per_unit(self.crs))
        account.reject(far, "far from all the other points")

    def in_metres(self, run: Run) -> np.ndarray:
        return run.once(("metres", self), lambda: in_metres(run, self.xy, self.crs, self.rows.title))


def coordinate_fields(run: Run, name: str) -> list[str]:
    """The longitude and latitude columns of a table that has no geometry, if it has both."""
    source = run.source(name)
    found = [
        next(
            (
                field
                for pattern in patterns
                for field in source.fields().names()
                if re.fullmatch(pattern, field.strip(), re.I)
            ),
            "",
        )
        for patterns in (("longitude", "lon|lng|long"), ("latitude", "lat"))
    ]
    return found if all(found) and not has_geometry(source) else []


def has_locations(run: Run, name: str) -> bool:
    return has_geometry(run.source(name)) or bool(coordinate_fields(run, name))


def read_points(run: Run, name: str, fields: list[str]) -> Points:
    """A layer's points, or a table's longitude and latitude, with the given fields."""
    source, coordinates = run.source(name), coordinate_fields(run, name)
    if not has_locations(run, name):
        by_key = (
            " or choose the field that holds its areas' keys (AREA_FIELD),"
            if run.algorithm.parameterDefinition("AREA_FIELD")
            else ""
        )
        raise UserError(
            f'The layer "{source.sourceName()}" has no geometry, and no columns named longitude and latitude. '
            f'Make points of it with "Create points layer from table",{by_key} and run again.'
        )
    rows = read_rows(run, name, [*fields, *coordinates], None if coordinates else "points")
    return run.once(("points", rows), lambda: _screened(run, rows, coordinates))


def _screened(run: Run, rows: Rows, coordinates: list[str]) -> Points:
    xy, crs = rows.geometry, rows.crs
    if coordinates:
        run.note(f"The columns {quoted(coordinates)} were read as longitude and latitude in WGS 84.")
        xy, crs = np.column_stack([numbers(rows.columns[f], f, lenient=True) for f in coordinates]), Crs(WGS84)
    x, y = xy.T
    faults = {"no location": ~(np.isfinite(x) & np.isfinite(y)), "location is (0, 0)": (x == 0) & (y == 0)}
    xy[faults["no location"] | faults["location is (0, 0)"]] = np.nan
    if crs.isGeographic():
        faults["impossible coordinates"] = impossible = (np.abs(x) > 360) | (np.abs(y) > 90)
        if impossible.any():
            check_coordinates(run, xy, crs, rows.title)
            xy[impossible] = np.nan
    return Points(rows, xy, crs, faults)


def area_by_location(run: Run, points: Points, areas: Areas, account: Account) -> np.ndarray:
    """Each row's area, or -1. Tested in the areas' own CRS, where their borders are straight."""

    def locate() -> np.ndarray:
        if points.crs != areas.crs:
            require_crs(areas.crs, areas.title)
            check_coordinates(run, points.xy, points.crs, points.rows.title)
        x, y = transform(run, points.xy, points.crs, areas.crs).T
        return containing_polygon(x, y, areas.own_shapes, part(run.reading, 0.7, 0.9))

    area = run.once(("area by location", points, areas), locate).copy()
    asked = account.used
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
    area[asked], unmatched = match_keys(rows.columns[field][asked], areas.keys)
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
