"""Are the hot cells next month's crime, and is a new hot spot really new?"""

import numpy as np

from crimedynamics.algorithms.core.methods.hotspots.emerging_hot_spots import cell_size, emerging_hot_spots
from crimedynamics.algorithms.core.records.panel import Panel, tally
from crimedynamics.algorithms.core.space.grid import make_grid
from crimedynamics.algorithms.core.space.neighbours import contiguity
from crimedynamics.algorithms.core.time.periods import Periods, period_numbers
from support.cities import city
from trials.bounds import Row, at_least, at_most


class Town:
    """Incidents on the default grid. The last `held_out` months shape neither the grid nor the result."""

    def __init__(self, table, held_out=0):
        month = period_numbers(table.date.to_numpy(), "month")
        self.periods = Periods("month", np.arange(month.min(), month.max() + 1 - held_out))
        known, xy = month <= self.periods.numbers[-1], table[["x", "y"]].to_numpy()
        self.size = cell_size(xy[known], known.sum(), len(self.periods), "square")
        self.grid = make_grid(*xy[known].T, self.size, "square")
        self.neighbours = contiguity(self.grid.cells, "queen")
        self.month, self.later_total = month[known] - month.min(), (~known).sum()
        if held_out:
            later = make_grid(*xy[~known].T, self.size, "square")
            sizes = dict(zip(later.ids, np.bincount(later.cell_of_point)))
            self.later = np.array([sizes.get(cell, 0) for cell in self.grid.ids])

    def counts(self, month=None, cell=None):
        cell, month = self.grid.cell_of_point if cell is None else cell, self.month if month is None else month
        return tally(cell, month, None, len(self.grid.cells), self.periods)

    def analyse(self, counts):
        return emerging_hot_spots(Panel(counts, self.periods[: counts.shape[1]], self.neighbours))


def chicago(first, category=None):
    table = city("chicago")
    return table[(table.date >= first) & (category is None or table.category == category)]


def towns():
    tables = [chicago("2016", kind) for kind in ("ROBBERY", "BURGLARY", "HOMICIDE")]
    return [Town(table) for table in (*tables, *map(city, ("memphis", "vancouver", "london", "nottingham")))]


def new_on_shuffled_dates(town, rng, runs):
    return sum(town.analyse(town.counts(month=rng.permutation(town.month))).new.any() for _ in range(runs))


def planted_is_new(town, rng, runs, extra=25):
    """Extra incidents in the last month, round a cell that has never been hot."""
    counts = town.counts()
    quiet = np.flatnonzero((town.analyse(counts).state <= 0).all(axis=1) & ~town.grid.rim)
    found = np.zeros(2, int)
    for cell in rng.choice(quiet, runs):
        planted = counts.copy()
        np.add.at(planted[:, -1], rng.choice([cell, cell, *town.neighbours[cell].indices], extra), 1)
        result = town.analyse(planted)
        found += result.new[cell], result.new[cell] or cell in result.surging
    return found


def use(name, table):
    town = Town(table, held_out=1)
    counts = town.counts()
    hot = town.analyse(counts).hot
    busiest = np.argsort(-counts[:, -2:].sum(axis=1), kind="stable")
    held, plain = (town.later[cells].sum() / town.later_total for cells in (hot, busiest[: hot.sum()]))
    top = np.argsort(-counts.sum(axis=1), kind="stable")[:10]
    words = (
        f"{name}: {hot.mean():.1%} of {len(hot):,} cells of {town.size:g} m are hot and hold {held:.0%} ({plain:.0%}), "
        f"with {hot[top].sum()} of the 10 busiest"
    )
    return words, held / plain, hot[top].sum()


def main():
    rng, sets = np.random.default_rng(1), towns()
    alarms = sum(new_on_shuffled_dates(town, rng, 20) for town in sets)
    trial = "A new hot spot on shuffled dates: 7 real sets, 20 runs each"
    yield Row("False alarms", trial, f"{alarms} of 140", [at_most(7, alarms)])
    alarms = 0
    for town in sets:
        for _ in range(10):
            thrown = rng.integers(len(town.grid.cells), size=len(town.month))
            alarms += town.analyse(town.counts(cell=thrown)).hot.any()
    trial = "A hot spot now, with the same incidents thrown at random cells"
    yield Row("False alarms", trial, f"{alarms} of 70", [at_most(4, alarms)])
    new, either = sum(planted_is_new(town, rng, 10) for town in sets)
    trial = "25 more incidents in the last month, round a cell that was never hot"
    yield Row(
        "Power", trial, f"new in {new} of 70; new or a jump in {either}", [at_least(45, new), at_least(65, either)]
    )
    tables = {"Chicago 2017": chicago("2017"), "City of London": city("london"), "Memphis": city("memphis")}
    trial = "Share of the next month's crime in the hot cells (in as many of the last two months' busiest)"
    words, against_plain, busiest_found = zip(*(use(*pair) for pair in tables.items()))
    yield Row("Use", trial, "; ".join(words), [at_least(0.75, against_plain), at_least(8, busiest_found)])
