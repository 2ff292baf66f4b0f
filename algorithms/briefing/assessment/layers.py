"""The parts of an assessment as they were gathered, and their layers."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import shapely

from ....ui.findings import Finding
from ....ui.styles import COLD, HOT, INK, SERIES, categories
from ...change.shared.report import offence_name
from ...core.errors import listed
from ...core.methods.briefing.assessment import TESTED, Assessment, Candidate, Theme, assessment, outlines
from ...core.space.naming import at_place
from ...layers.incidents import IncidentRows
from ...layers.parts import Part, city_layers
from ...layers.results import Bundle, Columns, Layer, whole


@dataclass(frozen=True)
class Section:
    heading: str
    table: str  # in the GeoPackage
    by_offence: bool = field(default=False, kw_only=True)
    mapped: bool = field(default=True, kw_only=True)  # in its chapter. The project has every section's map.
    searches: bool = field(default=False, kw_only=True)  # it tests for something, and so may find it by chance


SECTIONS = {
    "trends": Section("Rises and falls", "trends", by_offence=True, searches=True),
    "rhythms": Section("Zones and times", "zones", by_offence=True, searches=True),
    "spread": Section("Spread", "spread", by_offence=True, mapped=False, searches=True),
    "forecast": Section("Next year", "forecast", by_offence=True),
    "area types": Section("Types of area", "area_types"),
    "high rates": Section("The highest rates", "highest_rates"),
    "trips": Section("Offenders' trips", "trip_flows"),
}


@dataclass(frozen=True)
class Look:
    """How page one shows a theme."""

    topic: str
    legend: str
    colour: str


_LASTING = Look("What to plan for", "Lasting risk", INK)
LOOKS: dict[Theme, Look] = {
    "rise": Look("Where crime has outgrown the city", "Rise", HOT),
    "fall": Look("Where it has done better than the city", "Fall", COLD),
    "zone": Look("When to be where", "Zone", SERIES[2]),
    "spread": Look("What spreads", "Spread", SERIES[6]),
    "high rate": _LASTING,
    "standing risk": _LASTING,
    "area forecast": _LASTING,
    "forecast": _LASTING,
    "trips": _LASTING,
}
BOTH_WAYS = Look("", "Rise and fall", "#7b4f9d")  # of different offences
PREFIX = "F"


@dataclass(frozen=True, kw_only=True)
class Subject:
    """An offence group, or all incidents together."""

    group: str = ""
    harm: float = 1.0
    sensitive: bool = False
    since: np.datetime64 | None = None  # where its earlier records cannot be compared

    @property
    def name(self) -> str:
        return offence_name(self.group) if self.group else "All incidents"

    @property
    def noun(self) -> str:
        """Its name within a sentence."""
        words = self.name.split(" ") if self.group else ["crime"]
        return " ".join(word.lower() if word[1:].islower() else word for word in words)

    def heading(self, section: Section) -> str:
        return f"{self.name}: {section.heading.lower()}" if self.group else section.heading


@dataclass(frozen=True, kw_only=True, eq=False)
class Outcome:
    """One method's run on one subject."""

    name: str  # among the PARTS
    subject: Subject
    part: Part | None = None
    left_out: str = ""  # why there is no part
    pooled: bool = False  # it is of all incidents together, beside runs on single offences
    city_only: bool = False  # none of its places may be shown

    @property
    def section(self) -> Section:
        return SECTIONS[self.name]

    @property
    def heading(self) -> str:
        return self.subject.heading(self.section)

    @property
    def items(self) -> list[Finding]:
        found = self.part.findings.items if self.part else ()
        return [item for item in found if not (self.city_only and item.place)]


@dataclass(frozen=True, eq=False)
class Entry:
    """A finding, with where it came from."""

    outcome: Outcome
    item: Finding
    search: int  # the outcome's position among all
    covered_throughout: bool

    @cached_property
    def candidate(self) -> Candidate:
        item, subject = self.item, self.outcome.subject
        return Candidate(
            theme=self.theme,
            search=self.search,
            offence=subject.group,
            place=item.place,
            harm=subject.harm,
            count=item.count,
            usual=item.usual,
            p=item.p,
            years_ago=item.years_ago,
            pooled=self.outcome.pooled,
            covered_throughout=self.covered_throughout,
            actionable=_is_actionable(item),
        )

    @property
    def theme(self) -> Theme:
        item = self.item
        if item.kind in ("trend", "step"):
            return "rise" if item.status == "rise" else "fall"
        if item.kind == "forecast" and (item.place or item.status == "tested"):
            return "area forecast" if item.place else "other"
        return next((theme for theme in LOOKS if theme == item.kind), "other")


@dataclass(frozen=True)
class Pin:
    number: int
    entry: Entry
    shape: shapely.Geometry


def _is_actionable(item: Finding) -> bool:
    if item.kind == "zone":
        return item.status == "rhythm" or item.pattern == "own shift"
    return item.status != "slight"


@dataclass(frozen=True, kw_only=True)
class Gathered:
    subjects: Sequence[Subject]
    outcomes: Sequence[Outcome]
    placed: IncidentRows
    lapsed: Collection[str]  # the areas whose records do not cover the whole span
    data_notes: list[str]

    @cached_property
    def entries(self) -> list[Entry]:
        return [
            Entry(outcome, item, at, item.place not in self.lapsed)
            for at, outcome in enumerate(self.outcomes)
            for item in outcome.items
        ]

    @cached_property
    def verdict(self) -> Assessment:
        searches = sum(outcome.part is not None and outcome.section.searches for outcome in self.outcomes)
        return assessment([entry.candidate for entry in self.entries], searches)

    @cached_property
    def standing(self) -> list[Entry]:
        return [entry for entry, stands in zip(self.entries, self.verdict.stands) if stands]

    def standing_of(self, outcome: Outcome) -> list[Entry]:
        return [entry for entry in self.standing if entry.outcome is outcome]

    @cached_property
    def page_one(self) -> list[Entry]:
        """By theme, as they are numbered."""
        return sorted(
            (self.entries[at] for at in self.verdict.page_one), key=lambda entry: list(LOOKS).index(entry.theme)
        )

    def shape_of(self, entry: Entry) -> shapely.Geometry | None:
        """An area that is only a key in the records is drawn round its incidents."""
        placed, item = self.placed, entry.item
        if item.shape is not None or not placed.has_areas or placed.table_xy is None:
            return item.shape
        if item.place not in placed.areas.given_names:
            return None
        return self._outlines.get(placed.areas.given_names.index(item.place))

    @cached_property
    def _outlines(self) -> dict[int, shapely.Geometry]:
        return outlines(self.placed.xy, self.placed.area)

    @cached_property
    def pins(self) -> list[Pin]:
        """The findings of page one that have a place on the map."""
        pins = (Pin(number, entry, self.shape_of(entry)) for number, entry in enumerate(self.page_one, 1))
        return [pin for pin in pins if pin.shape is not None]

    def speaks(self, outcome: Outcome) -> bool:
        """Whether it has anything to say. Otherwise it takes one line in the appendix."""
        return bool(self.standing_of(outcome))


def at_places(names: Sequence[str], most: int) -> str:
    """`in Loop, Uptown and 3 more`."""
    return at_place(listed(names, most, "; " if "," in "".join(names) else ", "))


def table(gathered: Gathered) -> Layer:
    entries = gathered.standing
    items = [entry.item for entry in entries]
    number = {entry: at for at, entry in enumerate(gathered.page_one, 1)}
    columns: Columns = {
        "tool": ("Tool", [entry.outcome.part and entry.outcome.part.tool for entry in entries]),
        "offence": ("Offence", [entry.outcome.subject.group or None for entry in entries]),
        "place": ("Place", [item.place or None for item in items]),
        "sentence": ("Finding", [item.sentence for item in items]),
        "advice": ("What it implies", [item.advice or None for item in items]),
        "kind": ("Kind", [entry.theme if entry.theme in TESTED else entry.item.kind for entry in entries]),
        "page_one": ("Number on page one", whole(np.array([number.get(entry, np.nan) for entry in entries], float))),
        "count": ("Incidents, seen or forecast", np.array([item.count for item in items], float)),
        "usual": ("What that is set against", np.array([item.usual for item in items], float)),
        "lower": ("Forecast: lower 95% limit", np.array([item.lower for item in items], float)),
        "upper": ("Forecast: upper 95% limit", np.array([item.upper for item in items], float)),
        "q": ("p-value, adjusted within its method and offence", np.array([item.p for item in items], float)),
    }
    return Layer("Findings", columns)


def bundle(gathered: Gathered) -> Bundle:
    pins = {"page_one": _numbered(gathered.pins)} if gathered.pins else {}
    groups = {"Page one": pins | {"findings": table(gathered)}}
    for outcome in gathered.outcomes:
        if outcome.part and gathered.speaks(outcome) and not outcome.city_only:
            layer = outcome.part.layer()
            title = f"{outcome.subject.name}: {layer.title}" if outcome.subject.group else layer.title
            groups[outcome.heading] = {_table_name(gathered, outcome): replace(layer, title=title)}
    return Bundle(groups, city_layers(gathered.placed), on_page=("page_one",))


def _table_name(gathered: Gathered, outcome: Outcome) -> str:
    """Such as `trends_burglary`. An offence whose name gives no such words of its own goes by its number."""
    if not outcome.subject.group:
        return outcome.section.table
    words = ["_".join(re.findall(r"[a-z]+", subject.group.lower()))[:40] for subject in gathered.subjects]
    at = gathered.subjects.index(outcome.subject)
    return f"{outcome.section.table}_{words[at] if words[at] and words.count(words[at]) == 1 else at + 1}"


def _numbered(pins: list[Pin]) -> Layer:
    columns = {
        "number": ("Number on the map", [f"{PREFIX}{pin.number}" for pin in pins]),
        "kind": ("Kind", [LOOKS[pin.entry.theme].legend for pin in pins]),
        "offence": ("Offence", [pin.entry.outcome.subject.name for pin in pins]),
        "name": ("Place", [pin.entry.item.place for pin in pins]),
        "sentence": ("Finding", [pin.entry.item.sentence for pin in pins]),
    }
    looks = {look.legend: (look.legend, look.colour) for look in LOOKS.values() if look.legend in columns["kind"][1]}
    style = replace(categories("kind", "Page one", looks).sized(3, 3), label="number")
    points = shapely.point_on_surface(np.array([pin.shape for pin in pins], object))
    return Layer("The findings of page one", columns, points, style, dimension=0)
