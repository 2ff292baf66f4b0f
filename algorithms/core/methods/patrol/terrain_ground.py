"""The cells of a risk terrain, their neighbourhoods, and how each kind of place bears on them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from scipy.spatial import cKDTree

from ... import limits
from ...errors import UserError
from ...progress import Progress, cancel_only, silent, stages
from ...space.density import RasterGrid
from ...space.grid import ROUND_SIZES, round_size_above
from ...space.places import containing_polygon
from ..stica.factors import FactorLayer
from .exposure import count_within, nearest, raster_values
from .forecast import Smoother
from .planner import Offences
from .sites import footprint, is_the_city, squares
from .terrain_model import Candidate, Sample

_CELL_SIZE, _SMALL_CELL_SIZE, _SMALL_TOWN, _MOST_USUAL_CELLS = 100.0, 50.0, 25e6, 100_000
_NEIGHBOURHOOD_METRES, _FEWEST_NEIGHBOURHOODS, _MANY_NEIGHBOURHOODS = 1000.0, 40, 240
_FEWEST_POINTS = 5
_ACTIVE_SHARE = 0.98  # of the incidents' places, which lie as near to another as active ground does to one
_BUILT_UP_METRES = (125, 300)  # spacings that match the distances at which random points pass for a factor


@dataclass(frozen=True)
class Settings:
    cell_size: float = 0.0  # 0: chosen from the data
    max_distance: float = 500.0
    coverage: float = 0.05


@dataclass(frozen=True)
class Ground:
    grid: RasterGrid
    cells: np.ndarray  # their numbers in the grid
    stratum: np.ndarray  # each cell's neighbourhood
    block: np.ndarray
    fold: np.ndarray
    neighbourhood: float  # its width in metres
    streets: np.ndarray | None  # metres in each cell

    @cached_property
    def centres(self) -> np.ndarray:
        return self.grid.centres(self.cells)

    def shapes(self, which: np.ndarray | slice = slice(None)) -> np.ndarray:
        return squares(self.centres[which], self.grid.cell_size)

    def count(self, offences: Offences) -> np.ndarray:
        at = np.searchsorted(self.cells, self.grid.cell_of(offences.xy))
        return np.bincount(at, offences.counts, len(self.cells))

    def active(self, offences: Offences) -> np.ndarray:
        """The cells near enough to some incident. The rest are water, rail yards and the like, where nothing stands."""
        places = np.unique(np.round(offences.xy) @ [1, 1j])
        tree = cKDTree(np.column_stack([places.real, places.imag]))
        radius = np.quantile(tree.query(tree.data, 2)[0][:, 1], _ACTIVE_SHARE, method="lower")
        return tree.query(self.centres)[0] <= max(radius, 0.71 * self.grid.cell_size)

    def untouched(self, counts: np.ndarray) -> np.ndarray:
        """The cells with no incident in them or in the eight around."""
        return count_within(self.centres[counts > 0], self.centres, 1.5 * self.grid.cell_size) == 0

    def controls(self, active: np.ndarray) -> np.ndarray:
        """How built up each cell and its surroundings are: both places and incidents line the streets."""
        size = self.grid.cell_size
        built = np.column_stack([active] if self.streets is None else [active, self.streets / size])
        around = np.hstack([smoother.density(built) * size**2 for smoother in self._smoothers])
        own = [] if self.streets is None else [self.streets > 0, np.log(self.streets / size + 0.2)]
        return np.column_stack([*own, np.log(around + 0.05)])

    @cached_property
    def _smoothers(self) -> list[Smoother]:
        return [Smoother(self.centres, max(metres, self.grid.cell_size)) for metres in _BUILT_UP_METRES]

    def sample(self, counts: np.ndarray, active: np.ndarray, seen: np.ndarray | bool = True) -> Sample:
        return Sample.of(active & seen, counts, self.controls(active), self.stratum, self.block)


def lay_ground(
    offences: Offences,
    settings: Settings,
    outlines: np.ndarray | None,
    streets: np.ndarray | None,
    progress: Progress = silent,
) -> Ground:
    city = footprint(offences.xy, offences.times)
    if outlines is not None and is_the_city(shapely.area(outlines).sum(), city):
        city, outlines = outlines, None
    area = float(shapely.area(city).sum())
    usual = _SMALL_CELL_SIZE if area < _SMALL_TOWN else _CELL_SIZE
    size = settings.cell_size or max(usual, round_size_above(np.sqrt(area / _MOST_USUAL_CELLS)))
    if area / size**2 > limits.AREAS:
        raise UserError(
            f"A cell size of {size:g} m gives {area / size**2:,.0f} cells here, over the limit of {limits.AREAS:,}. "
            f"Set the cell size (CELL_SIZE) to {round_size_above(np.sqrt(area / limits.AREAS)):g} m or more."
        )
    grid = RasterGrid.covering(np.vstack([shapely.total_bounds(city).reshape(2, 2), offences.xy]), size)
    cells = _cells_in(grid, city, progress)
    if outlines is not None:
        x, y = grid.centres(cells).T
        cells = cells[containing_polygon(x, y, outlines) >= 0]
    cells = np.union1d(cells, grid.cell_of(offences.xy))
    width = min(max(_NEIGHBOURHOOD_METRES, 2 * settings.max_distance), np.sqrt(area / _FEWEST_NEIGHBOURHOODS))
    width = size * max(round(width / size), 3)
    square = np.floor(grid.centres(cells) / width).astype(np.int64)
    stratum = _numbered(square)
    wide = square // 2 if stratum.max() >= _MANY_NEIGHBOURHOODS else square
    lengths = None if streets is None else _street_lengths(streets, grid, cells)
    return Ground(grid, cells, stratum, _numbered(wide), wide % 2 @ [1, 2], width, lengths)


def _numbered(square: np.ndarray) -> np.ndarray:
    return np.unique(square @ [2**32, 1], return_inverse=True)[1]


def _cells_in(grid: RasterGrid, polygons: np.ndarray, progress: Progress) -> np.ndarray:
    """Those whose centres lie inside. Each polygon's own box is searched, as towns may lie far apart."""
    found = []
    for polygon, _ in stages(shapely.get_parts(polygons), progress):
        centres = (box := RasterGrid.covering(np.reshape(polygon.bounds, (2, 2)), grid.cell_size)).centres(
            np.arange(box.size)
        )
        found.append(centres[shapely.intersects_xy(polygon, *centres.T)])
    return np.unique(grid.cell_of(np.concatenate(found)))


def _street_lengths(streets: np.ndarray, grid: RasterGrid, cells: np.ndarray) -> np.ndarray:
    corners, line = shapely.get_coordinates(
        shapely.segmentize(shapely.get_parts(streets), grid.cell_size / 5), return_index=True
    )
    edges = np.flatnonzero(line[1:] == line[:-1])
    cell = grid.cell_of((corners[edges] + corners[edges + 1]) / 2)
    at = np.minimum(np.searchsorted(cells, cell), len(cells) - 1)
    return np.bincount(at, np.hypot(*(corners[edges + 1] - corners[edges]).T) * (cells[at] == cell), len(cells))


def is_enough(factor: FactorLayer) -> bool:
    return factor.kind != "points" or len(factor.geometry) >= _FEWEST_POINTS


def forms_of(factor: FactorLayer, ground: Ground, settings: Settings, progress: Progress = silent) -> list[Candidate]:
    size, xy = ground.grid.cell_size, ground.centres
    if not is_enough(factor):
        return []
    if factor.kind == "raster":
        values = raster_values(factor, xy, size)
        if not np.isfinite(values).any():
            return []
        low, high = np.nanquantile(values, [0.25, 0.75])
        return [
            Candidate("high", np.nan, high, (values > high if (values > high).any() else values >= high).astype("f2")),
            Candidate("low", np.nan, low, (values < low if (values < low).any() else values <= low).astype("f2")),
        ]
    distances = [metres for metres in ROUND_SIZES if size <= metres <= settings.max_distance] or [settings.max_distance]
    away = nearest(factor, xy, cancel_only(progress))
    # A cell that the circle's edge crosses is exposed in part.
    forms = [Candidate("proximity", d, 1, np.clip((d - away) / size + 0.5, 0, 1).astype("f2")) for d in distances]
    for metres, _ in stages(distances if factor.kind == "points" else [], progress):
        near = count_within(factor.geometry, xy, metres)
        # Two standard deviations above the mean, as Caplan and Kennedy have it.
        fewest = max(np.ceil(near.mean() + 2 * near.std()), 2)
        forms.append(Candidate("density", metres, fewest, (near >= fewest).astype("f2")))
    return forms
