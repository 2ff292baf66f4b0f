"""The maps and charts of `bayesiantrend`."""

from dataclasses import replace

import numpy as np

from .....ui.charts import Chart, Forest, Lines, Map, Multiples, Pins, Series, Shapes, close_ups
from .....ui.styles import COLD, INK, MISSING, graduated
from ....core.methods.bayes.fitted import FALL, RISE, Fits
from ....layers.results import Layer
from ..layers import View
from . import changes

_MOST_POINTS = 5_000
_MOST_PINS = 10
_MOST_PATHS = 6
_ROWS_A_SIDE = 8


def charts(view: View, models: Fits) -> list[Chart]:
    if not view.has_trend:
        return [_smoothed_risk(view), *_effects(view, models), *_rates(view)]
    layer, main = view.layer, main_map(view)
    sureness = "Near 50%, the data cannot tell the place's trend from the city's."
    return [
        main,
        *(close_ups(main, "The firm places, close up", 4) if view.areas.noun == "cell" else []),
        *_trajectories(view),
        _steepest(view),
        layer.map("How sure is each rise or fall?", sureness, layer.other_styles[0]),
        *_effects(view, models),
        _city(view),
        *_rates(view),
        _side_by_side(view, layer),
    ]


def main_map(view: View) -> Map:
    """Each area's trend against the city's, with the firm places numbered."""
    span = view.study.periods.span
    caption = "Red places gained on the city and blue ones fell behind it, whichever way the city itself went."
    if not view.study.mapped.judged:
        return view.layer.map(f"Change within {span}", f"{caption} Any of it may be the place's own season.")
    pinned = view.changes[:_MOST_PINS]
    pins = []
    if not pinned:
        caption += " No change is firm, so any of them may be chance."
    elif view.areas.has_shapes:
        pins = [Pins(np.array([each.shape for each in pinned], object), [each.name for each in pinned])]
    return view.layer.map(f"Rising and falling {view.areas.noun}s, {span}", caption, pins=pins)


def _smoothed_risk(view: View) -> Map:
    areas, highest = view.areas, view.leading(RISE).first(5)
    pins = [Pins(highest.shapes(areas.shapes), areas.place_names(highest))] if areas.has_shapes else []
    caption = f"Each {areas.noun}'s risk, steadied by that of its neighbours and of the city."
    return view.layer.map(f"Smoothed risk in {view.study.periods.span}", caption, pins=pins)


def _trajectories(view: View) -> list[Chart]:
    shown = enumerate(view.changes[:_MOST_PATHS], 1)
    panels = [changes.over_time(view, found, f"{rank}. {found.name}") for rank, found in shown]
    if not panels:
        return []
    adjusted = ", with any seasons and city-wide swings taken out" if view.posterior.passing.any() else ""
    caption = f"Incidents in each {view.study.periods.unit}{adjusted}. A band is the trend's 95% interval."
    if len(panels) == 1:
        return [replace(panels[0], title=f"The change over time: {view.changes[0].name}", caption=caption)]
    return [Multiples("The leading changes over time", panels, 2, caption=caption)]


def _steepest(view: View) -> Chart:
    delta = view.posterior.delta
    shown = np.union1d(view.study.ranked(RISE)[:_ROWS_A_SIDE], view.study.ranked(FALL)[:_ROWS_A_SIDE])
    shown = shown[np.argsort(-delta.mean[shown], kind="stable")]
    return Forest(
        f"The {view.areas.noun}s furthest from the city's trend",
        view.areas.names_of(shown),
        [Series("", *delta[shown].relative(view.study.time_step))],
        x_label=f"Change {view.pace}, against the city's",
        percent=True,
        caption="Each dot is the best estimate, and its line the 95% interval. Zero means the same trend as the city. "
        "A place can be 95% sure to lie on one side of zero while its line just crosses it, because the line leaves "
        "out only 2.5% at each end.",
    )


def _effects(view: View, models: Fits) -> list[Chart]:
    full = models.get("full")
    if full is None:
        return []
    series = []
    for name, fitted in models.items():
        if fitted is not None and (fitted.covariates or view.has_trend):
            values = np.full((3, len(full.terms) - 1), np.nan)
            rows = [full.terms.index(term) - 1 for term in fitted.terms[1:]]
            values[:, rows] = fitted.posterior.fixed[1:].relative(view.study.term_steps(fitted))
            series.append(Series(f"{name.capitalize()} model", *values))
    names = [*([f"Trend, {view.pace}"] if view.has_trend else []), *full.covariates]
    caption = "For a field, the change in risk that goes with one standard deviation more of it. With 95% intervals."
    return [Forest("What goes with risk", names, series, x_label="Change in risk", percent=True, caption=caption)]


def _city(view: View) -> Chart:
    recorded, fitted = view.study.city_totals
    return Lines(
        "The city: recorded and modelled",
        view.study.periods.starts,
        [Series("Recorded", recorded, colour=MISSING, look="points"), Series("Model", fitted, colour=COLD)],
        y_label=f"Incidents a {view.study.periods.unit}",
        caption="The model's line is the steady trend, with any seasons and swings that all areas share.",
    )


def _rates(view: View) -> list[Chart]:
    (raw, smoothed), labels = view.study.end_rates, view.study.periods[view.study.ends].labels
    unit = "Incidents" if view.study.design.population is None else "Incidents per 1,000 people"
    style = graduated("rate", np.append(raw, smoothed), f"{unit} in the {view.study.periods.unit}")
    maps = [
        Map(f"{kind}, {label}", [Shapes(view.areas.shapes, {"rate": column}, style)], None, view.areas.in_metres)
        for kind, values in (("Recorded", raw), ("Smoothed", smoothed))
        for label, column in zip(labels, values.T)
    ]
    seen = np.flatnonzero(np.isfinite(raw[:, -1]))
    seen = seen[:: 1 + len(seen) // _MOST_POINTS]
    diagonal = np.array([0, raw[seen, -1].max()])
    scatter = Lines(
        f"Recorded against smoothed, {labels[-1]}",
        raw[seen, -1],
        [
            Series(f"{view.areas.noun.capitalize()}s", smoothed[seen, -1], look="points"),
            Series("No smoothing", diagonal, colour=INK, look="dashed", x=diagonal),
        ],
        x_label=f"{unit}, recorded",
        y_label=f"{unit}, smoothed",
        caption="Extremes that rest on few incidents are drawn towards the other periods, the neighbours and the city.",
    )
    return [Multiples("Recorded and smoothed rates", maps, 2), scatter]


def _side_by_side(view: View, layer: Layer) -> Chart:
    """The recorded change, the pure model where another is mapped, and the mapped one."""
    _, _, recorded, *pure = layer.other_styles
    maps = [layer.map("Recorded", style=recorded), *(layer.map("Pure model", style=style) for style in pure)]
    maps.append(layer.map(f"{view.study.mapped_name.capitalize()} model" if pure else "Model"))
    caption = f"The recorded change is {view.compared}, with no smoothing and the city's own change left in."
    if pure:
        caption += " A rise in the pure model that the other lacks is one that the explanatory fields account for."
    return Multiples("The recorded change beside the model's trends", maps, len(maps), caption=caption)
