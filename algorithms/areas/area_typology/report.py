"""The findings of `areatypology`."""

import numpy as np

from ....ui.charts import Bars, Chart, Forest, Lines, Matrix, Series
from ....ui.findings import Excerpt, Finding, Findings, Table
from ....ui.styles import BLUES, SERIES
from ....ui.words import count, number, percent
from ...core.methods.areas.area_typology import Typology
from ...core.stats.ranking import highest
from ...core.stats.significance import ratio
from ...layers.areas import Areas
from ..shared.layers import RateUnit
from ..shared.report import leaders, pinned, share_with_interval
from . import layers


def findings(areas: Areas, found: Typology) -> Findings:
    noun, periods, unit = areas.noun, found.exposure.panel.periods, RateUnit.of_report(found.exposure, areas)
    notes = [
        f"Each value is standardised within its {periods.unit}, and all {periods.unit}s are clustered together by "
        "k-means, the best of 10 starts. k-means always finds types, whether or not there are natural ones."
    ]
    if found.exposure.panel.covariates:
        notes.append("Census values that are constant or interpolated change little, which keeps areas in their type.")
    if not found.by_crime:
        notes.append("The types come from the explanatory fields alone. The crime rate only describes and orders them.")

    worst, rates = found.highest_type, unit.factor * found.latest_rates
    top = found.leading(worst)
    leading = leaders(areas, f"The highest rates of type {worst + 1}, {periods[-1:].span}", top, {"Rate": rates[top]})
    chart = layers.latest(areas, found).map(f"Types of {noun}")
    numbers = {"staying": found.staying, "changed": int((found.changes > 0).sum()), "moves": found.moves}
    return Findings(
        _sentences(areas, found, unit),
        [*pinned(chart, leading), *_charts(areas, found)],
        [_profiles(areas, found, unit), leading, *_moved_up(areas, found)],
        notes,
        numbers,
        items=_items(areas, found),
        excerpt=_excerpt(areas, found, chart, evidence=notes[0]),
    )


def _sentences(areas: Areas, found: Typology, unit: RateUnit) -> list[str]:
    noun, periods, worst = areas.noun, found.exposure.panel.periods, found.highest_type
    sizes = found.sizes[:, -1]
    doubt = " Counts are so small that the types are largely chance." if found.mostly_chance else ""
    sentences = [
        f"Of {found.clusters} types of {noun}, the one with most crime held {count(sizes[worst], noun)} in "
        f"{periods[-1:].span}, {'led by' if sizes[worst] > 1 else 'namely'} {areas.names[found.leading(worst)[0]]}. "
        f"It has {_traits(found, worst, 3)}.{doubt}"
    ]
    sentences += [
        f"{title} holds {count(sizes[kind], noun)}, averaging {number(unit.factor * found.means[kind, 0])} incidents "
        f"{unit.words}. It has {_traits(found, kind, 5)}."
        for kind, title in enumerate(layers.titles(found))
    ]
    if movers := int((found.changes > 0).sum()):
        sentences.append(
            f"From one {periods.unit} to the next, {share_with_interval(found.staying)} of {noun}s kept their "
            f"type. {count(movers, noun)} changed at least once."
        )
    elif found.moves.any():
        sentences.append(f"No {noun} changed its type in {count(len(periods), periods.unit)}.")
    fit = found.silhouettes
    if found.clusters in fit and not found.mostly_chance:
        best = max(fit, key=fit.__getitem__)
        sentences.append(
            f"The silhouette, which nears 1 for sharply separate types, is {number(fit[found.clusters], 2)}."
            + (" So these types shade into each other, with no natural break." if found.continuum else "")
            + (f" It is highest with {best} types ({number(fit[best], 2)})." if best != found.clusters else "")
        )
    return sentences


def _traits(found: Typology, kind: int, most: int) -> str:
    """The type's words with their article, to follow `has`."""
    words = layers.described(found, kind, most)
    return words if words.startswith("no ") else f"{'an' if words.startswith('about') else 'a'} {words}"


def _items(areas: Areas, found: Typology) -> list[Finding]:
    """The types, from the most crime down; none if they are largely chance."""
    when = found.exposure.panel.periods[-1:].span
    items = []
    for kind in [] if found.mostly_chance else np.flatnonzero(found.sizes[:, -1])[::-1]:
        members = found.numbers[:, -1] == kind + 1
        incidents = found.exposure.panel.counts[members, -1].sum()
        size = int(members.sum())
        items.append(
            Finding(
                kind="area type",
                sentence=f"{count(size, areas.noun)}, {'led by' if size > 1 else 'namely'} "
                f"{areas.names[found.leading(kind)[0]]}, had {_traits(found, kind, 3)} in {when}.",
                place=areas.named(found.leading(kind), 3),
                when=when,
                count=incidents,
            )
        )
    return items


def _excerpt(areas: Areas, found: Typology, chart: Chart, evidence: str) -> Excerpt:
    noun = areas.noun
    if found.mostly_chance:
        return Excerpt(sentences=[f"Counts are too small to sort the {noun}s into types."], evidence=evidence)
    kinds = np.flatnonzero(found.sizes[:, -1])[::-1]
    columns = {
        "Type": kinds + 1,
        "What it is like": [layers.described(found, kind, 3) for kind in kinds],
        f"{noun.capitalize()}s": found.sizes[kinds, -1],
        "Times the city's rate": found.times_city[kinds],
        "Its highest rates": [areas.named(found.leading(kind)[:3], 3) for kind in kinds],
    }
    sentences = [
        f"The {noun}s were sorted into {found.clusters} types. {_items(areas, found)[0].sentence}",
        f"Compare {'an' if noun == 'area' else 'a'} {noun} with others of its own type. The types describe the "
        f"{noun}s, and do not say what causes their crime.",
    ]
    table = Table("The types", columns, formats={"Times the city's rate": lambda times: number(times, 2)})
    return Excerpt(sentences=sentences, charts=[chart] if areas.has_shapes else [], tables=[table], evidence=evidence)


def _profiles(areas: Areas, found: Typology, unit: RateUnit) -> Table:
    panel = found.exposure.panel
    columns = {
        "Type": np.arange(found.clusters) + 1,
        f"{areas.noun.capitalize()}s in {panel.periods[-1:].span}": found.sizes[:, -1],
        "Mean rate": unit.factor * found.means[:, 0],
        **{f"Mean {name}": found.means[:, at] for at, name in enumerate(panel.covariates, 1)},
        "Times the city's rate": found.times_city,
    }
    return Table("The types", columns, f"Means are over all {panel.periods.unit}s; rates are {unit.words}.")


def _moved_up(areas: Areas, found: Typology) -> list[Table]:
    periods, first, last = found.exposure.panel.periods, found.numbers[:, 0], found.numbers[:, -1]
    moved = highest(np.where(last > first, found.latest_rates, np.nan), 15)
    columns = {
        f"Type in {periods[:1].span}": first[moved],
        f"Type in {periods[-1:].span}": last[moved],
        "Changes": found.changes[moved],
    }
    caption = "At most 15, from the highest rate down."
    return [leaders(areas, "Moved to a type with more crime", moved, columns, caption)] if len(moved) else []


def _charts(areas: Areas, found: Typology) -> list[Chart]:
    sizes, fit, moves, nouns = found.sizes, found.silhouettes, found.moves, f"{areas.noun}s"
    periods, titles, colours = found.exposure.panel.periods, layers.titles(found), layers.colours(found)
    profiles = found.standardised
    charts: list[Chart] = [
        Forest(
            "Each type's profile",
            layers.variables(found),
            [
                Series(title, profiles.mean[kind], profiles.lower[kind], profiles.upper[kind], colours[kind])
                for kind, title in enumerate(titles)
            ],
            x_label="Standard deviations from the average",
            caption=f"Dots are means. Lines span the middle 80% of the type's {nouns}.",
        )
    ]
    if moves.any():
        shares = ratio(moves, moves.sum(axis=1, keepdims=True))
        charts += [
            Matrix(
                f"Moves from one {periods.unit} to the next",
                titles,
                titles,
                shares,
                unit="Share of the row",
                text=[[f"{percent(share)} ({size:,})" for share, size in zip(*row)] for row in zip(shares, moves)],
                ramp=BLUES,
                x_label="To",
                y_label="From",
                percent=True,
            ),
            Lines(
                f"{nouns.capitalize()} of each type",
                periods.starts,
                [Series(title, size, colour=colour) for title, size, colour in zip(titles, sizes, colours)],
                y_label=nouns.capitalize(),
            ),
        ]
    if fit:
        charts.append(
            Bars(
                "How well each number of types fits",
                [str(size) for size in fit],
                [Series("", np.array(list(fit.values())))],
                colours=[SERIES[0] if size == len(titles) else "#c4c4c4" for size in fit],
                x_label="Number of types",
                y_label="Silhouette",
                caption=f"Higher is better separated, in {periods[-1:].span}. Blue is the number used.",
            )
        )
    return charts
