"""How unevenly incidents fall on places, beside how unevenly chance alone would drop them."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...progress import Progress, check_cancel, silent
from ...stats.ranking import highest_first, ranks_of
from ...stats.significance import LEVEL, Estimate, simulated_p

SHARES = np.array([0.25, 0.5, 0.8])
CURVE = np.concatenate([[0], np.geomspace(1e-4, 0.02, 30, endpoint=False), np.linspace(0.02, 1, 99)])
_BURN_IN, _SWEEPS = 40, 4  # sweeps before the first throw is kept, and between throws
_RESAMPLES = 400  # ten in each tail of a 95% interval
_FEWEST_SIMULATIONS, _MOST_DRAWS = 39, 4e7  # enough for a p of 0.025; a second or two of work


@dataclass(frozen=True)
class Concentration:
    counts: np.ndarray  # of every place, whether or not it is one of `places`
    places: int
    incidents: int
    gini: Estimate
    needed: np.ndarray  # the fewest places that hold each of SHARES
    needed_share: np.ndarray  # rows of value, lower and upper, as shares of all places
    curve: np.ndarray  # the share of incidents at each share of places in CURVE, busiest first
    chance_gini: Estimate  # the mean of the simulations, and the range of the middle 95%
    chance_needed_share: np.ndarray
    chance_curve: np.ndarray  # rows of mean, lower and upper
    p: float
    simulations: int

    @property
    def beyond_chance(self) -> bool:
        return self.p <= LEVEL

    @cached_property
    def order(self) -> np.ndarray:
        return highest_first(self.counts)

    @cached_property
    def rank(self) -> np.ndarray:
        return ranks_of(self.order)

    @property
    def cumulative_share(self) -> np.ndarray:
        """Of incidents, at each place and all that rank above it."""
        return np.cumsum(self.counts[self.order])[self.rank - 1] / self.incidents

    @property
    def tier(self) -> np.ndarray:
        """The first of SHARES that each place helps to hold; one more for the rest, and -1 with no incident."""
        return np.where(self.counts > 0, np.searchsorted(self.needed, self.rank), -1)

    @property
    def generalised_gini(self) -> float:
        """Bernasco and Steenbeek (2017): 0 for the most even spread that so few incidents allow."""
        return max(self.places / self.incidents, 1) * (self.gini.value - 1) + 1


def concentration(
    counts: np.ndarray,
    simulations: int,
    rng: np.random.Generator,
    progress: Progress = silent,
    *,
    all_places: bool = True,
) -> Concentration:
    """Chance throws the incidents at equally likely places. Intervals come from resampling the places.

    Unless `all_places` are listed, those with no incident are unknown. Chance is then held to hitting
    each of the places that were hit.
    """
    values, sizes = np.unique(counts if all_places else counts[counts > 0], return_counts=True)
    places, incidents = int(sizes.sum()), int(counts.sum())
    observed = _summary(values, sizes)
    resampled = [
        _summary(values, drawn) for drawn in rng.multinomial(places, sizes / places, _RESAMPLES) if drawn @ values
    ]
    low, high = np.quantile(resampled, [0.025, 0.975], axis=0)
    low, high = np.minimum(low, observed), np.maximum(high, observed)

    work = places + min(incidents, 8 * places) if all_places else _SWEEPS * places
    simulations = max(min(simulations, int(_MOST_DRAWS / work)), _FEWEST_SIMULATIONS)
    throws = _throws(places, incidents, rng) if all_places else _throws_hitting_all(places, incidents, rng, progress)
    simulated = np.empty((simulations, len(observed)))
    for index, thrown in zip(range(simulations), throws):
        progress(index / simulations)
        simulated[index] = _summary(*np.unique(thrown, return_counts=True))
    chance = np.array([simulated.mean(axis=0), *np.quantile(simulated, [0.025, 0.975], axis=0)])
    shares, curve = slice(1, 1 + len(SHARES)), slice(1 + len(SHARES), None)
    return Concentration(
        counts,
        places,
        incidents,
        Estimate(observed[0], low[0], high[0]),
        np.round(observed[shares] * places).astype(int),
        np.array([observed, low, high])[:, shares],
        observed[curve],
        Estimate(*chance[:, 0]),
        chance[0, shares],
        chance[:, curve],
        float(simulated_p(observed[0], simulated[:, 0])),
        simulations,
    )


def _summary(values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Gini, the shares of places needed and the Lorenz curve, from how many places have each count, in rising order."""
    values, sizes = values[sizes > 0][::-1], sizes[sizes > 0][::-1]
    places, held = np.append(0.0, np.cumsum(sizes)), np.append(0.0, np.cumsum(values * sizes))
    gini = sizes @ (held[1:] + held[:-1]) / (places[-1] * held[-1]) - 1
    hit = slice(0, np.count_nonzero(values) + 1)
    needed = np.maximum(np.ceil(np.interp(SHARES * held[-1], held[hit], places[hit]) - 1e-9), 1)
    return np.concatenate([[gini], needed / places[-1], np.interp(CURVE * places[-1], places, held) / held[-1]])


def _throws(places: int, incidents: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    while True:
        if incidents > 8 * places:
            yield rng.multinomial(incidents, np.full(places, 1 / places))
        else:
            yield np.bincount(rng.integers(places, size=incidents), minlength=places)


def _throws_hitting_all(
    places: int, incidents: int, rng: np.random.Generator, progress: Progress
) -> Iterator[np.ndarray]:
    """Throws that leave no place empty, by Gibbs sampling: random pairs of places share out their incidents anew."""
    counts, half = incidents // places + (np.arange(places) < incidents % places), places // 2
    for sweep in itertools.count(-_BURN_IN):
        check_cancel(progress)
        rng.shuffle(counts)
        sums = counts[:half] + counts[half : 2 * half]
        pairs = np.flatnonzero(sums > 2)
        while len(pairs):
            counts[pairs] = rng.binomial(sums[pairs], 0.5)
            pairs = pairs[counts[pairs] % sums[pairs] == 0]
        counts[half : 2 * half] = sums - counts[:half]
        if sweep >= 0 and sweep % _SWEEPS == 0:
            yield counts
