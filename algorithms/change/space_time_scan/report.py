"""The findings of `spacetimescan`."""

from dataclasses import replace

import numpy as np

from ....ui.charts import Chart, Histogram, Lines, Pins, Series, close_ups
from ....ui.findings import Findings, Table
from ....ui.styles import HOT, MISSING
from ....ui.words import count, number, p_is, p_value, percent
from ...core.errors import listed
from ...core.methods.change.space_time_scan import Cluster, Scan
from . import layers
from .layers import NamedScan

_SHOWN = 10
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
        return Findings([sentence], notes=_notes(named), numbers=numbers)
    return Findings(_sentences(named), _charts(named), [_table(named)], _notes(named), numbers)


def _told(named: NamedScan, rank: int) -> str:
    one = named.scan.clusters[rank]
    when = "" if named.scan.settings.time == "none" else f", {one.periods.span}"
    measured = named.unknown_crs is None and not named.incidents.has_areas and one.radius >= 100
    within = f" within {round(one.radius, -1):,.0f} m" if measured else ""
    counts = f"{one.observed:,} cases{within} where {number(one.expected, 2)} are expected"
    return f"{named.names[rank]}{when}: {counts}" + ("" if np.isnan(one.p) else f" ({p_is(one.p)})")


def _sentences(named: NamedScan) -> list[str]:
    scan, size = named.scan, len(named.scan.significant)
    if not size:
        verdict = "No cluster is beyond chance" if len(scan.maxima) else "With no simulations, nothing was tested"
        return [f"{verdict}. The most likely one is {_told(named, 0)}."]
    lead = "1 cluster is beyond chance:" if size == 1 else f"{size} clusters are beyond chance. The strongest is"
    sentences = [f"{lead} {_told(named, 0)}."]
    if scan.settings.time == "prospective":
        unit, recurrence = scan.cases.periods.unit, round(1 / scan.clusters[0].p)
        rarer = " or more" if recurrence > len(scan.maxima) else ""
        sentences.append(f"Scanned every {unit}, chance gives one as strong once in {count(recurrence, unit)}{rarer}.")
    return sentences + [f"Cluster {rank + 1} is {_told(named, rank)}." for rank in range(1, min(size, 3))]


def _charts(named: NamedScan) -> list[Chart]:
    scan, first = named.scan, named.scan.clusters[0]
    pinned, periods = min(max(len(scan.significant), 3), _SHOWN), scan.cases.periods
    pins = [Pins(named.shapes[:pinned], named.names[:pinned])]
    city = layers.clusters(named).map("Clusters", "The leading ones are numbered as in the table.", pins=pins)
    if named.incidents.areas.noun == "place" if named.incidents.has_areas else named.unknown_crs is not None:
        city = replace(city, layers=[*city.layers, layers.places(named)])
    charts: list[Chart] = [city]
    if not named.incidents.has_areas or named.incidents.areas.gazetteer is not None:
        charts += close_ups(city, "The clusters close up", min(len(scan.significant), 6))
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
    columns = {
        "Cluster": np.arange(len(found)) + 1,
        "Place": named.names,
        "When": [one.periods.span for one in found],
        "Radius (m)" if named.unknown_crs is None else "Radius": [float(f"{one.radius:.4g}") for one in found],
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
        "No two share a place. Each p is measured against the best cluster in random data, so later ones are cautious."
    )
    return Table(
        "The clusters", columns, caption, {"p": p_value, "Statistic": lambda value: f"{value:.2f}"}, named.shapes
    )


def _notes(named: NamedScan) -> list[str]:
    scan, settings = named.scan, named.scan.settings
    limits = [f"{percent(settings.max_share)} of the population at risk"]
    if np.isfinite(settings.max_radius):
        limits.append(f"a radius of {number(settings.max_radius)}{' m' if named.unknown_crs is None else ''}")
    if settings.time != "none":
        limits.append(count(scan.longest, scan.cases.periods.unit))
    return [
        f"Kulldorff's scan statistic: {count(scan.cylinders, 'cylinder')} round {count(len(scan.cases.xy), 'place')}, "
        f"of up to {listed(limits)}, against {count(len(scan.maxima), 'simulation')}. Expected is "
        f"{_AGAINST[settings.model]}.",
        "A cluster's edge is approximate: circles a little larger or smaller fit almost as well. Observed over "
        "expected overstates the rise, because the circle was picked for it.",
    ]
