"""The recorded trips, totalled by pair of zones and by distance."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ...stats.ranking import highest_first
from .arcs import strongest
from .flows import Trips, distance_bands, quantiles, rank_correlation, within_by_radius, zone_geometry

Measure = Literal["true", "by zone"]  # from home to offence, or between the zones' centres
WEAK = 5  # trips: the paper maps the flows below this apart, in its Figure 6a
_MOST_WEAK = 1500  # lines: more would fill the map
# The scatter's distances are rounded so coarsely that no home can be found by them.
_STEPS_PER_DECADE = 8
_SHORTEST_KM = 0.1
_BANDED_SHARE = 0.97  # the longer trips share the last band, so that one of them cannot squeeze the rest


@dataclass(frozen=True)
class Distances:
    """The distinct known distances, and the trips of each."""

    km: np.ndarray
    trips: np.ndarray

    @property
    def mean(self) -> float:
        """In km."""
        return float(self.km @ self.trips / self.trips.sum())

    def quantile(self, share: float) -> float:
        """The distance in km that this share of the trips stay within."""
        return float(quantiles(self.km, self.trips, [share])[0])


@dataclass(frozen=True)
class Bands:
    """The share of trips in bands of distance."""

    lower: np.ndarray  # the last band has no upper limit
    shares: dict[Measure, np.ndarray]


@dataclass(frozen=True)
class BothDistances:
    """Trips that have both a true distance and one between zones, in km."""

    true: np.ndarray
    by_zone: np.ndarray
    trips: np.ndarray


@dataclass(frozen=True, eq=False)
class TripFlows:
    """The trips, and what is counted of them."""

    trips: Trips  # merged
    centres: np.ndarray
    row_trips: np.ndarray
    row_km: dict[Measure, np.ndarray]  # the truest measure first; NaN where it is unknown

    @property
    def within_share(self) -> float:
        """The share of the trips that stay in the home zone."""
        return float(self.trips.by_zone["within"].sum() / self.trips.total)

    @cached_property
    def distances(self) -> dict[Measure, Distances]:
        """For each measure that any trip has."""
        found = {}
        for measure, km in self.row_km.items():
            if (known := np.isfinite(km) & (self.row_trips > 0)).any():
                values, position = np.unique(km[known], return_inverse=True)
                found[measure] = Distances(values, np.bincount(position, self.row_trips[known]))
        return found

    @cached_property
    def median_km(self) -> float:
        """By the truest measure."""
        return next((sample.quantile(0.5) for sample in self.distances.values()), np.nan)

    def bands(self, unit_km: float = 1.0) -> Bands:
        """For each measure of distance. The limits are round numbers of a unit that is so many km long."""
        lower = distance_bands(max(sample.quantile(_BANDED_SHARE) for sample in self.distances.values()) / unit_km)
        shares = {}
        for measure, sample in self.distances.items():
            band = np.searchsorted(lower, sample.km / unit_km, "right") - 1
            shares[measure] = np.bincount(band, sample.trips, len(lower)) / sample.trips.sum()
        return Bands(lower, shares)

    @cached_property
    def both_distances(self) -> BothDistances:
        """Of the rows that have both."""
        true, by_zone = self.row_km["true"], self.row_km["by zone"]
        both = np.isfinite(true + by_zone) & (self.row_trips > 0)
        return BothDistances(true[both], by_zone[both], self.row_trips[both])

    @property
    def scatter(self) -> BothDistances:
        """`both_distances`, rounded to steps of a third, with the trips of each distinct point."""
        exact = self.both_distances
        km = np.maximum(np.column_stack([exact.true, exact.by_zone]), _SHORTEST_KM)
        steps, point = np.unique(np.round(_STEPS_PER_DECADE * np.log10(km)) + 0.0, axis=0, return_inverse=True)
        true, by_zone = 10 ** (steps.T / _STEPS_PER_DECADE)
        return BothDistances(true, by_zone, np.bincount(point.ravel(), exact.trips))

    @property
    def rank_correlation(self) -> float:
        """Spearman's, of the two distances."""
        both = self.both_distances
        return rank_correlation(both.true, both.by_zone, both.trips) if len(both.trips) else np.nan

    @cached_property
    def pairs(self) -> dict[str, np.ndarray]:
        """Each pair with trips, the largest first."""
        trips = self.trips
        pair, row = np.unique(trips.pair, return_inverse=True)
        sizes = np.bincount(row, trips.count).astype(trips.count.dtype)
        origin, destination = np.divmod(pair, trips.zones)
        shown = np.zeros(len(pair), bool)
        shown[origin != destination] = strongest(sizes[origin != destination])
        columns = {"origin": origin, "destination": destination, "trips": sizes, "shown": shown}
        if trips.has_offenders:
            columns["offenders"] = np.bincount(row, trips.offender >= 0).astype(np.int64)
        order = np.argsort(-sizes, kind="stable")
        return {name: column[order] for name, column in columns.items()}

    @cached_property
    def between(self) -> np.ndarray:
        """The positions among `pairs` of those that join two zones."""
        return np.flatnonzero(self.pairs["origin"] != self.pairs["destination"])

    @property
    def weak(self) -> np.ndarray:
        """Those of `between` with fewer than WEAK trips."""
        return self.between[self.pairs["trips"][self.between] < WEAK]

    @property
    def weak_sample(self) -> np.ndarray:
        """As many of `weak` as a map can show, spread evenly."""
        return self.weak[np.sort(highest_first(np.zeros(len(self.weak)))[:_MOST_WEAK])]

    def mean_km(self, positions: np.ndarray) -> float:
        """Between the centres, for the trips of these pairs."""
        start, end = (self.centres[self.pairs[name][positions]] for name in ("origin", "destination"))
        return float(np.average(np.hypot(*(end - start).T), weights=self.pairs["trips"][positions]) / 1000)


def trip_flows(rows: Trips, centres: ArrayLike, km2: ArrayLike, true_km: np.ndarray | None = None) -> TripFlows:
    """Total the trips by pair of zones, by zone and by distance. These are counts, so nothing is tested.

    The distance between two zones is that between their centres. Within a zone it is sqrt(km2 / pi) / sqrt(2).

    Source: section 3.1 and equation 4 of "Investigating Factors Related to Criminal Trips of Residential Burglars
    Using Spatial Interaction Modeling".

    Parameters
    ----------
    rows : Trips
        As from `Trips.of`.
    centres : array_like
        Each zone's, as rows of x and y in metres.
    km2 : array_like
        Each zone's size, or NaN.
    true_km : numpy.ndarray, optional
        For each of `rows`, the distance from home to offence.

    Returns
    -------
    TripFlows
        `pairs` has the flows, the largest first; see also `median_km` and `within_share`.
    """
    centres, km2 = zone_geometry(centres, km2)
    between = np.hypot(*(centres[rows.origin] - centres[rows.destination]).T) / 1000
    by_zone = np.where(rows.origin == rows.destination, within_by_radius(km2)[rows.origin], between)
    km: dict[Measure, np.ndarray] = {} if true_km is None else {"true": true_km}
    return TripFlows(rows.merged(), centres, rows.count, km | {"by zone": by_zone})
