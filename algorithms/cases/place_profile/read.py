"""The city's incidents, and the places that are asked about: a point, an address or a layer."""

from dataclasses import dataclass, replace

import numpy as np
import shapely
from qgis.core import QgsCoordinateReferenceSystem, QgsProcessingParameters

from ....ui.words import count
from ...core.errors import UserError, known
from ...core.methods.cases.address_lookup import Match, degrees_in, look_up
from ...core.methods.cases.city_history import CityHistory, city_history, history_days
from ...core.methods.cases.place_profile import PlaceProfile
from ...core.methods.patrol.operation import TREATED, Operation, make_zones, operation_windows, zone_of
from ...core.records.offences import OffenceGroups
from ...core.records.values import Labels, as_text
from ...core.time.windows import needed_from
from ...layers.incidents import IncidentRows
from ...layers.reading.categories import read_offences
from ...layers.reading.incidents import describe, read_dated
from ...layers.reading.locations import points_of
from ...layers.reading.placing import find_lapses, place_incidents
from ...layers.reading.projection import WGS84, transform
from ...layers.reading.shapes import read_shapes
from ...layers.rows import InputRows
from ...layers.run import Run

_WAYS = ("POINT", "ADDRESS", "PLACE")
_MOST_PLACES = 500
_FAR_METRES = 50_000  # a place so far from every incident is in the wrong CRS
_LEAST_RADIUS = 100.0  # metres, as for a point
_OPERATION_BUFFER = 200.0  # metres, as in evaluateoperation


@dataclass(frozen=True)
class Places:
    shapes: np.ndarray  # in the working CRS
    names: list[str]  # the user's own; empty for none
    rows: InputRows | None = None
    radius: float = 0.0  # metres, where the place's name says how far it reaches


@dataclass(frozen=True, kw_only=True)
class Request:
    incidents: IncidentRows
    offences: OffenceGroups | None
    city: CityHistory
    places: Places
    known: list[np.ndarray | None]  # for each place: the periods in which its area reported
    sensitive: np.ndarray | None  # for each offence, like `comparable`
    comparable: np.ndarray | None


def request(run: Run) -> Request:
    if sum(map(run.given, _WAYS)) != 1:
        raise UserError("Give the place in one way: as a point (POINT), an address (ADDRESS) or a layer (PLACE).")
    layer = _layer_size(run)
    if layer > _MOST_PLACES:
        raise UserError(f"{layer:,} places (PLACE) are over the limit of {_MOST_PLACES}. Select fewer.")
    days = run.integer("DAYS")
    # An operation's control is built from the years before it, however long ago it began.
    recent_days = 0 if run.given("OPERATION_START") else history_days(days)
    dated = read_dated(run, exact=True, located=True, recent_days=recent_days)
    if not len(dated):
        describe(run, dated)  # stops, with the reasons
    incidents = place_incidents(run, dated, "points")
    describe(run, incidents)
    offences = read_offences(run, incidents)
    city = city_history(incidents.checked(offences.labels if offences else None), days, incidents.recorded())
    places = _places(run, incidents)
    _require_near(incidents, places)
    run.subject = ", ".join(filter(None, [run.text("FILTER").strip(), city.spans.recent.span]))
    return Request(
        incidents=incidents,
        offences=offences,
        city=city,
        places=places,
        known=_known_periods(run, incidents, city, places),
        sensitive=None if offences is None else offences.sensitive,
        comparable=None if offences is None else _comparable(offences, city),
    )


def _layer_size(run: Run) -> int:
    if not run.given("PLACE"):
        return 0
    return sum(1 for _ in run.source("PLACE").features([], geometry=False))


def _places(run: Run, incidents: IncidentRows) -> Places:
    if run.given("POINT"):
        return Places(shapely.points(_point(run, incidents)), [""])
    if run.given("ADDRESS"):
        match = _address(run, incidents)
        if match.radius:
            return Places(shapely.points(match.xy[None]), [""], radius=max(round(match.radius, -1), _LEAST_RADIUS))
        return Places(shapely.points(match.xy[None]), [" ".join(run.text("ADDRESS").split())])
    source = run.source("PLACE")
    field = run.field("PLACE_NAME") or source.field_called("name", "beat", "zone", "district", "precinct", "ward")
    read = read_shapes(run, source, fields=[field])
    names = [name.strip() for name in as_text(read.column(field))] if field else [""] * len(read.rows)
    names = [f"{field.replace('_', ' ').capitalize()} {name}" if name.isdigit() else name for name in names]
    return Places(read.shapes, names, read.table.carried(read.rows))


def _point(run: Run, incidents: IncidentRows) -> np.ndarray:
    """With no CRS of its own, a point is in the project's, or else in that of the incidents."""
    definition = run.algorithm.parameterDefinition("POINT")
    point = QgsProcessingParameters.parameterAsPoint(definition, run.parameters, run.context)
    crs = QgsProcessingParameters.parameterAsPointCrs(definition, run.parameters, run.context)
    crs = crs if crs.isValid() else points_of(run, incidents.table).crs
    xy = transform(run, np.array([[point.x(), point.y()]]), crs, run.shared.crs)
    if point.isEmpty() or not np.isfinite(xy).all():
        raise UserError(f"{run.label('POINT')} is no location. Write it as -87.63,41.88 [EPSG:4326], longitude first.")
    return xy


def _address(run: Run, incidents: IncidentRows) -> Match:
    """Rows that the filter leaves out still show where an address is."""
    if degrees := degrees_in(run.text("ADDRESS")):
        spot = transform(run, np.array([degrees]), QgsCoordinateReferenceSystem(WGS84), run.shared.crs)[0]
        if np.isfinite(spot).all():
            return Match(spot, exact=True, scattered=False)
    xy = known(incidents.table_xy, "locations")(measured=False)
    located = np.flatnonzero(np.isfinite(xy[:, 0]))
    addresses: Labels | None = replace(incidents, rows=located).addresses
    if addresses is None:
        raise UserError(
            f"The incidents have no addresses to look {run.label('ADDRESS')} up in. Choose their column as "
            "ADDRESS_FIELD, or give the place as POINT."
        )
    match = look_up(run.text("ADDRESS"), addresses, xy[located])
    if not match.exact:
        run.note("No record has that house number, so the place is centred on the records of its block.", warning=True)
    if match.scattered:
        run.note("The records of that address lie at several points. Check the map, or give a POINT.", warning=True)
    return match


def _require_near(incidents: IncidentRows, places: Places) -> None:
    x, y = incidents.xy.T
    far = shapely.distance(shapely.box(x.min(), y.min(), x.max(), y.max()), places.shapes) > _FAR_METRES
    if far.all():
        raise UserError(
            "The place lies far from every incident. Check its CRS. A point is written as -87.63,41.88 [EPSG:4326], "
            "longitude first."
        )


def _known_periods(run: Run, incidents: IncidentRows, city: CityHistory, places: Places) -> list[np.ndarray | None]:
    """A place's counts are unknown while an area that it lies in did not report."""
    lapses = find_lapses(run, incidents) if incidents.has_areas and incidents.areas.in_metres else None
    if lapses is None:
        return [None] * len(places.shapes)
    unreported = lapses.during(city.periods)
    middles = shapely.point_on_surface(places.shapes)
    return [~unreported[shapely.intersects(incidents.areas.shapes, middle)].any(axis=0) for middle in middles]


def _comparable(offences: OffenceGroups, city: CityHistory) -> np.ndarray:
    first = city.spans.both.starts[0]
    return np.array([group.relabelled_on is None or group.relabelled_on <= first for group in offences.groups])


def operation(run: Run, asked: Request, profiles: list[PlaceProfile]) -> Operation | None:
    """All the places count as one treated area."""
    start = run.date("OPERATION_START")
    if start is None:
        return None
    recorded = asked.incidents.recorded()
    windows = operation_windows(recorded, start, None, None)
    incidents = asked.city.incidents
    incidents = incidents.take(incidents.times >= needed_from(recorded, windows))
    zones = make_zones(np.array([profile.shape for profile in profiles]), None, _OPERATION_BUFFER)
    zone = zone_of(incidents.xy, zones, run.progress)
    if not (zone == TREATED).any():
        places = count(len(profiles), "place").removeprefix("1 ")
        run.note(
            f"There is no verdict on the operation, as the {places} had no incident before or after.", warning=True
        )
        return None
    return Operation(
        incidents=incidents,
        start=start,
        zones=zones,
        zone=zone,
        recorded=recorded,
        windows=windows,
        sensitive=asked.sensitive,
    )


def input_rows(run: Run, places: Places, profiles: list[PlaceProfile]) -> InputRows | None:
    """The features of PLACE, with each one's ground in place of its own shape."""
    if places.rows is None:
        return None
    crs = places.rows.table.crs
    grounds = np.array([profile.shape for profile in profiles])
    return replace(places.rows, shapes=shapely.transform(grounds, lambda xy: transform(run, xy, run.shared.crs, crs)))
