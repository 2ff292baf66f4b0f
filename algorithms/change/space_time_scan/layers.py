"""The layers of `spacetimescan`."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely

from ....ui.charts import Shapes
from ....ui.styles import HOT, INK, MISSING, Class, Style
from ....ui.words import count
from ...core.methods.change.space_time_scan import Cluster, Scan
from ...core.methods.hotspots.addresses import BLOCK_METRES, block_middles
from ...core.records.privacy import lie_apart
from ...core.stats.significance import LEVEL
from ...layers.incidents import IncidentRows
from ...layers.results import Columns, Layer
from ...layers.rows import CrsHandle

_DAY = np.timedelta64(1, "D")


@dataclass(frozen=True)
class NamedScan:
    incidents: IncidentRows
    scan: Scan
    unknown_crs: CrsHandle | None  # for `Layer.crs`, where the coordinates have none
    sensitive: np.ndarray  # which rows are sexual, domestic or child offences

    @cached_property
    def shapes(self) -> np.ndarray:
        return np.array([self._shape(cluster) for cluster in self.scan.clusters], object)

    def _shape(self, cluster: Cluster) -> shapely.Geometry:
        """Its areas, or else its circle, which is widened where it would be too small to see."""
        if self.incidents.has_areas and self.incidents.areas.noun != "place":
            return shapely.union_all(self.incidents.areas.shapes[cluster.places])
        xy = self.scan.cases.xy
        least = (float(np.ptp(xy, axis=0).max()) or 1) / (150 if self.incidents.has_areas else 1000)
        return shapely.Point(xy[cluster.places[0]]).buffer(max(1.001 * cluster.radius, least), 64)

    @cached_property
    def shown_shapes(self) -> np.ndarray:
        """For the report. A small circle would mark a house, so it is moved to the middle of its block and widened."""
        shapes = self.shapes.copy()
        for rank, cluster in enumerate(self.scan.clusters):
            if not self.incidents.has_areas and self.unknown_crs is None and cluster.radius < BLOCK_METRES / 2:
                shapes[rank] = shapely.Point(block_middles(cluster.centre[None])[0]).buffer(1.25 * BLOCK_METRES, 64)
        return shapes

    @cached_property
    def withheld(self) -> np.ndarray:
        """Which clusters are mostly of a sexual, domestic or child offence that may be one household's."""
        incidents, scan = self.incidents, self.scan
        withheld = np.zeros(len(scan.clusters), bool)
        in_given_areas = incidents.has_areas and incidents.areas.noun != "cell"
        if in_given_areas or self.unknown_crs is not None or not self.sensitive.any():
            return withheld
        for rank, cluster in enumerate(scan.clusters):
            rows = scan.rows(cluster)
            own = rows[self.sensitive[rows] & (scan.cases.counts[rows] > 0)]
            withheld[rank] = 2 * scan.cases.counts[own].sum() > cluster.observed and not lie_apart(
                incidents.whereabouts[own]
            )
        return withheld

    @cached_property
    def names(self) -> list[str]:
        if not self.withheld.any():
            return self._place_names
        areas = self.incidents.gazetteer.area_names(self.shapes)
        return [
            f"a place in {area or 'the city'}" if withheld else name
            for name, area, withheld in zip(self._place_names, areas, self.withheld)
        ]

    @cached_property
    def _place_names(self) -> list[str]:
        incidents, clusters = self.incidents, self.scan.clusters
        if incidents.has_areas:
            return [self._round(cluster, incidents.areas.names[cluster.places[0]]) for cluster in clusters]
        if self.unknown_crs is None:
            return incidents.gazetteer.names(self.shapes)
        return [self._round(one, "({:.4g}, {:.4g})".format(*self.scan.cases.xy[one.places[0]])) for one in clusters]

    def _round(self, cluster: Cluster, centre: str) -> str:
        noun = self.incidents.areas.noun if self.incidents.has_areas else "point"
        return centre if len(cluster.places) == 1 else f"{count(len(cluster.places), noun)} round {centre}"


def _style(scan: Scan, size: float | None = None, label: str = "", opacity: float = 0.45) -> Style:
    tested = len(scan.maxima) or not scan.clusters
    classes = (
        Class("Beyond chance (p up to 0.05)", HOT, lower=0, upper=LEVEL, size=size),
        Class("Could be chance", MISSING, lower=LEVEL, upper=1, size=size),
    )
    return Style("p", "Clusters", classes, "" if tested else "Not tested", opacity=opacity, label=label)


def clusters(named: NamedScan) -> Layer:
    scan, periods = named.scan, named.scan.cases.periods

    def each(name: str, kind: type = float) -> np.ndarray:
        return np.array([getattr(cluster, name) for cluster in scan.clusters], kind)

    days = np.array([[one.periods.starts[0], one.periods.stops[-1] - _DAY] for one in scan.clusters], "datetime64[D]")
    days = days.reshape(-1, 2) if periods.dated else np.full((len(days), 2), np.datetime64("NaT", "D"))
    if named.incidents.resolution in ("hour", "day") and named.incidents.periods.numbers[-1] < periods.numbers[-1]:
        days = np.minimum(days, named.incidents.times.max().astype("datetime64[D]"))  # the last period is not over
    risk = each("relative_risk")
    columns: Columns = {
        "rank": ("Rank", np.arange(len(scan.clusters)) + 1),
        "name": ("Place", np.array(named.names, object)),
        "first_day": ("First day", days[:, 0]),
        "last_day": ("Last day", days[:, 1]),
        "observed": ("Observed", each("observed", int)),
        "expected": ("Expected", each("expected")),
        "relative_risk": ("Risk inside over outside", np.where(np.isfinite(risk), risk, np.nan)),
        "statistic": ("Log likelihood ratio", each("statistic")),
        "p": ("p", each("p")),
        "recurrence": (
            "Recurrence interval (days)",
            each("recurrence") if scan.settings.time == "prospective" else risk * np.nan,
        ),
        "radius": ("Radius", each("radius")),
        "places": ("Places", np.array([len(cluster.places) for cluster in scan.clusters], int)),
    }
    return Layer("Clusters", columns, named.shapes, _style(scan, label="rank"), crs=named.unknown_crs)


def members(named: NamedScan) -> Layer:
    """The areas, places or cells of each cluster; or, in a scan of points, its rows."""
    scan, incidents, found = named.scan, named.incidents, named.scan.clusters
    parts = [one.places if incidents.has_areas else scan.rows(one) for one in found]
    which, sizes = np.concatenate([np.zeros(0, int), *parts]), [len(part) for part in parts]
    columns: Columns = {
        "cluster": ("Rank of its cluster", np.repeat(np.arange(len(found)) + 1, sizes)),
        "p": ("p of its cluster", np.repeat([one.p for one in found], sizes)),
    }
    title, dots = "Members of the clusters", _style(scan, size=2, opacity=1)
    if not incidents.has_areas:
        return replace(incidents.take(which).layer(title, columns, dots), crs=named.unknown_crs, dimension=0)
    observed = np.concatenate([np.zeros(0, int), *map(scan.observed_by_place, found)])
    areas, columns = incidents.areas.take(which), {**columns, "observed": ("Cases in its cluster's periods", observed)}
    if areas.noun == "place":
        return replace(areas.layer(title, columns, dots), dimension=0)
    return areas.layer(title, columns, _style(scan))


def places(named: NamedScan) -> Shapes:
    """Every place, for a map that has nothing else to find one's way by."""
    shapes = shapely.points(named.scan.cases.xy)
    return Shapes(
        shapes, {"place": np.ones(len(shapes))}, Style("place", "Places", (Class("Place", INK, 1, size=0.9),))
    )
