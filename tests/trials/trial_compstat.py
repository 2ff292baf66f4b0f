"""The sheet of all offences, replayed on real cities."""

import numpy as np

from crimedynamics.algorithms.core.methods.change.compstat import compstat
from support.cities import city, with_shuffled_dates
from support.ledgers import daily_counts, ledger_of


def sheets(table, ends, cell_size=0, change=lambda counts: counts):
    counts, days = daily_counts(table, cell_size)
    return [compstat(ledger_of(change(counts[..., :end]), days[:end])) for end in ends]


def coloured(runs, first_row=0):
    cells = [sum(np.count_nonzero(window.direction[first_row:]) for window in sheet.windows) for sheet in runs]
    tested = np.mean([sum(np.isfinite(window.q[first_row:]).sum() for window in sheet.windows) for sheet in runs])
    return f"{np.mean(cells):.1f} of {tested:,.0f} ({len(runs)} sheets)"


def main():
    rng = np.random.default_rng(1)
    towns = {
        "Chicago": (city("chicago"), range(1461, 760, -35), 0),
        "Vancouver": (city("vancouver"), range(366, 120, -7), 2500),
    }
    placebo = {name: sheets(with_shuffled_dates(table, rng), *rest) for name, (table, *rest) in towns.items()}
    real = {name: sheets(*town) for name, town in towns.items()}
    yield (
        "False alarms",
        "Areas' cells coloured on a sheet, with shuffled dates",
        ", ".join(f"{name} {coloured(runs, 1)}" for name, runs in placebo.items()),
    )

    planted = []

    def doubled(counts):
        area, kind = rng.choice(np.argwhere(counts[..., -392:-28].mean(axis=2) * 28 >= 20))
        planted.append((area + 1, kind + 1))
        counts = counts.copy()
        counts[area, kind, -28:] *= 2
        return counts

    runs = [sheet for name, town in towns.items() for sheet in sheets(*town, doubled)]
    found = [any(window.direction[cell] > 0 for window in sheet.windows) for sheet, cell in zip(runs, planted)]
    yield (
        "Power",
        "One offence doubled for 28 days in one area that expects 20 or more",
        f"{np.mean(found):.0%} of {len(found)}",
    )
    plain = {
        name: np.mean(
            [sum((np.abs(w.count - w.against) > 0.2 * w.against).sum() for w in sheet.windows) for sheet in runs]
        )
        for name, runs in real.items()
    }
    result = ", ".join(f"{name} {coloured(runs)} against {plain[name]:,.0f}" for name, runs in real.items())
    yield "Use", "Cells coloured on a real sheet, against colouring every change over 20%", result
