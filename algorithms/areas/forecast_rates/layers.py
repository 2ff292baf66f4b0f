"""The layers of `forecastrates`."""

import numpy as np

from ....ui.styles import graduated
from ...core.methods.areas.forecast_rates import RateForecast
from ...layers.areas import Areas
from ...layers.results import Columns, Layer
from ..shared.layers import labelled
from ..shared.report import term_names


def next_period(areas: Areas, found: RateForecast) -> Layer:
    coming = found.periods.following()
    title = f"Forecast rate for {coming.span}"
    columns = {
        "period": (f"First day of the {coming.unit}", coming.starts.repeat(len(areas))),
        **_columns(found, found.future),
        "last_rate": (f"Rate in {found.periods[-1:].span}", found.latest),
        "forecast_count": ("Incidents expected", found.future_counts),
    }
    style = graduated("forecast", found.future[0], title, found.exposure.unit)
    return labelled(areas.layer(title, columns, style), areas, found.leading)


def backtest(areas: Areas, found: RateForecast) -> Layer:
    columns = {"observed": (f"Incidents {found.exposure.unit}", found.tests[3]), **_columns(found, found.tests)}
    return areas.by_period("Test forecasts", found.tested, columns)


def steps(found: RateForecast) -> Layer:
    taken, unit = found.stepwise[1], found.periods.unit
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


def _columns(found: RateForecast, rates: np.ndarray) -> Columns:
    return {
        "forecast": (f"Incidents expected {found.exposure.unit}", rates[0]),
        "lower": ("Lower 95% limit", rates[1]),
        "upper": ("Upper 95% limit", rates[2]),
    }
