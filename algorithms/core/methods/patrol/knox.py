"""The Knox table: pairs of incidents by distance and days apart, against shuffled dates and against later pairs.

Knox (1964), by bands as in Johnson and others (2007), with two safeguards. Pairs on the same day, which are often
rows of one crime, have a column of their own and no say in the verdict. And a band's excess must fade: slow drift
in the risk gives the same excess a month or two on.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...progress import Progress, part, silent
from ...stats.significance import LEVEL, Estimate, poisson_limits, q_values, ratio, simulated_p
from ...stats.tails import binomial_at_least, count_tails
from .knox_null import shuffle_moments, shuffled_tables
from .pairs import Events, radii_of

RAISED_RATIO = 1.2  # on large data the least excess is significant
# A band's ratio over that of later pairs. Drift made by moving each date by 90 days (sd) gives at most 1.06.
LEAST_FADE = 1.1
_LATER_DAYS = 28  # later pairs begin here at the soonest: most near repeats come within a few weeks
_FIRST_BLOCK_LEVEL = 0.01  # a further chance of a false verdict, so it is kept small
_MOST_LISTED_PAIRS, _MOST_SHUFFLE_WORK = 10_000_000, 6e9


@dataclass(frozen=True)
class Pooled:
    """Several cells together."""

    observed: int
    expected: float
    ratio: Estimate
    later_ratio: float
    p: float  # the larger of the two tests'; too small over several columns, which share their later pairs


@dataclass(frozen=True)
class Knox:
    """Rows are distance bands, the first being the same place. Columns are bands of days, the first being the same day.

    Bands are [from, to).
    """

    metres: np.ndarray  # each row's upper edge; 0 for the same place
    days: np.ndarray  # each column's upper edge
    later: range  # the days apart of the pairs that a band is compared with
    observed_by_lag: np.ndarray  # rows x days apart
    expected_by_lag: np.ndarray
    in_space: np.ndarray  # rows x events: the others under each upper edge
    in_time: np.ndarray  # likewise for columns
    simulations: int = 0
    simulated_p: np.ndarray | None = None

    @cached_property
    def observed(self) -> np.ndarray:
        return self.observed_by_lag @ self._lags

    @cached_property
    def expected(self) -> np.ndarray:
        return self.expected_by_lag @ self._lags

    @property
    def ratio(self) -> np.ndarray:
        return ratio(self.observed, self.expected)

    @cached_property
    def dispersion(self) -> np.ndarray:
        """Each cell's variance over its mean, when dates are shuffled."""
        mean, variance = shuffle_moments(
            *(np.diff(under, axis=0, prepend=0) for under in (self.in_space, self.in_time))
        )
        return np.nan_to_num(ratio(variance, mean), nan=1)

    @cached_property
    def bunching(self) -> np.ndarray:
        """How far rows that come in same-day bunches multiply each cell's variance: two bunches of m give m^2 pairs."""
        surplus = np.maximum((self.observed - self.expected)[:, 0].cumsum(), 0)
        return np.where(self.days > 1, (1 + 2 * surplus[:, None] / self.in_space.shape[1]) ** 2, 1)

    @property
    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        return _ratio_interval(self.observed, self.expected, self.dispersion * self.bunching)

    @property
    def later_ratio(self) -> np.ndarray:
        """Observed over expected among the later pairs at the same distance."""
        return ratio(*self._later_pairs)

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
        return _p_fading(self.observed, self.expected, *self._later_pairs, self.bunching)

    @property
    def p(self) -> np.ndarray:
        """Both tests must pass, so it is the larger. The same day is only set against shuffled dates."""
        return np.where(self.days > 1, np.maximum(self.p_shuffled, self.p_fading), self.p_shuffled)

    @cached_property
    def q(self) -> np.ndarray:
        return np.hstack([q_values(p) for p in np.hsplit(self.p, [1])])

    @cached_property
    def raised(self) -> np.ndarray:
        return (self.days > 1) & (self.q <= LEVEL) & (self.observed >= self._needed)

    @cached_property
    def block(self) -> tuple[int, int] | None:
        """The last row and column of the block, from the nearest and soonest cell, in which the risk is raised.

        It has most pairs beyond those needed to be raised, of the blocks with a raised cell on both far edges.
        In a small town no cell may stand alone, so the same place and the first band are also tried together.
        """
        excess = np.where(self.days > 1, self.observed - self._needed, 0).cumsum(axis=0).cumsum(axis=1)
        edged = (excess > 0) & (self.raised.cumsum(axis=0) > 0) & (self.raised.cumsum(axis=1) > 0)
        if not edged.any():
            first = self.pooled(1, 1)
            return (
                (1, 1)
                if first.p <= _FIRST_BLOCK_LEVEL and first.ratio.value >= _needed_ratio(first.later_ratio)
                else None
            )
        row, column = np.unravel_index(np.where(edged, excess, 0).argmax(), edged.shape)
        return int(row), int(column)

    def pooled(self, row: int, column: int) -> Pooled:
        """The cells up to this one: those on different days, unless it is in the first column."""
        cells = np.s_[: row + 1, min(column, 1) : column + 1]
        observed, expected = self.observed[cells].sum(), self.expected[cells].sum()
        in_time = self.in_time[column] - (self.in_time[0] if column else 0)
        mean, variance = shuffle_moments(self.in_space[[row]], in_time[None]).ravel()
        lower, upper = _ratio_interval(observed, expected, ratio(variance, mean) * self.bunching[row, column])
        estimate = Estimate(float(ratio(observed, expected)), float(lower), float(upper))
        later_observed, later_expected = (pairs[cells].sum() for pairs in self._later_pairs)
        p = np.maximum(
            count_tails(observed, expected, expected * ratio(variance, mean))[1],
            _p_fading(observed, expected, later_observed, later_expected, self.bunching[row, column]),
        )
        return Pooled(int(observed), float(expected), estimate, float(ratio(later_observed, later_expected)), float(p))

    def by_week(self, row: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """For pairs up to this row on different days: each week's first day apart, its ratio, and that's interval."""
        starts = np.maximum(np.arange(0, self.observed_by_lag.shape[1], 7), 1)
        observed, expected = (
            np.add.reduceat(pairs[: row + 1].sum(axis=0), starts)
            for pairs in (self.observed_by_lag, self.expected_by_lag)
        )
        return starts, ratio(observed, expected), *_ratio_interval(observed, expected, self.bunching[row, 1])

    @property
    def _lags(self) -> np.ndarray:
        """Days apart x columns: True where it belongs."""
        column = np.searchsorted(self.days, np.arange(self.observed_by_lag.shape[1]), "right")
        return column[:, None] == np.arange(len(self.days))

    @cached_property
    def _later_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """Observed and expected for each cell, on the same days of the week, so that weekly habits cancel."""
        lag = np.arange(self.observed_by_lag.shape[1])[:, None]
        weekday = lag % 7 == np.arange(7)
        alike = weekday @ (weekday.T @ self._lags)
        later = alike & (lag >= np.maximum(self.later.start, self.days)) & (self.days > 1)
        return self.observed_by_lag @ later, self.expected_by_lag @ later

    @property
    def _needed(self) -> np.ndarray:
        """The fewest pairs with which a cell counts as raised."""
        return self.expected * _needed_ratio(self.later_ratio)


def _needed_ratio(later_ratio: np.ndarray | float) -> np.ndarray:
    return np.fmax(RAISED_RATIO, LEAST_FADE * later_ratio)


def _p_fading(
    observed: np.ndarray, expected: np.ndarray, later: np.ndarray, later_expected: np.ndarray, bunching: np.ndarray
) -> np.ndarray:
    share = np.where(later_expected > 0, ratio(expected, expected + later_expected), np.nan)
    return np.where(
        np.isnan(share), np.nan, binomial_at_least(observed / bunching, (observed + later) / bunching, share)
    )


def later_days(events: Events, last_edge: int) -> range:
    """From the end of the table to twice that; or the second half of a short span."""
    span, start = int(np.ptp(events.days)) + 1, max(last_edge, _LATER_DAYS)
    return range(min(start, span // 2), min(2 * start, span))


def knox_table(
    events: Events,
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
    knox = _count(events, np.append(0.0, metres), np.union1d([1, max(days[-1], 2)], days), part(progress, 0, 0.6))
    pairs = int(knox.in_space[-1].sum()) // 2
    work_each = pairs * (4 + len(knox.days)) / 8 + 25 * len(events)

    def tested(shuffles: int) -> Knox:
        if not shuffles or pairs > _MOST_LISTED_PAIRS or shuffles * work_each > _MOST_SHUFFLE_WORK:
            return knox
        tables = shuffled_tables(events, radii_of(knox.metres), knox.days, shuffles, rng, part(progress, 0.6, 1))
        observed, simulated = (table / _among(knox.in_space, table) for table in (knox.observed, tables))
        return replace(knox, simulations=shuffles, simulated_p=simulated_p(observed, simulated))

    first = tested(simulations)
    # With too few shuffles for the number of cells, even one that no shuffle reached cannot pass.
    if first.simulations and ((first.p <= 1 / (simulations + 1)) & (first.q > LEVEL))[:, 1:].any():
        return tested(max(round(knox.observed.size / LEVEL), simulations))
    return first


def _count(events: Events, metres: np.ndarray, days: np.ndarray, progress: Progress) -> Knox:
    radii, later = radii_of(metres), later_days(events, int(days[-1]))
    lags = max(later.stop, 2)
    in_space = events.others_within(radii, part(progress, 0, 0.6))
    observed = np.zeros((len(metres), lags), np.int64)
    for first, second, apart in events.close_pairs(radii[-1], lags, part(progress, 0.6, 1)):
        cells = np.searchsorted(radii, apart) * lags + events.days[second] - events.days[first]
        observed += np.bincount(cells, minlength=observed.size).reshape(observed.shape)
    in_time, all_pairs = events.pairs_by_lag(lags), len(events) * (len(events) - 1) / 2
    shares = np.append(in_time[0] / all_pairs, in_time[1:] / max(all_pairs - in_time[0], 1))
    expected = _among(in_space, observed, least=0) * shares
    return Knox(metres, days, later, observed, expected, in_space, np.array(list(map(events.others_within_days, days))))


def _among(in_space: np.ndarray, tables: np.ndarray, least: int = 1) -> np.ndarray:
    """The pairs that each cell's count is a share of: its row's, less those on the same day if the cell is later.

    So duplicate rows cannot raise what is expected on other days, and hide true repeats.
    """
    pairs = np.diff(in_space.sum(axis=1) // 2, prepend=0)[:, None]
    return np.maximum(np.where(np.arange(tables.shape[-1]) > 0, pairs - tables[..., :1], pairs), least)


def _ratio_interval(
    observed: np.ndarray, expected: np.ndarray, dispersion: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The exact Poisson interval of observed / expected, widened where counts vary more than Poisson ones."""
    dispersion = np.fmax(dispersion, 1)
    lower, upper = poisson_limits(observed / dispersion)
    return ratio(lower * dispersion, expected), ratio(upper * dispersion, expected)
