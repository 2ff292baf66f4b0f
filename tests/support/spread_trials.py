"""Real incidents with placebo dates or planted contagion, for the trials of the tools that test for spread."""

from functools import cache

import numpy as np

from crimedynamics.algorithms.core.records.panel import Panel, tally
from crimedynamics.algorithms.core.space.grid import choose_cell_size, make_grid
from crimedynamics.algorithms.core.space.neighbours import contiguity
from crimedynamics.algorithms.core.time.periods import Periods, period_numbers

from .cities import city

CASES = {
    "Chicago burglary": ("chicago", "BURGLARY"),
    "Chicago robbery": ("chicago", "ROBBERY"),
    "Chicago vehicle theft": ("chicago", "MOTOR VEHICLE THEFT"),
    "Portland": ("portland", None),
    "Vancouver": ("vancouver", None),
    "Memphis": ("memphis", None),
}
WHERE = "six series of Chicago, Portland, Vancouver and Memphis"
# No constant of the test of spread was chosen on these.
UNTOUCHED = {
    "Minneapolis burglary": ("minneapolis", "Burglary Of Dwelling"),
    "Atlanta auto theft": ("atlanta", "AUTO THEFT"),
    "Atlanta burglary": ("atlanta", "BURGLARY"),
}


@cache
def incidents(case):
    """Locations, and days in order."""
    name, category = (CASES | UNTOUCHED)[case]
    table = city(name)
    table = table[table.category == category] if category else table
    return table[["x", "y"]].to_numpy(), period_numbers(table.date.to_numpy(), "day")


def shuffled(xy, days, rng):
    return xy, rng.permutation(days)


def drifting(xy, days, rng):
    """Each date moved at random, by 90 days (sd), which leaves only slow drift. Those moved off the span are lost."""
    moved = days + np.round(rng.normal(0, 90, len(days))).astype(int)
    inside = (moved >= days.min()) & (moved <= days.max())
    return xy[inside], moved[inside]


def with_followers(xy, days, rng, share, metres, longest):
    """A share of the incidents are each followed by one more, within these metres and days."""
    led = rng.random(len(days)) < share
    offsets = metres * np.sqrt(rng.random(led.sum())) * np.exp(2j * np.pi * rng.random(led.sum()))
    places, later = (
        xy[led] + np.column_stack([offsets.real, offsets.imag]),
        days[led] + rng.integers(1, longest + 1, led.sum()),
    )
    inside = later <= days.max()
    return np.vstack([xy, places[inside]]), np.append(days, later[inside])


def default_cell_size(xy, days):
    return choose_cell_size(*xy.T, len(days), round(np.ptp(days) / 30.44), "square")


def monthly_panel(xy, days):
    """On the default grid; with that grid's rim."""
    months = period_numbers(days.astype("datetime64[D]"), "month")
    periods = Periods("month", np.arange(months.min(), months.max() + 1))
    grid = make_grid(*xy.T, default_cell_size(xy, days), "square")
    counts = tally(grid.cell_of_point, months - months.min(), None, len(grid.cells), periods)
    return Panel(counts, periods, contiguity(grid.cells, "queen")), grid.rim


def planted(xy, days, rng):
    """Shuffled, and then 40% followed by another within 1.5 default cells and 45 days."""
    return with_followers(*shuffled(xy, days, rng), rng, 0.4, 1.5 * default_cell_size(xy, days), 45)


def verdicts(verdict, change, runs, rng, cases=CASES):
    """`verdict(xy, days)` for so many runs of each case, with its incidents changed afresh in each."""
    changed = (change(*incidents(case), rng) for case in cases for _ in range(runs))
    return np.array([verdict(xy, days) for xy, days in changed])


def out_of(found):
    return f"{np.sum(found)} of {len(found)} runs"
