"""The findings of `hotplaces`."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ....ui.charts import Chart, Map, Pins, Surface, close_ups
from ....ui.findings import Findings, Table
from ....ui.words import count, number, percent
from ...core.methods.hotspots.hot_places import Density, HotPlaces, Status
from ...layers.results import Layer
from . import layers

_NAMED = 3
_QUIET_VERDICTS: dict[Status, str] = {
    "chronic": "hot before too, with no clear rise (chronic)",
    "may be chance": "not hot before, and may be so now by chance",
}
_FEWEST_STEPS, _MOST_STEPS = 3, 26


def findings(found: HotPlaces, places: Layer, density: Density) -> Findings:
    names, span, surface = list(places.columns["name"][1]), found.spans.recent.span, layers.density(found, density)
    numbers = {
        "incidents": found.total,
        "first_day": found.spans.recent.starts[0],
        "last_day": found.spans.recent.stops[-1] - np.timedelta64(1, "D"),
        "km" if found.on_streets else "km2": found.sizes.sum(),
        "bandwidth": density.bandwidth,
    }
    caption = f"The shading is the density of those days, with each incident spread over {density.bandwidth:,.0f} m."
    if not len(found):
        sentence = f"No place had more than one of the {count(found.total, 'incident')} of {span}. Try more DAYS."
        maps = [Map(surface.title, [_middle(surface.drawn(0))], caption=caption)] if found.total else []
        return Findings([sentence], maps, numbers=numbers, brief=[f"No place had more than one incident in {span}."])
    pinned = places.map(f"Hot places, {span}", caption, pins=[Pins(found.shapes, names, legend="Rank")])
    charts: list[Chart] = [
        replace(pinned, layers=[_middle(surface.drawn(0)), *pinned.layers]),
        *close_ups(pinned, "The first places, close up"),
    ]
    tables, brief = _tables(found, places, names), _brief(found, names)
    return Findings(_sentences(found, names), charts, tables, _notes(found), numbers, brief=brief)


def _middle(surface: Surface) -> Surface:
    """Without the far strays, which would shrink the town to a speck."""
    kept = []
    for mass in (surface.values.sum(axis=1, dtype=float), surface.values.sum(axis=0, dtype=float)):
        first, last = np.searchsorted(np.cumsum(mass), mass.sum() * np.array([0.005, 0.995])).tolist()
        margin = (last - first) // 5 + 10
        kept.append(slice(max(first - margin, 0), last + margin))
    (rows, columns), size = kept, surface.cell_size
    west, north = surface.west + columns.start * size, surface.north - rows.start * size
    return replace(surface, values=surface.values[rows, columns], west=west, north=north)


def _usual(value: float) -> str:
    return number(round(value, 0 if value >= 10 else 1), 2 if value >= 1 else 1)


def _held(found: HotPlaces, names: list[str], incidents: str) -> str:
    ground = f"{number(found.sizes.sum(), 2)} {'km of street' if found.on_streets else 'km²'}"
    harm = "" if found.cases.harm is None else f", and {percent(found.harm_share)} of their harm"
    usual = "" if np.isnan(found.usual[0]) else f", where {_usual(found.usual[0])} would be usual"
    return (
        f"{count(len(found), 'place')}, {ground} in all, held {percent(found.share, int(found.share < 0.1))} of the "
        f"{incidents} of {found.spans.recent.span}{harm}. The first is {names[0]}, with {found.counts[0]:,}{usual}."
    )


def _rises(found: HotPlaces, names: list[str]) -> list[str]:
    sentences = []
    for status, opening in (("new", "New"), ("chronic, now worse", "Chronic, and now worse")):
        rows = [row for row, its in enumerate(found.status) if its == status]
        listed = [f"({row + 1}) {names[row]}, with {found.counts[row]:,}" for row in rows[:_NAMED]]
        more = [f"and {len(rows) - _NAMED} more"] if len(rows) > _NAMED else []
        sentences += [f"{opening}: {'; '.join(listed + more)}."] if rows else []
    return sentences


def _brief(found: HotPlaces, names: list[str]) -> list[str]:
    change = " ".join(_rises(found, names)) or "None has clearly risen against its own past."
    caveat = " ".join(_doubts(found)) or "They were picked for being high, so most will be quieter next time anyway."
    return [_held(found, names, "incidents"), *([] if None in found.status else [change]), caveat]


def _sentences(found: HotPlaces, names: list[str]) -> list[str]:
    sentences = [_held(found, names, count(found.total, "incident")), *_rises(found, names)]
    for status, verdict in _QUIET_VERDICTS.items():
        if size := found.status.count(status):
            which = f"{size} of the {len(found)}" if size < len(found) else "All" if size > 1 else "It"
            sentences.append(f"{which} {'was' if size == 1 else 'were'} {verdict}.")
    return sentences + _doubts(found)


def _doubts(found: HotPlaces) -> list[str]:
    return [
        f"Check place {row + 1} before acting: most of its incidents lie on one point, which may be a police station "
        "or where unknown addresses are put."
        for row in np.flatnonzero(found.doubtful)
    ]


def _tables(found: HotPlaces, places: Layer, names: list[str]) -> list[Table]:
    key: dict[str, Any] = {"No.": places.columns["rank"][1], "Place": names}
    columns = key | {"Incidents": found.counts, "Share": found.shares}
    if found.cases.harm is not None:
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
    formats: dict[str, Any] = {"Share": partial(percent, decimals=1), "Usual": _usual}
    tables = [Table("The hot places", columns, caption, formats, found.shapes, trends=trends, most_rows=len(found))]
    details = {
        heading: values
        for heading, values in map(places.columns.__getitem__, ("offences", "hours", "addresses"))
        if any(values)
    }
    if not all(re.search(r"\.\d{3}\)", name) for name in names):  # a name may give it already
        details.update([places.columns["position"]])
    caption = "A chronic place's hours and days also draw on its past." if "Busiest hours and days" in details else ""
    if any(when.borrowed for when in found.times):
        caption += " Likely hours lean on the whole city's, as the place has too few incidents."
    if "Repeat addresses" in details:
        caption += " An address is named from five incidents."
    if details:
        tables.append(
            Table("What, when and where", key | details, caption.strip(), places=found.shapes, most_rows=len(found))
        )
    return tables


def _notes(found: HotPlaces) -> list[str]:
    size = found.patches.size
    patch = f"pieces of street of up to {size:g} m" if found.on_streets else f"squares of {size:g} m"
    return [
        f"Places are made of the {patch} that hold most {'incidents' if found.cases.harm is None else 'harm'}, joined "
        "where they touch. These are counts, not rates, and shares are of the incidents that could be placed.",
        "A place is chronic if it was already among the busiest, or usually has a third as many as it, or the middle "
        "place of the list, has now. It is new, or now worse, if its share of all incidents rose beyond chance, "
        "allowing for all the ground that was searched.",
        "The places were picked for being high, so most will have fewer incidents next time, whatever is done.",
    ]
