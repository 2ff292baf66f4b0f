"""The layers and the table of `spatialinteraction`."""

from dataclasses import replace
from typing import Any

import numpy as np

from ....ui.styles import COLD, HOT, categories, diverging, graduated
from ....ui.words import percent
from ...core.methods.trips.arcs import strongest
from ...core.methods.trips.spatial_interaction import Interaction
from ...layers.results import Layer
from ..shared.layers import Zones, flow_layer, flow_style, zone_style, zone_totals


def flows(zones: Zones, found: Interaction, which: np.ndarray | slice = slice(None)) -> Layer:
    pairs = {name: column[which] for name, column in found.pairs.items()}
    shown = strongest(pairs["trips"] * (pairs["origin"] != pairs["destination"]))
    columns = {
        "trips": ("Observed trips", pairs["trips"]),
        "fitted": ("Fitted trips", pairs["fitted"]),
        "residual": ("Deviance residual", pairs["residual"]),
        "extreme": ("Among the largest residuals (1 above, -1 below)", pairs["extreme"]),
        "shown": ("Among the strongest between zones", shown),
    }
    legend = {-1: ("Far fewer trips than fitted", COLD), 1: ("Far more trips than fitted", HOT)}
    residuals = replace(categories("extreme", "Largest residual flows", legend), arrows=True).sized(0.4, 0.6)
    observed = replace(flow_style("trips", pairs["trips"][shown], "Strongest flows"), only=("shown", 1))
    title = "Observed and fitted flows"
    return flow_layer(zones, title, pairs["origin"], pairs["destination"], columns, residuals, observed)


def totals(zones: Zones, found: Interaction) -> Layer:
    residual, fitted = found.model.arrival_residuals().round(9), found.fitted_totals(found.fullest, "arrivals")
    columns = zone_totals(found.model.trips) | {
        "fitted_departures": ("Fitted departures", found.fitted_totals(found.fullest, "departures")),
        "fitted_arrivals": ("Fitted arrivals", fitted),
        "residual": ("Arrivals above the fitted, as a share of it", residual),
    }
    styles = [
        diverging(
            "residual",
            residual,
            "Arrivals against the fitted",
            "against fitted",
            breaks=(-0.5, -0.25, -0.1, 0.1, 0.25, 0.5),
            show=lambda share: percent(share, signed=True),
        ),
        graduated("fitted_arrivals", fitted, "Fitted arrivals", "trips"),
        graduated("arrivals", columns["arrivals"][1], "Observed arrivals", "trips"),
    ]
    if found.model.constraint in ("destination", "doubly"):
        styles.reverse()
    sized = (style.sized(3, 3) if style.field == "residual" else zone_style(zones, style) for style in styles)
    return zones.areas.layer("Observed and fitted trips by zone", columns, *sized)


def table(found: Interaction) -> Layer:
    """A row for each model and term. A term that has no estimate has NULLs."""
    rows: list[tuple[Any, ...]] = []
    for name, model in found.models.items():
        for row in found.estimates[name]:
            value = row.estimate
            rows.append((name, row.term.name, value.value, row.se, row.p, value.lower, value.upper, row.vif))
        rows += [(name, term.name, *[np.nan] * 6) for term in model.dropped]
    aliases = {
        "model": "Model", "term": "Term", "estimate": "Estimate", "se": "Standard error", "p": "p-value",
        "lower": "Lower 95% limit", "upper": "Upper 95% limit", "vif": "Variance inflation factor",
    }  # fmt: skip
    columns = {name: (alias, np.array(values)) for (name, alias), values in zip(aliases.items(), zip(*rows))}
    return Layer("Estimates of the trip models", columns)
