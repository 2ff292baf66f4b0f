"""The plots of `compareperiods`."""

from collections.abc import Sequence

import numpy as np

from .....ui.charts import Bars, Chart, Forest, Lines, Series
from .....ui.styles import MISSING, SERIES
from ....core.methods.change.compare_periods import Comparison
from .. import layers


def context(found: Comparison) -> Lines:
    """Equal stretches counted back from the end, so that the two periods are seen among the usual swings."""
    windows, ledger = found.windows, found.ledger
    last = int(windows.after.numbers[-1])
    span = last - int(windows.before.numbers[0]) + 1
    step = 1
    if ledger.recorded.unit == "day" and len(ledger.recorded) >= 56:
        step = 7 if span < 200 else 28
    shown = max(2 * span, 52 * step if step < 28 else 0, 36)  # periods: twice the span, and a year of weeks at least
    steps = ledger.steps(step, shown // step, last)
    starts = np.array([stretch.starts[0] for stretch in steps], "datetime64[D]")
    series = [Series("", found.totals(steps), colour="#666666")]
    sides = ("Earlier", windows.before, found.overall.before), ("Later", windows.after, found.overall.after)
    for (label, window, total), colour in zip(sides, SERIES):
        level = np.full(2, total[0] * step / len(window))
        series.append(Series(f"{label} period's average", level, colour=colour, x=window.starts[[0, -1]]))
    unit = ledger.recorded.unit if step == 1 else f"{step} days"
    return Lines("The two periods in context", starts, series, y_label=f"Incidents per {unit}")


def category_charts(found: Comparison, names: Sequence[str], rows: np.ndarray) -> list[Chart]:
    change = found.by_kind
    columns = layers.change_columns(found, change)
    rates = [
        Series("Earlier", columns["rate_before"][1][rows], colour=MISSING),
        Series("Later", columns["rate_after"][1][rows], colour=SERIES[0]),
    ]
    charts: list[Chart] = [
        Bars("The largest categories", [names[row] for row in rows], rates, horizontal=True, x_label="Incidents a week")
    ]
    rows = rows[(change.lower[rows] > 0) & np.isfinite(change.upper[rows]) & change.comparable[rows]]
    if len(rows):
        ratios = Series("", change.ratio[rows], change.lower[rows], change.upper[rows])
        label = "Later rate over earlier rate, with 95% interval"
        charts.insert(0, Forest("Change by category", [names[row] for row in rows], [ratios], 1.0, True, x_label=label))
    return charts
