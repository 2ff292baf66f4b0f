"""The findings of `areahotspots`."""

from dataclasses import replace
from typing import Any

import numpy as np

from ....ui.charts import Bars, Chart, Lines, Map, Multiples, Series
from ....ui.findings import Excerpt, Finding, Findings, Table
from ....ui.styles import Style
from ....ui.words import count, number, percent
from ...core.methods.areas.area_hot_spots import HighRates
from ...core.space.naming import at_place
from ...core.stats.ranking import highest
from ...core.stats.significance import ratio
from ...layers.areas import Areas
from ...layers.results import Layer
from ..shared.layers import RateUnit
from ..shared.report import pinned, pinned_map, share_with_interval
from . import layers

_MOST_LINKS_DRAWN = 2_000
_AGAINST_THE_CITY = {
    "people": "For its population, that is {} times as many as the city has.",
    "ground": "For its size, that is {} times as many as the city has.",
    "area": "That is {} times the average.",
}
_BUSY_PLACES = "Busy places have more incidents, so this is not the risk to each person there."
_VISITORS = "A rate per resident is high wherever few people live and many visit, as in a city centre."


def findings(areas: Areas, found: HighRates) -> Findings:
    links, noun, concentration = found.network.nnz // 2, areas.noun, found.concentration
    degree = found.network.nnz / len(areas)
    rates = RateUnit.of_report(found.exposure, areas)
    numbers = {
        "hot_spots": found.hot[:, -1].sum(),
        "clearly_hot": found.clear.sum(),
        "beyond_chance": found.sure.sum(),
        "cutoff": rates.factor * found.cutoff[-1],
        "share_in_hot_spots": found.share,
        "staying": found.staying,
        "ever_hot": found.hot.any(axis=1).sum(),
        "mean_spell": found.mean_spell,
        "areas": len(areas),
        "areas_holding_half": concentration.holding_half,
        "links": links,
        "mean_degree": degree,
        "diameter": found.diameter,
        "histogram_slope": concentration.histogram.slope,
        "ranked_slope": concentration.ranked.slope,
    }
    notes = [
        f"A high-rate area has a rate at least {found.threshold:g} standard deviations above the mean of the {noun}s "
        "at that time. Beyond chance means above the city's rate by an exact Poisson test, with false discoveries held "
        "to 5%.",
        f"In the last {found.periods.unit}, even the lower end of the 95% interval was above the rate needed in "
        f"{count(found.clear.sum(), noun)}. The interval for staying high treats each area and period as independent.",
    ]
    if links:
        notes.append(
            f"The network has {count(links, 'link')}, with {number(degree, 2)} neighbours "
            f"to each {noun} on average. Its diameter, the longest of the shortest paths, is "
            f"{count(found.diameter, 'link')}."
        )
    if found.exposure.panel.population is not None:
        notes.append(_VISITORS)
    leading = _leading_table(areas, found, rates)
    over_time = _tables_over_time(areas, found, rates) if len(found.periods) > 1 else []
    tables = [table for table in (leading, *over_time, *_group_tables(areas, found)) if table.text_rows()]
    charts = [*_charts(areas, found, leading, rates), _concentration_chart(areas, found)]
    excerpt = _excerpt(areas, found, rates, evidence=notes[0])
    return Findings(
        _sentences(areas, found, rates),
        charts,
        tables,
        notes,
        numbers,
        items=_items(areas, found),
        excerpt=excerpt,
    )


def _items(areas: Areas, found: HighRates) -> list[Finding]:
    """The high rates of the last period that are beyond chance."""
    places, when = found.sure_places(areas.cells), found.periods[-1:].span
    items = []
    for members, name, shape in zip(places.members, areas.place_names(places), places.shapes(areas.shapes)):
        seen, usual = found.latest.counts[members].sum(), found.expected[members].sum()
        spell = found.spells.current[members].max()
        lasting = (
            f" It has been among the highest for {count(spell, found.periods.unit)} in a row." if spell > 1 else ""
        )
        compared = _AGAINST_THE_CITY[found.exposure.basis].format(number(seen / usual, 2))
        items.append(
            Finding(
                kind="high rate",
                sentence=f"There were {count(seen, 'incident')} {at_place(name)} in {when}. {compared}{lasting}",
                advice="Find out what draws crime there, and give it lasting attention.",
                place=name,
                shape=shape,
                when=when,
                count=seen,
                usual=usual,
                p=found.q[members].min(),
                status="continuing" if spell > 1 else "new" if len(found.periods) > 1 else "",
            )
        )
    return items


def _excerpt(areas: Areas, found: HighRates, rates: RateUnit, evidence: str) -> Excerpt:
    sure, periods, per = found.sure_by_rate, found.periods, rates.words
    last = periods[-1:].span
    if not len(sure):
        nothing = f"In {last}, no {areas.noun} clearly stood out for its rate of incidents {per}."
        return Excerpt(sentences=[nothing], evidence=evidence)
    sentences = [f"In {last}, incidents {per} were far above average {at_place(areas.named(sure, 3))}."]
    longest = sure[found.spells.current[sure].argmax()]
    if (spell := found.spells.current[longest]) > 1:
        sentences.append(
            f"The rate has been high for longest {at_place(areas.names[longest])}: "
            f"{count(spell, periods.unit)} in a row."
        )
    sentences.append(_VISITORS if found.exposure.basis == "people" else _BUSY_PLACES)

    places = found.sure_places(areas.cells)
    pooled = found.pooled(places)
    columns = {
        "No.": np.arange(len(places)) + 1,
        "Place" if areas.gazetteer else areas.noun.capitalize(): areas.place_names(places),
        "Incidents": pooled.counts,
        f"Rate {per}": rates.factor * pooled.rate,
    }
    shapes = places.shapes(areas.shapes) if areas.has_shapes else None
    table = Table(f"The highest rates in {last}", columns, places=shapes)
    layer = layers.summary(areas, found, rates)
    chart = pinned_map(layer.map(f"Rates in {last}", style=_rate_style(layer)), table)
    return Excerpt(sentences=sentences, charts=[chart] if areas.has_shapes else [], tables=[table], evidence=evidence)


def _first_sentence(areas: Areas, found: HighRates, rates: RateUnit) -> str:
    hot, rate, noun = found.hot[:, -1].sum(), rates.factor * found.rate[:, -1], areas.noun
    top, last = highest(rate, 1)[0], found.periods[-1:].span
    if np.isnan(found.cutoff[-1]):
        return f"In {last} there was no high-rate area, as no {noun} had a higher rate than another."
    incidents = count(found.latest.counts[top], "incident")
    if hot and not found.doubtful and not found.sure[top]:
        incidents += ", so it may be chance"
    leader = f"The highest rate was {at_place(areas.names[top])}: {number(rate[top])} {rates.words} ({incidents})."
    if not hot:
        return f"In {last} no {noun} was far enough above average to be a high-rate area. {leader}"
    were = "was a high-rate area" if hot == 1 else "were high-rate areas"
    doubt = f" (counts are small, so {hot - found.sure.sum():,} may be chance)" if found.doubtful else ""
    share = percent(found.share)
    return f"In {last}, {hot:,} of {count(len(rate), noun)} {were}{doubt}, with {share} of the incidents. {leader}"


def _sentences(areas: Areas, found: HighRates, rates: RateUnit) -> list[str]:
    sentences = [_first_sentence(areas, found, rates)]
    noun, unit, cluster = areas.noun, found.periods.unit, found.clusters()
    if found.hot[:, -1].any():
        sure = found.sure_by_rate
        sentences.append(
            f"A rate counted as high from {number(rates.factor * found.cutoff[-1])} incidents {rates.words}. "
            + (
                f"Chance cannot explain the high rate {at_place(areas.named(sure))}."
                if len(sure)
                else "Each of the high rates may be chance."
            )
        )
    if not np.isnan(found.staying.value):
        often = found.hot.sum(axis=1)
        sentences += [
            f"{share_with_interval(found.staying)} of high-rate areas were still so the next {unit}, and a spell "
            f"lasted {number(found.mean_spell, 2)} {unit}s on average.",
            f"The rate was high most often {at_place(areas.named(often == often.max()))}: in {often.max():,} of "
            f"{count(len(found.periods), unit)}. In all, {count(int((often > 0).sum()), noun)} had a high rate at "
            "least once.",
        ]
    if size := cluster.max():
        sentences.append(
            f"Adjoining high-rate areas form {count(size, 'cluster')}{'. The largest is' if size > 1 else ':'} "
            f"{areas.named(cluster == 1)}."
        )
    if half := found.concentration.holding_half:
        sentences.append(f"Half of all the incidents were in {half:,} of the {count(len(areas), noun)}.")
    return sentences


def _rate_style(layer: Layer) -> Style:
    return next(style for style in (layer.style, *layer.other_styles) if style and style.field == "rate")


def _charts(areas: Areas, found: HighRates, leading: Table, unit: RateUnit) -> list[Chart]:
    layer, periods, noun = layers.summary(areas, found, unit), found.periods, areas.noun
    rates = _rate_style(layer)
    chart = layer.map(f"Rates in {periods[-1:].span}", "The numbers are those of the first table.", rates)
    charts = pinned(chart, leading, sum(leading.columns["High rate"]))
    if len(periods) > 1:
        populated, shown = found.exposure.panel.populated, slice(-36, None)
        best = highest(np.where(populated, -found.rank.mean(axis=1), np.nan), 6)
        series = [Series(name, ranks) for name, ranks in zip(areas.names_of(best), found.rank[best, shown])]
        caption = f"The {noun}s with the best average rank, in the latest {periods.unit}s. 1 is the highest rate."
        charts += [
            layer.map("How often each had a high rate", f"That is, far above the average for that {periods.unit}."),
            Lines("Ranks over time", periods.starts[shown], series, ranks=True, y_label="Rank", caption=caption),
        ]
    if areas.has_shapes and 0 < found.network.nnz // 2 <= _MOST_LINKS_DRAWN:
        network = [layers.links(areas, found).drawn(), layers.nodes(areas, found).drawn()]
        title = f"The network of {noun}s, {periods[-1:].span}"
        charts.append(Map(title, [layer.drawn(replace(rates, outline=None)), *network], in_metres=areas.in_metres))
    return charts


def _concentration_chart(areas: Areas, found: HighRates) -> Chart:
    histogram, ranked, width = found.concentration.histogram, found.concentration.ranked, found.concentration.bin_width
    nouns, bins = f"{areas.noun.capitalize()}s", np.arange(len(histogram.values))
    places = np.unique(np.linspace(0, len(ranked.values) - 1, 300).astype(int))
    names = [f"{width * index:,}" + (f" to {width * (index + 1) - 1:,}" if width > 1 else "") for index in bins]
    fit = "Exponential fit"
    return Multiples(
        "How concentrated the incidents are",
        [
            Bars(
                f"{nouns} by total incidents",
                names,
                [Series("Observed", histogram.values), Series(fit, histogram.fitted)],
                y_label=nouns,
            ),
            Lines(
                f"{nouns} from fewest to most",
                places + 1,
                [Series("Observed", ranked.values[places]), Series(fit, ranked.fitted[places], look="dashed")],
                x_label="Place in the order",
                y_label="Incidents",
            ),
        ],
        columns=2,
        caption=f"Each fit is a straight line on a log scale. On the left, its slope is {number(histogram.slope)} from "
        f"one bar to the next (R² {number(histogram.r2, 2)}). On the right, it is {number(ranked.slope)} from one "
        f"{areas.noun} to the next (R² {number(ranked.r2, 2)}).",
    )


def _leading_table(areas: Areas, found: HighRates, rates: RateUnit) -> Table:
    places = found.leading(areas.cells)
    members, names, pooled = places.members, areas.place_names(places), found.pooled(places)
    columns: dict[str, Any] = {
        "No.": np.arange(len(names)) + 1,
        "Place" if areas.gazetteer else areas.noun.capitalize(): names,
    }
    if areas.gazetteer:
        columns["Cells"] = places.sizes
    columns["Incidents"] = pooled.counts
    columns["Rate"] = rates.factor * pooled.rate
    columns["Lower"] = rates.factor * pooled.lower
    columns["Upper"] = rates.factor * pooled.upper
    columns["High rate"] = [bool(found.hot[group[0], -1]) for group in members]
    columns["Beyond chance"] = [bool(found.sure[group].any()) for group in members]
    if len(found.periods) > 1:
        columns[f"{found.periods.unit.capitalize()}s in a row"] = [
            found.spells.current[group].max() for group in members
        ]
    order = " Adjoining cells are one place, and places are in order of their incidents." if areas.gazetteer else ""
    caption = f"Incidents {rates.words}, with 95% intervals.{order}"
    title = f"The highest rates in {found.periods[-1:].span}"
    return Table(title, columns, caption, places=places.shapes(areas.shapes) if areas.has_shapes else None)


def _tables_over_time(areas: Areas, found: HighRates, rates: RateUnit) -> list[Table]:
    periods, often, unit = found.periods, found.hot.sum(axis=1), found.periods.unit.capitalize()
    lasting, recent = highest(np.where(often > 0, often, np.nan)), np.arange(len(periods))[::-1][:24]
    spells = {
        areas.noun.capitalize(): areas.names_of(lasting),
        f"{unit}s high": often[lasting],
        "Spells": found.spells.number[lasting],
        "Longest spell": found.spells.longest[lasting],
    }
    sizes = found.hot[:, recent].sum(axis=0)
    latest = {
        unit: periods[recent].labels,
        "Rate needed": rates.factor * found.cutoff[recent],
        "High-rate areas": sizes,
        "From the highest down": [
            areas.named(highest(found.rate[:, at], size), 3 if areas.gazetteer else 5)
            for at, size in zip(recent, sizes)
        ],
    }
    return [
        Table("The most lasting high-rate areas", spells, places=areas.shapes[lasting] if areas.has_shapes else None),
        Table(f"High-rate areas in the latest {periods.unit}s", latest),
    ]


def _group_tables(areas: Areas, found: HighRates) -> list[Table]:
    cluster, network, periods = found.clusters(), found.network, found.periods
    members = [cluster == index for index in range(1, min(cluster.max(), 10) + 1)]
    inside = np.array([network[them][:, them].nnz for them in members], int)
    clusters = {
        "Members": [areas.named(them) for them in members],
        "Incidents": [found.exposure.panel.counts[them, -1].sum() for them in members],
        "Links inside": inside // 2,
        "Links out": [network[them].nnz - ends for them, ends in zip(members, inside)],
        "Periods with all high": [found.hot[them].all(axis=0).sum() for them in members],
    }
    totals = [found.totals[found.concentration.group == group] for group in range(3)]
    groups = {
        "Group": [label for label, _ in layers.GROUPS.values()],
        f"{areas.noun.capitalize()}s": [len(group) for group in totals],
        "Fewest": [group.min() if len(group) else None for group in totals],
        "Most": [group.max() if len(group) else None for group in totals],
        "Share of incidents": [ratio(group.sum(), found.totals.sum()) for group in totals],
    }
    return [
        Table(f"Clusters of adjoining high-rate areas, {periods[-1:].span}", clusters),
        Table("Groups by total incidents", groups, formats={"Share of incidents": percent}),
    ]
