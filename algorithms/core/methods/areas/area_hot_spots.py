"""High-rate areas, their spells and clusters, and the concentration of counts (Niu and others 2019, Table 1, Figure 2).

An area is hot in a period if its rate is at least mean + threshold * sd of that period's rates.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import gammainc

from ...progress import Progress, cancel_only, check_cancel, silent
from ...space.neighbours import blocks, mutual
from ...stats.ranking import highest
from ...stats.significance import LEVEL, Estimate, poisson_limits, q_values, ratio, share_of
from ...time.periods import Periods
from .network import diameter
from .rates import Exposure, ranks


@dataclass(frozen=True)
class Decay:
    """log(value) = a + slope * position, by least squares over the positive values."""

    values: np.ndarray
    fitted: np.ndarray
    slope: float
    r2: float


@dataclass(frozen=True)
class Concentration:
    group: np.ndarray  # 0 below the lower quartile, 2 above the upper one, 1 between
    holding_half: int  # the fewest areas with at least half of the incidents
    bin_width: int
    histogram: Decay
    ranked: Decay


@dataclass(frozen=True)
class HighRates:
    exposure: Exposure
    threshold: float
    rate: np.ndarray  # areas x periods, like the next two
    rank: np.ndarray
    hot: np.ndarray
    cutoff: np.ndarray  # for each period
    longest_run: np.ndarray  # for each area, like the next two; a gap ends a run
    current_run: np.ndarray
    spells: np.ndarray
    staying: Estimate  # the share of high-rate areas that are so again in the next period
    progress: Progress

    @property
    def periods(self) -> Periods:
        return self.exposure.panel.periods

    @cached_property
    def network(self) -> sparse.csr_matrix:
        return mutual(self.exposure.panel.neighbours)

    @cached_property
    def diameter(self) -> int:
        return diameter(self.network, cancel_only(self.progress))

    @cached_property
    def totals(self) -> np.ndarray:
        return self.exposure.panel.counts.sum(axis=1)

    @cached_property
    def concentration(self) -> Concentration:
        return concentration(self.totals)

    @property
    def mean_spell(self) -> float:
        return float(ratio(self.hot.sum(), self.spells.sum()))

    @property
    def share(self) -> float:
        """Of the last period's incidents, in its high-rate areas."""
        counts = self.exposure.panel.counts[:, -1]
        return float(ratio(counts[self.hot[:, -1]].sum(), counts.sum()))

    @cached_property
    def clear(self) -> np.ndarray:
        """The last period's high-rate areas whose whole interval is above the cutoff."""
        return self.hot[:, -1] & (self.limits()[0, :, 0] >= self.cutoff[-1])

    @cached_property
    def sure(self) -> np.ndarray:
        """Those above the city's rate beyond chance: exact Poisson tails, with false discoveries held to 5%."""
        counts, exposure = self.exposure.panel.counts[:, -1], self.exposure.at(self.periods[-1:])[:, 0]
        expected = exposure * counts[~np.isnan(exposure)].sum() / np.nansum(exposure)
        tails = np.where(counts > 0, gammainc(np.maximum(counts, 1), expected), 1)
        return self.hot[:, -1] & (q_values(tails) <= LEVEL)

    @property
    def sure_by_rate(self) -> np.ndarray:
        return highest(np.where(self.sure, self.rate[:, -1], np.nan), len(self.sure))

    @property
    def doubtful(self) -> bool:
        return bool(self.sure.sum() < self.hot[:, -1].sum() / 2)

    @cached_property
    def places(self) -> list[np.ndarray]:
        """The last period's ten leading runs of adjoining hot areas, by their incidents. Each has its busiest first."""
        counts, cluster = self.exposure.panel.counts[:, -1], self.clusters()
        hot = np.flatnonzero(self.hot[:, -1])
        hot = hot[np.argsort(-counts[hot], kind="stable")]
        place = np.where(cluster[hot] > 0, cluster[hot] - 1, cluster.max() + np.arange(len(hot)))
        sizes = np.bincount(place, counts[hot])
        return [hot[place == index] for index in highest(np.where(sizes > 0, sizes, np.nan))]

    def pooled(self, groups: list[np.ndarray]) -> np.ndarray:
        """(incidents, rate, lower, upper) x groups of areas, in the last period."""
        panel = self.exposure.panel
        counts, exposure = (
            np.array([values[group].sum() for group in groups])
            for values in (panel.counts[:, -1], self.exposure.at(panel.periods[-1:])[:, 0])
        )
        return np.array([counts, *np.array([counts, *poisson_limits(counts)]) / exposure])

    def limits(self, periods: slice = slice(-1, None)) -> np.ndarray:
        """(lower, upper) x areas x periods, of the rates."""
        panel = self.exposure.panel
        return np.array(poisson_limits(panel.counts[:, periods])) / self.exposure.at(panel.periods[periods])

    def clusters(self, period: int = -1) -> np.ndarray:
        check_cancel(self.progress)
        return clusters(self.hot[:, period], self.network)


def area_hot_spots(exposure: Exposure, threshold: float = 1.5, progress: Progress = silent) -> HighRates:
    rate, periods = exposure.rates, exposure.panel.periods
    rank, hot, cutoff = np.empty(rate.shape), np.zeros(rate.shape, bool), np.full(len(periods), np.nan)
    run, longest, spells = np.zeros((3, len(rate)), int)
    follows = np.diff(periods.numbers, prepend=periods.numbers[0]) == 1
    for period in range(len(periods)):
        progress(period / len(periods))
        rates = np.ascontiguousarray(rate[:, period])
        rank[:, period] = ranks(rates)
        if (sd := np.nanstd(rates)) > 1e-6 * (mean := np.nanmean(rates)):
            cutoff[period] = mean + threshold * sd
            hot[:, period] = rates >= cutoff[period] * (1 - 1e-9)
        run = (run * follows[period] + 1) * hot[:, period]
        longest, spells = np.maximum(longest, run), spells + (run == 1)
    before = hot[:, periods.steps]
    staying = share_of(int((before & hot[:, periods.steps + 1]).sum()), int(before.sum()))
    return HighRates(exposure, threshold, rate, rank, hot, cutoff, longest, run, spells, staying, progress)


def clusters(hot: np.ndarray, neighbours: sparse.csr_matrix) -> np.ndarray:
    """Groups of two or more adjoining hot areas, numbered from 1 by size; 0 for every other area."""
    result = np.zeros(len(hot), int)
    if hot.any():
        block = blocks(neighbours[hot][:, hot])
        sizes = np.bincount(block)
        result[hot] = np.where(sizes > 1, np.argsort(np.argsort(-sizes, kind="stable")) + 1, 0)[block]
    return result


def concentration(totals: np.ndarray) -> Concentration:
    low, high = np.quantile(totals, [0.25, 0.75])
    ascending = np.sort(totals)
    half = int(np.searchsorted(np.cumsum(ascending[::-1]), totals.sum() / 2)) + 1 if totals.any() else 0
    # The roundest width that gives at most eight bins.
    least = (totals.max() + 1) / 8
    power = 10 ** max(int(np.floor(np.log10(least))), 0)
    width = next(step * power for step in (1, 2, 3, 5, 10) if step * power >= least)
    group = 1 + (totals > high).astype(int) - (totals < low)
    return Concentration(group, half, width, _decay(np.bincount(totals // width)), _decay(ascending))


def _decay(values: np.ndarray) -> Decay:
    position = np.flatnonzero(values > 0)
    if len(position) < 3:
        return Decay(values, np.full(len(values), np.nan), np.nan, np.nan)
    logs = np.log(values[position])
    line = np.polyfit(position, logs, 1)
    r2 = 1 - np.var(logs - np.polyval(line, position)) / logs.var() if np.ptp(logs) else np.nan
    return Decay(values, np.exp(np.polyval(line, np.arange(len(values)))), round(float(line[0]), 12), float(r2))
