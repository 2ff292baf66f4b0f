"""The cells of a risk terrain, their neighbourhoods, and how each kind of place bears on them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from scipy.spatial import cKDTree

from ... import limits
from ...errors import UserError
from ...progress import Progress, cancel_only, silent, stages
from ...records.incidents import Incidents
from ...space.density import RasterGrid
from ...space.grid import ROUND_SIZES, round_size_above
from ...space.lattice import columns_and_rows
from ...space.places import containing_polygon, distinct_points
from ..stica.factors import FactorLayer
from .exposure import count_within, nearest, raster_values
from .sites import Footprint, squares_at
from .smoothing import Smoother
from .terrain_model import Candidate, Sample

# These are round figures, not fitted ones.
_CELL_METRES, _SMALL_TOWN_CELL_METRES = 100.0, 50.0
_SMALL_TOWN = 25e6  # m2
_MOST_USUAL_CELLS = 100_000
_NEIGHBOURHOOD_METRES = 1000.0
_FEWEST_NEIGHBOURHOODS = 40  # a small town gets smaller ones
_MANY_NEIGHBOURHOODS = 240  # from here, a block of the jackknife is two by two of them
_FEWEST_POINTS = 5
_ACTIVE_SHARE = 0.98  # of the incidents' places, which lie as near to another as active ground does to one
_HALF_DIAGONAL = 0.71  # of a cell, so that one that holds an incident is active
_STREET_FLOOR, _BUILT_UP_FLOOR = 0.2, 0.05  # added before a logarithm
_BUILT_UP_METRES = (125, 300)  # spacings that match the distances at which random points pass for a factor


@dataclass(frozen=True, kw_only=True)
class TerrainSettings:
    """How the ground is cut up and flagged."""

    cell_size: float = 0.0  # metres; 0 is chosen from the data
    max_distance: float = 500.0  # how far a place's influence may run
    coverage: float = 0.05  # the share of the ground to call high risk


@dataclass(frozen=True, kw_only=True)
class Ground:
    """The city's cells, grouped in square neighbourhoods."""

    grid: RasterGrid
    cells: np.ndarray  # their numbers in the grid
    stratum: np.ndarray  # each cell's neighbourhood
    block: np.ndarray  # each cell's block, which the jackknife leaves out whole
    fold: np.ndarray  # each cell's quarter of a chequerboard of blocks, from 0 to 3
    neighbourhood: float  # its width in metres
    streets: np.ndarray | None  # metres in each cell

    @cached_property
    def centres(self) -> np.ndarray:
        """Rows of x and y."""
        return self.grid.centres(self.cells)

    def shapes(self, which: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The squares of these cells."""
        return squares_at(self.centres[which], self.grid.cell_size)

    def count(self, incidents: Incidents) -> np.ndarray:
        """The incidents in each cell. All must lie on the ground."""
        cell = np.searchsorted(self.cells, self.grid.cell_of(incidents.xy))
        return np.bincount(cell, incidents.counts, len(self.cells))

    def active(self, incidents: Incidents) -> np.ndarray:
        """The cells near enough to some incident. The rest are water, rail yards and the like, where nothing stands."""
        places = distinct_points(np.round(incidents.xy))[0]
        tree = cKDTree(places)
        to_next_place = tree.query(places, 2)[0][:, 1]
        radius = np.quantile(to_next_place, _ACTIVE_SHARE, method="lower")
        return tree.query(self.centres)[0] <= max(radius, _HALF_DIAGONAL * self.grid.cell_size)

    def untouched(self, counts: np.ndarray) -> np.ndarray:
        """The cells with no incident in them or in the eight around."""
        return count_within(self.centres[counts > 0], self.centres, 1.5 * self.grid.cell_size) == 0

    def controls(self, active: np.ndarray) -> np.ndarray:
        """How built up each cell and its surroundings are: both places and incidents line the streets."""
        size = self.grid.cell_size
        built_up = [active]
        own_terms = []
        if self.streets is not None:
            built_up.append(self.streets / size)
            own_terms = [self.streets > 0, np.log(self.streets / size + _STREET_FLOOR)]
        around = np.hstack([smoother.density(np.column_stack(built_up)) * size**2 for smoother in self._smoothers])
        return np.column_stack([*own_terms, np.log(around + _BUILT_UP_FLOOR)])

    @cached_property
    def _smoothers(self) -> list[Smoother]:
        return [Smoother(self.centres, max(metres, self.grid.cell_size)) for metres in _BUILT_UP_METRES]

    def sample(self, counts: np.ndarray, active: np.ndarray, seen: np.ndarray | bool = True) -> Sample:
        """The active cells among those `seen`, ready to be fitted."""
        return Sample.of(active & seen, counts, self.controls(active), self.stratum, self.block)


def lay_ground(
    incidents: Incidents,
    settings: TerrainSettings,
    outlines: np.ndarray | None,
    streets: np.ndarray | None,
    progress: Progress = silent,
) -> Ground:
    """Cells over the city, and wherever else there is an incident."""
    footprint = Footprint.of(incidents.xy, incidents.times)
    city = footprint.cells
    clip = outlines
    if outlines is not None and footprint.is_outlined_by(outlines):
        city = outlines
        clip = None
    area = float(shapely.area(city).sum())
    size = _cell_size(settings.cell_size, area)

    grid = RasterGrid.covering(np.vstack([shapely.total_bounds(city).reshape(2, 2), incidents.xy]), size)
    cells = _cells_in(grid, city, progress)
    if clip is not None:
        x, y = grid.centres(cells).T
        cells = cells[containing_polygon(x, y, clip) >= 0]
    cells = np.union1d(cells, grid.cell_of(incidents.xy))

    width = min(max(_NEIGHBOURHOOD_METRES, 2 * settings.max_distance), np.sqrt(area / _FEWEST_NEIGHBOURHOODS))
    width = size * max(round(width / size), 3)
    neighbourhood = columns_and_rows(grid.centres(cells), width)
    stratum = _numbered(neighbourhood)
    block = neighbourhood // 2 if stratum.max() >= _MANY_NEIGHBOURHOODS else neighbourhood
    return Ground(
        grid=grid,
        cells=cells,
        stratum=stratum,
        block=_numbered(block),
        fold=block[:, 0] % 2 + 2 * (block[:, 1] % 2),
        neighbourhood=width,
        streets=None if streets is None else _street_lengths(streets, grid, cells),
    )


def _cell_size(asked: float, area: float) -> float:
    usual = _SMALL_TOWN_CELL_METRES if area < _SMALL_TOWN else _CELL_METRES
    size = asked or max(usual, round_size_above(np.sqrt(area / _MOST_USUAL_CELLS)))
    if area / size**2 > limits.AREAS:
        raise UserError(
            f"A cell size of {size:g} m gives {area / size**2:,.0f} cells here, over the limit of {limits.AREAS:,}. "
            f"Set the cell size (CELL_SIZE) to {round_size_above(np.sqrt(area / limits.AREAS)):g} m or more."
        )
    return size


def _numbered(squares: np.ndarray) -> np.ndarray:
    """A number from 0 for each distinct column and row."""
    return distinct_points(squares)[1]


def _cells_in(grid: RasterGrid, polygons: np.ndarray, progress: Progress) -> np.ndarray:
    """Those whose centres lie inside. Each polygon's own box is searched, as towns may lie far apart."""
    inside = []
    for polygon, _ in stages(shapely.get_parts(polygons), progress):
        box = RasterGrid.covering(np.reshape(polygon.bounds, (2, 2)), grid.cell_size)
        centres = box.centres(np.arange(box.size))
        inside.append(centres[shapely.intersects_xy(polygon, *centres.T)])
    return np.unique(grid.cell_of(np.concatenate(inside)))


def _street_lengths(streets: np.ndarray, grid: RasterGrid, cells: np.ndarray) -> np.ndarray:
    """The metres in each cell. The streets are cut into short bits, and each goes to the cell of its middle."""
    lines = shapely.segmentize(shapely.get_parts(streets), grid.cell_size / 5)
    corners, line = shapely.get_coordinates(lines, return_index=True)
    bits = np.flatnonzero(line[1:] == line[:-1])
    starts = corners[bits]
    stops = corners[bits + 1]
    cell = grid.cell_of((starts + stops) / 2)
    position = np.minimum(np.searchsorted(cells, cell), len(cells) - 1)
    on_ground = cells[position] == cell
    return np.bincount(position, np.hypot(*(stops - starts).T) * on_ground, len(cells))


def is_enough(factor: FactorLayer) -> bool:
    """Whether a factor has enough points to be tried."""
    return factor.kind != "points" or len(factor.geometry) >= _FEWEST_POINTS


def forms_of(
    factor: FactorLayer, ground: Ground, settings: TerrainSettings, progress: Progress = silent
) -> list[Candidate]:
    """Every form and distance at which a factor is tried. Exposures are kept in half precision, to save memory."""
    size = ground.grid.cell_size
    if not is_enough(factor):
        return []
    if factor.kind == "raster":
        return _raster_forms(raster_values(factor, ground.centres, size))
    distances = [metres for metres in ROUND_SIZES if size <= metres <= settings.max_distance] or [settings.max_distance]

    forms = []
    to_nearest = nearest(factor, ground.centres, cancel_only(progress))
    for metres in distances:
        exposed_share = np.clip((metres - to_nearest) / size + 0.5, 0, 1)  # the circle's edge may cross a cell
        forms.append(Candidate("proximity", metres, 1, exposed_share.astype(np.float16)))
    if factor.kind == "points":
        for metres, _ in stages(distances, progress):
            near = count_within(factor.geometry, ground.centres, metres)
            # Two standard deviations above the mean, as Caplan and Kennedy have it.
            fewest = max(np.ceil(near.mean() + 2 * near.std()), 2)
            forms.append(Candidate("density", metres, fewest, (near >= fewest).astype(np.float16)))
    return forms


def _raster_forms(values: np.ndarray) -> list[Candidate]:
    """The top and the bottom quarter. Cells at the quartile itself count only if none lies beyond it."""
    if not np.isfinite(values).any():
        return []
    low, high = np.nanquantile(values, [0.25, 0.75])
    top = values > high if (values > high).any() else values >= high
    bottom = values < low if (values < low).any() else values <= low
    return [
        Candidate("high", np.nan, high, top.astype(np.float16)),
        Candidate("low", np.nan, low, bottom.astype(np.float16)),
    ]
