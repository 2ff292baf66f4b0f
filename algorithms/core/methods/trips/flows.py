"""Trips between zones, and the distances between those zones."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ...errors import UserError
from ...records.incidents import require_metres


@dataclass(frozen=True, eq=False)
class Trips:
    """Rows of trips. Zones and offenders are positions, so nothing here can name a person or an address."""

    zones: int
    origin: np.ndarray
    destination: np.ndarray
    count: np.ndarray  # integers, or floats where trips are weighted or shared
    offender: np.ndarray  # -1 where unknown

    @classmethod
    def of(
        cls,
        origin: ArrayLike,
        destination: ArrayLike,
        zones: ArrayLike,
        *,
        counts: ArrayLike | None = None,
        offenders: ArrayLike | None = None,
    ) -> "Trips":
        """Trips from columns of keys.

        Parameters
        ----------
        origin, destination : array_like
            The key of each trip's home zone, and of its offence's zone.
        zones : array_like
            The keys of all the zones, in the order of their centres and factors.
        counts : array_like, optional
            How many trips each row stands for. Without it, one.
        offenders : array_like, optional
            Who made each trip, with None or NaN where that is not known.
        """
        import pandas as pd

        keys = pd.Index(zones)
        if not keys.is_unique:
            raise UserError("The zones' keys must all differ.")
        home, offence = keys.get_indexer(origin), keys.get_indexer(destination)
        count = np.ones(len(home), np.int64) if counts is None else np.asarray(counts)
        offender = np.full(len(home), -1) if offenders is None else pd.factorize(pd.Series(offenders), sort=True)[0]
        if not len(home) == len(offence) == len(count) == len(offender):
            raise UserError("The origins, destinations, counts and offenders must be equally many.")
        if unmatched := int(((home < 0) | (offence < 0)).sum()):
            raise UserError(f"Rows that begin or end in none of the zones: {unmatched:,}. Leave them out.")
        if not (count >= 0).all() or not count.any():
            raise UserError("The counts must be numbers from 0 up, and some above 0.")
        count = count if (count % 1).any() else count.astype(np.int64)
        return cls(len(keys), home, offence, count, offender).merged()

    @property
    def total(self) -> float:
        """The number of trips."""
        return self.count.sum().item()

    @property
    def whole(self) -> bool:
        """Whether every count is a whole number."""
        return self.count.dtype.kind != "f"

    @property
    def pair(self) -> np.ndarray:
        """Each row's position in the flattened `matrix`."""
        return self.origin * self.zones + self.destination

    @property
    def has_offenders(self) -> bool:
        """Whether any trip's offender is known."""
        return bool((self.offender >= 0).any())

    @property
    def offenders_by_home(self) -> np.ndarray:
        """How many known offenders set out from each zone."""
        offender_and_home = np.unique((self.offender * self.zones + self.origin)[self.offender >= 0])
        return np.bincount(offender_and_home % self.zones, minlength=self.zones)

    @cached_property
    def matrix(self) -> np.ndarray:
        """Origins x destinations, with zero for a pair that no row names."""
        return np.bincount(self.pair, self.count, self.zones**2).reshape(self.zones, self.zones)

    @cached_property
    def by_zone(self) -> dict[str, np.ndarray]:
        """Each zone's departures and arrivals, and the trips within it, which both include."""

        def totals(zone: np.ndarray, count: np.ndarray) -> np.ndarray:
            return np.bincount(zone, count, self.zones).astype(self.count.dtype)

        return {
            "departures": totals(self.origin, self.count),
            "arrivals": totals(self.destination, self.count),
            "within": totals(self.origin, self.count * (self.origin == self.destination)),
        }

    def with_counts(self, count: np.ndarray) -> "Trips":
        """The same rows with other counts, less those that have none."""
        rows = count > 0
        return Trips(self.zones, self.origin[rows], self.destination[rows], count[rows], self.offender[rows])

    def merged(self) -> "Trips":
        """One row for each offender and pair, in that order, so that the input's row order cannot matter."""
        keys, row = np.unique((self.offender + 1) * self.zones**2 + self.pair, return_inverse=True)
        offender, pair = np.divmod(keys, self.zones**2)
        count = np.bincount(row, self.count).astype(self.count.dtype)
        return Trips(self.zones, pair // self.zones, pair % self.zones, count, offender - 1).with_counts(count)

    def by_offender(self) -> np.ndarray:
        """The number of trips of each known offender."""
        known = self.offender >= 0
        totals = np.bincount(self.offender[known], self.count[known])
        return totals[totals > 0]


def zone_geometry(centres: ArrayLike, km2: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The zones' centres in metres and their sizes, checked."""
    centres, km2 = np.asarray(centres, float), np.asarray(km2, float)
    if km2.ndim != 1 or centres.shape != (len(km2), 2) or not np.isfinite(centres).all():
        raise UserError("Each zone needs a centre, as a row of x and y, and a size in square kilometres.")
    # In metres, the centres would span more than a tenth of a zone's width.
    require_metres(centres, least_span=100 * np.sqrt(np.max(km2, initial=0, where=km2 > 0)))
    return centres, km2


def distances_km(centres: np.ndarray, within_km: np.ndarray | float) -> np.ndarray:
    """Straight distances between centres given in metres, with `within_km` on the diagonal."""
    x, y = centres.T / 1000
    km = np.sqrt((x[:, None] - x) ** 2 + (y[:, None] - y) ** 2)
    np.fill_diagonal(km, within_km)
    return km


def within_by_radius(area_km2: np.ndarray) -> np.ndarray:
    """The radius of a circle of the zone's area, over sqrt(2): the paper's equation 4."""
    return np.sqrt(area_km2 / np.pi / 2)


def within_by_targets(area_km2: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """0.427 sqrt(area / targets): the paper's equations 5 and 6, turned so that it falls with density."""
    return 0.427 * np.sqrt(area_km2 / targets)


def within_by_density(area_km2: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """0.427 sqrt(targets / area): equations 5 and 6 as they are printed."""
    return 0.427 * np.sqrt(targets / area_km2)


def quantiles(values: np.ndarray, counts: np.ndarray, shares: list[float]) -> np.ndarray:
    """Quantiles of `values`, each repeated `counts` times, as numpy gives them. Fractional counts are weights."""
    order = np.argsort(values)
    running = np.cumsum(counts[order])
    if (counts % 1).any():
        return values[order][np.searchsorted(running, np.array(shares) * running[-1])]
    position = np.array(shares) * (running[-1] - 1)
    below = values[order][np.searchsorted(running, np.floor(position), side="right")]
    above = values[order][np.searchsorted(running, np.ceil(position), side="right")]
    return below + (above - below) * (position % 1)


def rank_correlation(first: np.ndarray, second: np.ndarray, counts: np.ndarray) -> float:
    """Spearman's correlation of rows repeated `counts` times; NaN if either side is constant."""

    def centred_ranks(values: np.ndarray) -> np.ndarray:
        position = np.unique(values, return_inverse=True)[1]
        sizes = np.bincount(position, counts)
        return (np.cumsum(sizes) - sizes / 2 - sizes.sum() / 2)[position]

    a, b = centred_ranks(first), centred_ranks(second)
    scale = np.sqrt((counts @ a**2) * (counts @ b**2))
    return float(counts @ (a * b) / scale) if scale else np.nan


def distance_bands(longest: float, most: int = 12) -> np.ndarray:
    """The lower limits of up to `most` bands of a round width. The last band has no upper limit."""
    longest = max(longest, 1e-3)
    power = 10.0 ** np.floor(np.log10(longest / most))
    step = next(size * power for size in (1, 2, 2.5, 5, 10) if size * power * most >= longest)
    return np.round(step * np.arange(int(longest / step) + 1), 9)
