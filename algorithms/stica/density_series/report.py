"""What `densityseries` shows."""

from dataclasses import replace

import numpy as np

from ....ui.charts import Chart, Lines, Multiples, Pins, Series, close_ups
from ....ui.findings import Findings, Table
from ....ui.styles import density_style
from ....ui.words import count, number, percent, with_interval
from ...core.methods.stica.density_series import HOT_SHARE, DensitySeries
from ...core.methods.stica.study import GridStudy
from ...layers.results import Raster
from ..shared.layers import Setting, grid_map, spots
from ..shared.report import during
from . import layers

_SMALL_MAPS, _LISTED_STEPS = 12, 24


def findings(series: DensitySeries, setting: Setting, noun: str) -> Findings:
    study, mean, tops = series.study, series.mean, series.summits
    timeline, unit, labels = study.timeline, study.timeline.periods.unit, study.timeline.labels
    xy, densities, behind = series.densest
    (shapes, names), best = spots(study, setting, xy), int(tops.density.argmax())
    where = spots(study, setting, study.grid.centres(tops.cell[[best]]))[1][0]
    when = during(timeline, labels[best])
    highest_when = f"{when} was highest" if len(timeline) == 1 else f"was highest {when},"
    sentences = [
        f"The density of {noun} {highest_when} {_at(where)}: "
        f"{with_interval(tops.density[best], tops.lower[best], tops.upper[best], unit='per km²')}, from "
        f"{count(tops.incidents[best], 'incident')} within {study.bandwidth:,g} m."
    ]
    numbers = {"highest_mean_density": float(mean.max()), "bandwidth": study.bandwidth}
    main = grid_map(
        f"Density in the average {unit}" if len(timeline) > 1 else f"Density {during(timeline, labels[0])}",
        study.on_grid(mean), density_style(mean, noun), study, setting,
        f"Each incident is spread over the {study.bandwidth:,g} m around it. A density is not a risk: it is high "
        "wherever there are many people and targets.",
    )  # fmt: skip
    main = replace(main, pins=[Pins(shapes, names)])
    charts: list[Chart] = [main, *close_ups(main, "The densest places, close up", 3)]
    columns = {
        "No.": np.arange(1, len(names) + 1),
        "Place": names,
        f"Per km² a {unit}" if len(timeline) > 1 else "Per km²": densities,
        f"Incidents within {study.bandwidth:,g} m": behind,
    }
    tables = [Table("The densest places", columns, places=shapes), _steps(series, setting)]
    if len(timeline) > 1 and np.isfinite(series.staying_hot):
        numbers |= {"hot_cells_in_usual_place": series.staying_hot, "hot_share": HOT_SHARE}
        sentences += [
            f"Over all {count(len(timeline.periods), unit)} it was highest {_at(names[0])}, at {number(mean.max())} "
            f"per km² a {unit}.",
            f"In the typical {unit}, {percent(series.staying_hot)} of the hottest ground (the top "
            f"{percent(HOT_SHARE)}) is also the hottest over the whole span. The rest moves, partly by chance.",
        ]
        x = labels if timeline.pooled else timeline.periods.starts
        highest = [Series("", tops.density, np.nan_to_num(tops.lower), np.nan_to_num(tops.upper))]
        caption = "The band is the 95% interval."
        charts += [
            _small_maps(study, setting, layers.raster(series, noun)),
            Lines(f"The highest density in each {unit}", x, highest, y_label="Per km²", caption=caption),
        ]
    notes = [
        f"The kernel is quartic, with exact distances to the centres of {study.grid.cell_size:g} m cells. There is no "
        "correction at the edge of the data, where densities are too low, or for the length of a month.",
        "The interval is for the density at that spot, taking incidents as independent. As the spot was picked for "
        "being highest, its lasting level is likely to be lower.",
    ]
    if timeline.pooled:
        notes.append(f"A pooled density is the mean over its {unit}s; counts of incidents are their total.")
    return Findings(sentences, charts, tables[:1] if timeline.summed else tables, notes, numbers)


def _at(name: str) -> str:
    return name if name.startswith("around ") else f"at {name}"


def _steps(series: DensitySeries, setting: Setting) -> Table:
    study, tops, unit = series.study, series.summits, series.study.timeline.periods.unit
    shown = np.sort(np.argsort(-tops.density, kind="stable")[:_LISTED_STEPS])
    shapes, names = spots(study, setting, study.grid.centres(tops.cell[shown]))
    columns = {
        unit.capitalize(): [study.timeline.labels[step] for step in shown],
        "Incidents": series.incidents[shown],
        "Highest, per km²": tops.density[shown],
        "Lower": tops.lower[shown],
        "Upper": tops.upper[shown],
        "Behind it": tops.incidents[shown],
        "Where": [name if density else "" for name, density in zip(names, tops.density[shown])],
    }
    title = f"Each {unit}" if len(shown) == len(series.bands) else f"The {len(shown)} {unit}s with the highest density"
    caption = "Lower and upper bound the 95% interval. Behind it are the incidents within a bandwidth."
    shapes[tops.density[shown] == 0] = None
    return Table(title, columns, caption, places=shapes)


def _small_maps(study: GridStudy, setting: Setting, raster: Raster) -> Multiples:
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
    maps = [grid_map(raster.names[step], raster.bands[step], raster.style, study, setting) for step in shown]
    return Multiples(title, maps, 4 if len(maps) > 6 else 3, caption="All the maps have one colour scale.")
