"""The layer of `streetdensity`."""

from dataclasses import dataclass, replace

import numpy as np

from ....ui.styles import CLEAR, DARK_HEAT, Class, Style, graduated
from ...core.methods.hotspots.street_density import StreetDensity
from ...layers.results import Columns, Layer
from ...layers.rows import InputRows

_CLASS_SHARES = (0.75, 0.9, 0.97, 0.993)  # of the streets that have any density


@dataclass(frozen=True)
class Streets:
    shapes: np.ndarray
    names: list[str]
    rows: InputRows


def unit(found: StreetDensity, length: str = "km") -> str:
    return f"{'Incidents' if found.incidents.weights is None else 'Weight'} per {length}"


def style(field: str, values: np.ndarray, title: str) -> Style:
    """The quiet streets are thin and pale, so that the busy ones stand out."""
    some = values[values > 1e-6]
    limits = {float(f"{limit:.2g}") for limit in np.quantile(some, _CLASS_SHARES)} if len(some) else set()
    inner = sorted(limit for limit in limits if limit < values.max())
    classes = (
        graduated(field, some, title, ramp=DARK_HEAT, breaks=inner, show=lambda limit: f"{float(f'{limit:.3g}'):,.10g}")
        .sized(0.25, 1.3)
        .classes
    )
    quiet = Class("none", CLEAR, lower=0, upper=1e-6)
    first = [replace(entry, lower=1e-6, colour="#e3c9a8" if inner else entry.colour) for entry in classes[:1]]
    return Style(field, title, (quiet, *first, *classes[1:]))


def lines(streets: Streets, found: StreetDensity) -> Layer:
    stretches = found.stretches
    columns: Columns = {
        "length": ("Length (metres)", stretches.lengths),
        "count": ("Incidents", stretches.count),
        "density": (f"{unit(found)}, at the middle", stretches.density),
    }
    styles = style("density", stretches.density, unit(found)), style("count", stretches.count, "Incidents")
    if found.whole_lines:
        return Layer("Crime along streets", columns, streets.shapes, styles[0], styles[1:], streets.rows, dimension=1)
    source: Columns = {
        "street_id": ("Feature id of the street", streets.rows.table.ids[streets.rows.positions][stretches.source]),
        "street": ("Street", np.array([name or None for name in streets.names], object)[stretches.source]),
    }
    return Layer("Crime along streets", {**source, **columns}, stretches.shapes, styles[0], styles[1:], dimension=1)
