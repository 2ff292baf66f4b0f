"""The sites that a patrol plan picks from: square cells, or pieces of street."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import shapely
from scipy import sparse

from ...progress import Progress, silent
from ...space.density import RasterGrid
from ...space.grid import choose_cell_size, make_grid
from ...space.network.network import build_network
from ...space.network.snapping import snap
from ...space.places import containing_polygon, merged

STREET_WIDTH = 100.0  # metres of ground that a street stands for: about the spacing of a city's streets
_SHORTEST_PIECE = 50.0  # a stub at a junction costs a patrol as much as this
_FOOTPRINT_INCIDENTS = 50_000
_MOST_EMPTY = 3  # outlines over this many times the incidents' own ground are not their city


@dataclass(frozen=True)
class Sites:
    centres: np.ndarray
    sizes: np.ndarray  # m2
    shares: sparse.csr_matrix  # incidents x sites; an incident far from every street has none
    shapes: Callable[[np.ndarray], np.ndarray]  # of some of them
    opens: np.ndarray | None = None  # of cells: the number of the day or month from which each is known
    traits: np.ndarray | None = None  # sites x further terms for the forecast


def small_places(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of sites in order of merit: each one's place, and the places' shapes.

    The best site takes those that touch it, then the best that is left does, so that no place is too large to walk.
    """
    pairs = shapely.STRtree(shapes).query(shapes, "dwithin", 0.05)
    touching = sparse.csr_matrix((np.ones(pairs.shape[1]), pairs), (len(shapes),) * 2)
    place, count = np.full(len(shapes), -1), 0
    for site in range(len(shapes)):
        if place[site] < 0:
            around = touching.indices[touching.indptr[site] : touching.indptr[site + 1]]
            place[around[place[around] < 0]] = count
            count += 1
    whole = merged(shapes, place)
    return place, shapely.line_merge(whole) if shapely.get_dimensions(whole[0]) == 1 else whole


def cell_sites(xy: np.ndarray, period: np.ndarray, size: float, outlines: np.ndarray | None) -> Sites:
    """The cells that hold an incident, and those around them. A cell is known from the first such incident."""
    grid = RasterGrid.covering(xy, size, 2 * size)
    occupied, of_incident = np.unique(grid.cell_of(xy), return_inverse=True)
    never = period.max() + 10**6
    first = np.full(len(occupied), never)
    np.minimum.at(first, of_incident, period)
    ring = occupied[:, None] + (np.arange(-1, 2)[:, None] * grid.columns + np.arange(-1, 2)).ravel()
    cells, of_ring = np.unique(ring.ravel(), return_inverse=True)
    centres, own = grid.centres(cells), of_ring[4::9]
    opens = np.full(len(cells), never)
    np.minimum.at(opens, of_ring, np.repeat(first, 9))
    if outlines is not None:  # outside the city, a cell needs an incident of its own
        opens[containing_polygon(centres[:, 0], centres[:, 1], outlines) < 0] = never
        opens[own] = np.minimum(opens[own], first)
    shares = sparse.csr_matrix((np.ones(len(xy)), own[of_incident], np.arange(len(xy) + 1)), (len(xy), len(cells)))
    return Sites(centres, np.full(len(cells), size**2), shares, lambda which: squares(centres[which], size), opens)


def squares(centres: np.ndarray, size: float) -> np.ndarray:
    """Grid cells, whose neighbours share their corners exactly."""
    corner = np.round(centres / size - 0.5)
    return shapely.box(*(corner * size).T, *((corner + 1) * size).T)


def street_sites(streets: np.ndarray, xy: np.ndarray, length: float, progress: Progress = silent) -> Sites:
    network = build_network(streets, length=length)
    sizes = np.maximum(network.lengths, min(_SHORTEST_PIECE, length / 2)) * STREET_WIDTH
    return Sites(
        network.middles, sizes, snap(network, xy, progress=progress).shares, lambda which: network.lines[which]
    )


def footprint(xy: np.ndarray, days: np.ndarray) -> np.ndarray:
    """Cells that cover the city, as the latest incidents show it: coarse enough to leave few holes."""
    x, y = xy[days >= np.sort(days)[-_FOOTPRINT_INCIDENTS:][0]].T
    return make_grid(x, y, choose_cell_size(x, y, len(x), 1, "square"), "square").cells


def is_the_city(outlined: float, cells: np.ndarray) -> bool:
    """Whether areas or streets with this much ground are the city of a `footprint`, not a region around it."""
    return 0 < outlined <= _MOST_EMPTY * shapely.area(cells).sum()
