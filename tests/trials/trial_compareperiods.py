"""The default comparison of 28 days, replayed on real cities."""

import numpy as np

from crimedynamics.algorithms.core.methods.change.change import rate_test
from support.cities import city, with_shuffled_dates
from support.ledgers import daily_counts, latest, ledger_of
from trials.bounds import Row, at_least, at_most

ENOUGH = 20  # incidents expected in an area that gets a planted doubling


def replay(table, ends, rng, cell_size=0, planted=6):
    """For each last day: whether an area is flagged, and whether the plain test flags one. Then the doublings found."""
    counts, days = daily_counts(table, cell_size)
    flagged, plain, found = [], [], []
    for end in ends:
        own = counts.sum(axis=1)[:, :end]
        change = latest(ledger_of(own, days[:end])).by_area
        flagged.append(change.direction.any())
        plain.append((rate_test(change.before, change.after, 1.0).p <= 0.05).any())
        for area in rng.permutation(np.flatnonzero(change.expected >= ENOUGH))[:planted]:
            doubled = own.copy()
            doubled[area, -28:] *= 2
            found.append(latest(ledger_of(doubled, days[:end])).by_area.direction[area] > 0)
    return flagged, plain, found


def shares(results, part):
    return ", ".join(f"{name} {np.mean(runs[part]):.0%} of {len(runs[part])}" for name, runs in results.items())


def means(results, part):
    return [np.mean(runs[part]) for runs in results.values()]


def main():
    rng, chicago, ends = np.random.default_rng(1), city("chicago"), range(1461, 420, -21)
    offences = {name: chicago[chicago.category == name.upper()] for name in ("robbery", "burglary", "theft")}
    real = {name: replay(table, ends, rng, planted=12) for name, table in offences.items()}
    real["Vancouver theft"] = replay(city("vancouver"), range(366, 140, -14), rng, 2000)
    real["Portland"] = replay(city("portland"), range(1900, 420, -42), rng, 5000)
    shuffled = {name: replay(with_shuffled_dates(table, rng), ends, rng, planted=0) for name, table in offences.items()}
    yield Row(
        "False alarms",
        "Runs that flag some area, Chicago's 77 areas with shuffled dates",
        shares(shuffled, 0),
        [at_most(0.1, means(shuffled, 0))],
    )
    yield Row(
        "False alarms",
        "Real windows that flag some area (other cities on a grid)",
        shares(real, 0),
        [at_most(0.25, means(real, 0))],
    )
    power = means(real, 2)
    yield Row(
        "Power",
        "Doublings found, where 20 or more are expected",
        shares(real, 2),
        [at_least(0.25, power), at_least(0.5, np.mean(power))],
    )
    yield Row(
        "Use",
        "Real windows in which a plain Poisson test at 5% flags some area",
        shares(real, 1),
        [at_least(0.2, np.subtract(means(real, 1), means(real, 0)))],
    )
