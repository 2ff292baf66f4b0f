"""What several of the area tools say in the same way."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ....ui.charts import Chart, Map, Pins, Series, close_ups
from ....ui.findings import Table
from ....ui.words import count, number, p_value, percent, with_interval
from ...core.methods.areas.scores import Score
from ...core.methods.areas.yearly import Regression, Term
from ...core.stats.significance import Estimate
from ...layers.areas import Areas

GREY = "#8c8c8c"
CHANGE_FORMATS = dict.fromkeys(("Against naive", "Lower", "Upper"), lambda change: percent(change, signed=True))


def leaders(
    areas: Areas,
    title: str,
    which: np.ndarray,
    columns: Mapping[str, Any],
    caption: str = "",
    formats: Mapping[str, Callable[[Any], str]] | None = None,
) -> Table:
    """A numbered table of some areas."""
    named = {"No.": np.arange(len(which)) + 1, areas.noun.capitalize(): areas.names_of(which)}
    return Table(title, {**named, **columns}, caption, formats or {}, areas.shapes[which] if areas.has_shapes else None)


def pinned_map(chart: Map, table: Table, rows: int = 10) -> Map:
    """The map with the first rows of a table of `leaders` numbered on it."""
    if table.places is None or not rows:
        return chart
    return replace(chart, pins=[Pins(table.places[:rows], list(table.columns.values())[1][:rows])])


def pinned(chart: Map, table: Table, rows: int = 10) -> list[Chart]:
    """That map, and then the close-ups of its first places."""
    chart = pinned_map(chart, table, rows)
    return [chart, *close_ups(chart, "The leading places, close up", 3)]


def series_of(label: str, estimates: Sequence[Estimate], colour: str = "", x: np.ndarray | None = None) -> Series:
    values, lower, upper = np.array([(e.value, e.lower, e.upper) for e in estimates]).T
    return Series(label, values, lower, upper, colour, x=x)


def about(forecast: float) -> str:
    """To three figures at most: `2.4`, `37`, `12,300`."""
    if forecast < 10:
        return number(forecast, 2)
    return number(round(forecast, min(0, 2 - int(np.log10(forecast)))))


def rounded_range(lower: float, upper: float) -> list[float]:
    """To three figures, outwards."""
    step = 10 ** max(0, int(np.log10(max(upper, 1))) - 2)
    return [np.floor(lower / step) * step, np.ceil(upper / step) * step]


def share_with_interval(share: Estimate) -> str:
    return with_interval(share.value, share.lower, share.upper, percent)


def against(change: Estimate, other: str) -> str:
    """`20% less than <other> (95% interval ...)`, for an error relative to another."""
    if np.isnan(change.value):
        return f"while {other} made no error"
    if abs(change.value) < 0.005:
        return f"the same as {other}"
    words = f"{percent(abs(change.value))} {'less' if change.value < 0 else 'more'} than {other}"
    if np.isnan(change.lower):
        return f"{words}, on too few periods to be sure"
    return f"{words}, a difference that could be chance" if change.lower < 0 < change.upper else words


def score_columns(scores: Sequence[Score], factor: float = 1.0) -> dict[str, list[float]]:
    """`factor` turns errors into the report's unit."""
    return {
        "Typical error (RMSE)": [factor * score.rmse.value for score in scores],
        "Against naive": [score.against_naive.value for score in scores],
        "Lower": [score.against_naive.lower for score in scores],
        "Upper": [score.against_naive.upper for score in scores],
        "Mean absolute error": [factor * score.mae for score in scores],
        "R²": [score.r2 for score in scores],
        "Forecasts scored": [score.forecasts for score in scores],
    }


def term_name(term: Term, unit: str) -> str:
    subject = {"own": "own rate", "neighbours": "neighbours' rate", "census": term.field}[term.kind]
    return f"{subject} {count(term.lag, unit)} before"


def term_names(model: Regression, unit: str) -> list[str]:
    return ["intercept", *(term_name(term, unit) for term in model.terms)]


def coefficient_table(model: Regression, unit: str, rate_factor: float) -> Table:
    """`rate_factor` turns rates into the report's unit. The coefficient of one rate on another has no unit."""
    scale = np.array([rate_factor, *(rate_factor if term.kind == "census" else 1.0 for term in model.terms)])
    columns = {
        "Term": term_names(model, unit),
        "Coefficient": scale * model.coefficients,
        "Lower": scale * (model.coefficients - model.margins),
        "Upper": scale * (model.coefficients + model.margins),
        "p": model.p,
    }
    return Table("The regression", columns, "With 95% intervals.", {"p": p_value})


def errors_note(model: Regression, unit: str) -> str:
    if model.by_period:
        return (
            f"Standard errors are clustered by area and by {unit}, since a {unit}'s areas rise and fall together. With "
            f"few {unit}s the intervals are therefore wide."
        )
    return (
        f"The model rests on one {unit} of change, so its standard errors cannot allow for "
        "areas rising and falling together, and may be too small."
    )
