"""The findings of `concentration`."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import shapely

from ....ui.charts import Chart, Lines, Pins, Series, close_ups
from ....ui.findings import Excerpt, Finding, Findings, Table
from ....ui.styles import HOT, SERIES
from ....ui.words import count, number, p_is, percent, with_interval
from ...core.errors import listed
from ...core.methods.hotspots.addresses import block_middles, block_squares
from ...core.methods.hotspots.concentration import CURVE, HALF, Concentration
from ...core.space.naming import REPEAT, at_place
from ...core.space.places import centres
from ...layers.results import Layer
from ..shared.report import drawn_where
from . import layers
from .layers import Places

_ROWS_SHOWN = 15
_share = partial(percent, decimals=1)


def findings(places: Places, found: Concentration) -> Findings:
    top = found.order[:_ROWS_SHOWN]
    top = top[places.counts[top] > places.premises[top]]  # no house is listed for a single incident
    names = places.names(top)
    layer = layers.ranked(places, found)
    shown = replace(layer, shapes=_public_shapes(places, layer))
    at = None if shown.shapes is None else shown.shapes[top]
    lorenz, notes = _lorenz_chart(places, found), _notes(places, found)
    items = [
        Finding(
            kind="hot place",
            sentence=f"The {places.noun} ranked {rank}, {name}, had {count(places.counts[row], 'incident')}.",
            place=name,
            shape=None if at is None else at[rank - 1],
            count=int(places.counts[row]),
        )
        for rank, (row, name) in enumerate(zip(top, names), 1)
    ]
    caveat = f"These are counts, not rates: a {places.noun} that more people use has more for that reason alone."
    return Findings(
        sentences=_sentences(places, found, top, names),
        charts=[*_maps(places, shown, top, names), lorenz],
        tables=[_needed_table(places, found), *([_busiest_table(places, found, top, names, at)] if len(top) else [])],
        notes=notes,
        numbers={
            "places": found.places,
            "incidents": found.incidents,
            "gini": found.gini,
            "chance_gini": found.chance_gini,
            "p": found.p,
            "generalised_gini": found.generalised_gini,
        },
        items=items,
        excerpt=Excerpt(
            sentences=[_half(places, found, "the incidents"), caveat],
            charts=[lorenz],
            evidence=f"{_verdict(found)} {notes[0]}",
        ),
    )


def _half(places: Places, found: Concentration, incidents: str) -> str:
    among = count(found.places, places.noun) + ("" if places.complete else " that had any")
    return (
        f"Half of {incidents} are at {found.needed[HALF]:,} of the {among} ({_share(found.needed_share.value[HALF])}). "
        f"By chance alone, it would take {_share(found.chance_needed_share[HALF])} of them."
    )


def _verdict(found: Concentration) -> str:
    more = "no more" if not found.beyond_chance else "slightly more" if found.is_slight else "more"
    return f"Incidents are {more} concentrated than chance would make them ({p_is(found.p)})."


def _sentences(places: Places, found: Concentration, top: np.ndarray, names: list[str]) -> list[str]:
    quarter, _, most = found.needed
    quarter_share, _, most_share = found.needed_share.value
    gini = with_interval(found.gini.value, found.gini.lower, found.gini.upper, "{:.2f}".format)
    sentences = [f"{_half(places, found, count(found.incidents, 'incident'))} {_verdict(found)}"]
    if len(top):
        # The count is that of one point, and not of the whole block that it is named after.
        name = at_place(names[0]) if places.private[top[0]] and not names[0].startswith("an address") else names[0]
        sentences.append(f"The busiest {places.noun} is {name}, with {places.counts[top[0]]:,}.")
    sentences += [
        f"A quarter are at {count(quarter, places.noun)} ({_share(quarter_share)}), and 80% at {most:,} "
        f"({_share(most_share)}).",
        f"The Gini coefficient is {gini}, against {found.chance_gini.value:.2f} by chance. At 0 all {places.noun}s are "
        "equal, and near 1 a single one has everything.",
    ]
    if places.doubtful is not None and len(ranks := 1 + np.flatnonzero(places.doubtful[top])):
        sentences.append(
            f"Check no. {listed(ranks, len(ranks))} before acting: so many on one point may mean a police station, or "
            "unknown addresses."
        )
    return sentences


def _lorenz_chart(places: Places, found: Concentration) -> Lines:
    chance = found.chance_curve
    curves = [
        Series("Observed", found.curve, colour=HOT),
        Series("Chance alone, with its 95% range", chance.value, chance.lower, chance.upper, SERIES[0]),
        Series("All equal", CURVE, colour="#666666", look="dashed"),
    ]
    return Lines(
        "The Lorenz curve",
        CURVE,
        curves,
        percent=True,
        percent_x=True,
        x_label=f"Share of {places.noun}s, busiest first",
        y_label="Share of incidents",
        caption="Only the gap between the observed curve and that of chance is real concentration.",
    )


def _needed_table(places: Places, found: Concentration) -> Table:
    nouns = f"{places.noun}s"
    headings = ("Share of incidents", nouns.capitalize(), f"Share of {nouns}", "95% from", "95% to", "By chance alone")
    formats: dict[str, Any] = dict.fromkeys(headings[2:], _share) | {headings[0]: percent}
    columns = {heading: values for heading, (_, values) in zip(headings, layers.needed(found).columns.values())}
    return Table(f"How many {nouns} hold each share", columns, formats=formats)


def _busiest_table(
    places: Places, found: Concentration, top: np.ndarray, names: list[str], shapes: np.ndarray | None
) -> Table:
    columns = {
        "Rank": found.rank[top],
        places.noun.capitalize(): names,
        "Incidents": places.counts[top],
        "Running share": found.cumulative_share[top],
    }
    caption = ""
    if places.private[top].any():
        which = f"One with under {REPEAT} separate incidents" if places.disclosed.any() else "Each"
        caption = f"{which} is named and marked only to the block. Those with a single incident are not listed."
    return Table(f"The busiest {places.noun}s", columns, caption, {"Running share": _share}, shapes)


def _notes(places: Places, found: Concentration) -> list[str]:
    nouns = f"{places.noun}s"
    return [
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


def _public_shapes(places: Places, layer: Layer) -> np.ndarray | None:
    """A report is a hand-out, so it points at no house."""
    if layer.shapes is None or not layer.has_shapes:
        return None
    shapes, middles = layer.shapes.copy(), centres(layer.shapes[places.private])
    shapes[places.private] = block_squares(middles) if places.dimension else shapely.points(block_middles(middles))
    return shapes


def _maps(places: Places, layer: Layer, top: np.ndarray, names: list[str]) -> list[Chart]:
    if layer.shapes is None:
        return []
    pins = Pins(layer.shapes[top], names, legend="Rank")
    city = layer.map(f"The {places.noun}s that hold most incidents", pins=[pins])
    if places.noun == "area":
        return [city]
    # Close up, a moved point would seem to mark the wrong house. So only its block is outlined.
    outlines, private = pins.shapes.copy(), places.private[top]
    outlines[private] = block_squares(centres(outlines[private]))
    exact = [] if places.private.all() else [drawn_where(layer, ~places.private)]
    near = replace(city, layers=exact, pins=[Pins(outlines, names)])
    return [city, *close_ups(near, f"The first {places.noun}s, close up")]
