"""The layers of `forecastrates`."""

import numpy as np

from ....ui.styles import graduated
from ...core.methods.areas.forecast_rates import RateForecast
from ...core.methods.areas.intervals import Limits
from ...layers.areas import Areas
from ...layers.results import Columns, Layer
from ..shared.layers import RateUnit, labelled
from ..shared.report import term_names


def next_period(areas: Areas, found: RateForecast, unit: RateUnit | None = None) -> Layer:
    unit = unit or RateUnit.of_fields(found.exposure, areas)
    coming = found.periods.following()
    title = f"Forecast rate for {coming.span}"
    columns = {
        "period": (f"First day of the {coming.unit}", coming.starts.repeat(len(areas))),
        **_columns(found.future, unit),
        "last_rate": (f"Rate in {found.periods[-1:].span}", unit.factor * found.latest),
        "forecast_count": ("Incidents expected", found.future_counts),
    }
    style = graduated("forecast", unit.factor * found.future.forecast, title, unit.words)
    return labelled(areas.layer(title, columns, style), areas, found.leading)


def backtest(areas: Areas, found: RateForecast) -> Layer:
    unit = RateUnit.of_fields(found.exposure, areas)
    columns = {"observed": (f"Incidents {unit.words}", found.tests.observed), **_columns(found.tests.made, unit)}
    return areas.by_period("Test forecasts", found.tested, columns)


def steps(found: RateForecast) -> Layer:
    taken, unit = found.stepwise.steps, found.periods.unit
    models = [step.model for step in taken]
    sizes = [len(model.coefficients) for model in models]
    columns: Columns = {
        "step": ("Step", np.repeat(np.arange(len(models)) + 1, sizes)),
        "depth": (f"{unit.capitalize()}s looked back", np.repeat([step.depth for step in taken], sizes)),
        "term": ("Term", [name for model in models for name in term_names(model, unit)]),
        "estimate": ("Coefficient", np.concatenate([[], *(model.coefficients for model in models)])),
        "se": ("Standard error", np.concatenate([[], *(model.errors for model in models)])),
        "p": ("p-value", np.concatenate([[], *(model.p for model in models)])),
        "r2": ("R-squared of the fit", np.repeat([model.r2 for model in models], sizes)),
    }
    return Layer("Steps of the choice", columns)


def _columns(rates: Limits, unit: RateUnit) -> Columns:
    return {
        "forecast": (f"Incidents expected {unit.words}", unit.factor * rates.forecast),
        "lower": ("Lower 95% limit", unit.factor * rates.lower),
        "upper": ("Upper 95% limit", unit.factor * rates.upper),
    }
