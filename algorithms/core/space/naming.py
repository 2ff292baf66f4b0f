"""The one way to name a place: by its incidents' addresses, or else by streets, or else by its area and a bearing."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import shapely

from ..house_style import distance, long_distance, short_unit
from ..records.addresses import (
    Address,
    blocks_of,
    map_label,
    parse_address,
    written_address,
)
from ..records.privacy import FEWEST_POINTS, Whereabouts, lie_apart
from ..records.values import Labels
from .distinct_names import bearing, told_apart
from .street_names import SEARCH_METRES, Named, by_streets

REPEAT = 5  # incidents at one address from which a report for internal use may name it
WITHHELD_PLACE = "a place in "  # and then its area
ROUGH_METRES = 250  # a few blocks: how exactly a place is given when its block may not be
_BESIDE_METRES = 25  # how far from a line or a point its incidents may lie
_SAME_SPOT_METRES = 50  # points within one square of this size may be one home's
_LANDMARK_ROWS = 5000
_TOWN_KM = 60  # further out, a bearing from the centre helps nobody
_MOST_ON_STREET = 0.5  # of a place's incidents. With fewer there, the name says how far the others lie.
_AT_JUNCTION_METRES = 100  # about a block
_WIDE_METRES = 700  # a place wider than this is only "around" its busiest street


@dataclass(frozen=True)
class Points:
    """The incidents from whose addresses places are named."""

    xy: np.ndarray
    addresses: Labels | None = None
    ids: np.ndarray | None = None  # of their features


@dataclass(frozen=True, eq=False)
class Gazetteer:
    """All in metres. The incidents and streets are fetched when they are first needed."""

    incidents: Callable[[], Points | None] = lambda: None
    streets: Callable[[], Named | None] = lambda: None
    areas: Named | None = None
    degrees: Callable[[np.ndarray], np.ndarray] | None = None  # longitude and latitude
    exact_addresses: bool = False  # whether repeat addresses may be named, for internal use
    # Set where the whole run is about a sexual, domestic or child offence, so that any small place would name it.
    is_sensitive: Callable[[], bool] = lambda: False
    _addresses: dict[int, Address] = field(default_factory=dict, init=False)  # by code, once parsed

    def names(self, shapes: np.ndarray) -> list[str]:
        """A different name for each place, such as `the 1100 block of Burnaby St, West End`. None gives a house."""
        return told_apart([self.name(shape) for shape in shapes], shapes)

    def name(self, shape: shapely.Geometry) -> str:
        """A place's name, which claims no more than is true of its incidents."""
        rows = self.incidents_at(shape)
        if self.is_sensitive():
            rows = self._on_streets_of_a_series(rows)
            # Each point counts once, or a household with many incidents would give the place its name.
            rows = rows[np.sort(np.unique(self._xy[rows], axis=0, return_index=True)[1])]
        heart = self._heart(shape, rows)
        area = self._area_at(heart)
        area_name = "" if area is None or self.areas is None else self.areas.names[area]
        if self.withholds(shape):
            return WITHHELD_PLACE + (area_name or "the city")
        by_address = self._by_address(rows)
        if not by_address.street and not self.is_sensitive() and (points := self.incidents()) and points.addresses:
            nearby = self._by_address(self.incidents_at(heart.buffer(SEARCH_METRES)))
            by_address = Address(f"near {nearby.street}") if nearby.street and not nearby.vague else nearby
        street = (
            by_address.street
            if by_address.street and not by_address.vague
            else by_streets(self.streets(), shape, heart)
        )
        if not street:
            return ", ".join(filter(None, [by_address.street, self._by_bearing(heart, area)]))
        if shapely.get_dimensions(shape) == 2 and shape.area > _WIDE_METRES**2:
            street = f"around {street.removeprefix('near ')}"
        elif shapely.get_dimensions(shape) == 2 and not street.startswith("near "):
            street = self._with_reach(street, rows, heart)
        return ", ".join(filter(None, [street, area_name]))

    def rough_name(self, shape: shapely.Geometry) -> str:
        """A name that takes nothing from its incidents, as their busiest block may be one household's."""
        middle = shapely.Point(np.round(np.array(shape.centroid.coords[0]) / ROUGH_METRES) * ROUGH_METRES)
        area = self._area_at(shape.centroid)
        if not (street := by_streets(self.streets(), middle, middle)):
            return f"around {self._by_bearing(middle, area)}"
        return ", ".join(filter(None, [f"around {street}", *self.area_names(np.array([shape.centroid]))]))

    def withholds(self, shape: shapely.Geometry) -> bool:
        """Whether to show this place would put a sensitive offence beside what may be one household."""
        if not self.is_sensitive() or (shapely.get_dimensions(shape) == 2 and shape.area > _WIDE_METRES**2):
            return False
        here = self._sites[self.incidents_at(shape)]
        if not len(here):  # a forecast may pick the empty cell next to a home
            here = self._sites[self.incidents_at(shape.buffer(SEARCH_METRES))]
        return len(here) > 0 and not lie_apart(here)

    def is_lone_ground(self, xy: np.ndarray) -> np.ndarray:
        """Which of these spots have fewer than three separate points near them, so that a density there is a home's."""
        from scipy.spatial import KDTree

        homes = np.unique(np.round(self._xy / _SAME_SPOT_METRES), axis=0) * _SAME_SPOT_METRES
        return KDTree(homes).query(xy, [FEWEST_POINTS])[0][:, 0] > _WIDE_METRES / 2

    def block(self, address: str, xy: np.ndarray) -> str:
        """Where one incident is, for a list of cases: its own block if it has an address, or else a name nearby."""
        parsed, point = parse_address(address), shapely.Point(xy)
        if not parsed.sure:
            parsed = self._as_among_the_incidents(address)
        if not parsed.street:
            heart = shapely.Point(np.round(xy / _BESIDE_METRES) * _BESIDE_METRES)
            nearby = self._by_address(self.incidents_at(point.buffer(_AT_JUNCTION_METRES)))
            street = by_streets(self.streets(), heart, heart) or ("" if nearby.vague else nearby.street)
            return f"near {street}" if street else self._by_bearing(heart, self._area_at(heart))
        return parsed.street if parsed.block is None else blocks_of(parsed.street, parsed.block, parsed.block)

    def _on_streets_of_a_series(self, rows: np.ndarray) -> np.ndarray:
        """Those on a street where they lie at three points or more. Any other street may be one household's."""
        streets = self._streets_of(rows)
        shared = [
            street for street in set(streets.tolist()) if street and lie_apart(self._sites[rows[streets == street]])
        ]
        return rows[np.isin(streets, shared)]

    def _with_reach(self, street: str, rows: np.ndarray, heart: shapely.Point) -> str:
        """`within 150 m of` the street, unless most of the place's incidents are on it and none is far off."""
        if not len(rows):
            return street
        xy = self._xy[rows]
        on_street = self._on_busiest_street(rows)
        if on_street.any():
            anchor, named_share = shapely.multipoints(np.unique(xy[on_street], axis=0)), on_street.mean()
        else:
            anchor, named_share = heart, (np.hypot(*(xy - heart.coords[0]).T) <= _AT_JUNCTION_METRES).mean()
        reach = shapely.distance(shapely.points(np.unique(xy, axis=0)), anchor).max()
        if named_share >= _MOST_ON_STREET and reach <= _WIDE_METRES:
            return street
        step = 50 if short_unit().size == 1 else 100 * short_unit().size
        return f"within {distance(step * max(np.ceil(reach / step), 1))} of {street}"

    def _on_busiest_street(self, rows: np.ndarray) -> np.ndarray:
        streets = self._streets_of(rows)
        points = self.incidents()
        # A tie goes as in `_by_address`, whatever the order of the rows.
        in_order = streets[np.argsort(points.addresses.codes[rows])] if points and points.addresses else streets
        busiest = Counter(in_order[in_order != ""].tolist()).most_common(1)
        return streets == busiest[0][0] if busiest else np.zeros(len(rows), bool)

    def _streets_of(self, rows: np.ndarray) -> np.ndarray:
        """Each row's street, or an empty string."""
        points = self.incidents()
        if points is None or points.addresses is None:
            return np.full(len(rows), "", object)
        codes, position = np.unique(points.addresses.codes[rows], return_inverse=True)
        addresses = [self._address(code) for code in codes.tolist()]
        return np.array(["" if address.vague else address.street for address in addresses], object)[position]

    def _address(self, code: int) -> Address:
        """Bare words are a street only if their incidents lie apart. Otherwise they may be the name of a house."""
        points = self.incidents()
        if code < 0 or points is None or points.addresses is None:
            return Address("")
        if code not in self._addresses:
            address = parse_address(points.addresses.names[code])
            if not address.sure and not lie_apart(Whereabouts(xy := points.xy[points.addresses.codes == code])):
                address = Address(self._known_ending(address.street, xy[0]) if len(xy) else "")
            self._addresses[code] = address
        return self._addresses[code]

    def _as_among_the_incidents(self, written: str) -> Address:
        points = self.incidents()
        names = points.addresses.names if points and points.addresses else []
        return self._address(names.index(written) if written in names else -1)

    def _known_ending(self, words: str, xy: np.ndarray) -> str:
        """The longest street that these words end with, of those that STREETS or plain addresses give nearby."""
        points, streets, spot = self.incidents(), self.streets(), shapely.Point(xy)
        nearby: list[str] = []
        if points is not None and points.addresses is not None:
            codes = np.unique(points.addresses.codes[self.incidents_at(spot.buffer(SEARCH_METRES))])
            parsed = (parse_address(points.addresses.names[code]) for code in codes[codes >= 0].tolist())
            nearby += [address.street for address in parsed if address.sure]
        if streets is not None:
            nearby += [map_label(streets.names[line]) for line in streets.tree.query(spot, "dwithin", SEARCH_METRES)]
        endings = [street for street in nearby if f" {words}".casefold().endswith(f" {street}".casefold())]
        return max(sorted(endings), key=len, default="")

    def area_names(self, shapes: np.ndarray) -> list[str]:
        """The area that holds each place; empty for none."""
        found = (self._area_at(shape.point_on_surface()) for shape in shapes)
        return ["" if area is None or self.areas is None else self.areas.names[area] for area in found]

    def repeat_addresses(self, addresses: Labels | None, rows: np.ndarray, most: int = 3) -> list[tuple[str, int]]:
        """Of these rows, the busiest addresses that a report may name, with their numbers. By default, none."""
        if addresses is None or not self.exact_addresses:
            return []
        codes = addresses.codes[rows]
        return [
            (written_address(addresses.names[code]), size)
            for code, size in Counter(codes[codes >= 0].tolist()).most_common()
            if size >= REPEAT and (found := parse_address(addresses.names[code])).street and not found.vague
        ][:most]

    def landmarks(self, bounds: tuple[float, float, float, float]) -> list[tuple[np.ndarray, str]]:
        """Where the busiest blocks in view lie, with their names: what a map without streets is read by."""
        if (points := self.incidents()) is None or points.addresses is None or self.is_sensitive():
            return []
        rows = self.incidents_at(shapely.box(*bounds))[-_LANDMARK_ROWS:]
        blocks: dict[str, list[int]] = {}
        for row, code in zip(rows.tolist(), points.addresses.codes[rows].tolist()):
            if (address := self._address(code)).street and not address.vague:
                blocks.setdefault(
                    f"{address.street}, {address.block} blk" if address.block else address.street, []
                ).append(row)
        busiest = sorted(blocks, key=lambda name: -len(blocks[name]))
        # Rounded, so that a lone incident's label does not sit on its house.
        return [(np.round(np.median(points.xy[blocks[name]], axis=0) / 40) * 40, name) for name in busiest[:30]]

    def incidents_at(self, shape: shapely.Geometry) -> np.ndarray:
        """The positions of the incidents in a polygon, or beside a line or a point."""
        if (points := self.incidents()) is None:
            return np.zeros(0, int)
        shape = shape if shapely.get_dimensions(shape) == 2 else shape.buffer(_BESIDE_METRES)
        order, x, (west, south, east, north) = self._by_x, points.xy[:, 0].item, shape.bounds
        rows = order[bisect_left(order, west, key=x) : bisect_right(order, east, key=x)]
        rows = rows[(points.xy[rows, 1] >= south) & (points.xy[rows, 1] <= north)]
        return np.sort(rows[shapely.intersects_xy(shape, *points.xy[rows].T)])

    @cached_property
    def _by_x(self) -> np.ndarray:
        return np.argsort(self._xy[:, 0]).astype(np.int32)

    @property
    def _xy(self) -> np.ndarray:
        points = self.incidents()
        return np.zeros((0, 2)) if points is None else points.xy

    @property
    def _sites(self) -> Whereabouts:
        points = self.incidents()
        return Whereabouts(self._xy, None if points is None else points.addresses)

    @cached_property
    def _town_centre(self) -> np.ndarray:
        return np.median(self._xy[:: 1 + len(self._xy) // 1_000_000], axis=0) if len(self._xy) else np.zeros(2)

    def _heart(self, shape: shapely.Geometry, rows: np.ndarray) -> shapely.Point:
        """Where its incidents gather; or its middle, if they are so few that this would point at a house."""
        if len(rows) < REPEAT:
            return shape.centroid if shape.centroid.intersects(shape) else shape.point_on_surface()
        return shapely.Point(np.median(self._xy[rows], axis=0))

    def _area_at(self, point: shapely.Point) -> int | None:
        near = [] if self.areas is None else self.areas.tree.query_nearest(point, SEARCH_METRES)
        return int(min(near)) if len(near) else None

    def _by_address(self, rows: np.ndarray) -> Address:
        """The street with most of these incidents, and its blocks that hold four in five of them."""
        points = self.incidents()
        if points is None or points.addresses is None:
            return Address("")
        codes, sizes = np.unique(points.addresses.codes[rows], return_counts=True)
        weights: Counter[Address] = Counter()
        blocks: dict[str, list[int]] = {}
        for code, size in zip(codes[codes >= 0].tolist(), sizes[codes >= 0].tolist()):
            if (address := self._address(code)).street:
                weights[Address(address.street, vague=address.vague)] += size
                blocks.setdefault(address.street, []).extend([] if address.block is None else [address.block] * size)
        best = max(weights, key=lambda address: (not address.vague, weights[address]), default=Address(""))
        if not blocks.get(best.street):
            return best
        first, last = np.quantile(blocks[best.street], [0.1, 0.9], method="nearest")
        return Address(blocks_of(best.street, int(first), int(last)))

    def _by_bearing(self, heart: shapely.Point, area: int | None) -> str:
        xy = np.array(heart.coords[0])
        if area is not None and self.areas is not None:
            polygon = self.areas.shapes[area]
            offset = xy - polygon.centroid.coords[0]
            side = "central" if np.hypot(*offset) < 0.2 * np.sqrt(polygon.area) else bearing(offset)
            name = f"{side} {self.areas.names[area]}"
        else:
            offset = xy - self._town_centre
            km = np.hypot(*offset) / 1000
            name = (
                "the centre" if km < 0.25 else f"a spot {long_distance(round(km, 1))} {bearing(offset)} of the centre"
            )
            if km > _TOWN_KM:
                name = "a spot outside the main town"
        if self.degrees is None:
            return name
        # To about 100 m: enough to drive there, and too little to find a house.
        longitude, latitude = self.degrees(xy[None])[0]
        return f"{name} ({latitude:.3f}, {longitude:.3f})"


class PlaceNames(Sequence[str]):
    """The names of many places, each worked out when it is asked for."""

    def __init__(self, gazetteer: Gazetteer, shapes: np.ndarray) -> None:
        self.gazetteer, self.shapes = gazetteer, shapes

    def __len__(self) -> int:
        return len(self.shapes)

    def __getitem__(self, index: Any) -> Any:
        return (
            self.gazetteer.names(self.shapes[index])
            if isinstance(index, slice)
            else self.gazetteer.name(self.shapes[index])
        )


def at_place(name: str) -> str:
    """A place's name with the preposition that it takes: `in Loop`, `at A St and B Ave`, `around the 100 block`."""
    if name.startswith(("around ", "within ", "near ", "on ")):
        return name
    first_part = name.partition(", ")[0]
    return f"at {name}" if name.startswith(("a spot ", WITHHELD_PLACE)) or " at " in first_part else f"in {name}"
