"""What the three Markov tools say and show alike."""

from collections.abc import Callable, Mapping

import numpy as np

from ....ui.charts import Histogram, Pins
from ....ui.findings import Table
from ....ui.words import count, interval, number, p_is, p_value, percent
from ...core.methods.markov.chains import ChiSquare
from ...core.methods.markov.fading import LEAST_FADE, later_lag
from ...core.methods.markov.shuffling import BLOCK_PERIODS
from ...core.methods.markov.stable_risk import NullTest, StableRisk
from ...core.methods.markov.states import States
from ...core.space.places import adjoining, merged
from ...core.stats.ranking import highest
from ...layers.areas import Areas

SOURCE = "Method: Rey, Mack and Koschinsky (2012), Journal of Quantitative Criminology 28, 509-531."


def definition(states: States, areas: Areas) -> str:
    return (
        f"An area is active in a {states.panel.periods.unit} if it has an incident, and quiet if not. "
        f"Its neighbours are active if any of them is. Of all {areas.noun}-{states.panel.periods.unit}s, "
        f"{percent(states.own.mean())} were active."
    )


def null_note(states: States) -> str:
    unit = states.panel.periods.unit
    return (
        f"The stable-risk test deals the dates again among the incidents, within blocks of about {BLOCK_PERIODS} "
        f"{unit}s. That keeps each {unit}'s total and each area's total in each block. Its statistic is the "
        "Mantel-Haenszel odds ratio, taken within areas, and it is one-sided. The link must also fade, by over "
        f"{percent(LEAST_FADE)} from the next {unit} to {later(states)}, which slow drift does not. The verdict's p "
        "is the larger of the two tests'. The chi-square tests pool all areas, so uneven risk alone makes them reject."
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


def why_untested(test: StableRisk, states: States) -> str:
    if not len(test.odds.simulated):
        return "no simulations were asked for"
    if not states.linked.any():
        return "no area has a neighbour"
    if np.isnan(test.odds.p):
        return "no area changed state both after quiet neighbours and after active ones"
    return f"the data are too short to see whether a link has faded {later(states)}"


def lingering(test: StableRisk, states: States) -> list[str]:
    if not test.lingers:
        return []
    return [
        f"There is a link ({p_is(test.odds.p)}), but it is not clearly weaker {later(states)}. Slow change in where "
        "the risk lies can explain it."
    ]


def null_charts(test: StableRisk) -> list[Histogram]:
    caption = "The further the line stands to the right of the bars, the less {} can explain."
    parts = (
        (test.odds, "Is there a link?", "Odds ratio within areas", "stable risk and seasons"),
        (test.fading, "Does it fade with time?", "How far the link fades", "slow drift"),
    )
    return [
        Histogram(
            title,
            part.simulated,
            {f"Observed: {number(part.observed)}": part.observed},
            f"{count(len(part.simulated), 'simulation')} of stable risk and seasons alone",
            x_label=statistic,
            y_label="Simulations",
            caption=caption.format(null),
        )
        for part, title, statistic, null in parts
        if not np.isnan(test.p) and np.isfinite(part.simulated).any()
    ]


def leading_places(
    areas: Areas, values: np.ndarray, title: str, heading: str, show: Callable[[float], str] = number
) -> tuple[Table, Pins]:
    """The areas with the highest values. Adjoining cells of a grid are one place."""
    top, caption = highest(values), ""
    if areas.gazetteer is None:
        pins = Pins(areas.shapes[top], areas.names_of(top))
        columns = {areas.noun.capitalize(): pins.names, heading: values[top]}
    else:
        place = adjoining(areas.shapes[top])
        shapes, best = merged(areas.shapes[top], place), top[np.unique(place, return_index=True)[1]]
        pins = Pins(shapes, areas.gazetteer.names(shapes))
        caption = "Adjoining cells are one place, with the value of the highest."
        columns = {"Place": pins.names, "Cells": np.bincount(place), heading: values[best]}
    places = pins.shapes if areas.has_shapes else None
    return Table(title, {"No.": pins.numbers} | columns, caption, {heading: show}, places), pins


def tests_table(tests: Mapping[str, object]) -> Table:
    rows: list[tuple[object, ...]] = []
    for question, test in tests.items():
        if isinstance(test, ChiSquare):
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
