"""Square and hexagonal grids over incidents. Cells are fixed to the CRS's origin, so runs line up."""

import bisect
from dataclasses import dataclass
from typing import Literal

import numpy as np
import shapely

from .. import limits
from ..choices import checked
from ..errors import UserError
from .lattice import block_offsets, key_of, split_keys, square_keys, squares

CellShape = Literal["square", "hexagon"]
ROUND_SIZES = [step * scale for scale in (10, 100, 1000, 10_000) for step in (1, 1.5, 2, 2.5, 3, 4, 5, 7.5)]
_BLOCK = 1_000_000  # points at a time, which bounds the memory
_ROW_HEIGHT = np.sqrt(3) / 2  # of hexagons whose centres are 1 apart; each row lies half a cell east of the one below
_ID_DIGITS = 10**7
# Rules of thumb for the default size.
_SMALLEST_DEFAULT = 50  # metres
_INCIDENTS_A_CELL, _PLACES_A_CELL = 5, 3
_FEW_CELLS, _MANY_CELLS = 30, 20_000  # however few the incidents, or however many
_ALWAYS_ALLOWED = 4  # cells; a tight cluster on a corner falls in so many at any size
_TOWN_SHARE = 0.97  # of the points, nearest the middle
# What to add to a cell's key to reach itself and each cell that it touches.
_AROUND = {
    "square": block_offsets(np.arange(-1, 2)),
    "hexagon": key_of(np.array([0, 1, -1, 0, 0, -1, 1]), np.array([0, 0, 0, 1, -1, 1, -1])),
}


@dataclass(frozen=True)
class Grid:
    """Cells over a set of points, and the cell of each point."""

    cells: np.ndarray  # polygons, from south-west to north-east
    ids: np.ndarray  # from a cell's row and column, so that it is the same in every run with this size and CRS
    cell_of_point: np.ndarray
    rim: np.ndarray  # True for a cell that is not surrounded by others


def make_grid(x: np.ndarray, y: np.ndarray, size: float, shape: CellShape) -> Grid:
    """The cells that hold a point, and the empty ones enclosed among them.

    `size` is the distance between the centres of adjoining cells. Lakes and open country get no cells:
    their certain zeros would pass for clustering.
    """
    step = 1 + len(x) // _BLOCK
    _refuse_over(limits.GRID_EXTENT_CELLS, _extent(x[::step], y[::step]) / size**2, size)
    blocks = [_cell_keys(x[at : at + _BLOCK], y[at : at + _BLOCK], size, shape) for at in range(0, len(x), _BLOCK)]
    occupied = np.unique(np.concatenate([np.unique(keys) for keys in blocks]))
    _refuse_over(limits.AREAS, len(occupied), size)

    # A morphological closing: growing by one cell fills the small holes, and shrinking again restores the outline.
    grown = np.unique(occupied[:, None] + _AROUND[shape])
    kept = grown[_are_surrounded(grown, shape)]
    _refuse_over(limits.AREAS, len(kept), size)

    for index, keys in enumerate(blocks):  # in place, so that the keys are freed as it goes
        blocks[index] = np.searchsorted(kept, keys)
    return Grid(
        cells=_polygons(kept, size, shape),
        ids=_ids(kept),
        cell_of_point=np.concatenate(blocks),
        rim=~_are_surrounded(kept, shape),
    )


def choose_cell_size(x: np.ndarray, y: np.ndarray, incidents: float, periods: int, shape: CellShape) -> float:
    """The smallest round size at which a cell has, on average, an incident every other period.

    A cell must also hold five incidents and three distinct places, as published points are often snapped.
    """
    step = 1 + len(x) // _BLOCK
    x, y = x[::step], y[::step]
    # A thin scatter far out must not make the cells too coarse for the town.
    distance = np.hypot(x - np.median(x), y - np.median(y))
    in_town = distance <= np.quantile(distance, _TOWN_SHARE, method="higher")
    places, _ = np.unique((x + 1j * y)[in_town], return_counts=True)  # asked for counts it sorts, which is faster

    cells_by_incidents = max(incidents / max(_INCIDENTS_A_CELL, periods / 2), _FEW_CELLS)
    cells_by_places = len(places) / _PLACES_A_CELL
    most_cells = max(min(cells_by_incidents, cells_by_places, _MANY_CELLS), _ALWAYS_ALLOWED)

    def coarse_enough(size: float) -> bool:
        return len(np.unique(_cell_keys(places.real, places.imag, size, shape))) <= most_cells

    extent = _extent(x, y)
    sizes = [size for size in ROUND_SIZES if size >= _SMALLEST_DEFAULT and extent / size**2 <= limits.GRID_EXTENT_CELLS]
    first_coarse_enough = bisect.bisect_left(sizes, True, key=coarse_enough)
    return sizes[min(first_coarse_enough, len(sizes) - 1)]


def round_size_above(metres: float) -> float:
    """The least round size that is no smaller. Past the largest, it is the next whole metre."""
    return next((size for size in ROUND_SIZES if size >= metres), float(np.ceil(metres)))


def _extent(x: np.ndarray, y: np.ndarray) -> float:
    """The area of the box around the points, without the outermost 1% on each side."""
    (west, south), (east, north) = np.quantile([x, y], [0.01, 0.99], axis=1)
    return (east - west) * (north - south)


def _are_surrounded(keys: np.ndarray, shape: CellShape) -> np.ndarray:
    """Which of these cells touch only cells that are among them."""
    return np.isin(keys[:, None] + _AROUND[shape], keys).all(axis=1)


def _refuse_over(limit: int, cells: float, size: float) -> None:
    if cells > limit:
        # The advice keeps within the stricter of the two limits, so that it is not refused in its turn.
        fitting = round_size_above(size * np.sqrt(cells / limits.AREAS))
        raise UserError(
            f"A cell size of {size:g} m gives {cells:,.0f} cells here, over the limit of {limit:,}. "
            f"Set the cell size (CELL_SIZE) to {fitting:g} m or more."
        )


def _cell_keys(x: np.ndarray, y: np.ndarray, size: float, shape: CellShape) -> np.ndarray:
    """The key of the cell that holds each point, which is the cell with the nearest centre."""
    xy = np.column_stack([x, y])
    if checked(shape, CellShape) == "square":
        return square_keys(xy, size)
    # The nearest centre lies in one of the two rows of hexagons between which a point falls.
    x, y = (np.round(xy, 3) / size).T
    below = np.floor(y / _ROW_HEIGHT)
    rows = np.stack([below, below + 1])
    columns = np.round(x - rows / 2)
    squared_distances = (x - columns - rows / 2) ** 2 + (y - rows * _ROW_HEIGHT) ** 2
    candidates = key_of(columns.astype(np.int64), rows.astype(np.int64))
    return np.choose(squared_distances.argmin(axis=0), candidates)


def _ids(keys: np.ndarray) -> np.ndarray:
    """Row, then column, in seven digits each: few enough for a spreadsheet to keep."""
    columns, rows = split_keys(keys)
    return (rows % _ID_DIGITS) * _ID_DIGITS + columns % _ID_DIGITS


def _polygons(keys: np.ndarray, size: float, shape: CellShape) -> np.ndarray:
    if shape == "square":
        return squares(keys, size)
    columns, rows = split_keys(keys)
    # Corners in whole half-widths and third-heights, so that neighbours share them exactly.
    x = (2 * columns + rows)[:, None] + np.array([1, 0, -1, -1, 0, 1])
    y = (3 * rows)[:, None] + np.array([1, 2, 1, -1, -2, -1])
    return shapely.polygons(np.stack([x * (size / 2), y * (size * _ROW_HEIGHT / 3)], axis=-1))
