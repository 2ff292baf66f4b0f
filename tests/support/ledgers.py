"""Ledgers for the core of the comparisons, from arrays and from real cities."""

import numpy as np

from crimedynamics.algorithms.core.methods.change.compare_periods import Comparison
from crimedynamics.algorithms.core.methods.change.ledger import Ledger
from crimedynamics.algorithms.core.time.periods import Periods, period_numbers
from crimedynamics.algorithms.core.time.windows import preset_windows


def recorded(first, last, unit="day"):
    start, stop = period_numbers(np.array([first, last], "datetime64[D]"), unit)
    return Periods(unit, np.arange(start, stop + 1))


def ledger_of(counts, periods):
    """From counts of areas x periods, or of areas x categories x periods."""
    area, *kind, at = np.nonzero(counts)
    return Ledger(periods, periods.numbers[at], counts[np.nonzero(counts)], area, len(counts), *kind)


def latest(ledger):
    """The default comparison."""
    return Comparison(ledger, preset_windows(ledger.recorded, "last_28_days"))


def daily_counts(table, cell_size=0):
    """A city's areas x categories x days, and those days. The areas are its own, or else squares."""
    squares = table.x // (cell_size or 1) * 1e7 + table.y // (cell_size or 1)
    table = table.assign(area=squares) if cell_size else table[table.area > 0]
    days = recorded(table.date.min().date(), table.date.max().date())
    area, kind = (table[name].factorize(sort=True)[0] for name in ("area", "category"))
    counts = np.zeros((area.max() + 1, kind.max() + 1, len(days)), np.int32)
    np.add.at(counts, (area, kind, days.locate(table.date.to_numpy())), 1)
    return counts, days
