"""Page one. It names no test and no method."""

import re

import numpy as np
import shapely

from .....ui.charts import Map, Pins, Shapes
from .....ui.findings import Finding, Findings, Table
from .....ui.styles import Class, Style
from .....ui.words import NO_VALUE
from ....areas.shared.report import about, rounded_range
from ....core.errors import listed
from ....core.methods.briefing.assessment import Theme
from ....core.space.naming import at_place
from ..layers import BOTH_WAYS, LOOKS, PREFIX, Entry, Gathered, Look, Subject, at_places

_ZONE_LETTER = re.compile(r" \(Zone [A-Z]\)")  # each offence letters its own zones, and this map shows no letters


def page_one(gathered: Gathered) -> Findings:
    lines = [("", _lead(gathered))]
    last_advice = ""
    for at, entry in enumerate(gathered.page_one, 1):
        advice = "The same advice applies." if last_advice and entry.item.advice == last_advice else entry.item.advice
        last_advice = entry.item.advice
        said = [
            f"{PREFIX}{at} {entry.outcome.subject.name}.",
            _ZONE_LETTER.sub("", entry.item.sentence),
            _also_there(gathered, entry),
            advice,
        ]
        lines.append((LOOKS[entry.theme].topic, " ".join(filter(None, said))))
    lines += [("Bear in mind", caution) for caution in _cautions(gathered)]
    return Findings(
        [line for _, line in lines],
        _map(gathered),
        _next_year(gathered),
        topics=[topic for topic, _ in lines],
        figures=[],
    )


def _also_there(gathered: Gathered, entry: Entry) -> str:
    """The other offences that went the same way at the same place."""
    others = [
        other.outcome.subject.noun
        for other in gathered.standing
        if other.outcome.subject.group
        and (other.theme, other.item.place) == (entry.theme, entry.item.place)
        and other not in gathered.page_one
    ]
    if entry.theme not in ("rise", "fall") or not others:
        return ""
    return f"The place shows a {entry.theme} in {listed(others)} too."


def _cautions(gathered: Gathered) -> list[str]:
    places = list(dict.fromkeys(entry.item.place for entry in gathered.standing if entry.candidate.records_in_doubt))
    if not places:
        return []
    return [
        f"The counts changed sharply {at_places(places, 3)}, but probably because the records did. Check "
        "them before acting on that."
    ]


def _lead(gathered: Gathered) -> str:
    def first(theme: Theme) -> Entry | None:
        return next((entry for entry in gathered.page_one if entry.theme == theme), None)

    def what(entry: Entry) -> str:
        return f"{entry.outcome.subject.noun} {at_place(entry.item.place)}"

    rise, fall = first("rise"), first("fall")
    said = [f"Look first at {what(rise)}, which is running well above the city's trend."] if rise else []
    said += [f"The best news is {what(fall)}, which is running well below the city's trend."] if fall else []
    if said:
        return " ".join(said)
    if any(entry.theme in ("rise", "fall") for entry in gathered.standing):
        return "No place has risen or fallen against the city in a way that next year's plan must allow for."
    if not any(outcome.name == "trends" and outcome.part for outcome in gathered.outcomes):
        return "This assessment does not say whether any place has risen or fallen against the city."
    if len(gathered.placed.recorded()) and gathered.placed.recorded().days.sum() < 2 * 365:
        return "The records cover less than two years, which is too short to show which places are rising or falling."
    return "No place has clearly risen or fallen against the rest of the city."


def _next_year(gathered: Gathered) -> list[Table]:
    """A row for each offence that has a forecast."""

    def forecast(subject: Subject, status: str) -> Finding | None:
        items = (entry.item for entry in gathered.standing if entry.outcome.subject == subject)
        return next(
            (item for item in items if item.kind == "forecast" and not item.place and item.status == status), None
        )

    coming = {subject: item for subject in gathered.subjects if (item := forecast(subject, ""))}
    if not coming:
        return []
    tested = [forecast(subject, "tested") for subject in coming]
    columns = {
        "Offence": [subject.name for subject in coming],
        "Forecast a year ago": [item.count if item else np.nan for item in tested],
        "Last 12 months": [item.usual for item in coming.values()],
        "Next 12 months": [item.count for item in coming.values()],
        "Low end": [rounded_range(item.lower, item.upper)[0] for item in coming.values()],
        "High end": [rounded_range(item.lower, item.upper)[1] for item in coming.values()],
    }
    if not any(tested):
        del columns["Forecast a year ago"]
    caption = [
        f"The next 12 months are {next(iter(coming.values())).when}. Each count will probably lie between its low and "
        "high end. Incidents with no usable location or area are left out."
    ]
    if gathered.lapsed:
        caption.append("Areas with a gap in their records may be left out.")
    for subject, item in zip(coming, tested):
        if item and not item.lower <= item.usual <= item.upper:
            side = "above" if item.usual > item.upper else "below"
            caption.append(f"{subject.name} came out {side} the range that was forecast a year ago.")
    formats = dict.fromkeys(("Forecast a year ago", "Next 12 months"), _about)
    return [Table("", columns, " ".join(caption), formats)]


def _about(forecast: float) -> str:
    return NO_VALUE if np.isnan(forecast) else about(forecast)


def _map(gathered: Gathered) -> list[Map]:
    grounds, pins = {}, []
    for look in dict.fromkeys(LOOKS.values()):
        if own := [pin for pin in gathered.pins if LOOKS[pin.entry.theme] == look]:
            shapes = np.array([pin.shape for pin in own], object)
            grounds[look] = np.array(list(dict.fromkeys(shapes)), object)
            names, numbers = [pin.entry.item.place for pin in own], [pin.number for pin in own]
            pins.append(Pins(shapes, names, colour=look.colour, prefix=PREFIX, ranks=numbers))
    layers = []
    for look, shapes in _with_both_ways(grounds).items():
        style = Style("all", "", (Class(look.legend, look.colour, lower=0, upper=0, size=0.6),), opacity=0.45)
        layers.append(Shapes(shapes, {"all": np.zeros(len(shapes))}, style))
    areas = gathered.placed.known_areas
    return [Map("", layers, in_metres=not (areas and areas.has_shapes) or areas.in_metres, pins=pins)] if layers else []


def _with_both_ways(grounds: dict[Look, np.ndarray]) -> dict[Look, np.ndarray]:
    """Ground where one offence rose and another fell is drawn once, in a colour that the legend has."""
    rise, fall = LOOKS["rise"], LOOKS["fall"]
    if rise not in grounds or fall not in grounds:
        return grounds
    risen, fallen = (shapely.union_all(shapely.make_valid(grounds[look])) for look in (rise, fall))
    apart = {rise: risen - fallen, fall: fallen - risen, BOTH_WAYS: risen & fallen}
    if not apart[BOTH_WAYS].area:
        return grounds
    pieces = {look: shapely.get_parts(ground) for look, ground in apart.items()}
    polygons = {look: parts[shapely.area(parts) > 0] for look, parts in pieces.items()}
    others = {look: shapes for look, shapes in grounds.items() if look not in apart}
    return {look: shapes for look, shapes in polygons.items() if len(shapes)} | others
