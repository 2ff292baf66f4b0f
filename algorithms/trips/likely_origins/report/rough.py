"""The findings of `likelyorigins` where there are no solved trips."""

from dataclasses import replace

import numpy as np
import shapely

from .....ui.charts import Map, Pins, Shapes
from .....ui.findings import Excerpt, Finding, Findings
from .....ui.styles import HEAT, categories
from .....ui.words import chance, count, number
from ....core.errors import known
from ....core.house_style import distance, ground, long_distance
from ....core.methods.trips.ranking import CREDIBLE
from ....core.methods.trips.rough_origins import RoughOrigins
from ....core.space.naming import at_place
from ...shared.layers import Zones
from .. import layers
from . import CAUTION, likeliest_zones, offence_marks, ranking_table, these_offences, zone_maps

_SHARES = (0.25, 0.5, CREDIBLE)


def findings(zones: Zones, origins: RoughOrigins) -> Findings:
    """For the given zones, or for squares."""
    on_squares = origins.square_metres is not None
    top = origins.order[:1]
    (place,) = zones.areas.names_of(top)
    if on_squares:  # with no streets, a bearing is from the middle of the offences, which stand for the town
        place = place.replace("the centre", "the middle of the series")
    first = _likeliest_ground(origins, place) if on_squares else likeliest_zones(zones, origins)
    charts = [home_map(origins, place)] if on_squares else zone_maps(zones, origins)
    tables = [] if on_squares else [ranking_table(zones, origins)]
    last = len(origins.likeliest()) - 1
    numbers = {
        "offences": origins.offences.sum(),
        "dependence": origins.dependence,
        "median_trip_metres": origins.lengths.median,
        "upper_quartile_metres": origins.lengths.quantile(0.75),
        "likeliest_zones": {"zones": last + 1, "chance": origins.chance_so_far[last], "km2": origins.area_so_far[last]},
    }
    sentences = [first, how_rough(origins)]
    notes = _notes(origins)
    item = Finding(
        kind="trips",
        sentence=first,
        advice=CAUTION,
        place=place,
        shape=zones.areas.shapes[top[0]],
        count=origins.offences.sum(),
        status="rough",
    )
    excerpt = Excerpt(sentences=[*sentences, CAUTION], charts=charts[:1], tables=tables, evidence=" ".join(notes[1:]))
    return Findings([" ".join(sentences)], charts, tables, notes, numbers, items=[item], excerpt=excerpt)


def how_rough(origins: RoughOrigins) -> str:
    """Where the distances come from, and that they were not tested here."""
    lengths = origins.lengths
    source = f"as published for {lengths.source}" if lengths.source else "as you gave it"
    return (
        f"This is rough: it rests only on a median trip from home of {long_distance(lengths.median / 1000)}, {source}. "
        "It was not tested on your offenders, so rely on the order more than on the chances."
    )


def _likeliest_ground(origins: RoughOrigins, place: str) -> str:
    half, most = (origins.area_so_far[len(origins.likeliest(share)) - 1] for share in (0.5, CREDIBLE))
    return (
        f"For {these_offences(origins)}, a search for the home should start {at_place(place)}. Half of the chance "
        f"lies in {ground(half)} around there, and {chance(CREDIBLE)} of it in {ground(most)}."
    )


def home_map(origins: RoughOrigins, place: str) -> Map:
    """Of squares. `place` names the likeliest."""
    squares, struck = origins.squares, origins.offences > 0
    pins = Pins(squares[origins.order[:1]], [place])
    regions = [origins.region(share) for share in _SHARES]
    rings = np.array([regions[0], *map(shapely.difference, regions[1:], regions)], object)
    legend = {at: (f"Out to {chance(share)} of the chance", HEAT[3 - at]) for at, share in enumerate(_SHARES)}
    style = replace(categories("ring", layers.TITLE, legend), opacity=0.5)
    return Map(
        "Where the series is likely to come from",
        [Shapes(rings, {"ring": np.arange(len(rings))}, style), offence_marks(origins.centres[struck], "Square")],
        pins=[pins],
        frame=shapely.union_all([regions[-1], *squares[struck]]),
        of_a_series=True,
        caption=(
            f"The chances are for squares of {distance(known(origins.square_metres))}. Each offence is marked at the "
            "middle of its square. Water, parks and industry are not ruled out."
        ),
    )


def _notes(origins: RoughOrigins) -> list[str]:
    lengths = origins.lengths
    prior = "its homes" if origins.by_homes else "its size"
    published = (
        ' That curve is fitted to the quartiles in "Investigating Factors Related to Criminal Trips of Residential '
        'Burglars Using Spatial Interaction Modeling". Other offences and other cities may differ severalfold. Tried '
        "on single burglaries in The Hague, the zones with 80% of the chance held about two in three homes."
    )
    bound = "in one of the zones" if origins.square_metres is None else "near the offences, not in another town"
    return [
        f"{CAUTION} It assumes one offender, who lives {bound}.",
        f"The length of a trip is taken as log-normal: half are under {long_distance(lengths.median / 1000)}, and "
        f"three in four under {long_distance(lengths.quantile(0.75) / 1000)}.{published if lengths.source else ''}",
        f"By Bayes' rule, a place's chance is {prior} times the chance of a trip from there to each offence. The "
        f"dependence between one offender's offences is taken as {number(origins.dependence, 2)}, so the series counts "
        f"as {count(round(origins.independent_offences, 1), 'independent offence')}.",
    ]
