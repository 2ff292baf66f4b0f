"""The findings of `emerginghotspots`."""

from dataclasses import replace

import numpy as np

from ....ui.charts import Chart, Lines, Map, Pins, Series, close_ups
from ....ui.findings import Excerpt, Finding, Findings, Table
from ....ui.styles import COLD, HOT
from ....ui.words import count, percent
from ...core.errors import listed
from ...core.methods.hotspots.emerging_hot_spots import JUMP, NEW, NONE, SURGE_BASE, Emerging
from ...core.records.panel import Panel
from ...core.space.naming import at_place
from ...core.time.periods import Periods
from ...layers.areas import Areas
from ..shared.report import drawn_where, usual_count
from . import layers
from .layers import Leading

_ENOUGH_PERIODS = 10
_IN_A_DOCUMENT = 10
_PIN = "#00584a"  # unlike any pattern, and the black outline of a jump


def findings(panel: Panel, areas: Areas, found: Emerging, leading: Leading) -> Findings:
    periods = panel.periods
    caption = (
        f"{areas.noun.capitalize()}s are hot when, alone or with their neighbours, they had far more incidents than "
        f"the rest over {count(found.window, periods.unit)}. These are counts, not rates."
    )
    pins = (
        [] if leading.shapes is None else [Pins(leading.shapes, leading.names, _PIN, legend="Numbered as in the table")]
    )
    layer = layers.patterns(panel, areas, found, leading)
    city = layer.map(f"Hot and cold spots up to {periods.labels[-1]}", caption, pins=pins)
    if areas.gazetteer:  # clear cells round far strays would shrink the town to a speck
        flagged = (found.state[:, -1] != 0) | (found.pattern != NONE)
        flagged[found.surging] = True
        city = replace(city, layers=[drawn_where(layer, flagged)])
    charts: list[Chart] = [city, *close_ups(city, "The first places, close up")]
    tables = [_leading_table(periods, areas, found, leading)] if leading.spots else []
    if len(periods) > 1:
        whole = slice(found.window - 1 if 2 < found.window < len(periods) else 0, None)  # the first windows are short
        series = [
            Series(label, (found.state[:, whole] == sign).sum(axis=0), colour=colour)
            for label, sign, colour in (("Hot", 1, HOT), ("Cold", -1, COLD))
        ]
        nouns = f"{areas.noun.capitalize()}s"
        charts.append(Lines(f"Hot and cold spots by {periods.unit}", periods.starts[whole], series, y_label=nouns))
        sizes = _sizes(found.pattern)
        meanings = [layers.PATTERNS[name][0] for name in sizes]
        columns = {"Pattern": [*map(layers.label, sizes)], "Meaning": meanings, nouns: [*sizes.values()]}
        tables.append(Table("Patterns", columns))
    numbers = {
        "areas": len(areas),
        "periods": len(periods),
        "window": found.window,
        "places": leading.total,
        "share_in_hot_spots": found.share_in_hot_spots,
        "cold_spots": (found.state[:, -1] < 0).sum(),
        "jumps": len(found.surging),
    }
    excerpt = _excerpt(periods, areas, found, leading, city)
    return Findings(
        sentences=_sentences(periods, areas, found, leading),
        charts=charts,
        tables=tables,
        notes=_notes(periods, found),
        numbers=numbers,
        items=[_item(periods, leading, place) for place in range(len(leading.spots))],
        excerpt=excerpt,
    )


def _item(periods: Periods, leading: Leading, place: int) -> Finding:
    spot, name, now = leading.spots[place], leading.names[place], periods.labels[-1]
    what = {
        NEW: f"A new hot spot {at_place(name)} had",
        JUMP: f"Incidents {at_place(name)} jumped above their usual share. There were",
    }.get(spot.pattern or "", f"The {spot.pattern or 'hot spot'} {at_place(name)} had")
    usual = "" if np.isnan(spot.usual) else f", against an average of {usual_count(spot.usual)} before"
    return Finding(
        kind="hot place",
        sentence=f"{what} {count(spot.counts[-1], 'incident')} in {now}{usual}.",
        advice="Find out what has changed there." if spot.pattern in (NEW, JUMP) else "",
        place=name,
        shape=None if leading.shapes is None else leading.shapes[place],
        when=now,
        count=int(spot.counts[-1]),
        usual=spot.usual,
        status=spot.pattern or "",
    )


def _excerpt(periods: Periods, areas: Areas, found: Emerging, leading: Leading, city: Map) -> Excerpt:
    evidence = " ".join(_notes(periods, found)[:2])
    if not leading.spots:
        return Excerpt(sentences=[_headline(periods, areas, found)], evidence=evidence)
    first = slice(_IN_A_DOCUMENT)
    shapes = None if leading.shapes is None else leading.shapes[first]
    shown = replace(leading, spots=leading.spots[first], names=leading.names[first], shapes=shapes)
    pins = [replace(pins, shapes=pins.shapes[first], names=pins.names[first]) for pins in city.pins]
    caveat = "These are counts, not rates, so a place can be hot because many people use it."
    return Excerpt(
        sentences=[_headline(periods, areas, found), " ".join(_first_places(shown)), caveat],
        charts=[replace(city, pins=pins)],
        tables=[_leading_table(periods, areas, found, shown)],
        evidence=evidence,
    )


def _sizes(patterns: np.ndarray) -> dict[str, int]:
    return {name: size for name in layers.PATTERNS if (size := int((patterns == name).sum()))}


def _headline(periods: Periods, areas: Areas, found: Emerging) -> str:
    hot, now, among = found.hot, periods.labels[-1], count(len(areas), areas.noun)
    if not hot.any():
        return f"For {now}, none of {among} is a hot spot: no cluster of incidents stands out beyond chance."
    kinds = listed([f"{size:,} {name.split()[0]}" for name, size in _sizes(found.pattern[hot]).items()], 8)
    return (
        f"For {now}, {hot.sum():,} of {among} {'is a hot spot' if hot.sum() == 1 else 'are hot spots'}, with "
        f"{percent(found.share_in_hot_spots)} of that {periods.unit}'s incidents{f': {kinds}' if kinds else ''}."
    )


def _first_places(leading: Leading) -> list[str]:
    openings = {NEW: "Risen to be hot for the first time", JUMP: "Incidents jumped far above the place's usual share"}
    said: dict[str, list[str]] = {opening: [] for opening in (*openings.values(), "The busiest hot spots")}
    for rank, (spot, name) in enumerate(zip(leading.spots, leading.names), 1):
        said[openings.get(spot.pattern or "", "The busiest hot spots")].append(f"({rank}) {name}")
    return [f"{opening}: {'; '.join(names[:3])}." for opening, names in said.items() if names]


def _sentences(periods: Periods, areas: Areas, found: Emerging, leading: Leading) -> list[str]:
    hot = found.hot
    sentences = [_headline(periods, areas, found), *_first_places(leading)]
    if not hot.any():  # a jump is then all there is to act on
        sentences = [" ".join(sentences)]
    if len(rising := np.flatnonzero(found.pattern == "intensifying hot spot")):
        rising = rising[np.argsort(-found.z[rising, -1], kind="stable")]
        sentences.append(f"Long hot, and getting hotter: {areas.named(rising, 3)}.")
    if not hot.any() and areas.noun == "area":
        sentences.append("Large areas hide small hot spots. Leave out the areas (AREAS) to look on a grid.")
    if cold := int((found.state[:, -1] < 0).sum()):
        sentences.append(f"Cold spots: {count(cold, areas.noun)}.")
    if found.window > 2:
        sentences.append(f"Each {periods.unit} is judged together with the {found.window - 1} before it.")
    if len(periods) == 1:
        sentences.append(f"The data cover one {periods.unit}, which is too few for a pattern over time.")
    elif len(periods) < _ENOUGH_PERIODS:
        sentences.append(
            f"The patterns rest on only {count(len(periods), periods.unit)}, which is too few to tell a new hot "
            "spot from a lasting one."
        )
    return sentences


def _leading_table(periods: Periods, areas: Areas, found: Emerging, leading: Leading) -> Table:
    spots, shown = leading.spots, slice(-2 * SURGE_BASE, None)
    counts, busiest = np.array([spot.counts for spot in spots]), [spot.areas[0] for spot in spots]
    columns = {
        "No.": np.arange(1, len(spots) + 1),
        "Place": leading.names,
        "Pattern": [spot.pattern for spot in spots],
        **({"Cells": [len(spot.areas) for spot in spots]} if areas.gazetteer else {}),
        f"Incidents in {periods.labels[-1]}": counts[:, -1],
        **({"Average before": [spot.usual for spot in spots]} if len(periods) > 1 else {}),
        **({f"In the last {found.window}": counts[:, -found.window :].sum(axis=1)} if found.window > 2 else {}),
        f"Hot {periods.unit}s": (found.state[busiest] > 0).sum(axis=1),
    }
    caption = f"{len(spots)} of {count(leading.total, 'place')}: first what is new, then the busiest."
    if len(periods) > 1:
        caption += f" The average is of the {count(min(SURGE_BASE, len(periods) - 1), periods.unit)} before."
    trends = {periods[shown].span: counts[:, shown]} if len(periods) > 2 else {}
    return Table("The leading hot spots", columns, caption, places=leading.shapes, trends=trends)


def _notes(periods: Periods, found: Emerging) -> list[str]:
    units = f"{periods.unit}s"
    return [
        "Each p is the larger of the normal curve's and the Poisson one, as the normal curve alone flags too much on "
        f"sparse counts. The false discovery rate is 5% over all {found.q.size:,} area-periods.",
        f"Trends are Mann-Kendall tests on the Gi* of single {units}, with their own false discovery rate of 5%. "
        "They are relative to the other areas: a hot spot can intensify while its count falls.",
        "A quiet area beside busy ones can be hot.",
        f"A jump is a rise in an area's share of all incidents against the {SURGE_BASE} {units} before, beyond chance "
        "and the usual swings. Where counts are sparse, the area is taken with its neighbours.",
    ]
