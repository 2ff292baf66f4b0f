"""The layers of `forecastcounts`."""

import numpy as np

from ....ui.styles import graduated
from ...core.methods.areas.forecast_counts import Bounded, Forecast
from ...layers.areas import Areas
from ...layers.results import Columns, Layer, whole
from ..shared.layers import labelled


def forecast(areas: Areas, found: Forecast) -> Layer:
    future, whole_horizon, periods = found.future, found.whole.areas, found.panel.periods
    first, span = future.periods[:1], future.periods.span
    columns = {
        "period": (f"First day of the {periods.unit}", np.repeat(first.starts, len(areas))),
        **{name: (alias, np.asanyarray(values)[:, 0]) for name, (alias, values) in _columns(future).items()},
        "last_count": (f"Incidents in {periods[-1:].span}", found.panel.counts[:, -1]),
        "horizon_forecast": (f"Incidents expected in all, {span}", whole_horizon.forecast),
        "horizon_lower": ("In all: lower 95% limit", whole(whole_horizon.lower)),
        "horizon_upper": ("In all: upper 95% limit", whole(whole_horizon.upper)),
    }
    styles = [graduated("forecast", future.forecast[:, 0], f"Forecast for {first.span}", "incidents")]
    if found.horizon > 1:
        styles.insert(0, graduated("horizon_forecast", whole_horizon.forecast, f"Forecast for {span}", "incidents"))
    return labelled(areas.layer(f"Forecast for {span}", columns, *styles), areas, found.leading)


def table(areas: Areas, found: Forecast) -> Layer:
    return areas.by_period(f"Forecasts by {found.panel.periods.unit}", found.future.periods, _columns(found.future))


def backtest(areas: Areas, found: Forecast) -> Layer:
    test = found.backtests[0]
    columns = {"observed": ("Incidents", test.observed), **_columns(test.made)}
    return areas.by_period("Test forecasts", test.made.periods, columns)


def _columns(made: Bounded) -> Columns:
    return {
        "forecast": ("Incidents expected", made.forecast),
        "lower": ("Lower 95% limit", whole(made.lower)),
        "upper": ("Upper 95% limit", whole(made.upper)),
    }
