"""The inputs of `streetdensity`."""

import numpy as np

from ....ui.words import count, percent
from ...core.methods.hotspots.street_density import BANDWIDTH, Settings, StreetDensity
from ...core.space.network.kernels import Method
from ...core.space.network.noding import Crossings
from ...core.space.network.snapping import MAX_DISTANCE
from ...layers.incidents import IncidentRows
from ...layers.reading.categories import read_weights
from ...layers.reading.gazetteer import read_streets
from ...layers.reading.incidents import describe, read_dated
from ...layers.reading.placing import place_incidents
from ...layers.run import Run
from .layers import Streets


def settings(run: Run) -> Settings:
    return Settings(
        run.number("BANDWIDTH") or BANDWIDTH,
        run.number("LENGTH"),
        run.choice("METHOD", Method),
        run.number("MAX_DISTANCE") or MAX_DISTANCE,
        run.choice("CROSSINGS", Crossings),
    )


def inputs(run: Run) -> tuple[Streets, IncidentRows, np.ndarray | None]:
    run.source("STREETS")
    incidents = place_incidents(run, read_dated(run, located=True), "points")
    _ = incidents.xy  # they choose the working CRS, as the streets may be those of a whole country
    read = read_streets(run)
    assert read is not None
    lines, names = read
    return Streets(lines.shapes, names, lines.table.carried(lines.rows)), incidents, read_weights(run, incidents)


def account_for(run: Run, incidents: IncidentRows, found: StreetDensity) -> None:
    chosen, network = found.settings, found.snapped.network
    describe(run, incidents.without(found.snapped.far, f"over {chosen.max_distance:g} m from any street"))
    if not run.number("BANDWIDTH"):
        run.note(f"The bandwidth is {chosen.bandwidth:g} m (BANDWIDTH changes it).")
    if network.bridges and chosen.crossings == "auto":
        run.note(
            f"The streets are drawn with their junctions, so {count(network.bridges, 'crossing')} with no shared "
            "vertex count as bridges or tunnels (CROSSINGS changes that)."
        )
    if found.joined_share < 0.5:
        run.note(
            f"The largest connected part of the streets holds only {percent(found.joined_share)} of their length. If "
            'they should join, close their gaps with "Snap geometries to layer": density does not cross one.',
            warning=True,
        )
