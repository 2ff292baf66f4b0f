"""The findings of `hotplaces`."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ....ui.charts import Map, Pins, Surface, close_ups
from ....ui.findings import Excerpt, Finding, Findings, Table
from ....ui.words import count, percent
from ...core.errors import listed
from ...core.house_style import distance, ground, long_distance
from ...core.methods.hotspots.hot_places import Density, HotPlaces
from ...core.methods.hotspots.place_status import Status
from ...core.space.naming import at_place
from ...stica.shared.layers import shown_density_style
from ..shared.report import drawn_where, usual_count
from . import layers
from .layers import Words

_NAMED = 3
_IN_A_DOCUMENT = 10
_FEWEST_STEPS, _MOST_STEPS = 3, 26  # of a place's small chart of its past
_RISES: dict[Status, str] = {"new": "New", "chronic, now worse": "Chronic, and now worse"}
_ADVICE: dict[Status | None, str] = {
    "chronic": "It is a lasting problem, which needs more than a patrol.",
    "chronic, now worse": "Find out what has changed there.",
    "new": "Look for a series, or for a new cause.",
}
_DEFAULT_POINT = "lie on one point, which may be a police station or where unknown addresses are put"
_WILL_FALL = "The places were picked for being high, so most will have fewer incidents next time, whatever is done."


def findings(found: HotPlaces, said: Words, density: Density) -> Findings:
    span, surface = found.spans.recent.span, layers.density(found, density)
    numbers = {
        "incidents": found.total,
        "first_day": found.spans.recent.starts[0],
        "last_day": found.spans.recent.stops[-1] - np.timedelta64(1, "D"),
        "km" if found.on_streets else "km2": found.sizes.sum(),
        "bandwidth": density.bandwidth,
    }
    caption = f"The shading is the density of those days, with each incident spread over {distance(density.bandwidth)}."
    style = shown_density_style(surface.bands, "harm" if found.weighed else "incidents")
    in_house_units = replace(surface.drawn(0), style=style)
    shading = Map(surface.title, [_middle(in_house_units)], caption=caption)
    if not len(found):
        which = "place that may be listed" if found.households_passed_over else "place"
        sentence = f"No {which} had more than one of the {count(found.total, said.noun)} of {span}. Try more DAYS."
        excerpt = Excerpt(sentences=[f"No {which} had more than one incident in {span}."])
        maps = [shading] if found.total and not found.households_passed_over else []
        return Findings([sentence], maps, numbers=numbers, excerpt=excerpt)
    every = np.arange(len(found))
    city = _map(found, said, every, shading)
    excerpt = _excerpt(found, said, shading)
    return Findings(
        sentences=_sentences(found, said),
        charts=[city, *close_ups(replace(city, layers=city.layers[1:]), "The first places, close up")],
        tables=[_counts_table(found, said), *_details_table(found, said)],
        notes=_notes(found),
        numbers=numbers,
        items=[_item(found, said, place) for place in found.firm.tolist()],
        excerpt=excerpt,
    )


def _map(found: HotPlaces, said: Words, which: np.ndarray, shading: Map) -> Map:
    return replace(
        shading,
        title=f"Hot places, {found.spans.recent.span}",
        layers=[*shading.layers, drawn_where(layers.places(found, said), which, trim_legend=True)],
        pins=[Pins(found.shapes[which], list(said.names[which]), legend="Rank")],
    )


def _middle(surface: Surface) -> Surface:
    """Without the far strays, which would shrink the town to a speck."""

    def kept(mass: np.ndarray) -> slice:
        first, last = np.searchsorted(np.cumsum(mass), mass.sum() * np.array([0.005, 0.995])).tolist()
        margin = (last - first) // 5 + 10
        return slice(max(first - margin, 0), last + margin)

    rows = kept(surface.values.sum(axis=1, dtype=float))
    columns = kept(surface.values.sum(axis=0, dtype=float))
    west = surface.west + columns.start * surface.cell_size
    north = surface.north - rows.start * surface.cell_size
    return replace(surface, values=surface.values[rows, columns], west=west, north=north)


def _against_usual(found: HotPlaces, place: int) -> str:
    usual = found.usual[place]
    return "" if np.isnan(usual) else f", against its usual {usual_count(usual)}"


def _held(found: HotPlaces, said: Words, which: np.ndarray, incidents: str) -> str:
    size, share, first = found.sizes[which].sum(), found.shares[which].sum(), which[0]
    extent = f"{long_distance(size)} of street" if found.on_streets else ground(size)
    harm = f", and {percent(found.harm_share)} of their harm" if found.weighed and len(which) == len(found) else ""
    return (
        f"{count(len(which), 'place')}, {extent} in all, held {percent(share, int(share < 0.1))} of the {incidents} of "
        f"{found.spans.recent.span}{harm}. {'The first' if len(which) > 1 else 'It'} is {said.names[first]}, with "
        f"{found.counts[first]:,}{_against_usual(found, first)}."
    )


def _rises(found: HotPlaces, said: Words, which: np.ndarray) -> list[str]:
    """The places are numbered by their order in `which`."""
    sentences = []
    for status, opening in _RISES.items():
        risen = [
            f"({rank}) {said.names[place]}, with {found.counts[place]:,}"
            for rank, place in enumerate(which, 1)
            if found.status[place] == status
        ]
        more = [f"and {len(risen) - _NAMED} more"] if len(risen) > _NAMED else []
        sentences += [f"{opening}: {'; '.join(risen[:_NAMED] + more)}."] if risen else []
    return sentences


def _doubts(found: HotPlaces, which: np.ndarray) -> list[str]:
    ranks = 1 + np.flatnonzero(found.doubtful[which])
    if len(ranks) > 1:
        return [f"Check places {listed(ranks, len(ranks))} before acting: at each, most incidents {_DEFAULT_POINT}."]
    return [f"Check place {rank} before acting: most of its incidents {_DEFAULT_POINT}." for rank in ranks]


def _some_of(size: int, places: int) -> str:
    if size < places:
        return f"{size} of the {places} places"
    return f"All {places} places" if places > 1 else "The one place"


def _sentences(found: HotPlaces, said: Words) -> list[str]:
    every = np.arange(len(found))
    sentences = [_held(found, said, every, count(found.total, said.noun)), *_rises(found, said, every)]
    if chronic := found.status.count("chronic"):
        verb, has = ("is", "it was") if chronic == 1 else ("are", "they were")
        sentences.append(f"{_some_of(chronic, len(found))} {verb} chronic: {has} hot before too, with no clear rise.")
    if chance := len(found) - len(found.firm):
        was, its = ("It was", "its count is") if chance == 1 else ("They were", "their counts are")
        warning = (
            f"{_some_of(chance, len(found))} listed may well be chance. {was} not clearly hot before, and {its} no "
            "higher than chance could give somewhere in the city."
        )
        if found.mostly_chance:
            sentences.insert(0, f"{warning} A longer span (DAYS) gives a firmer list.")
        else:
            sentences.append(warning)
    return sentences + _doubts(found, every)


def _item(found: HotPlaces, said: Words, place: int) -> Finding:
    name, status, span = said.names[place], found.status[place], found.spans.recent.span
    kind = {None: "hot place", "chronic, now worse": "chronic hot place, now worse,"}.get(status, f"{status} hot place")
    incidents = count(found.counts[place], "incident")
    during = "from" if len(found.spans.recent) > 1 else "in"
    doubt = f"Check it before acting: most of its incidents {_DEFAULT_POINT}."
    return Finding(
        kind="hot place",
        sentence=f"A {kind} {at_place(name)} had {incidents} {during} {span}{_against_usual(found, place)}.",
        advice=doubt if found.doubtful[place] else _ADVICE.get(status, ""),
        place=name,
        shape=found.shapes[place],
        when=span,
        hours=found.times[place].words,
        count=int(found.counts[place]),
        usual=float(found.usual[place]),
        p=float(found.verdicts.p[place]) if status in _RISES else np.nan,
        status=status or "",
    )


def _excerpt(found: HotPlaces, said: Words, shading: Map) -> Excerpt:
    """Without the places that may be chance."""
    firm, evidence = found.firm[:_IN_A_DOCUMENT], " ".join(_notes(found)[:3])
    if not len(firm):
        sentence = f"No place stood out from chance in {found.spans.recent.span}, so none is listed."
        return Excerpt(sentences=[sentence], evidence=evidence)
    sentences = [_held(found, said, firm, "incidents")]
    if None not in found.status:
        sentences.append(" ".join(_rises(found, said, firm)) or "None has clearly risen against its own past.")
    caveat = (
        " ".join(_doubts(found, firm)) or "A place that is picked for being high is often quieter next time anyway."
    )
    columns = {"No.": np.arange(1, len(firm) + 1), "Place": said.names[firm], "Incidents": found.counts[firm]}
    if len(found.spans.past):
        columns["Usual"] = found.usual[firm]
    details = {
        "Status": np.array(found.status, object),
        "Commonest offences": said.offences,
        "Busiest hours and days": said.hours,
        "Repeat addresses": said.addresses,
    }
    columns |= {heading: cells[firm] for heading, cells in details.items() if any(cells[firm])}
    caption = "Places that may well be chance are left out." if len(found.firm) < len(found) else ""
    table = Table("The hot places", columns, caption, {"Usual": usual_count}, found.shapes[firm])
    charts = [_map(found, said, firm, shading)]
    return Excerpt(sentences=[*sentences, caveat], charts=charts, tables=[table], evidence=evidence)


def _key(found: HotPlaces, said: Words) -> dict[str, Any]:
    return {"No.": np.arange(1, len(found) + 1), "Place": list(said.names)}


def _counts_table(found: HotPlaces, said: Words) -> Table:
    columns = _key(found, said) | {"Incidents": found.counts, "Share": found.shares}
    # The harm of a place's named offences, taken from its total, would tell what the others are.
    if found.weighed and not found.sensitive.any():
        columns["Harm"] = found.harm
    caption = "With no earlier data, the status sets the last third of these days against the rest."
    if len(past := found.spans.past):
        columns["Usual"] = found.usual
        caption = f"Usual is the place's average for as many days in {past.span}."
    columns["Status"] = found.status
    both, recent = found.spans.both, len(found.spans.recent)
    length = recent if _FEWEST_STEPS * recent <= len(both) else max(len(both) // 12, 1)
    history = found.history(length)[:-1, -_MOST_STEPS:]
    trends = {f"Each {count(length, both.unit).removeprefix('1 ')}": history} if len(history.T) >= _FEWEST_STEPS else {}
    formats: dict[str, Any] = {"Share": partial(percent, decimals=1), "Usual": usual_count}
    return Table("The hot places", columns, caption, formats, found.shapes, trends=trends, most_rows=len(found))


def _details_table(found: HotPlaces, said: Words) -> list[Table]:
    details = {
        "Commonest offences": said.offences,
        "Busiest hours and days": said.hours,
        "Repeat addresses": said.addresses,
    }
    if not all(re.search(r"\.\d{3}\)", name) for name in said.names):  # a name may give it already
        details["Latitude, longitude"] = said.positions
    details = {heading: cells for heading, cells in details.items() if any(cells)}
    if not details:
        return []
    caption = ["A chronic place's hours and days also draw on its past."] if any(said.hours) else []
    if any(when.borrowed for when in found.times):
        caption.append("Likely hours lean on the whole city's, as the place has too few incidents.")
    if any(said.addresses):
        caption.append("An address is named from five separate incidents.")
    columns = _key(found, said) | details
    return [Table("What, when and where", columns, " ".join(caption), places=found.shapes, most_rows=len(found))]


def _notes(found: HotPlaces) -> list[str]:
    size = distance(found.patches.size)
    patches = f"pieces of street of up to {size}" if found.on_streets else f"squares of {size}"
    notes = [
        f"Places are made of the {patches} that hold most {'harm' if found.weighed else 'incidents'}, joined where "
        "they touch. These are counts, not rates, and shares are of the incidents that could be placed.",
        "A place is chronic if it was hot before too. Either it was then in the busiest twentieth of the ground with "
        "any crime, or its usual count is at least a third of its present one. For the top half of the list, a third "
        "of the middle place's count is enough. It must also hold more than an even scatter would put anywhere.",
        "A place is new, or now worse, if its share of all incidents rose by more than chance could give anywhere on "
        "the ground that was searched.",
        _WILL_FALL,
    ]
    if found.sensitive.any():
        notes.append(
            "A sensitive offence is named beside a place only if it lies at three or more points there. Offences with "
            "a single incident are not named either."
        )
    if found.households_passed_over:
        notes.append("Ground that is hot only through the sensitive offences of one or two homes is not listed.")
    return notes
