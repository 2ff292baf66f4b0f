"""The findings of `areahotspots`."""

from dataclasses import replace
from typing import Any

import numpy as np

from ....ui.charts import Bars, Chart, Lines, Map, Multiples, Series
from ....ui.findings import Findings, Table
from ....ui.words import count, number, percent
from ...core.methods.areas.area_hot_spots import HighRates
from ...core.stats.ranking import highest
from ...core.stats.significance import ratio
from ...layers.areas import Areas
from ..shared.report import pinned, share_with_interval
from . import layers

_MOST_LINKS_DRAWN = 2_000
_VISITORS = "A rate per resident is high wherever few people live and many visit, as in a city centre."


def findings(areas: Areas, found: HighRates) -> Findings:
    links, noun, concentration = found.network.nnz // 2, areas.noun, found.concentration
    degree = found.network.nnz / len(areas)
    numbers = {
        "hot_spots": found.hot[:, -1].sum(),
        "clearly_hot": found.clear.sum(),
        "beyond_chance": found.sure.sum(),
        "cutoff": found.cutoff[-1],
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
        f"to 5%. In the last {found.periods.unit}, {count(found.clear.sum(), noun)} had a whole exact 95% interval "
        "above the rate needed to be high. The interval for staying high treats each area and period as "
        "independent."
    ]
    if links:
        notes.append(
            f"The network has {count(links, 'link')}, with {number(degree, 2)} neighbours "
            f"to each {noun} on average. Its diameter, the longest of the shortest paths, is "
            f"{count(found.diameter, 'link')}."
        )
    if found.exposure.panel.population is not None:
        notes.append(_VISITORS)
    leading = _leading_table(areas, found)
    over_time = _tables_over_time(areas, found) if len(found.periods) > 1 else []
    tables = [leading, *over_time, *_group_tables(areas, found)]
    charts = [*_charts(areas, found, leading), _concentration_chart(areas, found)]
    tables = [table for table in tables if table.text_rows()]
    return Findings(_sentences(areas, found), charts, tables, notes, numbers, brief=_brief(areas, found))


def _brief(areas: Areas, found: HighRates) -> list[str]:
    sure, periods, per = found.sure_by_rate, found.periods, found.exposure.unit
    if not len(sure):
        return [f"In {periods[-1:].span}, no {areas.noun} clearly stood out for its rate of incidents {per}."]
    sentences = [f"In {periods[-1:].span}, incidents {per} were far above average in: {areas.named(sure, 3)}."]
    longest = sure[found.current_run[sure].argmax()]
    if (spell := found.current_run[longest]) > 1:
        sentences.append(f"High for longest: {areas.names[longest]}, {count(spell, periods.unit)} in a row.")
    if found.exposure.panel.population is None:
        return [*sentences, "Busy places have more incidents, so this is not the risk to each person there."]
    return [*sentences, _VISITORS]


def _first_sentence(areas: Areas, found: HighRates) -> str:
    hot, rate, noun = found.hot[:, -1].sum(), found.rate[:, -1], areas.noun
    top, last = highest(rate, 1)[0], found.periods[-1:].span
    if np.isnan(found.cutoff[-1]):
        return f"In {last} there was no high-rate area, as no {noun} had a higher rate than another."
    incidents = count(found.exposure.panel.counts[top, -1], "incident")
    if hot and not found.doubtful and not found.sure[top]:
        incidents += ", so it may be chance"
    leader = f"{areas.names[top]}, at {number(rate[top])} {found.exposure.unit} ({incidents})"
    if not hot:
        return f"In {last} no {noun} was far enough above average to be a high-rate area; the highest was {leader}."
    were = "was a high-rate area" if hot == 1 else "were high-rate areas"
    doubt = f" (counts are small, so {hot - found.sure.sum():,} may be chance)" if found.doubtful else ""
    return (
        f"In {last}, {hot:,} of {count(len(rate), noun)} {were}"
        f"{doubt}, with {percent(found.share)} of the incidents; the highest rate was in {leader}."
    )


def _sentences(areas: Areas, found: HighRates) -> list[str]:
    sentences, noun, unit, cluster = [_first_sentence(areas, found)], areas.noun, found.periods.unit, found.clusters()
    if found.hot[:, -1].any():
        sure = found.sure_by_rate
        sentences.append(
            f"A high-rate area needed {number(found.cutoff[-1])} incidents {found.exposure.unit}. "
            + (
                f"Of them, above the city's rate beyond chance: {areas.named(sure)}."
                if len(sure)
                else "Each may be chance."
            )
        )
    if not np.isnan(found.staying.value):
        often = found.hot.sum(axis=1)
        sentences += [
            f"{share_with_interval(found.staying)} of high-rate areas were still so the next {unit}, and a spell "
            f"lasted {number(found.mean_spell, 2)} {unit}s on average.",
            f"High most often, in {often.max():,} of {count(len(found.periods), unit)}: "
            f"{areas.named(often == often.max())}. High at least once: {count(int((often > 0).sum()), noun)}.",
        ]
    if size := cluster.max():
        sentences.append(
            f"Adjoining high-rate areas form {count(size, 'cluster')}{'. The largest' if size > 1 else ''}: "
            f"{areas.named(cluster == 1)}."
        )
    if half := found.concentration.holding_half:
        sentences.append(f"Half of all the incidents were in {half:,} of the {count(len(areas), noun)}.")
    return sentences


def _charts(areas: Areas, found: HighRates, leading: Table) -> list[Chart]:
    layer, periods, noun = layers.summary(areas, found), found.periods, areas.noun
    rates = next(style for style in (layer.style, *layer.other_styles) if style and style.field == "rate")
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
        caption=f"On a log scale, the fit to the bars has slope {number(histogram.slope)} a bin (R² "
        f"{number(histogram.r2, 2)}), and that to the curve {number(ranked.slope)} a place (R² "
        f"{number(ranked.r2, 2)}).",
    )


def _leading_table(areas: Areas, found: HighRates) -> Table:
    members, shapes, names = layers.leading(areas, found)
    columns: dict[str, Any] = {
        "No.": np.arange(len(names)) + 1,
        "Place" if areas.gazetteer else areas.noun.capitalize(): names,
    }
    if areas.gazetteer:
        columns["Cells"] = list(map(len, members))
    columns |= zip(("Incidents", "Rate", "Lower", "Upper"), found.pooled(members))
    columns["High rate"] = [bool(found.hot[group[0], -1]) for group in members]
    columns["Beyond chance"] = [bool(found.sure[group].any()) for group in members]
    if len(found.periods) > 1:
        columns[f"{found.periods.unit.capitalize()}s in a row"] = [found.current_run[group].max() for group in members]
    order = " Adjoining cells are one place, and places are in order of their incidents." if areas.gazetteer else ""
    caption = f"Incidents {found.exposure.unit}, with 95% intervals.{order}"
    title = f"The highest rates in {found.periods[-1:].span}"
    return Table(title, columns, caption, places=shapes if areas.has_shapes else None)


def _tables_over_time(areas: Areas, found: HighRates) -> list[Table]:
    periods, often, unit = found.periods, found.hot.sum(axis=1), found.periods.unit.capitalize()
    lasting, recent = highest(np.where(often > 0, often, np.nan)), np.arange(len(periods))[::-1][:24]
    spells = {
        areas.noun.capitalize(): areas.names_of(lasting),
        f"{unit}s high": often[lasting],
        "Spells": found.spells[lasting],
        "Longest spell": found.longest_run[lasting],
    }
    sizes = found.hot[:, recent].sum(axis=0)
    latest = {
        unit: periods[recent].labels,
        "Rate needed": found.cutoff[recent],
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
