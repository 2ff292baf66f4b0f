"""The findings of `riskterrain`."""

import numpy as np

from ....ui.charts import Chart, Forest, Map, Pins, Series, Shapes, Surface, close_ups
from ....ui.findings import Finding, Findings, Table
from ....ui.words import count, number, with_interval
from ...core.errors import listed
from ...core.house_style import distance
from ...core.methods.patrol.planner import LAST_YEAR
from ...core.methods.patrol.risk_terrain import TERRAIN, Terrain
from ...core.methods.patrol.terrain_model import Effect
from ...core.space.naming import Gazetteer
from ...core.time.periods import day_label
from ..shared import report as shared
from ..shared.report import share
from . import layers

_CHARTED, _WIDEST = 20, 100
_VERDICTS = {
    "worse": "Past counts do better, so pick patrols by them, and use the terrain to ask why crime is there",
    "better": "The terrain does better than past counts",
    "level": "Neither does clearly better",
}


def headline(terrain: Terrain) -> dict[str, float]:
    methods = terrain.held_out.methods if terrain.held_out else {}
    outputs = {"PAI": TERRAIN, "PAI_PAST_COUNTS": LAST_YEAR}
    return {output: methods[name].pai.value if methods else np.nan for output, name in outputs.items()}


def findings(terrain: Terrain, gazetteer: Gazetteer) -> Findings:
    quiet = terrain.quiet_places
    shapes = quiet.shapes
    names = gazetteer.names(shapes)
    charts = [*_maps(terrain, Pins(shapes, names)), *_forest(terrain)]
    tables = [_factors(terrain)] if terrain.effects else []
    if names:
        columns = {"No.": np.arange(1, len(names) + 1), "Place": names, "Risk, times the average": quiet.risk}
        columns["What raises it"] = list(layers.factors_at(terrain, quiet.riskiest_cell))
        tables.append(Table("Risky ground with no incident so far", columns, places=shapes))
    if terrain.held_out:
        methods = {name.capitalize(): record for name, record in terrain.held_out.methods.items()}
        charts.append(shared.pai_forest(methods))
        tables.append(shared.accuracy(f"Accuracy from {day_label(terrain.held_out.first_day)} on", methods))
    notes = [
        "Each kind of place is tried at several distances and in two forms: whether any lies within the distance, and "
        "whether unusually many do. It keeps the form that fits best. The ground near it is compared with other ground "
        "in the same neighbourhood that is as built up and has the same other kinds of place. A main road or a crowd "
        "may still be what brings both the places and the crime.",
        "The map's risks are multiples of the average cell's. RTMDx gives multiples of its lowest cell's, so its "
        "numbers cannot be compared with these.",
        "Intervals come from leaving out blocks of ground. They are widened for every form that was tried, and for the "
        "risk that points scattered at random along streets seem to have.",
        f"{shared.MEASURES} The test holds out the last third of the incidents, and fits the terrain for each quarter "
        "of the ground on the other three. It takes the places to have been there throughout.",
    ]
    if any(effect.candidate.distance == terrain.ground.grid.cell_size for effect in terrain.kept):
        notes.append("A distance of one cell is the shortest tried. A smaller CELL_SIZE may show a closer link.")
    numbers = {
        "factors_kept": len(terrain.kept),
        "high_risk_cells": int(terrain.high.sum()),
        "quiet_cells": int(terrain.quiet.sum()),
        "verdict": terrain.held_out and terrain.held_out.verdict,
        "quiet_ratio": terrain.held_out and terrain.held_out.quiet_ratio,
    }
    sentences = [*_effects(terrain), *_test(terrain), *_quiet(terrain, names)]
    return Findings(sentences, charts, tables, notes, numbers, items=_items(terrain))


def _items(terrain: Terrain) -> list[Finding]:
    return [
        Finding(
            kind="standing risk",
            sentence=f"Ground {_where(terrain, effect)} has {_times(effect.risk.value)} times the incidents of "
            "similar ground in the same neighbourhood.",
            p=effect.p,
        )
        for effect in terrain.kept
    ]


def _where(terrain: Terrain, effect: Effect) -> str:
    form, title = effect.candidate, f'"{terrain.titles[effect.factor]}"'
    reach = "" if np.isnan(form.distance) else distance(form.distance)
    return {
        "proximity": f"within {reach} of {title}",
        "density": f"with {number(form.threshold)} or more of {title} within {reach}",
        "high": f"where {title} is high (from about {number(form.threshold)})",
        "low": f"where {title} is low (up to about {number(form.threshold)})",
    }[form.form]


def _times(value: float) -> str:
    return f"{value:,.2f}" if value < 10 else f"{value:,.0f}"


def _effects(terrain: Terrain) -> list[str]:
    if not terrain.effects:
        return ["No kind of place can be judged: each lies in too few neighbourhoods, or nearly everywhere."]
    others = [terrain.titles[effect.factor] for effect in terrain.effects if not effect.kept]
    if not terrain.kept:
        return [f"No kind of place goes with the crime beyond chance. Tried: {listed(others, 10)}."]
    first, *rest = terrain.kept
    risk = with_interval(first.risk.value, first.risk.lower, first.risk.upper, _times, "times")
    sentences = [
        f"Ground {_where(terrain, first)} has {risk} the incidents of similar ground in the same neighbourhood."
    ]
    if rest:
        more = (f"{_times(effect.risk.value)} times {_where(terrain, effect)}" for effect in rest)
        sentences.append(f"The risk is also {listed(more, 5, '; ')}.")
    return (
        [*sentences, f"Once those are allowed for, these show no clear link: {listed(others, 10)}."]
        if others
        else sentences
    )


def _test(terrain: Terrain) -> list[str]:
    if not terrain.effects:
        return []
    if not (test := terrain.held_out):
        return ["The incidents all have one date, so the map could not be tested on later ones."]
    own, past = test.methods[TERRAIN], test.methods[LAST_YEAR]
    caveat = "" if test.beats_chance else " (perhaps no better than chance)"
    return [
        f"On later incidents, and ground that it had not seen, the terrain's riskiest {share(own.coverage)} of the "
        f"ground held {share(own.hit_rate.value)}{caveat}; as much ground picked by past counts held "
        f"{share(past.hit_rate.value)}. {_VERDICTS[test.verdict]}."
    ]


def _quiet(terrain: Terrain, names: list[str]) -> list[str]:
    if not names:
        return []
    sentence = (
        f"Of {count(terrain.high.sum(), 'high-risk cell')}, {terrain.quiet.sum():,} have had no incident in or "
        f"next to them. The riskiest of those: {listed(names[:3], separator='; ')}."
    )
    if terrain.held_out and np.isfinite(later := terrain.held_out.quiet_ratio):
        sentence += f" In the test, such cells went on to have {later:.1f} times the incidents of other quiet cells."
    return [sentence]


def _maps(terrain: Terrain, pins: Pins) -> list[Chart]:
    if not terrain.kept:
        return []
    raster = terrain.surface
    grid = raster.grid
    surface = Surface(raster.values, grid.west, grid.north, grid.cell_size, layers.risk_style(terrain.risk))
    caption = "From the kinds of place alone, not from where incidents fell."
    high = Shapes(terrain.ground.shapes(terrain.high), {"status": layers.status(terrain)[terrain.high]}, layers.STATUS)
    quiet = Map("High-risk ground, with and without incidents", [high], pins=[pins])
    charts: list[Chart] = [Map("The combined risk", [surface], caption=caption)]
    return (
        [*charts, quiet, *close_ups(quiet, "Risky ground with no incident, close up")] if terrain.high.any() else charts
    )


def _forest(terrain: Terrain) -> list[Chart]:
    effects = [e for e in terrain.effects if e.kept or e.risk.upper < _WIDEST * e.risk.lower][:_CHARTED]
    risks = np.array([(effect.risk.value, effect.risk.lower, effect.risk.upper) for effect in effects]).T
    names = [terrain.titles[effect.factor] for effect in effects]
    caption = "The table has the rest, which are weaker or very unsure." if len(effects) < len(terrain.effects) else ""
    label = "Relative risk, with 95% interval (1 is no link)"
    return (
        [Forest("Each kind of place", names, [Series("", *risks)], 1.0, True, x_label=label, caption=caption)]
        if effects
        else []
    )


def _factors(terrain: Terrain) -> Table:
    effects = terrain.effects
    exposed = [terrain.exposed(effect) for effect in effects]
    columns = {
        "Ground": [_where(terrain, effect) for effect in effects],
        "Relative risk": [effect.risk.value for effect in effects],
        "95% from": [effect.risk.lower for effect in effects],
        "95% to": [effect.risk.upper for effect in effects],
        "In the model": [effect.kept for effect in effects],
        "Share of ground": [shares.ground for shares in exposed],
        "Share of incidents": [shares.incidents for shares in exposed],
    }
    caption = "The two shares are plain city-wide ones. Only the relative risk allows for the neighbourhood."
    return Table("Each kind of place at its best form", columns, caption, dict.fromkeys(list(columns)[-2:], share))
