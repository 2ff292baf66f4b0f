"""Page one, for the city or for one area. It names no test and no method."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from .....ui.charts import Map, Shapes
from .....ui.findings import Finding, Findings
from .....ui.styles import Class, Style
from .....ui.words import count, number
from ....change.alerts.layers import plural
from ....change.compstat.layers import NamedSheet
from ....change.compstat.report import words
from ....change.compstat.report.tables import offence_table
from ....change.shared.report import about
from ....core.errors import known, listed
from ....core.methods.briefing.briefing import Agenda
from ....core.methods.change.compstat import CITY, TOTAL, Movement
from ....core.methods.change.sheet_window import YEAR_TO_DATE
from ....core.space.naming import at_place
from ....core.time.periods import coarser
from ..layers import Gathered
from .homicides import homicides
from .tiles import tiles

_HOT_PLACES, _ENDED_ALERTS = 3, 2
_OWN_LINES = 4  # more homicides run on in one paragraph


def page_one(gathered: Gathered, area: int | None = None, frame: Any = None) -> Findings:
    """`frame` is the ground that an area's map shows."""
    agenda, named = gathered.agenda(area), gathered.named
    hot_places = [] if area is None else gathered.hot_places.within(area)[:_HOT_PLACES]
    if area is None and named and named.sheet.inside_areas and known(named.areas).has_shapes:
        frame = shapely.union_all(known(named.areas).shapes)
    killings = homicides(gathered, agenda.row)
    topics = {
        "": [_lead(gathered, agenda)],
        "Up and down": _movements(named, agenda) if named else [],
        f"Homicides this {cadence(gathered)}": killings if len(killings) <= _OWN_LINES else [" ".join(killings)],
        "Alerts": _alerts(gathered, agenda, area),
        "Where to patrol": _patrol(gathered, agenda, area),
        "Hot places": [
            f"{gathered.hot_places.number(at)} {gathered.hot_places.items[at].sentence}" for at in hot_places
        ],
        "Bear in mind": _cautions(gathered, agenda),
    }
    lines = [(topic, line) for topic, said in topics.items() for line in said]
    return Findings(
        [line for _, line in lines],
        _map(gathered, area, hot_places, frame) if area is None or frame is not None else [],
        [offence_table(named, agenda.row)] if named and len(named.names.kinds) > 1 else [],
        topics=[topic for topic, _ in lines],
        figures=tiles(named, agenda.row) if named else [],
    )


def cadence(gathered: Gathered) -> str:
    """How often these data can have news."""
    unit = gathered.named.sheet.ledger.recorded.unit if gathered.named else "week"
    return unit if coarser(unit, "week") else "week"


def _lead(gathered: Gathered, agenda: Agenda) -> str:
    named = gathered.named
    if named and agenda.leading_movement:
        return words.sentence(named, agenda.leading_movement, agenda.row)
    if agenda.leading_alert is not None:
        alert = gathered.alerts.items[agenda.leading_alert]
        return f"{alert.status.capitalize()} alert. {alert.sentence}"
    if named:
        return _plain_figure(named, agenda.row)
    return next(iter(gathered.parts.values())).excerpt.sentences[0]


def _plain_figure(named: NamedSheet, row: int) -> str:
    window = (named.sheet.headline if row == CITY else named.sheet).main
    now, earlier = window.count[row, TOTAL], window.against[row, TOTAL]
    if np.isnan(now):
        return f"The records of {words.period(window)} are not complete here, so there is no figure."
    where = " in the areas" if row == CITY and named.sheet.inside_areas else ""
    what = count(now, named.incidents.noun) if now == 1 else f"{number(now)} {words.counted(named)}"
    told = f"{what}{where} in {words.period(window)}"
    if np.isnan(earlier):
        return f"{told}, with nothing earlier to compare."
    return f"Nothing is clearly up: {told}, against {number(earlier)} {words.earlier_period(window)}."


def _movements(named: NamedSheet, agenda: Agenda) -> list[str]:
    def in_full(movements: Sequence[Movement]) -> list[str]:
        return [words.sentence(named, each, agenda.row) for each in movements if each != agenda.leading_movement]

    def in_brief(movements: Sequence[Movement]) -> str:
        return "; ".join(_in_brief(named, each, agenda.row) for each in movements)

    lines = in_full(agenda.rises)
    if agenda.other_priority_rises:
        lines.append(f"{'Also up' if lines else 'Up'}: {in_brief(agenda.other_priority_rises)}.")
    if agenda.untold_rises:
        lines.append(f"The figures show {count(agenda.untold_rises, 'lesser rise')}.")
    if agenda.to_watch:
        lines.append(f"Worth watching, though it may be chance: {in_brief(agenda.to_watch)}.")
    return lines + in_full(agenda.falls)


def _in_brief(named: NamedSheet, movement: Movement, within: int) -> str:
    """`robbery in Austin (14 in the last 7 days, usually 5.2)`."""
    what = words.mid_sentence(words.subject(named, movement))
    where = "" if movement.row == within else f" {at_place(named.places[movement.row])}"
    if movement.window.name == YEAR_TO_DATE or np.isnan(movement.usual):
        return f"{what}{where} ({words.figures(movement)})"
    return (
        f"{what}{where} ({number(movement.count)} in {words.period(movement.window)}, usually {about(movement.usual)})"
    )


def _alerts(gathered: Gathered, agenda: Agenda, area: int | None) -> list[str]:
    if "alerts" not in gathered.parts:
        return ["Alerts could not be checked. The appendix says why."] if "alerts" in gathered.left_out else []
    lines = []
    for at in agenda.alerts:
        alert = gathered.alerts.items[at]
        news = "It is the alert at the top of this page." if at == agenda.leading_alert else alert.sentence
        status = "New" if alert.status == "new" else "Still going"
        lines.append(f"{gathered.alerts.number(at)} {status}. {news} {alert.advice}".strip())
    if agenda.more_alerts:
        lines.append(f"{count(agenda.more_alerts, 'lesser alert')} on the next pages.")
    part = gathered.parts["alerts"]
    if area is None and (withheld := part.result.found.withheld):
        lines.append(f"Not shown: {count(withheld, 'cluster')} that could point to one household.")
    if not lines:
        # With the newest rows not yet on the map, "none" would claim too much.
        lines.append("The newest days could not be checked." if part.opening else "No alerts.")
    ended = [_what_and_where(gathered.ended_alerts.items[at]) for at in gathered.ended_alerts.within(area)]
    if ended:
        lines.append(f"No longer an alert since last {cadence(gathered)}: {listed(ended, _ENDED_ALERTS, '; ')}.")
    return lines


def _what_and_where(alert: Finding) -> str:
    """`alerts` gives no alert whose offence may not be named beside its place."""
    return f"{plural(alert.offence) if alert.offence else 'incidents'} {at_place(alert.place)}"


def _patrol(gathered: Gathered, agenda: Agenda, area: int | None) -> list[str]:
    if "patrol plan" not in gathered.parts:
        return []
    patrol = gathered.patrol
    places = [patrol.items[at] for at in patrol.within(area)]
    if not places:
        return ["No place of the city's patrol plan lies here."]
    new = sum(place.status == "new" for place in places)
    size = count(len(places), "place") + ("" if area is None else " here") + (f", {new:,} new" if new else "")
    return [
        f"{places[0].when}. The plan has {size}.",
        *(f"{patrol.number(at)} {_place_and_hours(patrol.items[at])}" for at in agenda.places),
    ]


def _place_and_hours(place: Finding) -> str:
    name = place.place[0].upper() + place.place[1:] + (" (new)" if place.status == "new" else "")
    return f"{name}: {place.hours}." if place.hours else f"{name}."


def _cautions(gathered: Gathered, agenda: Agenda) -> list[str]:
    """Each only where it applies."""
    lines = list(dict.fromkeys(part.opening for part in gathered.parts.values() if part.opening))
    if named := gathered.named:
        sheet = named.sheet.headline
        if sheet.looks_lower and sheet.ledger.shortfall:
            lines.append("The last days are unusually low. Late reports may yet raise them.")
        lines += words.gaps_in_the_figures(named) if agenda.row == CITY else []
        if sheet.main.comparison and sheet.main.comparison.drastic and not named.names.filtered:
            lines.append("A change this large often means missing records. Check the data.")
    alerts = gathered.parts.get("alerts")
    if alerts and agenda.row == CITY and alerts.result.found.new_ground:
        lines.append("Some ground has only just joined the records, and raises no alert yet. The alerts say where.")
    plan = gathered.parts.get("patrol plan")
    if plan and agenda.places and not plan.result.found.beats_chance:
        lines.append("With so few incidents, the patrol plan may do no better than chance.")
    return lines


def _map(gathered: Gathered, area: int | None, hot_places: list[int], frame: Any) -> list[Map]:
    """An area's map has only the alerts and places that its page counts."""
    if gathered.placed is None:
        return []
    layers = []
    for found, opacity in ((gathered.patrol, 0.7), (gathered.alerts, 0.4)):
        if len(shapes := found.shapes(found.within(area))):
            look = Class(found.look.legend, found.look.colour, lower=0, upper=0, size=0.6)
            layers.append(Shapes(shapes, {"all": np.zeros(len(shapes))}, Style("all", "", (look,), opacity=opacity)))
    pins = [replace(each, legend="") for each in gathered.pins(gathered.agenda(area))]  # the layers have legends
    by_incidents = frame is not None and not known(gathered.areas).has_shapes
    caption = "The line is drawn around the area's incidents. It is not its border." if by_incidents else ""
    return [Map("", layers, pins=[*pins, *gathered.hot_places.pins(hot_places)], frame=frame, caption=caption)]
