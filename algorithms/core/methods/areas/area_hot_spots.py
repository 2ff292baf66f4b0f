"""High-rate areas, how long they stay so, and which of them adjoin (Niu and others 2019, Table 1)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import gammainc

from ...progress import Progress, cancel_only, check_cancel, silent
from ...records.panel import Panel
from ...space.neighbours import blocks, mutual
from ...space.ranked_places import RankedPlaces, ranked_places
from ...stats.ranking import highest
from ...stats.significance import LEVEL, Estimate, poisson_limits, q_values, ratio, share_of
from ...time.periods import Periods
from .concentration import Concentration, concentration
from .network import diameter
from .rates import Exposure, ranks

_PLACES_LISTED = 10


@dataclass(frozen=True)
class Spells:
    """Each area's unbroken runs of periods with a high rate. A gap in the data ends a run."""

    number: np.ndarray
    longest: np.ndarray
    current: np.ndarray  # the length of the one that reaches the last period, or 0


@dataclass(frozen=True)
class Rates:
    """Counts and their rates, with exact 95% intervals."""

    counts: np.ndarray
    rate: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def of(cls, counts: np.ndarray, exposure: np.ndarray) -> "Rates":
        """From arrays of one shape."""
        fewest, most = poisson_limits(counts)
        return cls(counts, counts / exposure, fewest / exposure, most / exposure)


@dataclass(frozen=True, kw_only=True)
class HighRates:
    """Which areas had a high rate, and when. The paper's word for such an area is *hot*."""

    exposure: Exposure
    threshold: float
    rate: np.ndarray  # areas x periods, like the next two
    rank: np.ndarray
    hot: np.ndarray
    cutoff: np.ndarray  # the rate needed in each period
    spells: Spells
    progress: Progress

    @property
    def periods(self) -> Periods:
        """Those of the panel."""
        return self.exposure.panel.periods

    @cached_property
    def network(self) -> sparse.csr_matrix:
        """A link between each two areas that are each other's neighbours."""
        return mutual(self.exposure.panel.neighbours)

    @cached_property
    def diameter(self) -> int:
        """The most links on a shortest path in the network."""
        return diameter(self.network, cancel_only(self.progress))

    @cached_property
    def totals(self) -> np.ndarray:
        """Each area's incidents in all periods."""
        return self.exposure.panel.counts.sum(axis=1)

    @cached_property
    def concentration(self) -> Concentration:
        """How few areas hold most of those."""
        return concentration(self.totals)

    @cached_property
    def staying(self) -> Estimate:
        """The share of high-rate areas that are so again in the next period."""
        before = self.hot[:, self.periods.steps]
        after = self.hot[:, self.periods.steps + 1]
        return share_of(int((before & after).sum()), int(before.sum()))

    @property
    def mean_spell(self) -> float:
        """The mean length of a spell, in periods."""
        return float(ratio(self.hot.sum(), self.spells.number.sum()))

    @cached_property
    def latest(self) -> Rates:
        """Each area's rate in the last period."""
        return Rates.of(self.exposure.panel.counts[:, -1], self._latest_exposure)

    @cached_property
    def by_period(self) -> Rates:
        """Areas x periods."""
        return Rates.of(self.exposure.panel.counts, self.exposure.at(self.periods))

    @property
    def _latest_exposure(self) -> np.ndarray:
        return self.exposure.at(self.periods[-1:])[:, 0]

    @property
    def share(self) -> float:
        """The share of the last period's incidents that lay in its high-rate areas."""
        return float(ratio(self.latest.counts[self.hot[:, -1]].sum(), self.latest.counts.sum()))

    @cached_property
    def clear(self) -> np.ndarray:
        """The last period's high-rate areas whose whole interval is above the cutoff."""
        return self.hot[:, -1] & (self.latest.lower >= self.cutoff[-1])

    @cached_property
    def expected(self) -> np.ndarray:
        """Each area's count in the last period, had it had the city's rate."""
        exposure = self._latest_exposure
        return exposure * self.latest.counts[~np.isnan(exposure)].sum() / np.nansum(exposure)

    @cached_property
    def q(self) -> np.ndarray:
        """The exact Poisson chance of so many at the city's rate, adjusted for false discoveries among the areas."""
        counts = self.latest.counts
        at_least_as_many = np.where(counts > 0, gammainc(np.maximum(counts, 1), self.expected), 1)
        return q_values(at_least_as_many)

    @cached_property
    def sure(self) -> np.ndarray:
        """The last period's high-rate areas that are above the city's rate beyond chance."""
        return self.hot[:, -1] & (self.q <= LEVEL)

    @property
    def sure_by_rate(self) -> np.ndarray:
        """Their positions, from the highest rate down."""
        return highest(np.where(self.sure, self.rate[:, -1], np.nan), len(self.sure))

    @property
    def doubtful(self) -> bool:
        """Whether most of the last period's high-rate areas may be chance."""
        return bool(self.sure.sum() < self.hot[:, -1].sum() / 2)

    def leading(self, cells: np.ndarray | None = None) -> RankedPlaces:
        """The ten highest rates. Given a grid's `cells`, the ten busiest runs of adjoining high-rate cells."""
        counts, hot = self.latest.counts, self.hot[:, -1]
        if cells is None or not hot.any():
            return ranked_places(highest(self.rate[:, -1], _PLACES_LISTED), None)
        busiest_first = highest(np.where(hot, counts, np.nan), len(hot))
        return ranked_places(busiest_first, cells).by_total(counts).first(_PLACES_LISTED)

    def sure_places(self, cells: np.ndarray | None = None) -> RankedPlaces:
        """The ten highest of the rates that are beyond chance. Given a grid's `cells`, adjoining ones are joined."""
        return ranked_places(self.sure_by_rate, cells).first(_PLACES_LISTED)

    def pooled(self, places: RankedPlaces) -> Rates:
        """Each place's rate in the last period."""
        return Rates.of(places.totals(self.latest.counts), places.totals(self._latest_exposure))

    def clusters(self, period: int = -1) -> np.ndarray:
        """Each area's cluster of adjoining high-rate areas, or 0."""
        check_cancel(self.progress)
        return clusters(self.hot[:, period], self.network)


def area_hot_spots(
    panel: Panel, threshold: float = 1.5, *, square_km: np.ndarray | None = None, progress: Progress = silent
) -> HighRates:
    """Find the areas whose rate is far above the others' in each period, and how long they stay there.

    Area i has a high rate in period t if

        rate[i, t] >= mean(rate[:, t]) + threshold * sd(rate[:, t])

    where sd has the divisor n. The source is Niu, Elsisy, Derzsy and Szymanski (2019), Applied Network Science 4, 127.

    Parameters
    ----------
    panel : Panel
        Counts by area and period. With a population, rates are per 1,000 people.
    threshold : float
        In standard deviations. The paper's is 1.5.
    square_km : numpy.ndarray, optional
        Each area's ground, by which counts are divided if there is no population.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    HighRates
        `rate`, `rank` and `hot` for each area and period; `spells`; and `sure`, for the high rates of the last period
        that chance cannot explain.
    """
    exposure = Exposure(panel, square_km)
    rate = exposure.rates
    rank = np.empty(rate.shape)
    cutoff = np.empty(len(panel.periods))
    for period in range(len(panel.periods)):
        progress(period / len(panel.periods))
        rates = np.ascontiguousarray(rate[:, period])
        rank[:, period] = ranks(rates)
        cutoff[period] = _cutoff(rates, threshold)
    hot = rate >= cutoff * (1 - 1e-9)  # a rate on the cutoff counts, whatever the rounding
    return HighRates(
        exposure=exposure,
        threshold=threshold,
        rate=rate,
        rank=rank,
        hot=hot,
        cutoff=cutoff,
        spells=_spells(hot, panel.periods),
        progress=progress,
    )


def _cutoff(rates: np.ndarray, threshold: float) -> float:
    """NaN where the rates are all equal, so that none is high."""
    mean = np.nanmean(rates)
    deviation = np.nanstd(rates)
    return mean + threshold * deviation if deviation > 1e-6 * mean else np.nan


def _spells(hot: np.ndarray, periods: Periods) -> Spells:
    follows_on = np.diff(periods.numbers, prepend=periods.numbers[0]) == 1
    number, longest, current = np.zeros((3, len(hot)), int)
    for period in range(len(periods)):
        before = current if follows_on[period] else 0
        current = np.where(hot[:, period], before + 1, 0)
        number = number + (current == 1)
        longest = np.maximum(longest, current)
    return Spells(number, longest, current)


def clusters(hot: np.ndarray, neighbours: sparse.csr_matrix) -> np.ndarray:
    """Groups of two or more adjoining hot areas, numbered from 1 by size; 0 for every other area."""
    result = np.zeros(len(hot), int)
    if hot.any():
        group = blocks(neighbours[hot][:, hot])
        sizes = np.bincount(group)
        number_by_size = np.argsort(np.argsort(-sizes, kind="stable")) + 1
        result[hot] = np.where(sizes > 1, number_by_size, 0)[group]
    return result
