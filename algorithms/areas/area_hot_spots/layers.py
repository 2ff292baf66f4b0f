"""The layers of `areahotspots`."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import shapely
from scipy import sparse

from ....ui.styles import CLEAR, HEAT, Class, Outline, Style, categories, graduated, shades
from ....ui.words import count
from ...core.methods.areas.area_hot_spots import HighRates
from ...core.space.neighbours import degrees
from ...core.time.periods import Periods
from ...layers.areas import Areas
from ...layers.results import Layer, whole
from ..shared.layers import RateUnit, labelled
from ..shared.report import GREY

GROUPS = {
    "low": ("Low: the bottom quarter", "#92c5de"),
    "middle": ("The middle half", "#f7f7f7"),
    "high": ("High: the top quarter", "#d6604d"),
}
_LINKS = (
    Class("Neither has a high rate", GREY, 0, size=0.2),
    Class("One has a high rate", "#f16913", 1, size=0.4),
    Class("Both have high rates", "#67000d", 2, size=1.0),
)
_NODE = "#33415c"


def summary(areas: Areas, found: HighRates, unit: RateUnit | None = None) -> Layer:
    unit = unit or RateUnit.of_fields(found.exposure, areas)
    periods, per, rate = found.periods, unit.words, unit.factor * found.latest.rate
    units, last = f"{periods.unit.capitalize()}s", periods[-1:].span
    columns = {
        "hot_periods": (f"{units} as a high-rate area", _rated(found, found.hot.sum(axis=1))),
        "longest_run": (f"Most such {periods.unit}s in a row", _rated(found, found.spells.longest)),
        "current_run": (f"{units} in a row, to {last}", _rated(found, found.spells.current)),
        "spells": ("Separate spells as a high-rate area", _rated(found, found.spells.number)),
        "hot": (f"High-rate area in {last} (1 = yes)", _rated(found, found.hot[:, -1])),
        "sure": ("And above the city's rate beyond chance (1 = yes)", _rated(found, found.sure)),
        "rate": (f"Incidents {per}, {last}", rate),
        "lower": ("Rate: lower 95% limit", unit.factor * found.latest.lower),
        "upper": ("Rate: upper 95% limit", unit.factor * found.latest.upper),
        "rank": (f"Rank by rate, {last}", whole(found.rank[:, -1])),
        "cluster": ("Cluster of adjoining high-rate areas", np.ma.masked_equal(found.clusters(), 0)),
        "total": ("Incidents in total", found.totals),
        "quartile_group": ("Group by total incidents", np.array(list(GROUPS), object)[found.concentration.group]),
        "degree": ("Neighbours", degrees(found.network)),
    }
    outline = Outline(f"High rate in {last}", "hot")
    rates = graduated("rate", rate, f"Rate in {last}", per, missing="No population", outline=outline)
    classes = (replace(entry, colour=CLEAR) if entry.upper == 0 else entry for entry in rates.classes)
    rates = replace(rates, classes=tuple(classes))
    title = f"{units} with a high rate, of {len(periods):,}"
    spans = Style("hot_periods", title, _spans(periods), rates.missing, outline)
    first, second = (spans, rates) if len(periods) > 1 else (rates, spans)
    layer = areas.layer(
        "High-rate areas", columns, first, second, categories("quartile_group", "Total incidents", GROUPS)
    )
    places = found.leading(areas.cells)
    high = places.first(int(found.hot[places.leaders, -1].sum()))
    return labelled(layer, areas, high.leaders, areas.place_names(high))


def table(areas: Areas, found: HighRates) -> Layer:
    periods, per = found.periods, RateUnit.of_fields(found.exposure, areas).words
    cluster = np.column_stack([found.clusters(period) for period in range(len(periods))])
    columns = {
        "count": ("Incidents", found.exposure.panel.counts),
        "rate": (f"Incidents {per}", found.rate),
        "lower": ("Rate: lower 95% limit", found.by_period.lower),
        "upper": ("Rate: upper 95% limit", found.by_period.upper),
        "rank": ("Rank by rate (1 = highest)", whole(found.rank)),
        "hot": ("High-rate area (1 = yes)", _rated(found, found.hot)),
        "cluster": ("Cluster of adjoining high-rate areas", np.ma.masked_equal(cluster, 0)),
    }
    return areas.by_period(f"Rates and ranks by {periods.unit}", periods, columns)


def links(areas: Areas, found: HighRates) -> Layer:
    first, second = sparse.triu(found.network).nonzero()
    degree, hot, last = degrees(found.network), found.hot, found.periods[-1:].span
    columns = {
        "from_id": ("One area", areas.ids[first]),
        "to_id": ("The other area", areas.ids[second]),
        "from_degree": ("Neighbours of the one", degree[first]),
        "to_degree": ("Neighbours of the other", degree[second]),
        "hot_ends": (f"High-rate areas among the two, {last}", hot[first, -1].astype(int) + hot[second, -1]),
        "both_hot": ("Periods with high rates in both", (hot[first] & hot[second]).sum(axis=1)),
    }
    if not areas.has_shapes:
        return Layer("Network of areas", columns)
    xy = shapely.get_coordinates(shapely.point_on_surface(areas.shapes))
    lines = shapely.linestrings(np.stack([xy[first], xy[second]], axis=1))
    style = Style("hot_ends", f"Links between neighbours, {last}", _LINKS)
    return Layer("Network of areas", columns, lines, style, crs=areas.unknown_crs, dimension=1)


def nodes(areas: Areas, found: HighRates) -> Layer:
    """Sized by population, or failing that by incidents."""
    panel, last = found.exposure.panel, found.periods[-1:]
    per = RateUnit.of_fields(found.exposure, areas).words
    people = np.full(len(areas), np.nan) if panel.population is None else panel.population.at(last)[:, 0].round()
    columns = {
        "area_id": ("Area", areas.ids),
        "population": (f"Population in {last.span}", whole(people)),
        "count": (f"Incidents in {last.span}", panel.counts[:, -1]),
        "rate": (f"Incidents {per}, {last.span}", found.rate[:, -1]),
        "degree": ("Neighbours", degrees(found.network)),
    }
    field, sizes = ("count", panel.counts[:, -1]) if panel.population is None else ("population", people)
    style = graduated(
        field,
        sizes,
        columns[field][0],
        "incidents" if field == "count" else "people",
        ramp=(_NODE, _NODE),
        missing="No population",
    ).sized(0.7, 3.6)
    points = shapely.point_on_surface(areas.shapes)
    return Layer("Nodes of the network", columns, points, style, crs=areas.unknown_crs, dimension=0)


def _rated(found: HighRates, values: np.ndarray) -> np.ndarray:
    """Whole numbers, with NULL for the areas that have no population."""
    return whole(np.where(found.exposure.panel.populated, values.T, np.nan).T)


def _spans(periods: Periods) -> tuple[Class, ...]:
    """Never, and then growing shares of the whole span."""
    limits = sorted({0, *np.ceil(len(periods) * np.array([0.1, 0.25, 0.5, 0.75, 1])).astype(int).tolist()})
    classes = [Class("Never", CLEAR, lower=0, upper=0)]
    for (lower, upper), colour in zip(pairwise(limits), shades(HEAT[1:], len(limits) - 1)):
        label = (f"{lower + 1} to " if lower + 1 < upper else "") + count(upper, periods.unit)
        classes.append(Class(label, colour, lower=lower, upper=upper))
    return tuple(classes)
