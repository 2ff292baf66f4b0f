"""STREETS as a network."""

from ...core.space.network.network import Network, build_network
from ..once import once
from ..run import Run
from .gazetteer import read_streets
from .shapes import Shaped


def read_network(run: Run) -> Network | None:
    streets = read_streets(run)
    return None if streets is None else _network(run, streets[0])


@once
def _network(run: Run, streets: Shaped) -> Network:
    return build_network(streets.shapes)
