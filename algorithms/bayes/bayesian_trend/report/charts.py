"""The maps and charts of `bayesiantrend`."""

from dataclasses import replace

import numpy as np

from .....ui.charts import Chart, Forest, Lines, Map, Multiples, Pins, Series, Shapes, close_ups
from .....ui.styles import COLD, HOT, INK, MISSING, graduated
from ....core.methods.bayes.bayesian_trend import Fits
from ....layers.results import Layer
from ..layers import View

_MOST_POINTS, _MOST_PINS = 5_000, 10


def charts(view: View, layer: Layer, models: Fits) -> list[Chart]:
    noun, fitted, span = view.areas.noun, view.study.mapped, view.study.periods.span
    if not view.has_trend:
        caption = f"Each {noun}'s risk, steadied by that of its neighbours and of the city."
        smoothed = layer.map(f"Smoothed risk in {span}", caption, pins=_pins(view, 5))
        return [smoothed, *_effects(view, models), *_rates(view)]
    caption = "Red trends lie above the city's and blue ones below it, whichever way the city went."
    leading = min(int((fitted.firm if fitted.firm.any() else fitted.hot)[view.places.leads].sum()), _MOST_PINS)
    if fitted.judged:
        caption += "" if fitted.firm.any() else " No rise is firm, so any of them may be chance."
        main = layer.map(f"Rising and falling {noun}s, {span}", caption, pins=_pins(view, leading))
    else:
        main = layer.map(f"Change within {span}", f"{caption} Any of it may be the place's own season.")
    return [
        main,
        *(close_ups(main, "The rising places, close up", 4) if noun == "cell" and fitted.firm.any() else []),
        *_trajectories(view, leading),
        _steepest(view),
        layer.map(
            "How sure is the rise?",
            "Near 50%, the data cannot tell the trend from the city's.",
            layer.other_styles[0],
        ),
        *_effects(view, models),
        _city(view),
        *_rates(view),
        _side_by_side(view, layer),
    ]


def _pins(view: View, size: int) -> list[Pins]:
    return [Pins(view.places.shapes[:size], view.places.names[:size])] if size and view.areas.has_shapes else []


def _trajectories(view: View, leading: int) -> list[Chart]:
    panels = []
    for rank, (area, name) in enumerate(zip(view.places.leads[: min(leading, 6)], view.places.names), 1):
        path = view.study.trajectory(area)
        series = [
            Series("Recorded", path.recorded, colour=MISSING, look="points"),
            Series("Model, with 95% interval", path.fitted, path.lower, path.upper, HOT),
            Series("Had it followed the city", path.with_the_city, colour=INK, look="dashed"),
        ]
        panels.append(Lines(f"{rank}. {name}", view.study.periods.starts, series, y_label="Incidents"))
    if not panels:
        return []
    adjusted = ", with any seasons and city-wide swings taken out" if view.posterior.passing.any() else ""
    caption = f"Incidents in each {view.study.periods.unit}{adjusted}. The band is for the level, not single counts."
    if len(panels) == 1:
        return [replace(panels[0], title=f"The rise over time: {panels[0].title}", caption=caption)]
    return [Multiples("The leading rises over time", panels, 2, caption=caption)]


def _steepest(view: View) -> Chart:
    order, delta = view.study.ranked, view.posterior.delta
    shown = order if len(order) <= 15 else np.append(order[:10], order[10:][np.argsort(delta.mean[order[10:]])[:5]])
    shown = shown[np.argsort(-delta.mean[shown], kind="stable")]
    return Forest(
        f"The {view.areas.noun}s furthest from the city's trend",
        view.areas.names_of(shown),
        [Series("", *delta[shown].relative(view.study.step))],
        x_label=f"Change {view.pace}, against the city's",
        percent=True,
        caption="With 95% intervals. A rising area is 95% sure to lie above zero, so its own may reach below.",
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
            values[:, rows] = fitted.posterior.fixed[1:].relative(view.study.steps(fitted))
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
