"""What is expected where there is no cluster: the permutation, Poisson and Bernoulli models."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

from ....time.periods import Periods
from . import likelihood
from .replicates import Deal, from_cells, permuted


@dataclass(frozen=True)
class NullModel:
    observed: np.ndarray  # places x scanned periods
    expected: np.ndarray  # likewise
    at_risk: np.ndarray  # of each place, over all periods
    statistic: likelihood.Statistic
    deal: Deal


def table(row: np.ndarray, column: np.ndarray, weights: np.ndarray | None, shape: tuple[int, int]) -> np.ndarray:
    """Sums by row and column. Columns past the shape are left out."""
    kept = column < shape[1]
    sums = np.bincount((row * shape[1] + column)[kept], None if weights is None else weights[kept], np.prod(shape))
    return sums.reshape(shape)


def permutation(place: np.ndarray, period: np.ndarray, stratum: np.ndarray, shape: tuple[int, int]) -> NullModel:
    """From an entry for each case (Kulldorff and others 2005). Periods past `shape` are history, and not scanned."""
    strata = int(stratum.max()) + 1
    shares = table(stratum, period, None, (strata, shape[1])) / np.maximum(np.bincount(stratum), 1)[:, None]
    by_stratum = csr_matrix((np.ones(len(place)), (place, stratum)), (shape[0], strata))
    return NullModel(
        table(place, period, None, shape),
        by_stratum @ shares,
        np.bincount(place, minlength=shape[0]),
        likelihood.poisson(len(place)),
        permuted(place, period, stratum, shape),
    )


def poisson(observed: np.ndarray, expected: np.ndarray, scanned: int) -> NullModel:
    """From places x periods with the same total. The first `scanned` periods are scanned."""
    cases, shape = int(observed.sum()), (len(observed), scanned)
    place, period = np.nonzero(expected[:, :scanned])
    chances = np.append(expected[place, period], expected[:, scanned:].sum()) / expected.sum()

    def deal(size: int, rng: np.random.Generator) -> csr_matrix:
        return from_cells(rng.multinomial(cases, chances * (1 - 1e-12), size)[:, :-1], place, period, shape)

    return NullModel(
        observed[:, :scanned], expected[:, :scanned], expected.sum(axis=1), likelihood.poisson(cases), deal
    )


def bernoulli(
    place: np.ndarray, period: np.ndarray, cases: np.ndarray, controls: np.ndarray, shape: tuple[int, int]
) -> NullModel:
    """From rows of cases and controls."""
    people = table(place, period, cases + controls, shape).astype(np.int64)
    total, everyone = int(cases.sum()), int(cases.sum() + controls.sum())
    cells = np.nonzero(people)
    urn = np.append(people[cells], everyone - people.sum())

    def deal(size: int, rng: np.random.Generator) -> csr_matrix:
        drawn = rng.multivariate_hypergeometric(urn, total, size, "count" if everyone < 10 * len(urn) else "marginals")
        return from_cells(drawn[:, :-1], cells[0], cells[1], shape)

    return NullModel(
        table(place, period, cases, shape),
        people * total / everyone,
        np.bincount(place, cases + controls, shape[0]),
        likelihood.bernoulli(total, everyone),
        deal,
    )


@dataclass(frozen=True)
class Population:
    days: np.ndarray  # datetime64[D], in order
    values: np.ndarray  # strata x places x days, NaN where unknown

    def person_days(self, periods: Periods) -> np.ndarray:
        """Strata x places x periods. The population is linear between its dates, and level outside them."""
        days = self.days
        if (days == days.astype("datetime64[Y]")).all():  # a bare year stands for 1 July, as in SaTScan
            days = (days.astype("datetime64[M]") + np.timedelta64(6, "M")).astype("datetime64[D]")
        known_on = days.astype(np.int64)
        first, stop = periods.starts.astype(np.int64), periods.stops.astype(np.int64)
        noons = np.arange(first[0], stop[-1]) + 0.5
        flat = self.values.reshape(-1, len(known_on))
        result = np.zeros((len(flat), len(periods)))
        patterns, pattern_of_row = np.unique(~np.isnan(flat), axis=0, return_inverse=True)
        for index, known in enumerate(patterns):
            if known.any():
                daily = np.array([np.interp(noons, known_on[known], unit) for unit in np.eye(known.sum())])
                so_far = np.cumsum(np.pad(daily, ((0, 0), (1, 0))), axis=1)
                rows = pattern_of_row.ravel() == index
                result[rows] = flat[rows][:, known] @ (so_far[:, stop - first[0]] - so_far[:, first - first[0]])
        return result.reshape(*self.values.shape[:2], len(periods))

    def expected(self, cases_by_stratum: np.ndarray, periods: Periods) -> np.ndarray:
        """Places x periods, by indirect standardisation: each stratum at its own overall rate."""
        exposure = self.person_days(periods)
        return np.tensordot(cases_by_stratum / np.maximum(exposure.sum(axis=(1, 2)), 1e-300), exposure, 1)
