"""The parts of a briefing as they were gathered, and their layers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import shapely

from ....ui.charts import Pins
from ....ui.findings import Finding, Kind
from ....ui.styles import HOT, SERIES, categories
from ...change.compstat.layers import NamedSheet
from ...core.methods.briefing.briefing import Agenda, AlertFacts, areas_sharing, briefing
from ...core.methods.change.compstat import TOTAL
from ...core.space.distinct_names import told_apart
from ...layers.areas import Areas
from ...layers.incidents import IncidentRows
from ...layers.parts import LeftOut, Part, city_layers
from ...layers.results import Bundle, Layer


@dataclass(frozen=True)
class Section:
    heading: str
    tables: Mapping[str, str]  # in the GeoPackage, by the output of the part that fills each
    weekly: bool = field(default=False, kw_only=True)  # or of the longer view
    mapped_on_page_one: bool = field(default=False, kw_only=True)


SECTIONS = {
    "compstat": Section("The figures", {"OUTPUT": "compstat", "TABLE": "compstat_table"}, weekly=True),
    "alerts": Section("Alerts", {"LISTED_CASES": "alert_incidents", "OUTPUT": "alerts"}, weekly=True),
    "patrol plan": Section("Patrol plan", {"OUTPUT": "patrol_plan"}, weekly=True, mapped_on_page_one=True),
    "hot places": Section("Hot places", {"OUTPUT": "hot_places"}, weekly=True),
    "spread": Section("Spread", {"OUTPUT": "chance_next_period"}),
    "rhythms": Section("Rhythms", {"OUTPUT": "zones", "TABLE": "zone_curves"}),
    "high rates": Section("Highest rates", {"OUTPUT": "highest_rates"}),
    "forecast": Section("Forecast", {"OUTPUT": "forecast"}),
    "trends": Section("Rising areas", {"OUTPUT": "trends"}),
    "trips": Section("Offenders' trips", {"OUTPUT": "trip_flows", "ZONE_TOTALS": "trips_by_area"}),
    "emerging hot spots": Section("Hot spots", {"OUTPUT": "hot_spots"}),
    "two periods": Section("What changed", {"OUTPUT": "change", "TABLE": "change_by_category"}),
}


@dataclass(frozen=True, kw_only=True)
class PinLook:
    prefix: str
    colour: str
    legend: str


ALERT = PinLook(prefix="A", colour=HOT, legend="Alert")
PATROL = PinLook(prefix="P", colour=SERIES[0], legend="Place to patrol")
HOT_PLACE = PinLook(prefix="H", colour=SERIES[6], legend="Hot place")


@dataclass(frozen=True, kw_only=True)
class Listed:
    """One part's findings in order of rank, which gives them their numbers, with the areas of each."""

    items: Sequence[Finding]
    areas: Sequence[set[int]]  # positions among the areas
    look: PinLook

    def within(self, area: int | None) -> list[int]:
        """The positions of those in an area, or of all."""
        return [at for at, own in enumerate(self.areas) if area is None or area in own]

    def number(self, at: int) -> str:
        return f"{self.look.prefix}{at + 1}"

    def shapes(self, positions: Sequence[int]) -> np.ndarray:
        return np.array([self.items[at].shape for at in positions], object)

    def pins(self, positions: Sequence[int]) -> list[Pins]:
        """None for no positions."""
        items = [self.items[at] for at in positions]
        pins = Pins(
            self.shapes(positions),
            [item.place for item in items],
            colour=self.look.colour,
            prefix=self.look.prefix,
            legend=self.look.legend,
            incidents=[item.incidents for item in items if len(item.incidents)],
            ranks=[at + 1 for at in positions],
        )
        return [pins] if items else []


@dataclass(frozen=True, kw_only=True)
class Gathered:
    parts: Mapping[str, Part]
    left_out: Mapping[str, LeftOut]
    incidents: IncidentRows | None  # those that have a point, or at least an area
    is_homicide: Callable[[str], bool]  # of an offence group's name
    data_notes: list[str]

    @property
    def areas(self) -> Areas | None:
        """Those of a beat column have no shapes."""
        return self.incidents.known_areas if self.incidents else None

    @property
    def placed(self) -> IncidentRows | None:
        """The incidents, if they have points."""
        return self.incidents if self.incidents and self.incidents.table_xy else None

    @property
    def named(self) -> NamedSheet | None:
        return self.parts["compstat"].result.found if "compstat" in self.parts else None

    @cached_property
    def alerts(self) -> Listed:
        return self._listed([item for item in self._items("alerts", "alert") if item.status != "quiet"], ALERT)

    @cached_property
    def ended_alerts(self) -> Listed:
        return self._listed([item for item in self._items("alerts", "alert") if item.status == "quiet"], ALERT)

    @cached_property
    def patrol(self) -> Listed:
        """A place that shares its name with an alert also says on which side it lies."""
        places = self._items("patrol plan", "patrol place")
        both = [*places, *self.alerts.items]
        names = told_apart([item.place for item in both], [item.shape for item in both])
        return self._listed([replace(item, place=name) for item, name in zip(places, names)], PATROL)

    @cached_property
    def hot_places(self) -> Listed:
        return self._listed(self._items("hot places", "hot place"), HOT_PLACE)

    def agenda(self, area: int | None = None) -> Agenda:
        return briefing(self.named.sheet if self.named else None, self._alert_facts, self.patrol.areas, area)

    def pins(self, agenda: Agenda) -> list[Pins]:
        return [*self.alerts.pins(agenda.alerts), *self.patrol.pins(agenda.places)]

    def _items(self, part: str, kind: Kind) -> list[Finding]:
        return [item for item in self.parts[part].findings.items if item.kind == kind] if part in self.parts else []

    def _listed(self, items: list[Finding], look: PinLook) -> Listed:
        return Listed(items=items, areas=[self._areas_of(item) for item in items], look=look)

    def _areas_of(self, item: Finding) -> set[int]:
        """By its cases, or else by the incidents there. That needs no polygons."""
        if self.placed is None or self.areas is None:
            return set()
        if len(item.incidents):
            return areas_sharing(self.placed.area[np.isin(self.placed.ids, item.incidents)])
        by_incidents = areas_sharing(self.placed.area[self.placed.gazetteer.incidents_at(item.shape)])
        return by_incidents or set(np.flatnonzero(shapely.intersects(self.areas.shapes, item.shape)).tolist())

    @cached_property
    def _alert_facts(self) -> list[AlertFacts]:
        kinds = list(self.named.names.kinds) if self.named else []
        return [
            AlertFacts(
                areas=areas,
                column=kinds.index(item.offence) + 1 if item.offence in kinds else TOTAL,
                is_new=item.status == "new",
                is_spree=item.pattern == "spree",
                excess=item.count - item.usual,
                harm=self._harm_of(item),
            )
            for item, areas in zip(self.alerts.items, self.alerts.areas)
        ]

    def _harm_of(self, alert: Finding) -> float:
        """The median of its cases, so that one grave case among many thefts does not set it."""
        named = self.named
        if named is None or not named.names.kinds:
            return 1.0
        kinds = named.sheet.ledger.entries.kind[np.isin(named.incidents.ids, alert.incidents)]
        return float(np.median(named.sheet.harm[kinds + 1])) if len(kinds) else 1.0


def bundle(gathered: Gathered) -> Bundle:
    groups = {"Page one": {"page_one": _numbered(pins)}} if (pins := gathered.pins(gathered.agenda())) else {}
    for name, part in gathered.parts.items():
        section = SECTIONS[name]
        groups[section.heading] = {table: part.layer(output) for output, table in section.tables.items()}
    return Bundle(groups, city_layers(gathered.incidents), on_page=("page_one",))


def _numbered(lists: list[Pins]) -> Layer:
    columns = {
        "number": ("Number on the map", [number for pins in lists for number in pins.numbers]),
        "kind": ("Kind", [pins.legend for pins in lists for _ in pins.names]),
        "name": ("Place", [name for pins in lists for name in pins.names]),
    }
    style = categories("kind", "Page one", {look.legend: (look.legend, look.colour) for look in (ALERT, PATROL)})
    points = shapely.point_on_surface(np.concatenate([pins.shapes for pins in lists]))
    return Layer("Alerts and places to patrol", columns, points, replace(style.sized(3, 3), label="number"))
