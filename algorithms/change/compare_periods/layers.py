"""The layers of `compareperiods`."""

from dataclasses import replace
from typing import Any

import numpy as np

from ....ui.styles import CLEAR, COLD, HOT, categories, diverging, graduated
from ...core.errors import UserError
from ...core.methods.change.change import Change
from ...core.methods.change.compare_periods import Comparison
from ...core.time.periods import PER_YEAR
from ...layers.areas import Areas
from ...layers.results import Layer, whole
from ..shared.layers import Names

_FINDINGS = {1: ("Up, beyond chance", HOT), 0: ("No clear change", CLEAR), -1: ("Down, beyond chance", COLD)}
_LEGEND = {
    "rise": ("Up, beyond chance", HOT),
    "higher": ("Higher, within chance or with the city", "#fbe6da"),
    "level": ("The same, or no incidents", CLEAR),
    "lower": ("Lower, within chance or with the city", "#e0ecf4"),
    "fall": ("Down, beyond chance", COLD),
}


def change_columns(found: Comparison, change: Change, area: np.ndarray | None = None) -> dict[str, tuple[str, Any]]:
    """Given each series' area, a count is NULL where that stopped reporting."""
    windows, (earlier, later) = found.windows, found.windows.days
    before, after = (
        np.where(False if area is None else found.ledger.unreported(window)[area], np.nan, counts)
        for window, counts in ((windows.before, change.before), (windows.after, change.after))
    )
    rules = [change.direction > 0, change.direction < 0, change.ratio > 1, change.ratio < 1]
    verdicts = np.select(rules, ["rise", "fall", "higher", "lower"], "level").astype(object)
    verdicts[np.isnan(change.p) & (before + after != 0)] = None
    verdicts[~change.comparable] = None
    columns = {
        "before": ("Incidents in the earlier period", whole(before)),
        "after": ("Incidents in the later period", whole(after)),
        "rate_before": ("Incidents a week, earlier", 7 * before / earlier),
        "rate_after": ("Incidents a week, later", 7 * after / later),
        "rate_change": ("Change in incidents a week", 7 * (after / later - before / earlier)),
        "ratio": ("Later rate over earlier rate", change.ratio),
        "lower": ("Ratio: lower 95% limit", change.lower),
        "upper": ("Ratio: upper 95% limit", change.upper),
        "p": ("p-value", change.p),
        "q": ("p-value adjusted for false discoveries", change.q),
        "dispersion": ("Variance allowed, as a multiple of Poisson", change.dispersion),
        "change": ("Change", verdicts),
        "explained": (
            "What explains a change that passes the test",
            np.where(change.explanation == "", np.array(None), change.explanation),
        ),
    }
    if share := change.share:
        columns |= {
            "in_step": ("Later incidents had it moved with the city", change.expected),
            "relative": ("Later incidents over those in step", share.ratio),
            "rel_lower": ("Relative: lower 95% limit", share.lower),
            "rel_upper": ("Relative: upper 95% limit", share.upper),
        }
    return columns


def by_area(found: Comparison, areas: Areas) -> Layer:
    columns = change_columns(found, found.by_area, np.arange(len(areas)))
    unknown = "Cannot be compared" if None in columns["change"][1] else ""
    direction = np.ma.masked_array(found.by_area.direction, [verdict is None for verdict in columns["change"][1]])
    columns["direction"] = ("1 up beyond chance, -1 down, 0 neither", direction)
    styles = [
        replace(categories("direction", "Change (false discovery rate 5%)", _FINDINGS, missing=unknown), opacity=0.75),
        categories("change", "Change, with the differences within chance", _LEGEND, missing=unknown),
        diverging("rate_change", columns["rate_change"][1], "Change in incidents, tested or not", "a week"),
        graduated(
            "after", columns["after"][1].astype(float).filled(np.nan), "Incidents in the later period", "incidents"
        ),
    ]
    if found.population is not None:
        for side, (name, word) in enumerate((("before", "earlier"), ("after", "later"))):
            rate = 1000 * PER_YEAR["week"] * columns[f"rate_{name}"][1] / found.population[:, side]
            columns[f"per_1000_{name}"] = (f"Incidents a year per 1,000 people, {word}", rate)
        styles.append(graduated("per_1000_after", rate, "Rate in the later period", "a year per 1,000"))
    return areas.layer("Change by area", columns, *styles)


def table(found: Comparison, names: Names) -> Layer:
    changes = [found.overall, found.by_kind] if names.kinds else [found.overall]
    parts = [change_columns(found, change) for change in changes]
    columns = {
        name: (alias, np.concatenate([np.asarray(part[name][1]) for part in parts]))
        for name, (alias, _) in parts[0].items()
    }
    return Layer("Change by category", {"category": ("Category", names.categories), **columns})


def detail(found: Comparison, names: Names) -> Layer:
    if names.areas is None:
        raise UserError("The change by area and category (DETAIL) needs areas, or incidents with locations.")
    cells = found.ledger.levels["cells"]
    keys = {
        "area_id": ("Area", names.areas.ids[cells.area]),
        "category": ("Category", names.categories[cells.kind + bool(names.kinds)]),
    }
    return Layer("Change by area and category", keys | change_columns(found, found.by_cell, cells.area))
