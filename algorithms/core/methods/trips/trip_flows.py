"""The recorded trips, totalled by pair of zones and by distance."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ...stats.ranking import highest_first
from .arcs import strongest
from .flows import Trips, distance_bands, quantiles, rank_correlation, within_by_radius

Measure = Literal["true", "by zone"]  # from home to offence, or between the zones' centres
WEAK = 5  # trips: the paper maps the flows below this apart, in its Figure 6a
_MOST_WEAK = 1500  # lines: more would fill the map
_STEPS_PER_DECADE, _SHORTEST_KM = 8, 0.1  # of the scatter: too coarse to find a home by
_BANDED_SHARE = 0.97  # the longer trips share the last band, so that one of them cannot squeeze the rest


@dataclass(frozen=True)
class Distances:
    """The distinct known distances, and the trips of each."""

    km: np.ndarray
    trips: np.ndarray

    @property
    def mean(self) -> float:
        return float(self.km @ self.trips / self.trips.sum())

    def quantile(self, share: float) -> float:
        return float(quantiles(self.km, self.trips, [share])[0])


@dataclass(frozen=True, eq=False)
class TripFlows:
    trips: Trips  # merged
    centres: np.ndarray
    row_trips: np.ndarray
    row_km: dict[Measure, np.ndarray]  # the truest measure first; NaN where it is unknown

    @property
    def within_share(self) -> float:
        return float(self.trips.by_zone["within"].sum() / self.trips.total)

    @cached_property
    def distances(self) -> dict[Measure, Distances]:
        found = {}
        for measure, km in self.row_km.items():
            if (known := np.isfinite(km) & (self.row_trips > 0)).any():
                values, position = np.unique(km[known], return_inverse=True)
                found[measure] = Distances(values, np.bincount(position, self.row_trips[known]))
        return found

    @cached_property
    def median_km(self) -> float:
        return next((sample.quantile(0.5) for sample in self.distances.values()), np.nan)

    @property
    def bands(self) -> tuple[np.ndarray, dict[Measure, np.ndarray]]:
        """The bands' lower limits in km, and the share of trips in each."""
        lower = distance_bands(max(sample.quantile(_BANDED_SHARE) for sample in self.distances.values()))
        return lower, {
            measure: np.bincount(np.searchsorted(lower, each.km, "right") - 1, each.trips, len(lower))
            / each.trips.sum()
            for measure, each in self.distances.items()
        }

    @cached_property
    def both_distances(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of the rows that have both: the true distance, that by zone, and the trips."""
        true, by_zone = self.row_km["true"], self.row_km["by zone"]
        both = np.isfinite(true + by_zone) & (self.row_trips > 0)
        return true[both], by_zone[both], self.row_trips[both]

    @property
    def scatter(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`both_distances`, rounded to steps of a third, with the trips of each distinct point."""
        *km, trips = self.both_distances
        steps = np.round(_STEPS_PER_DECADE * np.log10(np.maximum(km, _SHORTEST_KM)))
        points, point = np.unique(steps[0] + 1j * steps[1], return_inverse=True)
        return (
            10 ** (points.real / _STEPS_PER_DECADE),
            10 ** (points.imag / _STEPS_PER_DECADE),
            np.bincount(point, trips),
        )

    @property
    def rank_correlation(self) -> float:
        return rank_correlation(*self.both_distances) if len(self.both_distances[0]) else np.nan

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
        return self.weak[np.sort(highest_first(np.zeros(len(self.weak)))[:_MOST_WEAK])]

    def mean_km(self, positions: np.ndarray) -> float:
        """Between the centres, for the trips of these pairs."""
        start, end = (self.centres[self.pairs[name][positions]] for name in ("origin", "destination"))
        return float(np.average(np.hypot(*(end - start).T), weights=self.pairs["trips"][positions]) / 1000)


def trip_flows(rows: Trips, centres: np.ndarray, km2: np.ndarray, true_km: np.ndarray | None = None) -> TripFlows:
    """`true_km` is each row's distance from home to offence. `centres` are in metres."""
    between = np.hypot(*(centres[rows.origin] - centres[rows.destination]).T) / 1000
    by_zone = np.where(rows.origin == rows.destination, within_by_radius(km2)[rows.origin], between)
    km: dict[Measure, np.ndarray] = {} if true_km is None else {"true": true_km}
    return TripFlows(rows.merged(), centres, rows.count, km | {"by zone": by_zone})
