"""The working CRS, in which a unit is a metre on the ground, and the way into it."""

import re
import struct
from typing import TypeAlias

import numpy as np
import shapely
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCsException,
    QgsGeometry,
    QgsUnitTypes,
)

from ...core.errors import UserError, no_crs
from ..run import Run

Crs: TypeAlias = QgsCoordinateReferenceSystem
WGS84 = "EPSG:4326"
# Errors of scale: to keep a layer's own CRS, to need no fitted one, and to run at all. 3% lets a continent through.
_OWN_SCALE, _GOOD_SCALE, _WORST_SCALE = 0.002, 0.01, 0.03
_ENOUGH_POINTS = 100_000
_EQUATOR_METRES, _ECCENTRICITY_SQUARED = 6_378_137.0, 0.00669438  # of WGS 84
_DEGREES_BEYOND_USE = 15  # a CRS is often used somewhat outside its official area


def crs_name(crs: Crs) -> str:
    return (crs.authid() or crs.description() or "a custom CRS") if crs.isValid() else "no CRS"


def metres_per_unit(crs: Crs) -> float:
    return QgsUnitTypes.fromUnitToUnitFactor(crs.mapUnits(), Qgis.DistanceUnit.Meters)


def require_crs(crs: Crs, title: str) -> None:
    if not crs.isValid():
        raise no_crs(title)


def transform(run: Run, xy: np.ndarray, source: Crs, target: Crs) -> np.ndarray:
    """Rows of x and y in another CRS. A point that cannot be moved there is not finite."""
    if source == target:
        return xy
    way = QgsCoordinateTransform(source, target, run.context.transformContext())
    moved = np.full(xy.shape, np.nan)
    known = np.isfinite(xy[:, 0]) & np.isfinite(xy[:, 1])
    for start in range(0, len(known) if way.isValid() else 0, 500_000):
        run.check_cancel()
        if not len(rows := start + np.flatnonzero(known[start : start + 500_000])):
            continue
        # As one line string, so that no point passes through Python.
        line = QgsGeometry()
        line.fromWkb(struct.pack("<BII", 1, 2, len(rows)) + xy[rows].astype("<f8").tobytes())
        try:
            line.transform(way)
        except QgsCsException:
            continue
        moved[rows] = np.frombuffer(line.asWkb().data(), "<f8", offset=9).reshape(-1, 2)
    return moved


def check_coordinates(run: Run, xy: np.ndarray, crs: Crs, title: str) -> tuple[np.ndarray, np.ndarray]:
    """Stop unless the CRS fits the coordinates. Returns their middle, as given and as longitude and latitude."""
    require_crs(crs, title)
    sample = _some(xy, np.isfinite(xy[:, 1]))
    if not len(sample):
        raise UserError(f'No row of the layer "{title}" has a location.')
    middle = np.median(sample, axis=0)
    longitude, latitude = degrees = transform(run, middle[None], crs, Crs(WGS84))[0]
    if not np.isfinite(degrees).all() and (grid := re.search(r"\+(?:nad|geoid)grids=(\S+)", crs.toProj())):
        raise UserError(
            f'The CRS of the layer "{title}" needs the datum grid {grid[1]}, which is not installed or does not reach '
            "its points. Install the grid, or give the layer a standard CRS, in the layer's properties."
        )
    area = crs.bounds()
    fits = abs(longitude) <= 360 and abs(latitude) <= 90
    if not crs.isGeographic():
        in_use = (
            area.isEmpty()
            or area.xMinimum() > area.xMaximum()
            or area.buffered(_DEGREES_BEYOND_USE).contains(longitude, latitude)
        )
        spread = np.ptp(np.quantile(sample[:10_000], [0.1, 0.9], axis=0), axis=0).max()
        like_degrees = 0 < spread < 2 and 3 < np.abs(middle).max() <= 180 and abs(middle[1]) <= 90
        fits = fits and in_use and not like_degrees
    if not fits:
        raise UserError(
            f'The coordinates of the layer "{title}", such as ({middle[0]:.7g}, {middle[1]:.7g}), are impossible '
            "for its CRS, "
            f"{crs_name(crs)}. Set the CRS that they were recorded in, in the layer's properties."
        )
    return middle, degrees


def in_metres(run: Run, xy: np.ndarray, crs: Crs, title: str, sound: np.ndarray | None = None) -> np.ndarray:
    """Rows of x and y in the working CRS. The `sound` rows of the first layer to come here decide which that is."""
    some = _some(xy, sound)
    _, middle = check_coordinates(run, some, crs, title)
    if run.shared.crs is None:
        run.shared.crs = _working_crs(run, crs, middle, _outline(run, some, crs))
        described = f" ({run.shared.crs.description()})" if run.shared.crs.authid() else " fitted to the data"
        run.note(f"Distances are measured in the working CRS, {crs_name(run.shared.crs)}{described}.")
    return transform(run, xy, crs, run.shared.crs)


def require_true_scale(run: Run, xy: np.ndarray, crs: Crs, title: str, sound: np.ndarray) -> None:
    if (error := _scale_error(run, run.shared.crs, _outline(run, _some(xy, sound), crs))) > _WORST_SCALE:
        raise UserError(
            f'The points of "{title}" lie so far apart that no one map keeps their distances: some would be wrong by '
            f"{min(error, 9.99):.0%}. Take one region at a time, with a filter (FILTER) or a selection."
        )


def _working_crs(run: Run, own: Crs, middle: np.ndarray, outline: np.ndarray) -> Crs:
    """The layer's own, or else the local UTM zone, or else a conformal one that is fitted to the data."""
    zone = int((middle[0] + 180) % 360 // 6) + 1
    usual = [Crs(f"EPSG:{(32600 if middle[1] >= 0 else 32700) + zone}")]
    if own.mapUnits() == Qgis.DistanceUnit.Meters and _scale_error(run, own, middle[None]) < _OWN_SCALE:
        usual.insert(0, own)
    if fitting := next((crs for crs in usual if _scale_error(run, crs, outline) < _GOOD_SCALE), None):
        return fitting
    east = middle[0] + (outline[:, 0] - middle[0] + 180) % 360 - 180  # also across the date line
    centre = f"+lon_0={((east.min() + east.max()) / 2 + 180) % 360 - 180:.2f} +datum=WGS84 +units=m"
    low, high = outline[:, 1].min(), outline[:, 1].max()
    fitted = [f"+proj=tmerc {centre}", f"+proj=merc +lat_ts={(abs(low) + abs(high)) / 2:.2f} {centre}"]
    if abs(low + high) > 1:
        fitted += [
            f"+proj=lcc +lat_1={low + inset:.2f} +lat_2={high - inset:.2f} {centre}" for inset in (0, (high - low) / 7)
        ]
    return min([*usual, *map(Crs.fromProj, fitted)], key=lambda crs: _scale_error(run, crs, outline))


def _some(xy: np.ndarray, sound: np.ndarray | None) -> np.ndarray:
    """Enough of the known points to stand for all, with the outermost among them."""
    known = np.isfinite(xy[:, 0]) & (True if sound is None else sound)
    if (size := np.count_nonzero(known)) < _ENOUGH_POINTS:
        return xy[known]
    outermost = []
    for values in xy.T:
        values = np.where(known, values, values[known.argmax()])
        outermost += [row if known[row] else known.argmax() for row in (values.argmin(), values.argmax())]
    return xy[np.append(np.flatnonzero(known)[:: size // _ENOUGH_POINTS], outermost)]


def _outline(run: Run, xy: np.ndarray, crs: Crs) -> np.ndarray:
    """The longitude and latitude of the outermost points, and of some among them."""
    rows = [*xy.argmin(axis=0), *xy.argmax(axis=0), *range(0, len(xy), 1 + len(xy) // 200)]
    degrees = transform(run, xy[rows], crs, Crs(WGS84))
    return degrees[np.isfinite(degrees).all(axis=1)]


def shapes_in_metres(run: Run, shapes: np.ndarray, crs: Crs, title: str) -> np.ndarray:
    corners = in_metres(run, shapely.get_coordinates(shapes), crs, title)
    if not np.isfinite(corners).all():
        raise UserError(f'Some coordinates of the layer "{title}" are impossible for its CRS, {crs_name(crs)}.')
    return shapes if crs == run.shared.crs else shapely.set_coordinates(shapes.copy(), corners)


def _scale_error(run: Run, crs: Crs, degrees: np.ndarray) -> float:
    """By how much, at worst, a short step east or north of these points is too long or too short."""
    step, latitude = 1e-3, np.radians(degrees[:, 1])
    flattening = 1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2
    radii = _EQUATOR_METRES * np.array(
        [np.cos(latitude) / flattening**0.5, (1 - _ECCENTRICITY_SQUARED) / flattening**1.5]
    )
    points = np.concatenate([degrees + shift for shift in ([0, 0], [step, 0], [0, step])])
    here, *ends = transform(run, points, Crs(WGS84), crs).reshape(3, -1, 2)
    with np.errstate(invalid="ignore"):
        errors = np.abs(np.linalg.norm(np.array(ends) - here, axis=2) / (radii * np.radians(step)) - 1)
    return float(np.nan_to_num(errors, nan=np.inf).max(initial=0))
