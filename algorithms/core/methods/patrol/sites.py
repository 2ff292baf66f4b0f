"""The sites that a patrol plan picks from: square cells, or pieces of street."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from scipy import sparse

from ...progress import Progress, silent
from ...space import lattice
from ...space.density import RasterGrid
from ...space.grid import choose_cell_size, make_grid
from ...space.network.network import Network
from ...space.network.snapping import snap
from ...space.places import containing_polygon, merged

STREET_WIDTH = 100.0  # metres: the rate at which street counts as ground, so that 1 km2 is 10 km
_SHORTEST_PIECE = 50.0  # metres: a stub is ranked as if it were this long, as its junction's incidents are not its own
_FOOTPRINT_INCIDENTS = 50_000  # the latest, which are enough to show a city's shape
_MOST_EMPTY = 3  # areas or streets over this many times those where the incidents lie are a region, not their city
_TOUCH_METRES = 0.05


@dataclass(frozen=True, kw_only=True)
class Sites:
    """Cells or pieces of street, and the incidents on each."""

    centres: np.ndarray
    sizes: np.ndarray  # the m2 that each draws its incidents from, for the forecast and the ranking
    ground: np.ndarray  # the m2 that each takes of the budget: a cell's area, or true length times STREET_WIDTH
    shares: sparse.csr_matrix  # incidents x sites; an incident far from every street has none
    shapes: Callable[[np.ndarray], np.ndarray]  # of some of them
    opens: np.ndarray | None = None  # of cells: the number of the day or month from which each is known
    traits: np.ndarray | None = None  # sites x further terms for the forecast
    street_ground: float | None = None  # of streets: the `ground` of all that lie in the city

    def extent(self, which: np.ndarray) -> np.ndarray:
        """These sites' km2, or km of street."""
        return self.in_own_unit(self.ground[which])

    def in_own_unit(self, ground: Any) -> Any:
        """Some m2 of `ground` as km2, or as km of street."""
        return ground / (1e6 if self.street_ground is None else 1000 * STREET_WIDTH)


@dataclass(frozen=True, kw_only=True)
class Footprint:
    """Cells that cover the city as its latest incidents show it, coarse enough to leave few holes."""

    cells: np.ndarray
    cell_size: float

    @classmethod
    def of(cls, xy: np.ndarray, times: np.ndarray) -> "Footprint":
        """From the incidents' places and times."""
        earliest = np.sort(times)[-_FOOTPRINT_INCIDENTS:][0]
        x, y = xy[times >= earliest].T
        size = choose_cell_size(x, y, len(x), 1, "square")
        return cls(cells=make_grid(x, y, size, "square").cells, cell_size=size)

    @property
    def area(self) -> float:
        """In m2."""
        return float(shapely.area(self.cells).sum())

    def holds(self, xy: np.ndarray) -> np.ndarray:
        """Which of these points lie on it."""
        middles = shapely.bounds(self.cells)[:, :2] + self.cell_size / 2
        return np.isin(lattice.square_keys(xy, self.cell_size), lattice.square_keys(middles, self.cell_size))

    def is_outlined_by(self, outlines: np.ndarray) -> bool:
        """Whether these areas are the city, and not a region around it."""
        return bool(0 < shapely.area(outlines).sum() <= _MOST_EMPTY * self.area)


@dataclass(frozen=True, kw_only=True)
class SmallPlaces:
    """Sites joined into places that an officer can walk."""

    of_site: np.ndarray
    shapes: np.ndarray


def small_places(shapes: np.ndarray) -> SmallPlaces:
    """Join sites, given in order of merit. The best takes those that touch it, then the best that is left does."""
    pairs = shapely.STRtree(shapes).query(shapes, "dwithin", _TOUCH_METRES)
    touching = sparse.csr_matrix((np.ones(pairs.shape[1]), pairs), (len(shapes), len(shapes)))
    place = np.full(len(shapes), -1)
    places = 0
    for site in range(len(shapes)):
        if place[site] < 0:
            around = touching.indices[touching.indptr[site] : touching.indptr[site + 1]]
            place[around[place[around] < 0]] = places
            places += 1
    joined = merged(shapes, place)
    are_lines = shapely.get_dimensions(joined[0]) == 1
    return SmallPlaces(of_site=place, shapes=shapely.line_merge(joined) if are_lines else joined)


def cell_sites(xy: np.ndarray, period: np.ndarray, size: float, outlines: np.ndarray | None = None) -> Sites:
    """The cells that hold an incident, and those around them. A cell is known from the first such incident."""
    grid = RasterGrid.covering(xy, size, 2 * size)
    occupied, occupied_of_incident = np.unique(grid.cell_of(xy), return_inverse=True)
    never = period.max() + 10**6
    first_hit = np.full(len(occupied), never)
    np.minimum.at(first_hit, occupied_of_incident, period)

    block = (np.arange(-1, 2)[:, None] * grid.columns + np.arange(-1, 2)).ravel()
    cells, site_in_block = np.unique((occupied[:, None] + block).ravel(), return_inverse=True)
    site_of_occupied = site_in_block[len(block) // 2 :: len(block)]
    centres = grid.centres(cells)

    opens = np.full(len(cells), never)
    np.minimum.at(opens, site_in_block, np.repeat(first_hit, len(block)))
    if outlines is not None:  # outside the city, a cell needs an incident of its own
        opens[containing_polygon(centres[:, 0], centres[:, 1], outlines) < 0] = never
        opens[site_of_occupied] = np.minimum(opens[site_of_occupied], first_hit)

    site = site_of_occupied[occupied_of_incident]
    areas = np.full(len(cells), float(size) ** 2)
    return Sites(
        centres=centres,
        sizes=areas,
        ground=areas,
        shares=sparse.csr_matrix((np.ones(len(xy)), site, np.arange(len(xy) + 1)), (len(xy), len(cells))),
        shapes=lambda which: squares_at(centres[which], size),
        opens=opens,
    )


def squares_at(centres: np.ndarray, size: float) -> np.ndarray:
    """The lattice's squares that have these centres."""
    return lattice.squares(lattice.square_keys(centres, size), size)


def street_sites(
    streets: Network, xy: np.ndarray, length: float, footprint: Footprint, progress: Progress = silent
) -> Sites:
    """Pieces of street of up to `length`, each with the incidents that lie nearest to it."""
    network = streets.cut(length)
    lengths = network.lengths
    all_length = float(lengths.sum())
    length_in_town = float(lengths[footprint.holds(network.middles)].sum()) or all_length
    city_length = all_length if all_length <= _MOST_EMPTY * length_in_town else length_in_town

    # Where streets lie close together, each draws its incidents from a narrower strip.
    strip_width = min(STREET_WIDTH, footprint.area / length_in_town)
    shortest = min(_SHORTEST_PIECE, length / 2, float(np.median(lengths)))
    return Sites(
        centres=network.middles,
        sizes=np.maximum(lengths, shortest) * strip_width,
        ground=lengths * STREET_WIDTH,
        shares=snap(network, xy, progress=progress).shares,
        shapes=lambda which: network.lines[which],
        street_ground=city_length * STREET_WIDTH,
    )
