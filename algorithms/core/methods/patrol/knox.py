"""The Knox table: pairs of incidents by distance and days apart, against shuffled dates and against later pairs.

Knox (1964), by bands as in Johnson and others (2007), with two safeguards. Pairs on the same day, which are often
rows of one crime, have a column of their own and no say in the verdict. And a band's excess must fade: slow drift
in the risk gives the same excess a month or two on.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...progress import Progress, part, silent
from ...stats.significance import LEVEL, Estimate, poisson_limits, q_values, ratio, simulated_p
from ...stats.tails import binomial_at_least, count_tails
from .knox_null import shuffle_moments, shuffled_tables
from .pairs import PairIndex, radii_of

RAISED_RATIO = 1.2  # on large data the least excess is significant
# A band's ratio over that of later pairs. Drift made by moving each date by 90 days (sd) gives at most 1.06.
LEAST_FADE = 1.1
_LATER_DAYS = 28  # later pairs begin here at the soonest: most near repeats come within a few weeks
_FIRST_BLOCK_LEVEL = 0.01  # a further chance of a false verdict, so it is kept small
# Past these, shuffles would take too much memory or time, and their exact moments stand in.
_MOST_LISTED_PAIRS, _MOST_SHUFFLE_WORK = 10_000_000, 6e9


@dataclass(frozen=True, kw_only=True)
class Ratios:
    """Pairs observed over pairs expected, with 95% intervals."""

    value: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Fading:
    """The ratio for each week apart."""

    first_days: np.ndarray  # apart
    ratios: Ratios


class Block(NamedTuple):
    """The cells of the table from the nearest and soonest up to this row and column."""

    row: int
    column: int


@dataclass(frozen=True, kw_only=True)
class Pooled:
    """Several cells together."""

    observed: int
    expected: float
    ratio: Estimate
    later_ratio: float
    p: float  # the larger of the two tests'; too small over several columns, which share their later pairs


@dataclass(frozen=True, kw_only=True)
class Knox:
    """Rows are distance bands, the first being the same place. Columns are bands of days, the first being the same day.

    Bands are [from, to).
    """

    metres: np.ndarray  # each row's upper edge; 0 for the same place
    days: np.ndarray  # each column's upper edge
    later: range  # the days apart of the pairs that a band is compared with
    observed_by_lag: np.ndarray  # rows x days apart
    expected_by_lag: np.ndarray
    in_space: np.ndarray  # rows x incidents: the others under each upper edge
    in_time: np.ndarray  # likewise for columns
    simulations: int = 0
    simulated_p: np.ndarray | None = None

    @cached_property
    def observed(self) -> np.ndarray:
        """The pairs in each cell."""
        return self.observed_by_lag @ self._lags

    @cached_property
    def expected(self) -> np.ndarray:
        """The pairs that each cell would hold if the dates were shuffled."""
        return self.expected_by_lag @ self._lags

    @property
    def ratio(self) -> np.ndarray:
        """Observed over expected: the Knox ratio."""
        return ratio(self.observed, self.expected)

    @cached_property
    def dispersion(self) -> np.ndarray:
        """Each cell's variance over its mean, when dates are shuffled."""
        in_distance_band = np.diff(self.in_space, axis=0, prepend=0)
        in_time_band = np.diff(self.in_time, axis=0, prepend=0)
        moments = shuffle_moments(in_distance_band, in_time_band)
        return np.nan_to_num(ratio(moments.variance, moments.mean), nan=1)

    @cached_property
    def bunching(self) -> np.ndarray:
        """How far rows that come in same-day bunches multiply each cell's variance: two bunches of m give m^2 pairs."""
        same_day_surplus = np.maximum((self.observed - self.expected)[:, 0].cumsum(), 0)
        rows_per_bunch = 1 + 2 * same_day_surplus[:, None] / self.in_space.shape[1]
        return np.where(self.days > 1, rows_per_bunch**2, 1)

    @property
    def interval(self) -> Ratios:
        """Each cell's ratio, with its interval."""
        return _ratios(self.observed, self.expected, self.dispersion * self.bunching)

    @property
    def later_ratio(self) -> np.ndarray:
        """Observed over expected among the later pairs at the same distance."""
        return ratio(self._later_observed, self._later_expected)

    @property
    def p_shuffled(self) -> np.ndarray:
        """Against shuffled dates: by simulation, or else from a count distribution with the exact moments."""
        p = self.simulated_p
        if p is None:
            p = count_tails(self.observed, self.expected, self.expected * self.dispersion)[1]
        return np.where(self.expected > 0, p, np.nan)

    @property
    def p_fading(self) -> np.ndarray:
        """Against later pairs, by the exact conditional test of two counts."""
        return _p_fading(self.observed, self.expected, self._later_observed, self._later_expected, self.bunching)

    @property
    def p(self) -> np.ndarray:
        """Both tests must pass, so it is the larger. The same day is only set against shuffled dates."""
        return np.where(self.days > 1, np.maximum(self.p_shuffled, self.p_fading), self.p_shuffled)

    @cached_property
    def q(self) -> np.ndarray:
        """The p-values adjusted for false discoveries. The same day is a family of its own."""
        return np.hstack([q_values(self.p[:, :1]), q_values(self.p[:, 1:])])

    @cached_property
    def raised(self) -> np.ndarray:
        """The cells on different days whose excess is large enough, fades, and is beyond chance."""
        return (self.days > 1) & (self.q <= LEVEL) & (self.observed >= self._needed)

    @cached_property
    def block(self) -> Block | None:
        """The last row and column of the block, from the nearest and soonest cell, in which the risk is raised.

        It has most pairs beyond those needed to be raised, of the blocks with a raised cell on both far edges.
        In a small town no cell may stand alone, so the same place and the first band are also tried together.
        """
        excess_in_cell = np.where(self.days > 1, self.observed - self._needed, 0)
        excess_in_block = excess_in_cell.cumsum(axis=0).cumsum(axis=1)
        raised_in_last_column = self.raised.cumsum(axis=0) > 0
        raised_in_last_row = self.raised.cumsum(axis=1) > 0
        eligible = (excess_in_block > 0) & raised_in_last_column & raised_in_last_row
        if eligible.any():
            row, column = np.unravel_index(np.where(eligible, excess_in_block, 0).argmax(), eligible.shape)
            return Block(int(row), int(column))
        first = self.pooled(1, 1)
        if first.p <= _FIRST_BLOCK_LEVEL and first.ratio.value >= _needed_ratio(first.later_ratio):
            return Block(1, 1)
        return None

    def pooled(self, row: int, column: int) -> Pooled:
        """The cells up to this one: those on different days, unless it is in the first column."""
        cells = np.s_[: row + 1, min(column, 1) : column + 1]
        observed = self.observed[cells].sum()
        expected = self.expected[cells].sum()
        later_observed = self._later_observed[cells].sum()
        later_expected = self._later_expected[cells].sum()

        in_time = self.in_time[column] - (self.in_time[0] if column else 0)
        moments = shuffle_moments(self.in_space[[row]], in_time[None])
        dispersion = ratio(moments.variance[0, 0], moments.mean[0, 0])
        bunching = self.bunching[row, column]

        found = _ratios(observed, expected, dispersion * bunching)
        p_shuffled = count_tails(observed, expected, expected * dispersion)[1]
        p_fading = _p_fading(observed, expected, later_observed, later_expected, bunching)
        return Pooled(
            observed=int(observed),
            expected=float(expected),
            ratio=Estimate(float(found.value), float(found.lower), float(found.upper)),
            later_ratio=float(ratio(later_observed, later_expected)),
            p=float(np.maximum(p_shuffled, p_fading)),
        )

    def by_week(self, row: int) -> Fading:
        """For the pairs up to this row that are on different days."""
        first_days = np.maximum(np.arange(0, self.observed_by_lag.shape[1], 7), 1)
        observed = np.add.reduceat(self.observed_by_lag[: row + 1].sum(axis=0), first_days)
        expected = np.add.reduceat(self.expected_by_lag[: row + 1].sum(axis=0), first_days)
        return Fading(first_days=first_days, ratios=_ratios(observed, expected, self.bunching[row, 1]))

    @property
    def _lags(self) -> np.ndarray:
        """Days apart x columns: True where it belongs."""
        column = np.searchsorted(self.days, np.arange(self.observed_by_lag.shape[1]), "right")
        return column[:, None] == np.arange(len(self.days))

    @cached_property
    def _later_lags(self) -> np.ndarray:
        """Days apart x columns: True where it is compared with. The weekdays match, so that weekly habits cancel."""
        lag = np.arange(self.observed_by_lag.shape[1])[:, None]
        weekday_of_lag = lag % 7 == np.arange(7)
        weekdays_in_column = weekday_of_lag.T @ self._lags
        same_weekday = weekday_of_lag @ weekdays_in_column
        return same_weekday & (lag >= np.maximum(self.later.start, self.days)) & (self.days > 1)

    @property
    def _later_observed(self) -> np.ndarray:
        return self.observed_by_lag @ self._later_lags

    @property
    def _later_expected(self) -> np.ndarray:
        return self.expected_by_lag @ self._later_lags

    @property
    def _needed(self) -> np.ndarray:
        """The fewest pairs with which a cell counts as raised."""
        return self.expected * _needed_ratio(self.later_ratio)


def _needed_ratio(later_ratio: np.ndarray | float) -> np.ndarray:
    return np.fmax(RAISED_RATIO, LEAST_FADE * later_ratio)


def _p_fading(
    observed: np.ndarray, expected: np.ndarray, later: np.ndarray, later_expected: np.ndarray, bunching: np.ndarray
) -> np.ndarray:
    """With no fading, a band's share of its own and the later pairs is binomial, with the share that is expected."""
    share = np.where(later_expected > 0, ratio(expected, expected + later_expected), np.nan)
    p = binomial_at_least(observed / bunching, (observed + later) / bunching, share)
    return np.where(np.isnan(share), np.nan, p)


def later_days(incidents: PairIndex, last_edge: int) -> range:
    """From the end of the table to twice that; or the second half of a short span."""
    span = int(np.ptp(incidents.days)) + 1
    start = max(last_edge, _LATER_DAYS)
    return range(min(start, span // 2), min(2 * start, span))


def knox_table(
    incidents: PairIndex,
    metres: np.ndarray,
    days: np.ndarray,
    simulations: int,
    rng: np.random.Generator,
    progress: Progress = silent,
) -> Knox:
    """`metres` and `days` are the bands' upper edges. The same place and the same day are added to them.

    Shuffles are skipped where they would take too long, and more are run where a cell's p is too coarse for false
    discovery control.
    """
    distance_edges = np.append(0.0, metres)
    day_edges = np.union1d([1, max(days[-1], 2)], days)
    knox = _count(incidents, distance_edges, day_edges, part(progress, 0, 0.6))
    pairs = int(knox.in_space[-1].sum()) // 2
    work_per_shuffle = pairs * (4 + len(knox.days)) / 8 + 25 * len(incidents)  # roughly, in simple operations

    def with_shuffles(shuffles: int) -> Knox:
        if not shuffles or pairs > _MOST_LISTED_PAIRS or shuffles * work_per_shuffle > _MOST_SHUFFLE_WORK:
            return knox
        tables = shuffled_tables(incidents, radii_of(knox.metres), knox.days, shuffles, rng, part(progress, 0.6, 1))
        observed_shares = knox.observed / np.maximum(_pairs_at_risk(knox.in_space, knox.observed), 1)
        shuffled_shares = tables / np.maximum(_pairs_at_risk(knox.in_space, tables), 1)
        return replace(knox, simulations=shuffles, simulated_p=simulated_p(observed_shares, shuffled_shares))

    tested = with_shuffles(simulations)
    # With too few shuffles for the number of cells, even one that no shuffle reached cannot pass.
    unreached = tested.p <= 1 / (simulations + 1)
    if tested.simulations and (unreached & (tested.q > LEVEL))[:, 1:].any():
        return with_shuffles(max(round(knox.observed.size / LEVEL), simulations))
    return tested


def _count(incidents: PairIndex, metres: np.ndarray, days: np.ndarray, progress: Progress) -> Knox:
    """The table with no shuffles. A row's pairs are expected to share out among the lags as all pairs do."""
    radii = radii_of(metres)
    later = later_days(incidents, int(days[-1]))
    lags = max(later.stop, 2)
    in_space = incidents.others_within(radii, part(progress, 0, 0.6))

    observed = np.zeros((len(metres), lags), np.int64)
    for pairs in incidents.close_pairs(radii[-1], lags, part(progress, 0.6, 1)):
        row = np.searchsorted(radii, pairs.metres)
        lag = incidents.days[pairs.later] - incidents.days[pairs.earlier]
        observed += np.bincount(row * lags + lag, minlength=observed.size).reshape(observed.shape)

    by_lag = incidents.pairs_by_lag(lags)
    all_pairs = len(incidents) * (len(incidents) - 1) / 2
    on_different_days = max(all_pairs - by_lag[0], 1)
    lag_shares = np.append(by_lag[0] / all_pairs, by_lag[1:] / on_different_days)
    return Knox(
        metres=metres,
        days=days,
        later=later,
        observed_by_lag=observed,
        expected_by_lag=_pairs_at_risk(in_space, observed) * lag_shares,
        in_space=in_space,
        in_time=np.array([incidents.others_within_days(edge) for edge in days]),
    )


def _pairs_at_risk(in_space: np.ndarray, tables: np.ndarray) -> np.ndarray:
    """The pairs that each cell's count is a share of: its row's, less those on the same day if the cell is later.

    So duplicate rows cannot raise what is expected on other days, and hide true repeats.
    """
    in_row = np.diff(in_space.sum(axis=1) // 2, prepend=0)[:, None]
    on_different_days = np.maximum(in_row - tables[..., :1], 0)
    return np.where(np.arange(tables.shape[-1]) > 0, on_different_days, in_row)


def _ratios(observed: np.ndarray, expected: np.ndarray, dispersion: np.ndarray) -> Ratios:
    """With the exact Poisson interval, widened where counts vary more than Poisson ones."""
    dispersion = np.fmax(dispersion, 1)
    lower, upper = poisson_limits(observed / dispersion)
    return Ratios(
        value=ratio(observed, expected),
        lower=ratio(lower * dispersion, expected),
        upper=ratio(upper * dispersion, expected),
    )
