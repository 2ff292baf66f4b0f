"""The sheet of all offences, replayed on real cities."""

import numpy as np

from crimedynamics.algorithms.core.methods.change.compstat import compstat
from support.cities import city, with_shuffled_dates
from support.ledgers import daily_counts, ledger_of
from trials.bounds import Row, at_least, at_most


def sheets(table, ends, cell_size=0, change=lambda counts: counts):
    counts, days = daily_counts(table, cell_size)
    return [compstat(ledger_of(change(counts[..., :end]), days[:end])) for end in ends]


def flagged(runs, first_row=0):
    """The cells that their tests flag on an average sheet."""
    return np.mean([sum(np.count_nonzero(w.tests.direction[first_row:]) for w in sheet.windows) for sheet in runs])


def coloured(runs, first_row=0):
    tested = np.mean([sum(np.isfinite(w.tests.q[first_row:]).sum() for w in sheet.windows) for sheet in runs])
    return f"{flagged(runs, first_row):.1f} of {tested:,.0f} ({len(runs)} sheets)"


def main():
    rng = np.random.default_rng(1)
    towns = {
        "Chicago": (city("chicago"), range(1461, 760, -35), 0),
        "Vancouver": (city("vancouver"), range(366, 120, -7), 2500),
    }
    placebo = {name: sheets(with_shuffled_dates(table, rng), *rest) for name, (table, *rest) in towns.items()}
    real = {name: sheets(*town) for name, town in towns.items()}
    yield Row(
        "False alarms",
        "Areas' cells coloured on a sheet, with shuffled dates",
        ", ".join(f"{name} {coloured(runs, 1)}" for name, runs in placebo.items()),
        [at_most(0.4, (flagged(runs, 1) for runs in placebo.values()))],
    )

    planted = []

    def doubled(counts):
        area, kind = rng.choice(np.argwhere(counts[..., -392:-28].mean(axis=2) * 28 >= 20))
        planted.append((area + 1, kind + 1))
        counts = counts.copy()
        counts[area, kind, -28:] *= 2
        return counts

    runs = [sheet for name, town in towns.items() for sheet in sheets(*town, doubled)]
    found = [any(window.tests.direction[cell] > 0 for window in sheet.windows) for sheet, cell in zip(runs, planted)]
    yield Row(
        "Power",
        "One offence doubled for 28 days in one area that expects 20 or more",
        f"{np.mean(found):.0%} of {len(found)}",
        [at_least(0.35, np.mean(found))],
    )
    plain = {
        name: np.mean(
            [sum((np.abs(w.count - w.against) > 0.2 * w.against).sum() for w in sheet.windows) for sheet in runs]
        )
        for name, runs in real.items()
    }
    result = ", ".join(f"{name} {coloured(runs)} against {plain[name]:,.0f}" for name, runs in real.items())
    bounds = [
        at_most(0.02, (flagged(runs) / plain[name] for name, runs in real.items())),
        at_least(2, flagged(real["Chicago"])),
    ]
    yield Row("Use", "Cells flagged on a real sheet, against colouring every change over 20%", result, bounds)
