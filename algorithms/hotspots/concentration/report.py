"""The findings of `concentration`."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import shapely

from ....ui.charts import Chart, Lines, Pins, Series, close_ups
from ....ui.findings import Findings, Table
from ....ui.styles import HOT, SERIES
from ....ui.words import count, number, p_is, percent, with_interval
from ...core.methods.hotspots.concentration import CURVE, Concentration
from ...core.space.naming import REPEAT
from ...core.space.places import centres
from ...layers.results import Layer
from ..shared.report import drawn_where
from . import layers
from .layers import Places

_ROWS_SHOWN = 15
_BLUR_METRES = 100
_share = partial(percent, decimals=1)


def findings(places: Places, found: Concentration) -> Findings:
    nouns, shares, gini, chance = f"{places.noun}s", found.needed_share[0], found.gini, found.chance_gini
    among = count(found.places, places.noun) + ("" if places.complete else " that had any")
    verdict = (
        "more concentrated than chance" if found.beyond_chance else "no more concentrated than chance could make them"
    )
    sentences = [
        f"Half of {count(found.incidents, 'incident')} are at {found.needed[1]:,} of the {among} "
        f"({_share(shares[1])}). Chance alone would need {_share(found.chance_needed_share[1])}; overall, incidents "
        f"are {verdict} ({p_is(found.p)}).",
        f"A quarter are at {count(found.needed[0], places.noun)} ({_share(shares[0])}), and 80% at "
        f"{found.needed[2]:,} ({_share(shares[2])}).",
        f"The Gini coefficient is {with_interval(gini.value, gini.lower, gini.upper, '{:.2f}'.format)}, against "
        f"{chance.value:.2f} by chance. At 0 all {nouns} are equal, and near 1 a single one has everything.",
    ]
    middle, lower, upper = found.chance_curve
    curves = [
        Series("Observed", found.curve, colour=HOT),
        Series("Chance alone, with its 95% range", middle, lower, upper, SERIES[0]),
        Series("All equal", CURVE, colour="#666666", look="dashed"),
    ]
    lorenz = Lines(
        "The Lorenz curve",
        CURVE,
        curves,
        percent=True,
        percent_x=True,
        x_label=f"Share of {nouns}, busiest first",
        y_label="Share of incidents",
        caption="Only the gap between the observed curve and that of chance is real concentration.",
    )
    layer = layers.ranked(places, found)
    top = found.order[:_ROWS_SHOWN]
    top = top[places.counts[top] > (1 if places.premises else 0)]
    names, shapes = [places.name(row) for row in top], _public_shapes(places, layer)
    if len(top):
        sentences.insert(1, f"The busiest is {names[0]}, with {places.counts[top[0]]:,}.")
    sentences += [
        f"Check no. {rank} before acting: so many on one point may mean a police station, or unknown addresses."
        for rank, row in enumerate(top, 1)
        if places.doubtful is not None and places.doubtful[row]
    ]
    headings = ("Share of incidents", nouns.capitalize(), f"Share of {nouns}", "95% from", "95% to", "By chance alone")
    formats: dict[str, Any] = dict.fromkeys(headings[2:], _share) | {headings[0]: percent}
    busiest = {
        "Rank": found.rank[top],
        places.noun.capitalize(): names,
        "Incidents": places.counts[top],
        "Running share": found.cumulative_share[top],
    }
    tables = [
        Table(
            f"How many {nouns} hold each share",
            {heading: values for heading, (_, values) in zip(headings, layers.needed(found).columns.values())},
            formats=formats,
        ),
    ]
    caption = ""
    if places.premises:
        caption = f"Places with under {REPEAT} incidents are shown only to the block. Those with one are not listed."
    if len(top):
        at = None if shapes is None else shapes[top]
        tables.append(Table(f"The busiest {nouns}", busiest, caption, {"Running share": _share}, at))
    notes = [
        f"Chance throws the same number of incidents at equally likely {nouns}, {found.simulations:,} times. It takes "
        f"no account of their size or use. Intervals come from resampling the {nouns}.",
        "The generalised Gini coefficient, which allows for places outnumbering incidents, is "
        f"{number(found.generalised_gini, 2)}."
        if places.complete
        else "Locations with no incident are unknown, so they are left out of both the data and chance. Give all "
        "addresses or street segments (PLACES) for figures that compare with published ones.",
        "Places with equal counts are ranked in no meaningful order, so which of them fall inside a share is "
        "arbitrary. Incidents that were snapped to block centres, or recorded at a police station or hospital, "
        "overstate concentration.",
    ]
    numbers = {
        "places": found.places,
        "incidents": found.incidents,
        "gini": gini,
        "chance_gini": chance,
        "p": found.p,
        "generalised_gini": found.generalised_gini,
    }
    return Findings(
        sentences, [*_maps(places, replace(layer, shapes=shapes), top, names), lorenz], tables, notes, numbers
    )


def _public_shapes(places: Places, layer: Layer) -> np.ndarray | None:
    """A report is a hand-out, so it points at no house but a repeat place."""
    if layer.shapes is None or not layer.has_shapes:
        return None
    if not places.premises:
        return layer.shapes
    middles = centres(layer.shapes)
    blurred = (np.floor(middles / _BLUR_METRES) + 0.5) * _BLUR_METRES
    return shapely.points(np.where((places.counts >= REPEAT)[:, None], middles, blurred))


def _maps(places: Places, layer: Layer, top: np.ndarray, names: list[str]) -> list[Chart]:
    if layer.shapes is None:
        return []
    pins = [Pins(layer.shapes[top], names, legend="Rank")]
    city = layer.map(f"The {places.noun}s that hold most incidents", pins=pins)
    if places.noun == "area":
        return [city]
    # Close up, a blurred point would seem to mark the wrong house.
    exact = places.counts >= (REPEAT if places.premises else 0)
    shown = top[exact[top]]
    near = replace(city, layers=[drawn_where(layer, exact)], pins=[Pins(layer.shapes[shown], names[: len(shown)])])
    return [city, *close_ups(near, f"The first {places.noun}s, close up")]
