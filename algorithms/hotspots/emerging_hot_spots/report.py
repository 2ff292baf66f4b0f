"""The findings of `emerginghotspots`."""

from dataclasses import replace

import numpy as np

from ....ui.charts import Chart, Lines, Pins, Series, close_ups
from ....ui.findings import Findings, Table
from ....ui.styles import COLD, HOT
from ....ui.words import count, percent
from ...core.errors import listed
from ...core.methods.hotspots.emerging_hot_spots import JUMP, NEW, NONE, SURGE_BASE, Emerging
from ...core.records.panel import Panel
from ...core.time.periods import Periods
from ...layers.areas import Areas
from ..shared.report import drawn_where
from . import layers
from .layers import Leading

_ENOUGH_PERIODS = 10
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
    return Findings(_sentences(periods, areas, found, leading), charts, tables, _notes(periods, found), numbers)


def _sizes(patterns: np.ndarray) -> dict[str, int]:
    return {name: size for name in layers.PATTERNS if (size := int((patterns == name).sum()))}


def _sentences(periods: Periods, areas: Areas, found: Emerging, leading: Leading) -> list[str]:
    hot, now, among = found.hot, periods.labels[-1], count(len(areas), areas.noun)
    if hot.any():
        kinds = listed([f"{size:,} {name.split()[0]}" for name, size in _sizes(found.pattern[hot]).items()], 8)
        sentences = [
            f"For {now}, {hot.sum():,} of {among} {'is a hot spot' if hot.sum() == 1 else 'are hot spots'}, with "
            f"{percent(found.share_in_hot_spots)} of that {periods.unit}'s incidents{f': {kinds}' if kinds else ''}."
        ]
    else:
        sentences = [f"For {now}, none of {among} is a hot spot: no cluster of incidents stands out beyond chance."]
    openings = {NEW: "Risen to be hot for the first time", JUMP: "Incidents jumped far above the place's usual share"}
    said: dict[str, list[str]] = {opening: [] for opening in (*openings.values(), "The busiest hot spots")}
    for rank, (spot, name) in enumerate(zip(leading.spots, leading.names), 1):
        said[openings.get(spot.pattern or "", "The busiest hot spots")].append(f"({rank}) {name}")
    sentences += [f"{opening}: {'; '.join(names[:3])}." for opening, names in said.items() if names]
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
            f"The patterns rest on only {count(len(periods), periods.unit)}, so that new and persistent say little."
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
        **({"Average before": counts[:, -SURGE_BASE - 1 : -1].mean(axis=1)} if len(periods) > 1 else {}),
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
