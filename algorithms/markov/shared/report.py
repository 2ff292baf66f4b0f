"""What the three Markov tools say and show alike."""

from collections.abc import Callable, Mapping

import numpy as np
import shapely

from ....ui.charts import Histogram, Pins
from ....ui.findings import Table
from ....ui.words import count, interval, number, p_value, percent
from ...core.methods.markov.chains import ChiSquare
from ...core.methods.markov.fading import later_lag
from ...core.methods.markov.shuffling import BLOCK_PERIODS
from ...core.methods.markov.spread import ScoreTest, Spread
from ...core.methods.markov.stable_risk import NullTest, StableRisk
from ...core.methods.markov.states import States
from ...core.space.ranked_places import ranked_places
from ...core.stats.ranking import highest
from ...layers.areas import Areas

SOURCE = "Method: Rey, Mack and Koschinsky (2012), Journal of Quantitative Criminology 28, 509-531."


def cell_size(grid: Areas) -> float:
    """In metres: the side of a square as large as one cell."""
    return float(np.sqrt(shapely.area(grid.shapes[0])))


def definition(states: States, areas: Areas) -> str:
    return (
        f"An area is active in a {states.panel.periods.unit} if it has an incident, and quiet if not. "
        f"Its neighbours are active if any of them is. Of all {areas.noun}-{states.panel.periods.unit}s, "
        f"{percent(states.own.mean())} were active."
    )


def null_note(states: States) -> str:
    unit = states.panel.periods.unit
    return (
        f"The simulations of stable risk shuffle the dates among the incidents, within blocks of about {BLOCK_PERIODS} "
        f"{unit}s. That keeps each {unit}'s total, and each area's total in each block. The odds ratio within areas is "
        "Mantel and Haenszel's. The chi-square tests pool all areas, so uneven risk alone makes them reject."
    )


def fading_note(states: States, least_fade: float) -> str:
    return (
        f"A link counts only if it loses over {percent(least_fade)} of its strength between the next "
        f"{states.panel.periods.unit} and {later(states)}, which slow drift does not. The verdict's p is the larger of "
        "two: that there is a link, and that it fades."
    )


def poor_fit(states: States, areas: Areas) -> list[str]:
    """Advice, where states so rarely change that the tests can see little."""
    unit = states.panel.periods.unit
    if states.too_quiet:
        return [f"Hardly any {areas.noun} has an incident in a given {unit}. Try larger areas or a longer period."]
    if states.too_busy:
        return [
            f"Nearly every {areas.noun} has an active neighbour every {unit}, which leaves little to compare. "
            "Try a finer grid, a shorter period or a single type of offence."
        ]
    return []


def later(states: States) -> str:
    periods = states.panel.periods
    return f"{count(later_lag(periods), periods.unit)} on"


def lingering(test: StableRisk | Spread, states: States) -> list[str]:
    if not test.lingers:
        return []
    return [
        f"Neighbours do rise and fall together, but the link is not clearly weaker {later(states)}. A slow change in "
        "where the risk lies can explain that."
    ]


def null_chart(test: NullTest, title: str, statistic: str, null: str) -> list[Histogram]:
    if np.isnan(test.p) or not np.isfinite(test.simulated).any():
        return []
    histogram = Histogram(
        title,
        test.simulated,
        {f"Observed: {number(test.observed)}": test.observed},
        f"{count(len(test.simulated), 'simulation')} of stable risk and seasons alone",
        x_label=statistic,
        y_label="Simulations",
        caption=f"The further the line stands to the right of the bars, the less {null} can explain.",
    )
    return [histogram]


def leading_places(
    areas: Areas, values: np.ndarray, title: str, heading: str, show: Callable[[float], str] = number
) -> tuple[Table, Pins]:
    """The areas with the highest values. Adjoining cells of a grid are one place."""
    places = ranked_places(highest(values), areas.cells)
    pins = Pins(places.shapes(areas.shapes), areas.place_names(places))
    columns: dict[str, object] = {"No.": pins.numbers}
    if areas.cells is None:
        columns[areas.noun.capitalize()] = pins.names
    else:
        columns |= {"Place": pins.names, "Cells": places.sizes}
    columns[heading] = values[places.leaders]
    caption = "" if areas.cells is None else "Adjoining cells are one place, with the value of the highest."
    return Table(title, columns, caption, {heading: show}, pins.shapes if areas.has_shapes else None), pins


def tests_table(tests: Mapping[str, object]) -> Table:
    rows: list[tuple[object, ...]] = []
    for question, test in tests.items():
        if isinstance(test, ChiSquare | ScoreTest):
            rows.append((question, test.statistic, test.dof, np.nan, np.nan, np.nan, test.p))
        elif isinstance(test, NullTest):
            rows.append((question, test.observed, np.nan, *test.expected(), test.p))
    headings = ("Test", "Statistic", "Degrees of freedom", "Null: median", "Null: 2.5%", "Null: 97.5%", "p")
    return Table(
        "Tests",
        dict(zip(headings, zip(*rows))),
        "A dash: not estimable from these data, or not part of that test.",
        {"p": p_value},
    )


def beside_null(test: NullTest) -> str:
    median, lower, upper = test.expected()
    return (
        f"{number(test.observed)}, where stable risk and seasons alone give {number(median)} ({interval(lower, upper)})"
    )
