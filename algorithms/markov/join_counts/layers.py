"""The layers of `joincounts`."""

from ....ui.styles import graduated
from ...core.methods.markov.join_counts import JoinCounts
from ...core.records.panel import spread
from ...layers.areas import Areas
from ...layers.results import Layer


def active_periods(joins: JoinCounts, areas: Areas) -> Layer:
    unit = joins.states.panel.periods.unit
    active = spread(joins.states.own.sum(axis=1), joins.states.kept)
    title = f"{unit.capitalize()}s with an incident"
    missing = "Edge of the grid: not tested" if joins.rim_left_out else "No population"
    style = graduated("active_periods", active, title, f"{unit}s", missing=missing)
    return areas.layer(title, {"active_periods": (title, active)}, style)


def by_period(joins: JoinCounts) -> Layer:
    periods = joins.states.panel.periods
    columns = {
        "period": (f"First day of the {periods.unit}", periods.starts),
        "active": ("Active areas", joins.active),
        "joins": ("Active pairs", joins.joins),
        "expected": ("Expected by chance", joins.expected),
        "sd": ("Standard deviation", joins.sd),
        "p": ("p", joins.p),
        "q": ("q", joins.q),
    }
    return Layer("Join counts by period", columns)
