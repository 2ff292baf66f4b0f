"""Ledgers for the core of the comparisons, from arrays and from real cities."""

import json

import numpy as np

from crimedynamics.algorithms.core.methods.change.compare_periods import compare_periods
from crimedynamics.algorithms.core.methods.change.ledger import Entries, Ledger
from crimedynamics.algorithms.core.records.offences import OffenceGroups, UsualOffences
from crimedynamics.algorithms.core.records.values import Labels
from crimedynamics.algorithms.core.time.periods import Periods, period_numbers

from .session import ROOT


def recorded(first, last, unit="day"):
    start, stop = period_numbers(np.array([first, last], "datetime64[D]"), unit)
    return Periods(unit, np.arange(start, stop + 1))


def ledger_of(counts, periods):
    """From counts of areas x periods, or of areas x categories x periods."""
    area, *kind, at = np.nonzero(counts)
    entries = Entries(
        times=periods.starts[at], counts=counts[np.nonzero(counts)], area=area, kind=kind[0] if kind else 0 * area
    )
    return Ledger(recorded=periods, entries=entries, areas=len(counts), kinds=counts.shape[1] if kind else 0)


def latest(ledger):
    """The default comparison."""
    return compare_periods(ledger)


def daily_counts(table, cell_size=0):
    """A city's areas x categories x days, and those days. The areas are its own, or else squares."""
    squares = table.x // (cell_size or 1) * 1e7 + table.y // (cell_size or 1)
    table = table.assign(area=squares) if cell_size else table[table.area > 0]
    days = recorded(table.date.min().date(), table.date.max().date())
    area, kind = (table[name].factorize(sort=True)[0] for name in ("area", "category"))
    counts = np.zeros((area.max() + 1, kind.max() + 1, len(days)), np.int32)
    np.add.at(counts, (area, kind, days.locate(table.date.to_numpy())), 1)
    return counts, days


def as_known(table, day, offences, *, with_report_dates=True):
    """The ledger of a table's rows that had been reported by `day`. Its categories are the groups of `offences`."""
    day = np.datetime64(day, "D")
    dates = table.date.to_numpy("datetime64[s]")
    reported = np.fmax(table.reported.to_numpy("datetime64[D]"), dates.astype("datetime64[D]"))
    entries = Entries(
        times=dates,
        counts=np.ones(len(table), int),
        area=table.area.to_numpy(),
        kind=offences.labels.codes,
        reported=reported if with_report_dates else None,
        spots=table[["x", "y"]].to_numpy(),
    )
    return Ledger(
        recorded=recorded(dates.min(), day),
        entries=entries.take(reported <= day),
        areas=table.area.max() + 1,
        kinds=len(offences.groups),
    )


def guessed_offences(table):
    """A table's categories in the groups that a run with no offence table would guess."""
    usual = UsualOffences.from_json(json.loads((ROOT / "resources/offences.json").read_text(encoding="utf-8")))
    codes, names = table.category.factorize(sort=True)
    return OffenceGroups.by_table(Labels(codes, list(names)), usual.guess(names))
