"""The findings of `streetdensity`."""

import numpy as np

from ....ui.charts import Map, Pins, Shapes, close_ups
from ....ui.findings import Excerpt, Finding, Findings, Table
from ....ui.words import count, percent
from ...core.errors import listed
from ...core.house_style import distance, long_distance, long_unit, short_unit
from ...core.methods.hotspots.street_density import Place, StreetDensity
from ...core.space.naming import Gazetteer, at_place
from ..shared.layers import place_names
from . import layers


def headline(found: StreetDensity) -> dict[str, float]:
    return {"USED": found.total, "FAR": found.left_out, "MAX_DENSITY": found.stretches.density.max()}


def findings(gazetteer: Gazetteer, found: StreetDensity) -> Findings:
    places, unit, pieces = found.places, layers.unit(found, long_unit().symbol), found.pieces
    shapes = np.array([place.shape for place in places], object)
    names = place_names(gazetteer, shapes, np.array([place.default_geocode for place in places]))
    lengths = "Metres" if short_unit().symbol == "m" else "Feet"
    columns = {
        "Rank": np.arange(len(places)) + 1,
        "Place": names,
        f"{lengths} of street": [round(short_unit().of(place.shape.length)) for place in places],
        "Incidents": [place.count for place in places],
        "Share": [place.count / found.total for place in places],
        **({} if found.incidents.weights is None else {"Weight": [place.weight for place in places]}),
        f"Peak: {unit.lower()}": [long_unit().per(place.peak) for place in places],
    }
    table = Table(
        "The hot places",
        columns,
        "Each is the streets around one peak of the density. An incident on a junction is shared among its streets, "
        "so counts need not be whole.",
        {"Share": lambda share: percent(share, 1), "Incidents": _shared_count},
        shapes,
    )
    density = long_unit().per(pieces.density)
    some = density > 0
    chart = Map(
        "Crime along streets",
        [Shapes(pieces.shapes[some], {"density": density[some]}, layers.style("density", density, unit))],
        pins=[Pins(shapes, names)],
        caption=f"Each incident is spread {distance(found.settings.bandwidth)} along the streets. These are counts, "
        "not rates: a street that more people use has more for that reason alone.",
    )
    numbers = {"km_of_street": found.km, "median_move_metres": found.median_move, "in_places": found.in_places}
    charts = [chart, *close_ups(chart, "The leading places, close up")]
    sentences, notes = _sentences(found, names), _notes(found)
    items = [*map(_item, places, names)]
    excerpt = Excerpt(sentences=[*sentences[:2], notes[-1]], charts=[chart], tables=[table], evidence=notes[0])
    return Findings(sentences, charts, [table], notes, numbers, items=items, excerpt=excerpt)


def _item(place: Place, name: str) -> Finding:
    length, incidents = distance(place.shape.length), count(round(place.count, 1), "incident")
    return Finding(
        kind="hot place",
        sentence=f"{length} of street {at_place(name)} had {incidents}.",
        advice="Check it first: one point there holds far more than any other." if place.default_geocode else "",
        place=name,
        shape=place.shape,
        count=place.count,
    )


def _sentences(found: StreetDensity, names: list[str]) -> list[str]:
    places, whole = found.places, f"{count(found.total, 'incident')} on {long_distance(found.km)} of street"
    if not places:
        return [f"The {whole} weigh nothing, so no place stands out."]
    most = "most incidents" if found.incidents.weights is None else "most weight"
    sentences = [
        f"Of {whole}, the place with {most} is {names[0]}: {_shared_count(places[0].count)} of them on "
        f"{distance(places[0].shape.length)}."
    ]
    if len(places) > 1:
        shares = found.in_places
        sentences.append(
            f"The {len(places)} hot places hold {percent(shares['incidents'], 1)} of the incidents, on "
            f"{percent(shares['length'], 1 + (shares['length'] < 0.001))} of the streets' length."
        )
    if found.left_out:
        sentences.append(
            f"Left out for lying over {distance(found.settings.max_distance)} from any street: "
            f"{count(found.left_out, 'incident')}, or {percent(found.left_out / (found.left_out + found.total), 1)}."
        )
    if suspect := [name for name, place in zip(names, places) if place.default_geocode]:
        sentences.append(
            f"Check {listed(suspect, separator='; ')} before acting: one point there holds far more than any other, as "
            "where a geocoder puts the addresses that it cannot find."
        )
    return sentences


def _notes(found: StreetDensity) -> list[str]:
    settings = found.settings
    return [
        f"The density is the equal-split {settings.method} estimate of Okabe, Satoh and Sugihara (2009), with a "
        f"quartic kernel and a bandwidth of {distance(settings.bandwidth)}. Each incident adds up to one over the "
        "streets, also at junctions and dead ends.",
        f"Each incident was moved to its nearest street: half of them by no more than "
        f"{distance(round(found.median_move))}. Where the police move addresses for privacy, the street is only as "
        "right as they left it.",
        "The places describe these incidents, and are no test. With few incidents, chance decides which come first.",
    ]


def _shared_count(size: float) -> str:
    return f"{size:,.1f}".removesuffix(".0")
