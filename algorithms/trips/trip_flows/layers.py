"""The layers of `tripflows`."""

from dataclasses import replace

import numpy as np

from ....ui.styles import BLUES, graduated
from ...core.methods.trips.trip_flows import TripFlows
from ...layers.results import Layer
from ..shared.layers import Zones, flow_layer, flow_style, zone_style, zone_totals

_UNDER_ARROWS = ("#ffffff", *BLUES[:3])


def lines(zones: Zones, flows: TripFlows, which: np.ndarray | slice = slice(None)) -> Layer:
    # The largest come last, so that they are drawn on top.
    pairs = {name: column[which][::-1] for name, column in flows.pairs.items()}
    sizes, shown = pairs["trips"], pairs["shown"]
    columns = {"trips": ("Trips", sizes), "shown": ("Among the strongest between zones", shown)}
    if "offenders" in pairs:
        columns["offenders"] = ("Known offenders", pairs["offenders"])
    styles = [flow_style("trips", sizes, "All flows")]
    if shown.any():
        styles.insert(0, replace(flow_style("trips", sizes[shown], "Strongest flows"), only=("shown", 1)))
    return flow_layer(zones, "Flows of trips", pairs["origin"], pairs["destination"], columns, *styles)


def totals(zones: Zones, flows: TripFlows) -> Layer:
    columns = zone_totals(flows.trips)
    styles = [
        zone_style(zones, graduated(name, columns[name][1], columns[name][0], "trips", ramp=_UNDER_ARROWS))
        for name in ("arrivals", "departures", "within")
    ]
    net = ("Arrivals less departures", columns["arrivals"][1] - columns["departures"][1])
    return zones.areas.layer("Trips by zone", columns | {"net": net}, *styles)
