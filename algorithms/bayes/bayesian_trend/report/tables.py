"""The tables in the report of `bayesiantrend`."""

from typing import Any

import numpy as np

from .....ui.findings import Table
from .....ui.words import chance
from ....core.methods.bayes.fitted import FALL, RISE, Fits
from ....core.methods.bayes.marginals import Summary
from ..layers import MOST_ROWS, View, signed
from . import changes as firm_changes

_SPREADS = {
    "structured": "Level, shared with neighbours (s)",
    "unstructured": "Level, the area's own (u)",
    "delta": "Trend (delta)",
    "noise": "Noise beyond Poisson",
}


def tables(view: View, models: Fits, priors: Fits) -> list[Table]:
    found = [firm_changes.table(view, MOST_ROWS)] if view.changes else []
    found += [_trends(view, RISE), _trends(view, FALL)] if view.has_trend else [_highest_risks(view)]
    found += [
        *_changes(view),
        _description(view),
        _side_by_side("Effects in each model", "Model", models),
        _comparison("How well each model fits", "Model", models, view),
        *_spreads(view),
    ]
    if priors:
        found.append(_comparison("How much the priors matter", "Priors", priors, view))
        found.append(_side_by_side("Effects under each set of priors", "Priors", priors))
    return found


def _limits(summary: Summary) -> dict[str, np.ndarray]:
    return {"Mean": summary.mean, "SD": summary.sd, "Lower 95%": summary.lower, "Upper 95%": summary.upper}


def _highest_risks(view: View) -> Table:
    places, noun, results = view.leading(RISE), view.areas.noun, view.study.by_area
    top = places.leaders
    columns = {
        "No.": np.arange(1, len(top) + 1),
        noun.capitalize(): view.areas.place_names(places),
        "Incidents": view.study.design.counts[top].sum(axis=1),
        "Risk": results["risk"][top],
        "Lower 95%": results["risk_lower"][top],
        "Upper 95%": results["risk_upper"][top],
    }
    shapes = places.shapes(view.areas.shapes) if view.areas.in_metres else None
    return Table(f"The {noun}s with the highest risk", columns, "A risk of 1 is what is expected.", places=shapes)


def _trends(view: View, side: int) -> Table:
    """The model's figures for the places that lead on one side of the city's trend."""
    posterior, fitted, noun, places = view.posterior, view.study.mapped, view.areas.noun, view.leading(side)
    top, time_step = places.leaders, view.study.time_step
    columns: dict[str, Any] = {noun.capitalize(): view.areas.place_names(places)}
    caption = f"Changes {view.pace}. The layer has every {noun}."
    if (places.sizes > 1).any():
        columns["Cells"] = places.sizes
        caption += " Adjoining cells are one place, and the figures are those of its steepest cell."
    columns["Incidents"] = view.study.design.counts[top].sum(axis=1)
    changes = dict(zip(("Against the city", "Lower 95%", "Upper 95%"), posterior.delta[top].relative(time_step)))
    changes["Own trend"] = posterior.own_trend[top].relative(time_step)[0]
    columns |= changes | {"Chance": fitted.chance(side)[top]}
    if fitted.judged:
        columns["Rising area" if side == RISE else "Falling area"] = fitted.likely(side)[top]
        columns["Firm"] = fitted.firm[top] == side
    title = f"The {noun}s most likely to have {'gained on' if side == RISE else 'fallen behind'} the city"
    shapes = places.shapes(view.areas.shapes) if view.areas.in_metres else None
    return Table(title, columns, caption, dict.fromkeys(changes, signed) | {"Chance": chance}, shapes)


def _description(view: View) -> Table:
    described, periods = view.study.description, view.study.periods
    columns: dict[str, Any] = {"Variable": list(described)}
    for end, label in enumerate(periods[view.study.ends].labels):
        means, sds = np.array([values[end] for values in described.values()]).T
        columns |= {f"Mean, {label}": means, f"SD, {label}": sds}
    caption = f"Over the {view.areas.noun}s, in the first and the last {periods.unit}."
    return Table("Descriptive statistics", columns, caption if view.has_trend else f"Over the {view.areas.noun}s.")


def _changes(view: View) -> list[Table]:
    fitted = view.study.mapped
    if len(fitted.terms) == 1:
        return []
    effects = fitted.posterior.fixed[1:]
    steps = view.study.term_steps(fitted)
    changes = dict(zip(("Change in risk", "Lower 95%", "Upper 95%"), effects.relative(steps)))
    columns: dict[str, Any] = {"Term": [*([f"trend, {view.pace}"] if view.has_trend else []), *fitted.covariates]}
    if not fitted.covariates:
        return [Table("The overall trend", columns | changes, formats=dict.fromkeys(changes, signed))]
    is_field = np.arange(len(steps)) >= view.has_trend
    changes["For one unit"] = np.where(is_field, effects.relative()[0], np.nan)
    return [
        Table(
            f"Effects as percentages, in the {view.study.mapped_name} model",
            columns | {"Step": np.where(is_field, steps, np.nan)} | changes,
            "A field's change is for a step of one standard deviation, with the other terms held level.",
            dict.fromkeys(changes, signed),
        )
    ]


def _side_by_side(title: str, heading: str, fits: Fits) -> Table:
    converged = {name: fitted for name, fitted in fits.items() if fitted is not None}
    terms = max((fitted.terms for fitted in converged.values()), key=len)
    rows = [
        (term, name, fitted.posterior.fixed[fitted.terms.index(term)])
        for term in terms
        for name, fitted in converged.items()
        if term in fitted.terms
    ]
    columns: dict[str, Any] = {"Term": [row[0] for row in rows], heading: [row[1] for row in rows]}
    columns |= {label: [_limits(row[2])[label] for row in rows] for label in _limits(rows[0][2])}
    columns["Excludes zero"] = [row[2].excludes_zero for row in rows]
    return Table(title, columns, "On the scale of log risk, for one unit of each term.")


def _comparison(title: str, heading: str, fits: Fits, view: View) -> Table:
    converged = {name: fitted for name, fitted in fits.items() if fitted is not None}
    measures = {
        "DIC": "dic",
        "Parameters (DIC)": "dic_parameters",
        "WAIC": "waic",
        "Parameters (WAIC)": "waic_parameters",
    }
    columns: dict[str, Any] = {heading: list(converged)}
    for label, measure in measures.items():
        columns[label] = [getattr(fitted.posterior.criteria, measure) for fitted in converged.values()]
    if view.has_trend:
        columns["Rising areas"] = [fitted.hot.sum() for fitted in converged.values()]
        columns["Also on the map"] = [(fitted.hot & view.study.mapped.hot).sum() for fitted in converged.values()]
    caption = "Lower is better, and a difference under 5 means little. Parameters are the number in effect."
    return Table(title, columns, caption, dict.fromkeys(measures, "{:,.1f}".format))


def _spreads(view: View) -> list[Table]:
    posterior = view.posterior
    names = {"Effect": [_SPREADS[name] for name in posterior.spread_names]}
    unit = f"; delta's is in log risk {view.time_unit}" if view.has_trend else ""
    return [
        Table("Standard deviations of the random effects", names | _limits(posterior.spreads), f"In log risk{unit}."),
        Table(
            "Precisions of the random effects",
            names | _limits(posterior.precisions),
            "A precision is 1 / variance. That of an effect which may be absent can have no finite mean.",
        ),
    ]
