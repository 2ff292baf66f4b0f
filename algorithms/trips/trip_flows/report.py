"""The findings of `tripflows`."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import shapely

from ....ui.charts import Bars, Lines, Map, Multiples, Series, Shapes
from ....ui.findings import Excerpt, Finding, Findings, Table
from ....ui.styles import BLUES
from ....ui.words import count, number, percent
from ...core.house_style import distance, long_unit
from ...core.methods.trips.trip_flows import WEAK, TripFlows
from ...core.stats.ranking import highest
from ..shared.layers import Zones, flow_style, flow_table, over_zones, side_by_side
from . import layers

_MEASURES = {"true": "Home to offence", "by zone": "Zone to zone"}
_CAVEAT = "This covers only offenders who were identified, who may travel less far than others."
_TOP = 10


def headline(flows: TripFlows) -> dict[str, float]:
    return {
        "TOTAL_TRIPS": flows.trips.total,
        "WITHIN_SHARE": flows.within_share,
        "MEDIAN_DISTANCE": 1000 * flows.median_km,
    }


def findings(zones: Zones, flows: TripFlows) -> Findings:
    trips, pairs, totals = flows.trips, flows.pairs, flows.trips.by_zone
    numbers = {
        "zones": len(zones),
        "pairs_with_trips": len(pairs["trips"]),
        "median_km": flows.median_km,
        "most_departures": totals["departures"].max(),
        "most_arrivals": totals["arrivals"].max(),
        "flows_drawn": pairs["shown"].sum(),
        "trips_drawn": pairs["trips"] @ pairs["shown"],
    }
    sentences = _sentences(zones, flows)
    if len(by_offender := trips.by_offender()):
        most, share = by_offender.max(), by_offender.max() / trips.total
        numbers |= {"offenders": len(by_offender), "most_trips_by_one_offender": most, "their_share": share}
        sentences.append(
            f"The data name {count(len(by_offender), 'offender')}. The most active made {number(most)}, or "
            f"{percent(share, 1)} of all."
        )
    notes = [
        "These are counts of recorded trips, not estimates. They show offenders who were identified, who may "
        "travel less far than those who were not.",
        "Zone to zone is the straight line between centres. Within a zone it is the radius of a circle of the "
        "zone's area, over the root of 2; where that area is unknown, those trips have no such distance.",
    ]
    if len(flows.distances) == 2:
        rho = numbers["rank_correlation_of_distances"] = flows.rank_correlation
        if np.isfinite(rho):
            notes.append(
                f"The rank correlation of the two distances is {number(rho, 2)}. The lower it is, the more the zones "
                "blur the true journeys."
            )
    titles = "Departures (homes)", "Arrivals (offences)", "Within the zone"
    caption = "Departures and arrivals include the trips within the zone."
    by_zone = Multiples("Trips by zone", side_by_side(zones, dict(zip(titles, totals.values()))), caption=caption)
    charts = [*_flow_map(zones, flows), by_zone, *_bands(flows), *_scatter(flows), *_weak_map(zones, flows)]
    items = _items(zones, flows)
    excerpt = Excerpt(
        sentences=[*(item.sentence for item in items), _CAVEAT],
        charts=charts[:1],
        tables=[_largest(zones, flows)] if len(flows.between) else [],
        evidence=" ".join(notes[:2]),
    )
    tables = _tables(zones, flows)
    return Findings(sentences, charts, tables, notes, numbers, items=items, excerpt=excerpt)


def _items(zones: Zones, flows: TripFlows) -> list[Finding]:
    """How far offenders go, and the busiest route."""
    near = f"Offenders stayed in their home area for {percent(flows.within_share)} of their offences"
    advice = ""
    if np.isfinite(flows.median_km):
        near += f", and half of their trips were within about {_length(flows.median_km)}"
        advice = f"Begin a search for an offender within {_length(flows.median_km)} of the offence."
    items = [Finding(kind="trips", sentence=f"{near}.", advice=advice, count=flows.trips.total)]
    for top in flows.between[:1]:
        home, offence, trips = (flows.pairs[column][top] for column in ("origin", "destination", "trips"))
        sentence = (
            f"No route between areas had more trips than {zones.areas.names[home]} to {zones.areas.names[offence]}, "
            f"with {number(trips)}."
        )
        place, shape = zones.areas.names[offence], zones.areas.shapes[offence]
        items.append(Finding(kind="trips", sentence=sentence, place=place, shape=shape, count=trips, status="route"))
    return items


def _length(km: float) -> str:
    """To two figures, which are too few to find a home by."""
    return f"{number(long_unit().of(km), 2)} {long_unit().symbol}"


def _sentences(zones: Zones, flows: TripFlows) -> list[str]:
    names, pairs, total = zones.areas.names, flows.pairs, flows.trips.total
    first = f"Of {count(total, 'trip')}, {percent(flows.within_share)} stayed within the home zone"
    for measure, sample in list(flows.distances.items())[:1]:
        known = sample.trips.sum()
        which = "" if np.isclose(known, total, 1e-12) else f" of the {known:,.0f} with a known distance"
        first += f", and half{which} were no longer than {_length(flows.median_km)} from {_MEASURES[measure].lower()}"
    for top in flows.between[:1]:
        ties = int((pairs["trips"][flows.between] == pairs["trips"][top]).sum())
        first += f". The largest flow{f' (one of {ties:,} that tie)' if ties > 1 else ''} is from "
        first += (
            f"{names[pairs['origin'][top]]} to {names[pairs['destination'][top]]}: {count(pairs['trips'][top], 'trip')}"
        )
        if "offenders" in pairs and pairs["offenders"][top]:
            first += f" by {count(pairs['offenders'][top], 'known offender')}"
    ends = (flows.trips.by_zone[end] for end in ("departures", "arrivals"))
    sender, receiver = (f"{names[totals.argmax()]} ({number(totals.max())})" for totals in ends)
    return [f"{first}.", f"The most trips start in {sender}, and the most end in {receiver}."]


def _flow_map(zones: Zones, flows: TripFlows) -> list[Map]:
    sizes, shown, between = flows.pairs["trips"], flows.pairs["shown"], flows.between
    if not len(between):
        return []
    caption = "Each arrow runs from the centre of the home zone to that of the offence's zone."
    if shown.sum() < len(between):
        caption += (
            f" The {shown.sum():,} strongest of {len(between):,} flows are drawn, which hold "
            f"{percent(sizes @ shown / sizes[between].sum())} of the trips between zones; the layer has them all."
        )
    return [
        over_zones(
            zones, "Trips between zones", layers.lines(zones, flows, shown).drawn(), caption, _largest(zones, flows)
        )
    ]


def _weak_map(zones: Zones, flows: TripFlows) -> list[Map]:
    weak, drawn, pairs = flows.weak, flows.weak_sample, flows.pairs
    if not len(weak):
        return []
    caption = (
        f"The map shows the {count(len(weak), 'flow')} of under {WEAK} trips. Their trips run "
        f"{_length(flows.mean_km(weak))} on average"
    )
    if len(strong := flows.between[: -len(weak)]):
        caption += f", against {_length(flows.mean_km(strong))} for the stronger flows"
    caption += f". An even sample of {len(drawn):,} is drawn." if len(drawn) < len(weak) else "."
    sizes, ends = pairs["trips"][drawn], np.column_stack([pairs["origin"][drawn], pairs["destination"][drawn]])
    style = replace(flow_style("trips", sizes, "Weak flows"), arrows=False, opacity=0.7).sized(0.12, 0.4)
    lines = Shapes(shapely.linestrings(zones.centres[ends]), {"trips": sizes}, style)
    return [over_zones(zones, "The weak flows between zones", lines, caption)]


def _scatter(flows: TripFlows) -> list[Lines]:
    if len(flows.distances) < 2 or not len(flows.both_distances.trips):
        return []
    points, unit = flows.scatter, long_unit()
    true, by_zone = unit.of(points.true), unit.of(points.by_zone)
    size = np.digitize(points.trips, (3, 10, 30))
    span = np.array([np.min([true, by_zone]), np.max([true, by_zone])])
    series = [
        Series(label, by_zone[size == at], colour=BLUES[at + 1], look="points", x=true[size == at])
        for at, label in enumerate(("under 3 trips", "3 to under 10", "10 to under 30", "30 or more"))
        if (size == at).any()
    ]
    return [
        Lines(
            "The true distance, and that from zone to zone",
            span,
            [Series("Equal", span, colour="#666666", look="dashed"), *series],
            from_zero=False,
            log_x=True,
            log_y=True,
            x_label=f"Home to offence ({unit.symbol})",
            y_label=f"Zone to zone ({unit.symbol})",
            caption="Above the line, the zones make a trip look longer than it was. Distances are rounded in steps of "
            f"a third, from {distance(100)} up, so that no point shows one journey's exact length.",
        )
    ]


def _bands(flows: TripFlows) -> list[Bars]:
    """In bands, as a single trip's exact length would help to find its home."""
    if not flows.distances:
        return []
    bands = flows.bands(long_unit().size)
    lower, shares = bands.lower, bands.shares
    names = [*(f"{a:g} to {b:g}" for a, b in pairwise(lower)), f"{lower[-1]:g} or more"]
    series = [Series(_MEASURES[measure], values) for measure, values in shares.items()]
    unit = long_unit().symbol
    return [Bars("How far offenders travel", names, series, x_label=unit, y_label="Share of trips", percent=True)]


def _largest(zones: Zones, flows: TripFlows) -> Table:
    top = {name: column[flows.between[:_TOP]] for name, column in flows.pairs.items()}
    columns = {"Trips": top["trips"]} | ({"Known offenders": top["offenders"]} if "offenders" in top else {})
    return flow_table(zones, "The largest flows between zones", top["origin"], top["destination"], columns)


def _tables(zones: Zones, flows: TripFlows) -> list[Table]:
    totals = flows.trips.by_zone
    busiest = highest(np.maximum(totals["departures"], totals["arrivals"]), _TOP)
    by_zone = {name.capitalize(): values[busiest] for name, values in totals.items()}
    samples = flows.distances.values()
    shares = {"Lower quartile": 0.25, "Median": 0.5, "Upper quartile": 0.75, "90% are within": 0.9}
    spread = {
        "Measured": [_MEASURES[measure] for measure in flows.distances],
        "Trips": [sample.trips.sum() for sample in samples],
        "Mean": [long_unit().of(sample.mean) for sample in samples],
        **{name: [long_unit().of(sample.quantile(share)) for sample in samples] for name, share in shares.items()},
    }
    tables = [
        _largest(zones, flows),
        Table(
            "The busiest zones", {"Zone": zones.areas.names_of(busiest), **by_zone}, places=zones.areas.shapes[busiest]
        ),
        Table(f"Distances in {long_unit().symbol}", spread),
    ]
    return [table for table in tables if table.text_rows()]
