"""The tables of the models and their variables."""

import numpy as np

from .....ui.findings import Table
from .....ui.words import NO_VALUE, number, p_value
from ....core.house_style import long_unit
from ....core.methods.trips.spatial_interaction import Interaction
from ....core.stats.ranking import highest
from ...shared.layers import Zones, flow_table


def ladder(found: Interaction) -> Table:
    """The paper's Table 2."""
    terms = {row.term.name: row.term for rows in found.estimates.values() for row in rows}
    order = sorted(terms, key=lambda name: terms[name].role == "spillover")
    fit = {
        "pseudo_r2": "Pseudo R2 (adjusted deviance)",
        "aic": "AIC",
        "bic": "BIC",
        "held_out_deviance": "Held-out deviance",
        "held_out_r2": "Held-out share of deviance explained",
        "moran_i": "Moran's I of arrivals' residuals",
        "moran_p": "Its p-value",
        "dispersion": "Dispersion (1 for Poisson)",
        "largest_vif": "Largest variance inflation factor",
    }
    columns = {
        "Term": [*(terms[name].label + (" (log)" if terms[name].logged else "") for name in order), *fit.values()]
    }
    for name, rows in found.estimates.items():
        cells = {
            row.term.name: f"{number(row.estimate.value, 4)} ({number(row.se, 2)})"
            + "*" * sum(row.p < level for level in (0.05, 0.01, 0.001))
            for row in rows
        }
        columns[f"Model {name}"] = [
            *(cells.get(term, NO_VALUE) for term in order),
            *((p_value if key == "moran_p" else number)(round(found.measures[name][key], 9)) for key in fit),
        ]
    caption = (
        "Coefficients, with standard errors in brackets: * p < 0.05, ** p < 0.01, *** p < 0.001. Lower is better "
        "for AIC, BIC and the held-out deviance."
    )
    return Table("The models side by side", columns, caption)


def residuals(zones: Zones, found: Interaction) -> Table:
    pairs = found.pairs
    extreme = np.flatnonzero(pairs["extreme"])
    top = extreme[highest(np.abs(pairs["residual"][extreme]))]
    columns = {
        "Observed": pairs["trips"][top],
        "Fitted": pairs["fitted"][top],
        "Deviance residual": pairs["residual"][top],
    }
    title = f"The flows furthest from model {found.fullest}"
    return flow_table(zones, title, pairs["origin"][top], pairs["destination"][top], columns)


def variables(found: Interaction) -> Table:
    names, rows = zip(*found.descriptives())
    unit, distance = long_unit(), found.specification.distance
    if distance.label == "Distance":
        rows = tuple([row[0], *map(unit.of, row[1:])] if name == "Distance" else row for name, row in zip(names, rows))
    headings = "Zones or pairs", "Least", "Lower quartile", "Median", "Upper quartile", "Greatest", "Mean", "SD"
    caption = f"Over the zones or pairs in the model, before any logarithm. Distance is in {unit.symbol}."
    return Table("The variables", {"Variable": names, **dict(zip(headings, zip(*rows)))}, caption)
