"""The pages of `seriesbulletin`: one for patrol, then the incidents that may belong, and the likely home zones."""

from dataclasses import replace

import numpy as np
import shapely

from .....ui.charts import Map, Shapes
from .....ui.findings import Excerpt, Finding, Findings, Table
from .....ui.styles import Class, Style
from .....ui.words import count, percent
from ....core.house_style import distance, ground
from ....core.methods.cases.series_bulletin import CHANCES, Bulletin, searched_radius
from ....core.methods.trips.rough_origins import RoughOrigins
from ....core.space.naming import at_place
from ....layers.cases import CaseList
from ....trips.likely_origins.report import CAUTION as HOME_CAUTION
from ....trips.likely_origins.report.rough import home_map, how_rough
from .. import layers
from ..layers import Series
from . import sentences

_CASES_ON_PAGE_ONE, _SIMILAR_ON_PAGE_ONE, _SIMILAR_LISTED = 12, 3, 10


def headline(series: Series, found: Bulletin) -> dict[str, float]:
    most = CHANCES[-1]
    days = found.tempo.wait(most) if found.has_tempo else np.nan
    return {"COUNT": len(series.cases), "RADIUS": found.scatter.radius(most), "DAYS": days}


def page(series: Series, found: Bulletin) -> Findings:
    lead, cases = sentences.lead(series, found), series.cases
    topics = {
        "": [lead],
        "Note": [series.note] if series.note else [],
        "If there is a next case": sentences.next_case(series, found),
        "Hours and days": [*sentences.hours(series, found), *sentences.days(found)],
        "What they share": sentences.in_common(series, found),
        "Others that may belong": _leading_similar(series, found),
        "Bear in mind": [sentences.CAUTION],
    }
    lines = [(topic, line) for topic, said in topics.items() for line in said]
    city, table = _map(series, found), cases.table("", most_rows=_CASES_ON_PAGE_ONE)
    item = Finding(
        kind="chain",
        sentence=lead,
        advice=" ".join(topics["If there is a next case"]),
        offence=sentences.offence(series),
        place=sentences.place(series),
        shape=found.scatter.zone(CHANCES[-1]),
        count=len(cases),
        incidents=cases.incidents.ids,
    )
    return Findings(
        [line for _, line in lines],
        [city, replace(cases.timeline(""), flat=True)],
        [table],
        numbers=_numbers(found),
        topics=[topic for topic, _ in lines],
        items=[item],
        excerpt=Excerpt(sentences=[lead, item.advice, sentences.CAUTION], charts=[city], tables=[table]),
        figures=[],
    )


def _numbers(found: Bulletin) -> dict[str, object]:
    return {
        "chances": CHANCES,
        "zone_radii_metres": [found.scatter.radius(chance) for chance in CHANCES],
        "span_last_days": [str(found.tempo.last_day(chance)) for chance in CHANCES if found.has_tempo],
        "gaps_days": found.tempo.gaps,
        "compared_with": found.compared,
    }


def _similar_list(series: Series, found: Bulletin, most: int) -> CaseList:
    return CaseList.of(series.others, np.array([one.row for one in found.similar[:most]], int), series.other_offences)


def _similar_table(series: Series, found: Bulletin, most: int) -> Table:
    """Of a sensitive offence, each may be a lone incident at a home. So it has no block, and is on no map."""
    reasons = [layers.why(one) for one in found.similar[:most]]
    caption = "The likeliest is first. Most such incidents are unrelated, so read each report before you add it."
    table = _similar_list(series, found, most).table("", caption, Why=reasons)
    columns = {**table.columns, "No.": [f"S{rank}" for rank in range(1, len(reasons) + 1)]}
    if sentences.offence(series):
        del columns["Offence"]
    if series.sensitive:
        return replace(table, columns={name: cells for name, cells in columns.items() if name != "Block"}, places=None)
    return replace(table, columns=columns)


def _leading_similar(series: Series, found: Bulletin) -> list[str]:
    if not found.similar:
        return ["No other incident of the kind is near enough in place and time."]
    columns = _similar_table(series, found, _SIMILAR_ON_PAGE_ONE).columns
    facts = zip(*(columns[heading] for heading in ("Id", "Date", "Time", "Block") if heading in columns))
    return [f"{rank} {', '.join(filter(None, told))}." for rank, told in zip(columns["No."], facts)]


def _map(series: Series, found: Bulletin) -> Map:
    cases = series.cases
    pins = [replace(cases.pins(), close_up=True)]
    drawn = [layers.zones(found).drawn(), cases.dots()]
    if found.similar and not series.sensitive:
        similar = _similar_list(series, found, _SIMILAR_ON_PAGE_ONE).pins(layers.SIMILAR_COLOUR)
        pins.append(replace(similar, prefix="S", close_up=True))
        style = Style("all", "", (Class("May belong", layers.SIMILAR_COLOUR, lower=0, upper=0),))
        drawn.append(Shapes(similar.shapes, {"all": np.zeros(len(similar.shapes))}, style))
    # A case, or one that may belong, can lie outside the zone, and must still be in view.
    pinned = np.concatenate([each.shapes for each in pins])
    focus = shapely.union_all([found.scatter.zone(CHANCES[-1]), *shapely.buffer(pinned, 1)])
    return Map("", drawn, pins=pins, focus=focus, caption=cases.blur_caption)


def further_pages(series: Series, found: Bulletin, origins: RoughOrigins | None) -> dict[str, Findings]:
    pages = {} if origins is None else {"Likely home zones": _home_zones(series, origins)}
    if len(series.cases) > _CASES_ON_PAGE_ONE:
        pages["All the cases"] = Findings([], tables=[series.cases.table("", most_rows=len(series.cases))])
    if found.similar:
        pages["Other incidents that may belong"] = Findings([], tables=[_similar_table(series, found, _SIMILAR_LISTED)])
    return pages | {"How this was worked out": Findings([], notes=_notes(found))}


def _home_zones(series: Series, origins: RoughOrigins) -> Findings:
    # Named over a few squares, so that the name is of a neighbourhood and not of a block.
    likeliest = origins.squares[origins.order[0]]
    place = series.others.gazetteer.name(likeliest.buffer(likeliest.length / 3))
    half, most = (origins.region(chance).area / 1e6 for chance in CHANCES)
    first = (
        f"If one person did these, a search for the home should start {at_place(place)}. {percent(CHANCES[0])} of the "
        f"chance lies in {ground(half)} around there, and {percent(CHANCES[1])} in {ground(most)}."
    )
    return Findings([first, how_rough(origins), HOME_CAUTION], [home_map(origins, place)])


def _notes(found: Bulletin) -> list[str]:
    return [
        "The zones take the cases as scattered at random round one centre. They allow for how little a few cases say "
        "of that centre and of their spread. They know nothing of streets, water or targets.",
        "The span of days takes the cases as coming at random, at a steady pace that is not known exactly. It is the "
        "wait for a next case if there is one. It says nothing of whether there will be.",
        f"The cases were compared with {count(found.compared, 'other incident')} from a year before them to a year "
        f"after. Those within {distance(round(searched_radius(found.scatter), -1))} of the middle were ranked "
        "by how much more their place, hour, date and matched fields resemble the series than they do the rest.",
        "Cases that were picked for being alike will look unusually alike. Those of an alert or a chain were picked "
        "for lying close together, so their zones and span may be too tight.",
        "The chances were tested mainly on series that were planted among real incidents.",
    ]
