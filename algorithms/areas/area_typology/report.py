"""The findings of `areatypology`."""

import numpy as np

from ....ui.charts import Bars, Chart, Forest, Lines, Matrix, Series
from ....ui.findings import Findings, Table
from ....ui.styles import BLUES, SERIES
from ....ui.words import count, number, percent
from ...core.methods.areas.area_typology import Typology
from ...core.records.panel import spread
from ...core.stats.ranking import highest
from ...core.stats.significance import ratio
from ...layers.areas import Areas
from ..shared.report import leaders, pinned, share_with_interval
from . import layers


def findings(areas: Areas, found: Typology) -> Findings:
    noun, periods, titles = areas.noun, found.exposure.panel.periods, layers.titles(found)
    sizes, means, fit, now = found.sizes, found.means, found.silhouettes, found.numbers[:, -1]
    worst, rates = int(np.flatnonzero(sizes[:, -1])[-1]), spread(found.values[:, -1, 0], found.kept)
    members = [highest(np.where(now == kind + 1, rates, np.nan)) for kind in range(len(titles))]
    doubt = ", though counts are so small that the types are largely chance" if found.mostly_chance else ""
    sentences = [
        f"Of {len(titles)} types of {noun}, the one with most crime held {count(sizes[worst, -1], noun)} in "
        f"{periods[-1:].span}, led by {areas.names[members[worst][0]]}: {layers.described(found, worst, 3)}{doubt}.",
        *(
            f"{title} ({count(sizes[kind, -1], noun)}, averaging {number(means[kind, 0])} incidents "
            f"{found.exposure.unit}): {layers.described(found, kind, 5)}."
            for kind, title in enumerate(titles)
        ),
    ]
    movers = np.flatnonzero(found.changes > 0)
    if len(movers):
        sentences.append(
            f"From one {periods.unit} to the next, {share_with_interval(found.staying)} of {noun}s kept their "
            f"type. {count(len(movers), noun)} changed at least once."
        )
    elif found.moves.any():
        sentences.append(f"No {noun} changed its type in {count(len(periods), periods.unit)}.")
    if len(titles) in fit and not found.mostly_chance:
        best = max(fit, key=fit.__getitem__)
        sentences.append(
            f"The silhouette, which nears 1 for sharply separate types, is {number(fit[len(titles)], 2)}"
            + (": these types are cuts through a continuum" if found.continuum else "")
            + (f". It is highest with {best} types ({number(fit[best], 2)})" if best != len(titles) else "")
            + "."
        )
    notes = [
        f"Each value is standardised within its {periods.unit}, and all {periods.unit}s are clustered together by "
        "k-means, the best of 10 starts. k-means always finds types, whether or not there are natural ones."
    ]
    if found.exposure.panel.covariates:
        notes.append("Census values that are constant or interpolated change little, which keeps areas in their type.")
    if not found.by_crime:
        notes.append("The types come from the explanatory fields alone. The crime rate only describes and orders them.")
    profiles = {"Type": np.arange(len(titles)) + 1, f"{noun.capitalize()}s in {periods[-1:].span}": sizes[:, -1]}
    profiles |= {f"Mean {name}": means[:, at] for at, name in enumerate(["rate", *found.exposure.panel.covariates])}
    profiles["Times the city's rate"] = found.times_city
    top, moved = members[worst], highest(np.where(now > found.numbers[:, 0], rates, np.nan), 15)
    tables = [
        Table("The types", profiles, f"Means are over all {periods.unit}s; rates are {found.exposure.unit}."),
        leaders(areas, f"The highest rates of type {worst + 1}, {periods[-1:].span}", top, {"Rate": rates[top]}),
    ]
    if len(moved):
        columns = {
            f"Type in {periods[:1].span}": found.numbers[moved, 0],
            f"Type in {periods[-1:].span}": now[moved],
            "Changes": found.changes[moved],
        }
        caption = "At most 15, from the highest rate down."
        tables.append(leaders(areas, "Moved to a type with more crime", moved, columns, caption))
    charts = [*pinned(layers.latest(areas, found).map(f"Types of {noun}"), tables[1]), *_charts(areas, found)]
    numbers = {"staying": found.staying, "changed": len(movers), "moves": found.moves}
    return Findings(sentences, charts, tables, notes, numbers)


def _charts(areas: Areas, found: Typology) -> list[Chart]:
    sizes, fit, moves, nouns = found.sizes, found.silhouettes, found.moves, f"{areas.noun}s"
    periods, titles, colours = found.exposure.panel.periods, layers.titles(found), layers.colours(found)
    charts: list[Chart] = [
        Forest(
            "Each type's profile",
            layers.variables(found),
            [
                Series(title, mean, low, high, colour)
                for title, mean, low, high, colour in zip(
                    titles, found.standardised[0], *found.standardised[1:], colours
                )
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
                "Share of the row",
                [[f"{percent(share)} ({size:,})" for share, size in zip(*row)] for row in zip(shares, moves)],
                BLUES,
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
