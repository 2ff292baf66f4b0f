"""The inputs of `streetdensity`."""

from ....ui.words import count, percent
from ...core.errors import known
from ...core.house_style import distance
from ...core.methods.hotspots.street_density import BANDWIDTH, StreetDensity, StreetSettings
from ...core.space.network.kernels import Method
from ...core.space.network.noding import Crossings
from ...core.space.network.snapping import MAX_DISTANCE
from ...layers.incidents import IncidentRows
from ...layers.reading.gazetteer import read_streets
from ...layers.reading.incidents import describe, read_dated
from ...layers.reading.placing import place_incidents
from ...layers.run import Run
from .layers import Streets


def settings(run: Run) -> StreetSettings:
    return StreetSettings(
        bandwidth=run.number("BANDWIDTH") or BANDWIDTH,
        length=run.number("LENGTH"),
        method=run.choice("METHOD", Method),
        max_distance=run.number("MAX_DISTANCE") or MAX_DISTANCE,
        crossings=run.choice("CROSSINGS", Crossings),
    )


def located_incidents(run: Run) -> IncidentRows:
    run.source("STREETS")  # stops now if they are missing
    return place_incidents(run, read_dated(run, located=True), "points")


def streets(run: Run) -> Streets:
    lines, names = known(read_streets(run), "the streets")
    return Streets(lines.shapes, names, lines.table.carried(lines.rows))


def account_for(run: Run, incidents: IncidentRows, found: StreetDensity) -> None:
    chosen, network = found.settings, found.snapped.network
    describe(run, incidents.without(found.snapped.far, f"over {distance(chosen.max_distance)} from any street"))
    if not run.number("BANDWIDTH"):
        run.note(f"The bandwidth is {distance(chosen.bandwidth)} (BANDWIDTH changes it).")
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
