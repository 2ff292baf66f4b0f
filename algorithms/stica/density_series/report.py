"""What `densityseries` shows."""

from dataclasses import replace

import numpy as np

from ....ui.charts import Chart, Lines, Multiples, Pins, Series, close_ups
from ....ui.findings import Excerpt, Finding, Findings, Table
from ....ui.words import count, number, percent, with_interval
from ...core.house_style import distance, ground_unit
from ...core.methods.stica.density_series import HOT_SHARE, DensitySeries
from ...core.methods.stica.study import GridStudy
from ...core.space.naming import at_place
from ...layers.results import Raster
from ..shared.layers import Setting, grid_map, per_ground, shown_density_style, spots
from ..shared.report import during
from . import layers

_SMALL_MAPS, _LISTED_STEPS = 12, 24


def findings(series: DensitySeries, setting: Setting, noun: str) -> Findings:
    study, mean, densest = series.study, series.mean, series.densest
    timeline, unit, labels = study.timeline, study.timeline.periods.unit, study.timeline.labels
    in_house_units, reach = ground_unit().per, distance(study.bandwidth)
    shapes, names = spots(study, setting, densest.xy)
    sentences = [_highest(series, setting, noun)]
    numbers = {"highest_mean_density": float(mean.max()), "bandwidth": study.bandwidth}

    title = f"Density in the average {unit}" if len(timeline) > 1 else f"Density {during(timeline, labels[0])}"
    caption = (
        f"Each incident is spread over the {reach} around it. A density is not a risk: it is high wherever there are "
        "many people and targets."
    )
    main = grid_map(title, study.on_grid(mean), shown_density_style(mean, noun), study, setting, caption)
    main = replace(main, pins=[Pins(shapes, names)])
    charts: list[Chart] = [main, *close_ups(main, "The densest places, close up", 3)]
    per = f"Per {ground_unit().symbol}"
    columns = {
        "No.": np.arange(1, len(names) + 1),
        "Place": names,
        f"{per} a {unit}" if len(timeline) > 1 else per: in_house_units(densest.density),
        f"Incidents within {reach}": densest.incidents,
    }
    places = Table("The densest places", columns, places=shapes)

    if len(timeline) > 1 and np.isfinite(series.staying_hot):
        numbers |= {"hot_cells_in_usual_place": series.staying_hot, "hot_share": HOT_SHARE}
        sentences += [
            f"Over all {count(len(timeline.periods), unit)} it was highest {at_place(names[0])}, at "
            f"{number(in_house_units(mean.max()))} {per_ground()} a {unit}.",
            f"Take the densest {percent(HOT_SHARE)} of the ground in a typical {unit}: {percent(series.staying_hot)} "
            "of it is also among the densest over the whole span. The rest moves, partly by chance.",
        ]
        charts += [_small_maps(study, setting, layers.raster(series, noun), noun), _summits_chart(series)]
    notes = [
        f"The kernel is quartic, with exact distances to the centres of {distance(study.grid.cell_size)} cells. There "
        "is no correction at the edge of the data, where densities are too low, or for the length of a month.",
        "The interval is for the density at that spot, taking incidents as independent. As the spot was picked for "
        "being highest, its lasting level is likely to be lower.",
    ]
    if timeline.pooled:
        notes.append(f"A pooled density is the mean over its {unit}s; counts of incidents are their total.")
    items = [
        Finding(
            kind="hot place",
            sentence=f"One of the densest spots is {at_place(name)}, with {count(size, 'incident')} within {reach}.",
            place=name,
            shape=shape,
            when=timeline.periods.span,
            count=size,
        )
        for name, shape, size in zip(names, shapes, densest.incidents.tolist())
    ]
    excerpt = Excerpt(
        sentences=[item.sentence for item in items[:1]], charts=[main], tables=[places], evidence=notes[0]
    )
    tables = [places] if timeline.summed else [places, _steps(series, setting)]
    return Findings(sentences, charts, tables, notes, numbers, items=items, excerpt=excerpt)


def _highest(series: DensitySeries, setting: Setting, noun: str) -> str:
    study, tops = series.study, series.summits
    step = int(tops.density.argmax())
    _, (place,) = spots(study, setting, study.grid.centres(tops.cell[[step]]))
    when = during(study.timeline, study.timeline.labels[step])
    was_highest = f"{when} was highest" if len(study.timeline) == 1 else f"was highest {when},"
    density, lower, upper = (ground_unit().per(values[step]) for values in (tops.density, tops.lower, tops.upper))
    return (
        f"The density of {noun} {was_highest} {at_place(place)}: "
        f"{with_interval(density, lower, upper, unit=per_ground())}, from "
        f"{count(tops.incidents[step], 'incident')} within {distance(study.bandwidth)}."
    )


def _summits_chart(series: DensitySeries) -> Lines:
    timeline, tops, unit = series.study.timeline, series.summits, ground_unit()
    band = unit.per(np.nan_to_num([tops.lower, tops.upper]))
    return Lines(
        f"The highest density in each {timeline.periods.unit}",
        timeline.labels if timeline.pooled else timeline.periods.starts,
        [Series("", unit.per(tops.density), *band)],
        y_label=f"Per {unit.symbol}",
        caption="The band is the 95% interval.",
    )


def _steps(series: DensitySeries, setting: Setting) -> Table:
    study, tops, unit = series.study, series.summits, series.study.timeline.periods.unit
    shown = np.sort(np.argsort(-tops.density, kind="stable")[:_LISTED_STEPS])
    shapes, names = spots(study, setting, study.grid.centres(tops.cell[shown]))
    columns = {
        unit.capitalize(): [study.timeline.labels[step] for step in shown],
        "Incidents": series.incidents[shown],
        f"Highest, {per_ground()}": ground_unit().per(tops.density[shown]),
        "Lower": ground_unit().per(tops.lower[shown]),
        "Upper": ground_unit().per(tops.upper[shown]),
        "Behind it": tops.incidents[shown],
        "Where": [name if density else "" for name, density in zip(names, tops.density[shown])],
    }
    title = f"Each {unit}" if len(shown) == len(series.bands) else f"The {len(shown)} {unit}s with the highest density"
    caption = "Lower and upper bound the 95% interval. The incidents behind a density are those within a bandwidth."
    shapes[tops.density[shown] == 0] = None
    return Table(title, columns, caption, places=shapes)


def _small_maps(study: GridStudy, setting: Setting, raster: Raster, noun: str) -> Multiples:
    steps, unit = len(raster.names), study.timeline.periods.unit
    shown = np.arange(steps)[-_SMALL_MAPS:]
    title = (
        f"Density in each {unit}" if steps <= _SMALL_MAPS else f"Density in the last {_SMALL_MAPS} of {steps:,} {unit}s"
    )
    if study.timeline.pooled and steps > _SMALL_MAPS:
        shown, title = (
            np.linspace(0, steps - 1, _SMALL_MAPS).astype(int),
            f"Density in {_SMALL_MAPS} {unit}s of the year",
        )
    style = shown_density_style(raster.bands, noun)
    maps = [grid_map(raster.names[step], raster.bands[step], style, study, setting) for step in shown]
    return Multiples(title, maps, 4 if len(maps) > 6 else 3, caption="All the maps have one colour scale.")
