"""The likely home of a series where there are no solved trips to learn from: by a distance decay alone."""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy import ndimage, special

from ...errors import UserError
from ...progress import Progress, silent
from ...records.incidents import require_metres
from ...space.density import RasterGrid
from ...space.grid import round_size_above
from .ranking import CREDIBLE, Ranking, log_posterior

# Offenders return to places, and no solved series says by how much. By judgement, a long series counts as two
# independent offences at most. The trials on The Hague show what that costs.
ROUGH_DEPENDENCE = 0.5
SMALLEST_SQUARE = 200.0  # metres, so that no square can stand for one home
_REACH = 0.95  # the grid goes as far beyond the offences as this share of trips do
_KEPT = 0.9  # the squares that are returned hold this chance; the rest would be a vast, faint ring
_MOST_SQUARES = 160_000
_NEAR_TOWN_METRES = 500  # ground further than this from every incident is taken for water or fields
_QUARTILE = float(special.ndtri(0.75))


@dataclass(frozen=True)
class TripLengths:
    """How far offenders travel from home, as a log-normal distribution."""

    median: float  # in metres
    spread: float  # the standard deviation of the logarithm
    source: str = ""  # whose trips these are; empty for the user's own figures

    def quantile(self, share: float) -> float:
        """The distance in metres that this share of trips stay within."""
        return float(self.median * np.exp(self.spread * special.ndtri(share)))

    def log_density(self, metres: np.ndarray) -> np.ndarray:
        """Of an offence on a square metre so far from home: the density of that distance over its circle's length."""
        z = np.log(metres / self.median) / self.spread
        return -(z**2) / 2 - np.log(self.spread * np.sqrt(2 * np.pi) * metres * 2 * np.pi * metres)


# Section 2.2 of "Investigating Factors Related to Criminal Trips of Residential Burglars Using Spatial Interaction
# Modeling" gives the quartiles of its trips as 0.94, 2.81 and 6.61 km.
TOKYO_BURGLARS = TripLengths(
    2810.0, float(np.log(6.61 / 0.94) / (2 * _QUARTILE)), "4,041 trips of residential burglars in Tokyo, 2009 to 2017"
)


def trip_lengths(median: float | None = None, upper_quartile: float | None = None) -> TripLengths:
    """From the user's figures in metres. With no upper quartile the spread is Tokyo's, and with neither, all is."""
    if median is None:
        if upper_quartile is not None:
            raise UserError("The upper quartile of the trips (LONG_TRIP) needs their median too (MEDIAN_TRIP).")
        return TOKYO_BURGLARS
    if not 50 <= median <= 100_000:
        raise UserError(f"The median trip (MEDIAN_TRIP) must be from 50 to 100,000 metres, not {median:g}.")
    if upper_quartile is None:
        return TripLengths(median, TOKYO_BURGLARS.spread)
    if not 1.1 * median <= upper_quartile <= 10 * median:
        raise UserError(
            f"The upper quartile of the trips (LONG_TRIP) must be from 1.1 to 10 times their median of {median:g} "
            f"metres, not {upper_quartile:g}."
        )
    return TripLengths(median, float(np.log(upper_quartile / median) / _QUARTILE))


@dataclass(frozen=True)
class HomeZones:
    """Zones that the home may lie in."""

    centres: np.ndarray  # in metres
    km2: np.ndarray
    homes: np.ndarray | None = None  # or people. Without them, every km2 is alike.


@dataclass(frozen=True, kw_only=True)
class RoughOrigins(Ranking):
    """The ranking of the given zones, or else of the squares that hold 90% of the chance."""

    lengths: TripLengths
    centres: np.ndarray
    square_metres: float | None  # the side of a square; None for given zones
    by_homes: bool  # whether zones started as likelier for their homes, not for their size

    @property
    def squares(self) -> np.ndarray:
        """Their polygons, where no zones were given."""
        half = (self.square_metres or np.nan) / 2
        return shapely.box(*(self.centres - half).T, *(self.centres + half).T)

    def region(self, chance: float = CREDIBLE) -> shapely.Geometry:
        """The likeliest squares that together have this chance, as one shape."""
        return shapely.coverage_union_all(self.squares[self.likeliest(chance)])


def rough_origins(
    xy: np.ndarray,
    lengths: TripLengths = TOKYO_BURGLARS,
    *,
    zones: HomeZones | None = None,
    town: np.ndarray | None = None,
    dependence: float = ROUGH_DEPENDENCE,
    progress: Progress = silent,
) -> RoughOrigins:
    """Rank the places that a series of offences may have come from, by how far offenders travel.

        chance of zone i  is proportional to  homes[i] * (product over offences of f(d)) ^ (1 / (1 + (m - 1) r))

    f(d) is the density of an offence at d from home, m the number of offences and r their dependence. d is the root
    mean square distance from the offence to the zone, taken as a disc. Nothing here is fitted or tested on local
    offenders, so the result is rough; `likely_origins` does both, given solved trips.

    Parameters
    ----------
    xy : numpy.ndarray
        The linked offences, as rows of x and y in metres.
    lengths : TripLengths
        From `trip_lengths`. By default, the published quartiles of residential burglars' trips in Tokyo.
    zones : HomeZones, optional
        Without them, squares of at least 200 m are laid around the offences.
    town : numpy.ndarray, optional
        For squares: points all over the town, such as its other incidents. Ground far from them all is no home.
    dependence : float
        From 0, where each offence is fresh evidence, to 1, where they count as one.

    Returns
    -------
    RoughOrigins
    """
    xy = np.asarray(xy, float)
    if xy.ndim != 2 or xy.shape[1] != 2 or not len(xy) or not np.isfinite(xy).all():
        raise UserError("The linked offences must be one or more rows of x and y.")
    require_metres(xy)
    side = None
    if zones is None:
        grid = _grid_around(xy, lengths)
        side = grid.cell_size
        cells = np.arange(grid.size) if town is None else _cells_in_town(grid, np.vstack([town, xy]))
        zones = HomeZones(grid.centres(cells), np.full(len(cells), (side / 1000) ** 2))

    x, y = zones.centres.T
    mean_square_within = 1e6 * zones.km2 / (2 * np.pi)  # from a disc's centre to its points
    log_likelihood = np.zeros(len(x))
    offences = np.zeros(len(x), int)
    places, sizes = np.unique(xy, axis=0, return_counts=True)
    for done, (place, size) in enumerate(zip(places, sizes)):
        progress(done / len(places))
        squared = (x - place[0]) ** 2 + (y - place[1]) ** 2
        log_likelihood += size * lengths.log_density(np.sqrt(squared + mean_square_within))
        offences[squared.argmin()] += size

    homes = zones.km2 if zones.homes is None else zones.homes
    log_prior = np.log(homes, out=np.full(len(x), -np.inf), where=homes > 0)
    probability = np.exp(log_posterior(log_prior, log_likelihood, len(xy), dependence))
    kept = np.ones(len(x), bool)
    if side is not None:
        descending = np.sort(probability)[::-1]
        kept = (probability >= descending[np.searchsorted(np.cumsum(descending), _KEPT)]) | (offences > 0)
    return RoughOrigins(
        offences=offences[kept],
        area=zones.km2[kept],
        probability=probability[kept],
        dependence=dependence,
        lengths=lengths,
        centres=zones.centres[kept],
        square_metres=side,
        by_homes=zones.homes is not None,
    )


def _grid_around(xy: np.ndarray, lengths: TripLengths) -> RasterGrid:
    reach = lengths.quantile(_REACH)
    extent = np.ptp(xy, axis=0) + 2 * reach
    side = round_size_above(max(SMALLEST_SQUARE, lengths.median / 12, np.sqrt(extent.prod() / _MOST_SQUARES)))
    return RasterGrid.covering(xy, side, reach)


def _cells_in_town(grid: RasterGrid, town: np.ndarray) -> np.ndarray:
    cell = grid.cell_of(town[np.isfinite(town).all(axis=1)])
    empty = np.bincount(cell[cell >= 0], minlength=grid.size).reshape(grid.rows, grid.columns) == 0
    metres_to_a_point = ndimage.distance_transform_edt(empty) * grid.cell_size
    return np.flatnonzero(metres_to_a_point <= _NEAR_TOWN_METRES)
