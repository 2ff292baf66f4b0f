"""A model's coefficients in words, and as a forest plot."""

from functools import partial

import numpy as np

from .....ui.charts import Forest, Series
from .....ui.findings import Table
from .....ui.words import interval, number, p_value, percent, with_interval
from ....core.house_style import long_distance
from ....core.methods.trips.spatial_interaction import Effect

_TIMES_FROM = 3  # easier to read than 200% more


def name_of(effect: Effect) -> str:
    return f"{effect.coefficient.term.label}, {_step(effect)}"


def sentence(effect: Effect) -> str:
    """With its interval, and no full stop."""
    return f"{_subject(effect)} {_trips(effect)}"


def plain_sentence(effect: Effect) -> str:
    """With no interval and no full stop."""
    return f"{_subject(effect)} {_change(effect.ratio)} trips"


def _subject(effect: Effect) -> str:
    term = effect.coefficient.term
    if term.label == "Distance":
        return f"A zone {_step(effect)} from home gets"
    if term.name == "within":
        return "Beyond what distance explains, the home zone itself gets"
    return f"With {term.label} {_step(effect)}, there are"


def _step(effect: Effect) -> str:
    term = effect.coefficient.term
    if term.label == "Distance":
        return "twice as far" if term.logged else f"{long_distance(effect.step)} further"
    return "doubled" if term.logged else "against others" if term.name == "within" else f"{effect.step:,g} higher"


def _trips(effect: Effect) -> str:
    """`54% fewer trips (95% interval 50% fewer to 58% fewer)`"""
    if np.isnan(effect.lower):
        return f"{_change(effect.ratio)} trips (too few offenders or zones for an interval)"
    if effect.lower >= 1 and effect.upper >= _TIMES_FROM:
        return with_interval(effect.ratio, effect.lower, effect.upper, partial(number, digits=2), "times as many trips")
    near, far = (effect.upper, effect.lower) if effect.upper < 1 else (effect.lower, effect.upper)
    return with_interval(effect.ratio, near, far, _change, "trips")


def _change(ratio: float) -> str:
    if ratio >= _TIMES_FROM:
        return f"{number(ratio, 2)} times as many"
    share = abs(ratio - 1)
    return f"{percent(share, int(share < 0.02 or 1 - ratio > 0.99))} {'more' if ratio >= 1 else 'fewer'}"


def forest(effects: list[Effect]) -> Forest:
    ratio, lower, upper = np.array([[effect.ratio, effect.lower, effect.upper] for effect in effects]).T
    return Forest(
        "What goes with more or fewer trips",
        [name_of(effect) for effect in effects],
        [Series("", ratio, lower, upper)],
        reference=1.0,
        log=True,
        x_label="Trips are multiplied by",
        caption="With 95% intervals, and the model's other terms held level. A line that crosses 1 shows no clear "
        "link.",
    )


def effects_table(effects: list[Effect]) -> Table:
    columns = {
        "Change": [name_of(effect) for effect in effects],
        "Model": [effect.model for effect in effects],
        "Trips times": [effect.ratio for effect in effects],
        "95% interval": [interval(effect.lower, effect.upper) for effect in effects],
        "p": [effect.coefficient.p for effect in effects],
    }
    return Table("The effects", columns, formats={"p": p_value})
