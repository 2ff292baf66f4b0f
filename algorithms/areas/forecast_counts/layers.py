"""The layers of `forecastcounts`."""

import numpy as np

from ....ui.styles import graduated
from ...core.methods.areas.forecast_counts import Bounded, Forecast
from ...layers.areas import Areas
from ...layers.results import Columns, Layer, whole
from ..shared.layers import labelled


def next_period(areas: Areas, found: Forecast) -> Layer:
    future, periods = found.future, found.panel.periods
    first = future.periods[:1]
    columns = {
        "period": (f"First day of the {periods.unit}", np.repeat(first.starts, len(areas))),
        **{name: (alias, np.asanyarray(values)[:, 0]) for name, (alias, values) in _columns(future).items()},
        "last_count": (f"Incidents in {periods[-1:].span}", found.panel.counts[:, -1]),
    }
    style = graduated("forecast", future.forecast[:, 0], f"Forecast for {first.span}", "incidents")
    return labelled(areas.layer(f"Forecast for {first.span}", columns, style), areas, found.leading)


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
