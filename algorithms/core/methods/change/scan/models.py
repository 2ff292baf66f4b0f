"""What is expected where there is no cluster: the permutation, Poisson and Bernoulli models."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

from ....time.periods import Periods
from . import likelihood
from .replicates import Shape, Simulate, from_cells, permutations


@dataclass(frozen=True, kw_only=True)
class NullModel:
    """The counts, what they would be with no cluster, and how to score and simulate them."""

    observed: np.ndarray  # places x scanned periods
    expected: np.ndarray  # likewise
    at_risk: np.ndarray  # of each place, over all periods
    statistic: likelihood.Statistic
    simulate: Simulate


def table(row: np.ndarray, column: np.ndarray, weights: np.ndarray | None, shape: tuple[int, int]) -> np.ndarray:
    """Sums by row and column. Columns past the shape are left out."""
    rows, columns = shape
    kept = column < columns
    cell = (row * columns + column)[kept]
    return np.bincount(cell, None if weights is None else weights[kept], rows * columns).reshape(shape)


def permutation(place: np.ndarray, period: np.ndarray, stratum: np.ndarray, shape: Shape) -> NullModel:
    """From an entry for each case (Kulldorff and others 2005). Periods past `shape` are history, and not scanned.

    In each stratum, expected = the place's cases * the period's cases / all cases.
    """
    strata = int(stratum.max()) + 1
    stratum_sizes = np.maximum(np.bincount(stratum), 1)
    period_shares = table(stratum, period, None, (strata, shape.periods)) / stratum_sizes[:, None]
    place_totals = csr_matrix((np.ones(len(place)), (place, stratum)), (shape.places, strata))
    return NullModel(
        observed=table(place, period, None, shape),
        expected=place_totals @ period_shares,
        at_risk=np.bincount(place, minlength=shape.places),
        statistic=likelihood.poisson(len(place)),
        simulate=permutations(place, period, stratum, shape),
    )


def poisson(observed: np.ndarray, expected: np.ndarray, scanned: int) -> NullModel:
    """From places x periods with the same total. The first `scanned` periods are scanned.

    Given that total, a replicate is multinomial.
    """
    cases = int(observed.sum())
    shape = Shape(len(observed), scanned)
    place, period = np.nonzero(expected[:, :scanned])
    not_scanned = expected[:, scanned:].sum()
    chances = np.append(expected[place, period], not_scanned) / expected.sum()

    def simulate(size: int, rng: np.random.Generator) -> csr_matrix:
        drawn = rng.multinomial(cases, chances * (1 - 1e-12), size)
        return from_cells(drawn[:, :-1], place, period, shape)

    return NullModel(
        observed=observed[:, :scanned],
        expected=expected[:, :scanned],
        at_risk=expected.sum(axis=1),
        statistic=likelihood.poisson(cases),
        simulate=simulate,
    )


def bernoulli(
    place: np.ndarray, period: np.ndarray, cases: np.ndarray, controls: np.ndarray, shape: Shape
) -> NullModel:
    """From rows of cases and controls. A replicate chooses anew which of them are the cases."""
    people = table(place, period, cases + controls, shape).astype(np.int64)
    total = int(cases.sum())
    everyone = total + int(controls.sum())
    cell_place, cell_period = np.nonzero(people)
    not_scanned = everyone - people.sum()
    urn = np.append(people[cell_place, cell_period], not_scanned)

    def simulate(size: int, rng: np.random.Generator) -> csr_matrix:
        # The two ways draw alike. The first is quicker where cells hold few people.
        drawn = rng.multivariate_hypergeometric(urn, total, size, "count" if everyone < 10 * len(urn) else "marginals")
        return from_cells(drawn[:, :-1], cell_place, cell_period, shape)

    return NullModel(
        observed=table(place, period, cases, shape),
        expected=people * total / everyone,
        at_risk=np.bincount(place, cases + controls, shape.places),
        statistic=likelihood.bernoulli(total, everyone),
        simulate=simulate,
    )


@dataclass(frozen=True)
class Population:
    """The people at risk, as they were counted on some days."""

    days: np.ndarray  # datetime64[D], in order
    values: np.ndarray  # strata x places x days, NaN where unknown

    def person_days(self, periods: Periods) -> np.ndarray:
        """Strata x places x periods. The population is linear between its dates, and level outside them."""
        days = self.days
        if (days == days.astype("datetime64[Y]")).all():  # a bare year stands for 1 July, as in SaTScan
            days = (days.astype("datetime64[M]") + np.timedelta64(6, "M")).astype("datetime64[D]")
        series = self.values.reshape(-1, len(days))
        result = np.zeros((len(series), len(periods)))
        # Series that are known on the same days share their weights.
        patterns, pattern_of_series = np.unique(~np.isnan(series), axis=0, return_inverse=True)
        for index, is_known in enumerate(patterns):
            if is_known.any():
                rows = pattern_of_series.ravel() == index
                result[rows] = series[rows][:, is_known] @ _interpolation_weights(days[is_known], periods)
        return result.reshape(*self.values.shape[:2], len(periods))

    def expected(self, cases_by_stratum: np.ndarray, periods: Periods, unknown: np.ndarray | None = None) -> np.ndarray:
        """Places x periods, by indirect standardisation: each stratum at its own overall rate.

        Nothing is expected where the count is `unknown`.
        """
        exposure = self.person_days(periods)
        if unknown is not None:
            exposure = exposure * ~unknown
        rates = cases_by_stratum / np.maximum(exposure.sum(axis=(1, 2)), 1e-300)
        return np.tensordot(rates, exposure, 1)


def _interpolation_weights(census_days: np.ndarray, periods: Periods) -> np.ndarray:
    """Censuses x periods: the person-days that one person in each census adds to each period."""
    first = periods.starts.astype(np.int64)
    stop = periods.stops.astype(np.int64)
    noons = np.arange(first[0], stop[-1]) + 0.5
    daily = np.array([np.interp(noons, census_days.astype(np.int64), one) for one in np.eye(len(census_days))])
    so_far = np.cumsum(np.pad(daily, ((0, 0), (1, 0))), axis=1)
    return so_far[:, stop - first[0]] - so_far[:, first - first[0]]
