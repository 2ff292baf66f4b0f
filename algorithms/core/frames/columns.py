"""The columns and the geometry of a frame as checked arrays."""

from typing import Any

import numpy as np
import pandas as pd
import shapely

from ..errors import UserError, quoted
from ..records.dates import Dates, read_dates
from ..records.values import Coded, numbers
from ..space.places import centres

_WORST_SCALE = 0.03  # the error in distances at which the plugin too refuses a CRS
_MOSTLY = 0.9  # of the points; the rest may be placeholders such as 99999
_PROJECT = "Project them first, such as with frame.to_crs(frame.estimate_utm_crs())."


def column(frame: pd.DataFrame, name: str) -> np.ndarray | Coded:
    """A column as the readers of values take it: floats, datetime64 at the clock time, or text."""
    if name not in frame:
        raise UserError(f'There is no column "{name}". The columns are {quoted(frame.columns, 20)}.')
    values = frame[name]
    if pd.api.types.is_datetime64_any_dtype(values):
        return values.dt.tz_localize(None).to_numpy("datetime64[s]")
    if pd.api.types.is_numeric_dtype(values):
        return values.to_numpy(float, na_value=np.nan)
    codes, distinct = pd.factorize(values)  # a missing value gets -1, which is NULL in `Coded` too
    stored = Coded.of([str(value) for value in distinct])
    return Coded(stored.values, np.append(stored.codes, np.int32(-1))[codes])


def dates(frame: pd.DataFrame, name: str, date_format: str = "", unit: str = "day") -> Dates:
    """A column in which every row has a date that belongs with the rest."""
    if not len(frame):
        raise UserError("The table has no rows.")
    read = read_dates(column(frame, name), name, date_format, unit)
    for wrong, fault in ((~read.read, "blank or unreadable"), (read.stray, "years away from the rest")):
        if wrong.any():
            examples = quoted(frame[name][wrong].unique(), 3)
            raise UserError(
                f'{wrong.sum():,} of the dates in "{name}" are {fault}, such as {examples}. Mend those rows or leave '
                "them out."
            )
    return read


def points(frame: pd.DataFrame, x: str, y: str) -> np.ndarray:
    """Rows of x and y in metres: a GeoDataFrame's points, or else the two columns."""
    if "geometry" not in frame.dtypes.astype(str).tolist():
        xy = np.column_stack([numbers(column(frame, name), name) for name in (x, y)])
        require_projected(xy)
        return xy
    if not frame.geometry.geom_type.dropna().eq("Point").all():
        raise UserError("The incidents must be points. For other shapes, take frame.representative_point().")
    xy = np.column_stack([frame.geometry.x, frame.geometry.y])
    require_projected(xy, frame.geometry.crs)
    return xy


def polygons(frame: pd.DataFrame) -> np.ndarray | None:
    """The areas' polygons in metres, mended where they are invalid. None for a table with no geometry."""
    geometry = getattr(frame, "geometry", None)
    if geometry is None:
        return None
    shapes = np.array(geometry, object)
    if not len(shapes) or not (shapely.get_dimensions(shapes) == 2).all() or shapely.is_empty(shapes).any():
        raise UserError("There must be some areas, and each must have a polygon.")
    require_projected(centres(shapes), getattr(geometry, "crs", None))
    return shapely.make_valid(shapes)


def require_projected(xy: np.ndarray, crs: Any = None) -> None:
    """Stop unless the coordinates are metres on the ground, as far as their size and their pyproj CRS can show."""
    if crs is not None and (unit := crs.axis_info[0].unit_name) != "metre":
        raise UserError(f"The unit of the coordinates is the {unit}, and the methods need metres. {_PROJECT}")
    located = xy[np.isfinite(xy).all(axis=1)]
    if not len(located):
        return
    # A wrong CRS is as common as none. No study in metres lies within 180 m of its origin.
    if (np.abs(located) <= 180).all(axis=1).mean() >= _MOSTLY:
        raise UserError(
            "The coordinates look like degrees of longitude and latitude, and the methods need metres. Make a "
            "GeoDataFrame with crs=4326, and project it with frame.to_crs(frame.estimate_utm_crs())."
        )
    if crs is not None and crs.is_projected and (error := _scale_error(located, crs)) > _WORST_SCALE:
        raise UserError(f"Distances in {crs.name} are wrong by {error:.0%} at these coordinates. {_PROJECT}")


def _scale_error(xy: np.ndarray, crs: Any) -> float:
    """How far a metre of the map is from one on the ground, at the middle of the points. Web Mercator's is large."""
    from pyproj import Proj

    projection = Proj(crs)
    longitude, latitude = projection(*np.median(xy, axis=0), inverse=True)
    factors = projection.get_factors(longitude, latitude)
    return max(abs(factors.meridional_scale - 1), abs(factors.parallel_scale - 1))
