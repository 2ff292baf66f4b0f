"""The zones of the trip tools: their centres and areas, and which of them holds a point."""

import numpy as np
import shapely

from ....core import limits
from ....core.errors import UserError, quoted
from ....core.methods.trips.design import Role
from ....core.records.account import Account
from ....core.records.values import numbers
from ....core.space.naming import Gazetteer
from ....core.space.places import centres
from ....core.space.street_names import Named
from ....layers.areas import Areas
from ....layers.reading.areas import read_areas
from ....layers.reading.locations import Points, area_by_location, coordinate_fields, read_points
from ....layers.reading.projection import WGS84, Crs, in_metres
from ....layers.run import Run
from ....layers.sources import Source
from ..layers import Zones

ZONE_FACTORS: dict[str, Role] = {
    "ORIGIN_FACTORS": "origin",
    "DESTINATION_FACTORS": "destination",
    "WITHIN_FACTORS": "within",
    "BETWEEN_ORIGIN_FACTORS": "origin_between",
    "BETWEEN_DESTINATION_FACTORS": "destination_between",
}
_OTHER_FIELDS = ("ZONE_AREA", "TARGETS_FIELD", "HOMES_FIELD")


def zone_holding(run: Run, zones: Zones, points: Points, asked: np.ndarray) -> np.ndarray:
    """Each point's zone, or -1. Where zones are points, that is the nearest centre, unless it is far."""
    if zones.polygons:
        scratch = Account(len(asked))
        scratch.reject(~asked, "")
        return area_by_location(run, points, zones.areas, scratch)
    from scipy.spatial import KDTree

    run.note("The zones are points, so each location belongs to the zone with the nearest centre.")
    tree, found = KDTree(zones.centres), np.full(len(asked), -1)
    # As far as the next centre, or three times the radius of a circle of the zone's area.
    radius = np.fmax(tree.query(zones.centres, [2])[0][:, 0], 3000 * np.sqrt(zones.km2 / np.pi))
    xy = points.in_metres(run)
    rows = np.flatnonzero(asked & np.isfinite(xy).all(axis=1))
    metres, nearest = tree.query(xy[rows])
    found[rows] = np.where(metres <= radius[nearest], nearest, -1)
    return found


def column_pair(run: Run, prefix: str) -> list[str]:
    """The fields in the parameters `prefix`_X and `prefix`_Y: both or neither."""
    fields = [run.field(f"{prefix}_{axis}") for axis in "XY"]
    if any(fields) and not all(fields):
        raise UserError(f"Give both {run.label(f'{prefix}_X')} and {run.label(f'{prefix}_Y')}, or neither.")
    return fields if all(fields) else []


def columns_crs(run: Run, source: Source, fields: list[str]) -> Crs:
    """The CRS of two coordinate columns. It is not guessed: feet taken for metres would pass unseen."""
    if "lat" in fields[1].casefold() and any(name in fields[0].casefold() for name in ("lon", "lng")):
        run.note(f"The columns {quoted(fields)} were read as longitude and latitude in WGS 84.")
        return Crs(WGS84)
    crs = run.crs("COORDINATE_CRS") if run.given("COORDINATE_CRS") else source.crs
    if not crs.isValid():
        raise UserError(
            f'The columns {quoted(fields)} of "{source.title}" have no CRS. Choose the one that '
            f"they were recorded in as {run.label('COORDINATE_CRS')}, under Advanced."
        )
    return crs


def read_zones(run: Run) -> Zones:
    source = run.source("ZONES")
    xy_fields, table = column_pair(run, "ZONE"), None
    if not source.has_geometry:
        xy_fields = xy_fields or coordinate_fields(source)
        xy_fields = xy_fields or [source.field_called(*names) for names in (("x", "easting"), ("y", "northing"))]
        if not all(xy_fields):
            raise UserError(
                f'The layer "{source.title}" has no geometry. Choose the columns with the centres of its zones '
                f"as {run.label('ZONE_X')} and {run.label('ZONE_Y')}."
            )
        table = (xy_fields[0], xy_fields[1], columns_crs(run, source, xy_fields))
    fields = [field for name in (*ZONE_FACTORS, *_OTHER_FIELDS) if run.has(name) for field in run.fields(name)]
    key, name = run.field("ZONE_ID"), run.field("AREA_NAME")
    areas = read_areas(
        run, source, key, name, fields + xy_fields, points=True, noun="zone", coordinates=table, most=limits.TRIP_ZONES
    )
    areas.require_metres()
    polygons = bool((shapely.area(areas.shapes) > 0).all())
    outlines = Named(areas.shapes, areas.given_names) if polygons else None
    run.shared.gazetteer = run.shared.gazetteer or Gazetteer(areas=outlines)
    middles = centres(areas.shapes)
    if run.given("CENTRES"):
        middles = _given_centres(run, areas, middles, polygons)
    elif xy_fields and table is None:
        xy = np.column_stack([numbers(areas.columns[field], field) for field in xy_fields])
        middles = _or_centroids(run, areas, in_metres(run, xy, columns_crs(run, source, xy_fields), areas.title))
    return Zones(areas, middles, _square_km(run, areas, middles, polygons), polygons)


def _given_centres(run: Run, areas: Areas, middles: np.ndarray, polygons: bool) -> np.ndarray:
    if not polygons:
        raise UserError(f"{run.label('CENTRES')} is for zones that are polygons. Points are their own centres.")
    points = read_points(run, run.source("CENTRES"))
    account = Account(len(points.rows))
    points.reject_unlocated(account)
    zone = area_by_location(run, points, areas, account)
    several = np.bincount(zone[account.used], minlength=len(areas)) > 1
    if several.any():
        raise UserError(f"{run.label('CENTRES')} has several points in {areas.named(several)}. Keep one in each zone.")
    given = np.full_like(middles, np.nan)
    given[zone[account.used]] = points.in_metres(run)[account.used]
    return _or_centroids(run, areas, given)


def _or_centroids(run: Run, areas: Areas, given: np.ndarray) -> np.ndarray:
    unknown = ~np.isfinite(given).all(axis=1)
    if unknown.any():
        run.note(f"No centre is given for {areas.named(unknown)}, so the centroid is used.", warning=True)
    middles = np.where(unknown[:, None], centres(areas.shapes), given)
    far = shapely.distance(areas.shapes, shapely.points(middles)) > 5000 + np.sqrt(shapely.area(areas.shapes))
    if far.any():
        raise UserError(
            f"The centres given for {areas.named(far)} lie far outside those zones. Check "
            f"{run.label('COORDINATE_CRS')}, and that x and y are not swapped."
        )
    return middles


def _square_km(run: Run, areas: Areas, middles: np.ndarray, polygons: bool) -> np.ndarray:
    field = run.field("ZONE_AREA")
    if not field:
        return shapely.area(areas.shapes) / 1e6 if polygons else np.full(len(areas), np.nan)
    km2 = numbers(areas.columns[field], field)
    km2[~(km2 > 0)] = np.nan
    span = np.ptp(middles, axis=0).max() / 1000
    if len(areas) > 3 and np.nansum(km2) > 10 * span**2:
        raise UserError(
            f'The areas in "{field}" add up to {np.nansum(km2):,.0f}, but the zones span only {span:,.1f} km. '
            f"{run.label('ZONE_AREA')} must be in square kilometres."
        )
    return km2
