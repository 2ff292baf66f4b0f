"""Real cities' incidents as tables of date, category, x and y in metres. Read without QGIS, and kept for next time."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from osgeo import gdal, ogr, osr

from .session import ROOT

CRS = {
    "chicago": 32616,  # all offences, 2014 to 2017
    "chicago_burglary": 32616,  # 2002 to 2019
    "atlanta": 32616,  # 2019 to 2021, with `reported`, `id`, `beat` and `address`
    "minneapolis": 32615,  # 2010 to mid-2016, dated by the report and timed by the offence
    "memphis": 32615,
    "vancouver": 26910,
    "portland": 32610,
    "london": 27700,
    "nottingham": 27700,
}
_KEPT = ROOT / "build" / "cities"
osr.DontUseExceptions()  # the default, which GDAL warns of until it is chosen


def data_folder():
    return Path(os.environ["CRIMEDYNAMICS_DATA"])


@cache
def city(name):
    """In order of time. Rows with no location, or far out of town, are left out. Some cities have `address`."""
    kept = _KEPT / f"{name}.pickle.{pd.__version__}.{np.__version__}"
    if not kept.exists():
        table, source = _read(name)
        table = table.dropna(subset=["x", "y"])
        xy = _projected(table[["x", "y"]].to_numpy(float), source, CRS[name])
        table = table.assign(x=xy[:, 0], y=xy[:, 1], date=pd.to_datetime(table.date).astype("datetime64[s]"))
        table = table[np.hypot(*(xy - np.median(xy, axis=0)).T) < 50_000].sort_values("date", kind="stable")
        _KEPT.mkdir(parents=True, exist_ok=True)
        table.reset_index(drop=True).to_pickle(partial := kept.with_suffix(f".{os.getpid()}"))
        partial.replace(kept)
    return pd.read_pickle(kept)


def _read(name):
    def csv(pattern, **columns):
        paths = sorted(data_folder().glob(pattern))
        table = pd.concat(pd.read_csv(path, usecols=list(columns.values())) for path in paths)
        return table.rename(columns={theirs: ours for ours, theirs in columns.items()})

    degrees = {"x": "Longitude", "y": "Latitude"}
    if name.startswith("chicago"):
        pattern = "chicago/incidents_*" if name == "chicago" else "chicago/burglary_*"
        return csv(pattern, date="Date", category="Primary Type", area="Community Area", **degrees), 4326
    if name == "atlanta":
        columns = {"category": "UCR Literal", "address": "Location", "id": "Report Number", "beat": "Beat"}
        table = csv(
            "atlanta/exports/*", day="Occur Date", time="Occur Time", reported="Report Date", **columns, **degrees
        )
        table = table.assign(
            date=_dated(table.day, table.time),
            reported=pd.to_datetime(table.reported, format="mixed", errors="coerce"),
            category=table.category.str.replace(r"^(BURGLARY|ROBBERY)-.*", r"\1", regex=True),  # joined from 2020 on
        )
        return table[table.date.between("2019-01-01", "2022-01-01")].drop(columns=["day", "time"]), 4326
    if name == "minneapolis":
        columns = {"category": "Description", "address": "publicaddress", "area": "Neighborhood"}
        table = csv("minneapolis/*.gz", day="ReportedDate", time="Time.of.Offense", **columns, **degrees)
        days = table.day.str.extract(r"^([\d/-]+)", expand=False)
        return table.assign(date=_dated(days, table.time)).dropna(subset="date").drop(columns=["day", "time"]), 4326
    if name == "vancouver":
        return csv("vancouver/thefts*", date="datetime", category="type", address="block", x="x", y="y"), 26910
    if name == "portland":
        return csv("portland/calls*", date="date", category="category", x="x", y="y"), 2913
    if name == "london":
        return csv("city_of_london/*.gz", date="Month", category="Crime type", address="Location", **degrees), 4326
    if name == "nottingham":
        table = csv("nottingham/*.gz", date="month", address="location", x="longitude", y="latitude")
        return table.assign(category="burglary"), 4326
    table = shapes("memphis/robberies.gpkg", 4326)
    x, y = shapely.get_coordinates(table.geometry).T
    dates = pd.to_datetime(table.date).dt.tz_localize(None)
    return pd.DataFrame({"date": dates, "category": table.offense_type, "x": x, "y": y}), 4326


def _dated(days, times):
    """Days in any layout, with times such as 100, 1:42, 13:22:00 or 2:09:00AM. An unreadable time is midnight."""
    clock = times.astype(str).str.zfill(4)
    parts = clock.str.extract(r"^(\d\d?):?(\d\d)(?::\d\d)?(?:[AP]M)?$").astype(float).fillna(0)
    hours = parts[0].where(~clock.str.endswith("M"), parts[0] % 12 + 12 * clock.str.endswith("PM"))
    minutes = (60 * hours + parts[1]).where(hours < 24, 0)
    return pd.to_datetime(days, format="mixed", errors="coerce") + pd.to_timedelta(minutes, "min")


def _reference(code):
    reference = osr.SpatialReference()
    reference.ImportFromEPSG(code)
    reference.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    return reference


def _projected(xy, source, target):
    """A point that cannot be projected, as some of Atlanta's cannot, becomes infinite."""
    with osr.ExceptionMgr(useExceptions=False), gdal.ExceptionMgr(useExceptions=False), gdal.quiet_errors():
        return np.array(osr.CoordinateTransformation(_reference(source), _reference(target)).TransformPoints(xy))[:, :2]


def shapes(path, crs, layer=0):
    """A file in the data folder, with its fields and shapely `geometry` in the EPSG code `crs`."""
    with gdal.ExceptionMgr(useExceptions=True):
        dataset = ogr.Open(str(data_folder() / path))
        rows, way = [], osr.CoordinateTransformation(dataset.GetLayer(layer).GetSpatialRef(), _reference(crs))
        for feature in dataset.GetLayer(layer):
            geometry = feature.GetGeometryRef()
            geometry.Transform(way)
            rows.append(
                feature.items() | {"geometry": shapely.make_valid(shapely.from_wkb(bytes(geometry.ExportToWkb())))}
            )
    return pd.DataFrame(rows)


def with_shuffled_dates(table, rng):
    """A placebo: the same places and the same dates, with no link between them."""
    return table.assign(date=rng.permutation(table.date.to_numpy()))


def as_inputs(table, name, path):
    """Parameters that feed a table of the city `name` to a tool, through a GeoPackage at `path`."""
    table.to_csv(text := Path(path).with_suffix(".csv"), index=False)
    with gdal.ExceptionMgr(useExceptions=True):
        source = gdal.OpenEx(
            str(text), allowed_drivers=["CSV"], open_options=["X_POSSIBLE_NAMES=x", "Y_POSSIBLE_NAMES=y"]
        )
        options = {"dstSRS": f"EPSG:{CRS[name]}", "reproject": False, "layerCreationOptions": ["SPATIAL_INDEX=NO"]}
        Path(path).unlink(missing_ok=True)
        gdal.VectorTranslate(str(path), source, format="GPKG", **options)
    return {"INCIDENTS": str(path), "DATE_FIELD": "date"}
