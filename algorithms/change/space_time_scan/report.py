"""The findings of `spacetimescan`."""

from dataclasses import replace

import numpy as np

from ....ui.charts import Chart, Histogram, Lines, Map, Pins, Series, Shapes, close_ups
from ....ui.findings import Excerpt, Finding, Findings, Table
from ....ui.styles import HOT, MISSING
from ....ui.words import count, number, p_is, p_value, percent
from ...core.errors import listed
from ...core.house_style import distance, short_unit
from ...core.methods.change.space_time_scan import Cluster, Scan
from ...core.time.periods import PER_YEAR
from . import layers
from .layers import NamedScan

_SHOWN = 10
_MOST_YEARS = 1000  # the fitted tail is not to be believed further out
_EDGE = "A cluster's edge is approximate: circles a little larger or smaller fit almost as well."
_AGAINST = {
    "permutation": "the place's own share of the cases, applied to all cases of those periods",
    "poisson": "the place's population, at the overall rate, so a place whose rate is always high is a cluster too",
    "bernoulli": "the place's cases and controls, at the overall share of cases",
}


def headline(scan: Scan) -> dict[str, float]:
    statistic, p = (scan.clusters[0].statistic, scan.clusters[0].p) if scan.clusters else (0.0, 1.0)
    return {"STATISTIC": statistic, "P": p, "CLUSTERS": len(scan.significant)}


def findings(named: NamedScan) -> Findings:
    scan = named.scan
    numbers = {"cases": int(scan.cases.counts.sum()), "places": len(scan.cases.xy), "cylinders": scan.cylinders}
    if not scan.clusters:
        sentence = "No cluster: no circle holds at least 2 cases and more than expected."
        return Findings([sentence], notes=_notes(named), numbers=numbers, excerpt=Excerpt(sentences=[sentence]))
    items = [_finding(named, rank) for rank in range(len(scan.significant))]
    charts, notes = _charts(named), _notes(named)
    excerpt = Excerpt(sentences=["No cluster is beyond chance."], evidence=notes[0])
    if items:
        excerpt = replace(excerpt, sentences=[*(item.sentence for item in items[:2]), _EDGE], charts=charts[:1])
    return Findings(_sentences(named), charts, [_table(named)], notes, numbers, items=items, excerpt=excerpt)


def _finding(named: NamedScan, rank: int) -> Finding:
    cluster, counts = named.scan.clusters[rank], _counts(named, rank)
    return Finding(
        kind="rise" if named.scan.settings.model == "permutation" else "high rate",
        sentence=f"{counts[0].upper()}{counts[1:]}.",
        place=named.names[rank],
        shape=None if named.withheld[rank] else named.shown_shapes[rank],
        when="" if named.scan.settings.time == "none" else cluster.periods.span,
        count=cluster.observed,
        usual=cluster.expected,
        p=cluster.p,
    )


def _told(named: NamedScan, rank: int) -> str:
    p = named.scan.clusters[rank].p
    return _counts(named, rank) + ("" if np.isnan(p) else f" ({p_is(p)})")


def _counts(named: NamedScan, rank: int) -> str:
    one = named.scan.clusters[rank]
    when = "" if named.scan.settings.time == "none" else f", {one.periods.span}"
    measured = named.unknown_crs is None and not named.incidents.has_areas and one.radius >= 100
    within = f" within {distance(round(one.radius, -1))}" if measured else ""
    counts = f"{one.observed:,} cases{within} where {number(one.expected, 2)} are expected"
    return f"{named.names[rank]}{when}: {counts}"


def _sentences(named: NamedScan) -> list[str]:
    scan, size = named.scan, len(named.scan.significant)
    if not size:
        verdict = "No cluster is beyond chance" if len(scan.maxima) else "With no simulations, nothing was tested"
        return [f"{verdict}. The most likely one is {_told(named, 0)}."]
    lead = "1 cluster is beyond chance:" if size == 1 else f"{size} clusters are beyond chance. The strongest is"
    sentences = [f"{lead} {_told(named, 0)}."]
    if scan.settings.time == "prospective":
        sentences.append(
            f"If the scan were run every {scan.cases.periods.unit}, chance would give a cluster as strong "
            f"{_how_seldom(scan, scan.clusters[0])}."
        )
    return sentences + [f"Cluster {rank + 1} is {_told(named, rank)}." for rank in range(1, min(size, 3))]


def _how_seldom(scan: Scan, cluster: Cluster) -> str:
    unit, years = cluster.periods.unit, cluster.recurrence / PER_YEAR["day"]
    if years > _MOST_YEARS:
        return f"less than once in {_MOST_YEARS:,} years"
    span = count(round(years), "year") if years >= 3 else count(round(1 / cluster.p), unit)
    at_floor = not cluster.extrapolated and round(1 / cluster.p) > len(scan.maxima)
    return f"once in {span} or more" if at_floor else f"about once in {span}"


def _map(named: NamedScan) -> Map:
    """A cluster that may be one household is left off it."""
    shown = np.flatnonzero(~named.withheld)
    pinned = shown[shown < min(max(len(named.scan.significant), 3), _SHOWN)]
    pins = Pins(named.shown_shapes[pinned], [named.names[at] for at in pinned], ranks=(pinned + 1).tolist())
    every = layers.clusters(named).drawn()
    drawn = [
        Shapes(named.shown_shapes[shown], {name: values[shown] for name, values in every.columns.items()}, every.style)
    ]
    if named.incidents.areas.noun == "place" if named.incidents.has_areas else named.unknown_crs is not None:
        drawn.append(layers.places(named))
    caption = "The leading ones are numbered as in the table."
    return Map("Clusters", drawn, in_metres=named.unknown_crs is None, pins=[pins], caption=caption)


def _charts(named: NamedScan) -> list[Chart]:
    scan, first = named.scan, named.scan.clusters[0]
    periods, city = scan.cases.periods, _map(named)
    charts: list[Chart] = [city]
    if not named.incidents.has_areas or named.incidents.areas.gazetteer is not None:
        charts += close_ups(
            city, "The clusters close up", min(int((~named.withheld[: len(scan.significant)]).sum()), 6)
        )
    if scan.settings.time != "none":
        history = scan.history(first)
        inside = np.where(np.isin(periods.numbers, first.periods.numbers), history, np.nan)
        marked = Series("The cluster", inside, colour=HOT, look="line" if len(first.periods) > 1 else "points")
        series = [Series("In its circle", history, colour=MISSING), marked]
        charts.append(Lines(f"Cluster 1 by {periods.unit}", periods.starts, series, y_label="Cases"))
    if len(scan.maxima):
        charts.append(
            Histogram(
                "Cluster 1 against chance",
                scan.maxima,
                {"Cluster 1": first.statistic},
                x_label="Log likelihood ratio of the best cluster in random data",
                y_label="Simulations",
            )
        )
    return charts


def _table(named: NamedScan) -> Table:
    scan = named.scan
    found: list[Cluster] = scan.clusters
    unit = short_unit()
    radius = {f"Radius ({unit.symbol})": [unit.of(one.radius) for one in found]}
    if named.unknown_crs is not None:
        radius = {"Radius": [one.radius for one in found]}
    columns = {
        "Cluster": np.arange(len(found)) + 1,
        "Place": named.names,
        "When": [one.periods.span for one in found],
        **{heading: [float(f"{value:.4g}") for value in values] for heading, values in radius.items()},
        "Observed": [one.observed for one in found],
        "Expected": [one.expected for one in found],
        "Statistic": [one.statistic for one in found],
        "p": [one.p for one in found],
    }
    if scan.settings.time == "none":
        del columns["When"]
    if scan.settings.time == "prospective":
        columns["Recurrence (days)"] = [np.round(one.recurrence) for one in found]
    caption = (
        "No two clusters share a place. Each is compared with the very best cluster of each random data set, so the "
        "p of the later ones is on the high side."
    )
    return Table(
        "The clusters", columns, caption, {"p": p_value, "Statistic": lambda value: f"{value:.2f}"}, named.shapes
    )


def _notes(named: NamedScan) -> list[str]:
    scan, settings = named.scan, named.scan.settings
    limits = [f"{percent(settings.max_share)} of the population at risk"]
    if np.isfinite(settings.max_radius):
        limits.append(f"a radius of {(distance if named.unknown_crs is None else number)(settings.max_radius)}")
    if settings.time != "none":
        limits.append(count(scan.longest, scan.cases.periods.unit))
    notes = [
        f"Kulldorff's scan statistic: {count(scan.cylinders, 'cylinder')} round {count(len(scan.cases.xy), 'place')}, "
        f"of up to {listed(limits)}, against {count(len(scan.maxima), 'simulation')}. Expected is "
        f"{_AGAINST[settings.model]}.",
        f"{_EDGE} Observed over expected overstates the rise, because the circle was picked for it.",
    ]
    if any(cluster.extrapolated for cluster in scan.clusters):
        notes.append(
            "Where no simulation was as strong as a cluster, its p and recurrence interval come from a Gumbel "
            "distribution that is fitted to the simulations. They give only the order of magnitude."
        )
    if named.withheld.any():
        notes.append("A cluster that could point to one household is named only by its area, and is not mapped.")
    return notes
