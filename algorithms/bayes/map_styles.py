"""How `bayesiantrend` colours its maps."""

import numpy as np

from ...ui.styles import Outline, Style, diverging
from ...ui.words import percent
from ..core.bayes.study import SURE
from ..core.significance import LEVEL
from .view import View, signed

_HOT = Outline(
    "Firm hot spot (false discovery rate under 5%)",
    "q",
    0,
    LEVEL,
    weaker=Outline("Hot spot: over 95% sure, taken alone", "hot_spot"),
)
_SMALLEST_CLASS = 0.005  # a narrower one would paint differences of no consequence in strong colours


def delta(view: View, values: np.ndarray) -> Style:
    reach = float(np.nanquantile(np.abs(values), 0.98)) * view.step
    width = float(f"{np.clip(reach / 6, _SMALLEST_CLASS, 0.1):.1g}")
    breaks = np.log1p(width * np.array([-5, -3, -1, 1, 3, 5])) / view.step
    return diverging(
        "delta",
        values,
        f"Change {view.pace}, against the city's",
        breaks=breaks.tolist(),
        show=lambda limit: signed(round(np.expm1(limit * view.step), 6)),
        outline=_HOT,
    )


def probability(view: View) -> Style:
    return diverging(
        "p_rising",
        view.study.mapped.p_rising,
        "Chance of rising faster than the city",
        breaks=[1 - SURE, 0.2, 0.4, 0.6, 0.8, SURE],
        show=percent,
        outline=_HOT,
    )


def risk(view: View, values: np.ndarray) -> Style:
    baseline = f"average {view.areas.noun}" if view.study.design.population is None else "city's rate"
    return diverging(
        "risk",
        values,
        f"Risk, against the {baseline}",
        "times",
        breaks=[0.25, 0.5, 0.8, 1.25, 2, 4],
        show=lambda at: f"{at:g}",
    )
