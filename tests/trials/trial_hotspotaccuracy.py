"""Is the winner said to beat chance only where it does, and is it better than past counts?"""

import numpy as np

from crimedynamics.algorithms.core.methods.patrol.hot_spot_accuracy import ContestSettings, hot_spot_accuracy
from crimedynamics.algorithms.core.records.panel import Panel, tally
from crimedynamics.algorithms.core.space.grid import choose_cell_size, make_grid
from crimedynamics.algorithms.core.space.neighbours import contiguity
from crimedynamics.algorithms.core.time.periods import Periods, period_numbers
from support.cities import city
from support.patrol import offences
from trials.bounds import Row, at_least, at_most


def contest(table):
    numbers, (x, y) = period_numbers(table.date.to_numpy(), "month"), table[["x", "y"]].to_numpy().T
    periods, period = Periods("month", np.unique(numbers)), numbers - numbers.min()
    grid = make_grid(x, y, choose_cell_size(x, y, len(x), len(periods), "square"), "square")
    panel = Panel(
        tally(grid.cell_of_point, period, None, len(grid.cells), periods), periods, contiguity(grid.cells, "queen")
    )
    return hot_spot_accuracy(panel, grid.cells, ContestSettings(grid="square"), incidents=offences(table))


def main():
    rng, claims, found = np.random.default_rng(0), 0, 0
    for name in ("memphis", "nottingham", "portland") * 20:
        table = city(name).sample(1500, random_state=rng)
        x, y = rng.uniform(0, 8000, (2, len(table)))
        claims += contest(table.assign(x=x, y=y)).beats_chance
        shrink = np.where(rng.random(len(table)) < 0.05, 0.1, 1)
        found += contest(table.assign(x=x * shrink, y=y * shrink)).beats_chance
    trial = "Three cities' incidents scattered evenly: better than chance"
    yield Row("False alarms", trial, f"{claims} of 60 runs", [at_most(7, claims)])
    trial = "The same, with 5% of them moved into 1% of the ground"
    yield Row("Power", trial, f"{found} of 60 runs", [at_least(44, found)])
    results, winners, chicago = [], [], city("chicago")
    tables = {"Chicago's burglary": chicago[chicago.category == "BURGLARY"]}
    for name, table in (
        tables | {name.capitalize(): city(name) for name in ("portland", "vancouver", "memphis")}
    ).items():
        result = contest(table)
        past = result.methods["past counts"].pai.value
        results.append(f"{name} {result.best.pai.value:.1f} ({result.ranking[0]}) and {past:.1f}")
        winners.append(result.best.pai.value)
    bounds = [at_least(least, pai) for least, pai in zip((4.1, 3.5, 15, 4.4), winners, strict=True)]
    yield Row("Use", "PAI of the winner, and of past counts", "; ".join(results), bounds)
