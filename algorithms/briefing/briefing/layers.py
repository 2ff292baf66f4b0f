"""The parts of a briefing as they were gathered, and their layers."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely

from ....ui.charts import Pins
from ....ui.findings import Findings
from ....ui.styles import HOT, SERIES, Class, Style, categories
from ...core.methods.briefing.briefing import Agenda, Ranked, briefing
from ...core.methods.change.compstat import Sheet
from ...core.space.grid import choose_cell_size, make_grid
from ...core.space.places import containing_polygon
from ...layers.areas import Areas
from ...layers.incidents import IncidentRows
from ...layers.results import Bundle, Layer, Result

# Each part's heading, and its outputs' tables in the GeoPackage.
HEADINGS = {
    "compstat": ("The figures", {"OUTPUT": "compstat", "TABLE": "compstat_table"}),
    "alerts": ("Alerts", {"CASES": "alert_incidents", "OUTPUT": "alerts"}),
    "patrol plan": ("Patrol plan", {"OUTPUT": "patrol_plan"}),
    "hot places": ("Hot places", {"OUTPUT": "hot_places"}),
    "spread": ("Spread", {"OUTPUT": "chance_next_period"}),
    "rhythms": ("Rhythms", {"OUTPUT": "zones", "TABLE": "zone_curves"}),
    "high rates": ("Highest rates", {"OUTPUT": "highest_rates"}),
    "forecast": ("Forecast", {"OUTPUT": "forecast"}),
    "trends": ("Rising areas", {"OUTPUT": "trends"}),
    "trips": ("Offenders' trips", {"OUTPUT": "trip_flows", "ZONE_TOTALS": "trips_by_area"}),
    "emerging hot spots": ("Hot spots", {"OUTPUT": "hot_spots"}),
    "two periods": ("What changed", {"OUTPUT": "change", "TABLE": "change_by_category"}),
}
PINS = {"alerts": ("A", HOT, "Alert"), "patrol plan": ("P", SERIES[0], "Place to patrol")}


@dataclass(frozen=True)
class Part:
    tool: str  # its title
    result: Result
    data_notes: list[str]

    @cached_property
    def findings(self) -> Findings:
        return self.result.findings()

    @cached_property
    def layer(self) -> Layer:
        layer = self.result.layers["OUTPUT"]()
        assert isinstance(layer, Layer)
        return layer

    def column(self, name: str) -> np.ndarray:
        return np.asarray(self.layer.columns[name][1])


@dataclass(frozen=True)
class Gathered:
    parts: dict[str, Part]
    left_out: dict[str, str]  # with the reason
    placed: IncidentRows | None
    subject: str
    data_notes: list[str]

    @property
    def areas(self) -> Areas | None:
        return self.placed.known_areas if self.placed else None

    @property
    def sheet(self) -> Sheet | None:
        return self.parts["compstat"].result.found.sheet if "compstat" in self.parts else None

    def shapes(self, name: str) -> np.ndarray:
        shapes = self.parts[name].layer.shapes if name in self.parts else None
        return np.zeros(0, object) if shapes is None else shapes

    def ranked(self, name: str) -> Ranked:
        shapes = self.shapes(name)
        if not len(shapes):
            return Ranked(np.zeros(0, bool), np.zeros(0, int))
        x, y = shapely.get_coordinates(shapely.point_on_surface(shapes)).T
        area = containing_polygon(x, y, self.areas.shapes) if self.areas else np.full(len(shapes), -1)
        return Ranked(self.parts[name].column("status") == "new", area)

    def agenda(self, area: int | None = None) -> Agenda:
        return briefing(self.sheet, self.ranked("alerts"), self.ranked("patrol plan"), area)

    def pins(self, agenda: Agenda) -> list[Pins]:
        found = []
        for (name, (prefix, colour, legend)), rows in zip(PINS.items(), (agenda.alerts, agenda.places)):
            if len(rows):
                part = self.parts[name]
                ids = part.findings.charts[0].pins[0].incidents  # type: ignore[attr-defined]
                incidents = [ids[row] for row in rows] if len(ids) > rows.max() else []
                names = part.column("name")[rows].tolist()
                found.append(
                    Pins(self.shapes(name)[rows], names, colour, prefix, legend, incidents, (rows + 1).tolist())
                )
        return found


def bundle(gathered: Gathered) -> Bundle:
    groups = {"Page one": {"page_one": _numbered(pins)}} if (pins := gathered.pins(gathered.agenda())) else {}
    for name, part in gathered.parts.items():
        heading, tables = HEADINGS[name]
        built = {
            table: part.layer if output == "OUTPUT" else part.result.layers[output]()
            for output, table in tables.items()
        }
        groups[heading] = {table: layer for table, layer in built.items() if isinstance(layer, Layer)}
    return Bundle(groups, _city(gathered), on_page=("page_one",))


def _numbered(lists: list[Pins]) -> Layer:
    columns = {
        "number": ("Number on the map", [number for pins in lists for number in pins.numbers]),
        "kind": ("Kind", [pins.legend for pins in lists for _ in pins.names]),
        "name": ("Place", [name for pins in lists for name in pins.names]),
    }
    style = categories("kind", "Page one", {legend: (legend, colour) for _, colour, legend in PINS.values()})
    points = shapely.point_on_surface(np.concatenate([pins.shapes for pins in lists]))
    return Layer("Alerts and places to patrol", columns, points, replace(style.sized(3, 3), label="number"))


def _city(gathered: Gathered) -> dict[str, Layer]:
    """What lies under every part's map: the streets, and the areas or else the ground that has incidents."""
    areas, placed, layers = gathered.areas, gathered.placed, {}
    if placed is None or (areas and not areas.in_metres):
        return {}
    if streets := placed.gazetteer.streets():
        style = Style("name", "Streets", (Class("Street", "#c8c8c8", size=0.15),), single=True)
        style = replace(style, label="name", faint_label=True)
        layers["streets"] = Layer("Streets", {"name": ("Name", streets.names)}, streets.shapes, style)
    if areas:
        shapes, names = areas.shapes, areas.names[:]
    else:
        x, y = placed.xy[:: 1 + len(placed) // 50_000].T
        cells = make_grid(x, y, choose_cell_size(x, y, len(x) / 2, 1, "square"), "square").cells
        shapes, names = np.array([shapely.coverage_union_all(cells)]), [""]
    style = Style("name", "The city", (Class("Area", "#f4f4f4"),), single=True, label="name", faint_label=True)
    return layers | {"city": Layer("The city", {"name": ("Name", names)}, shapes, style)}
