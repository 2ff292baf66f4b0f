"""How unevenly incidents fall on places, beside how unevenly chance alone would drop them."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...errors import UserError
from ...progress import Progress, check_cancel, silent
from ...stats.ranking import highest_first, ranks_of
from ...stats.significance import LEVEL, Estimate, simulated_p

SHARES = np.array([0.25, 0.5, 0.8])  # of the incidents: the quarter and half of the literature, and the 80-20 rule
HALF = 1  # its position among SHARES
# The shares of places at which the Lorenz curve is drawn: closer together where it is steep.
CURVE = np.concatenate([[0], np.geomspace(1e-4, 0.02, 30, endpoint=False), np.linspace(0.02, 1, 99)])
_SLIGHT = 0.05  # of the Gini coefficient above chance; by judgement, less is no guide to where to act
_BURN_IN = 40  # sweeps before the first throw is kept; the trial of false alarms checks that it is enough
_SWEEPS = 4  # between throws
_RESAMPLES = 400  # ten in each tail of a 95% interval
_FEWEST_SIMULATIONS = 39  # enough for a p of 0.025
_MOST_DRAWS = 4e7  # a second or two of work
_DRAWS_FOR_A_PLACE = 8  # a multinomial throw costs about as much for each place as this many single incidents


@dataclass(frozen=True)
class Lorenz:
    """How unevenly one set of counts is spread."""

    gini: float
    needed_share: np.ndarray  # the least share of the places that holds each of SHARES
    curve: np.ndarray  # the share of incidents at each share of places in CURVE, busiest first


@dataclass(frozen=True)
class Band:
    """Values with the limits of their middle 95%."""

    value: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Concentration:
    """The observed concentration, and that of chance."""

    counts: np.ndarray  # of every place, whether or not it is one of `places`
    places: int
    incidents: int
    gini: Estimate
    needed_share: Band  # the least share of the places that holds each of SHARES
    curve: np.ndarray  # the share of incidents at each share of places in CURVE, busiest first
    chance_gini: Estimate  # the mean of the simulations, and the range of the middle 95%
    chance_needed_share: np.ndarray
    chance_curve: Band
    p: float
    simulations: int

    @property
    def beyond_chance(self) -> bool:
        """Whether the Gini coefficient is higher than chance gives."""
        return self.p <= LEVEL

    @property
    def is_slight(self) -> bool:
        """Whether the Gini coefficient lies close to that of chance, however sure the gap is."""
        return self.gini.value - self.chance_gini.value < _SLIGHT

    @property
    def needed(self) -> np.ndarray:
        """The fewest places that hold each of SHARES."""
        return np.round(self.needed_share.value * self.places).astype(int)

    @cached_property
    def order(self) -> np.ndarray:
        """The places' positions, the busiest first."""
        return highest_first(self.counts)

    @cached_property
    def rank(self) -> np.ndarray:
        """Of each place, from 1."""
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
    simulations: int = 999,
    rng: np.random.Generator | None = None,
    progress: Progress = silent,
    *,
    all_places: bool = True,
) -> Concentration:
    """Find how few places hold most of the incidents, and how few would by chance alone.

    The Gini coefficient is the mean of |a - b| over all pairs of places' counts, divided by twice the mean count.
    Sparse counts look concentrated even by chance (Bernasco and Steenbeek, 2017), so the same number of incidents is
    thrown again and again at equally likely places. Intervals come from resampling the places.

    Parameters
    ----------
    counts : numpy.ndarray
        The incidents at each place, as whole numbers.
    simulations : int
        How many throws to make. A large job makes fewer, and none makes under 39.
    rng : numpy.random.Generator, optional
        By default one with a fixed seed.
    all_places : bool
        Whether the places with no incident are listed too. If not, chance is held to hitting each place that was hit.

    Returns
    -------
    Concentration
        `gini` beside `chance_gini`, the `needed` places for each share of incidents, and `p`.
    """
    if not counts.any():
        raise UserError("Every count is zero, so there are no incidents to rank places by.")
    rng = rng or np.random.default_rng(1)
    values, frequencies = np.unique(counts if all_places else counts[counts > 0], return_counts=True)
    places = int(frequencies.sum())
    incidents = int(counts.sum())
    observed = _lorenz(values, frequencies)

    resamples = rng.multinomial(places, frequencies / places, _RESAMPLES)
    resampled = [_lorenz(values, drawn) for drawn in resamples if drawn @ values]
    gini = _around(observed.gini, [one.gini for one in resampled])

    draws = places + min(incidents, _DRAWS_FOR_A_PLACE * places) if all_places else _SWEEPS * places
    simulations = max(min(simulations, int(_MOST_DRAWS / draws)), _FEWEST_SIMULATIONS)
    throws = _throws(places, incidents, rng) if all_places else _throws_hitting_all(places, incidents, rng, progress)
    simulated = []
    for done, thrown in zip(range(simulations), throws):
        progress(done / simulations)
        simulated.append(_lorenz(*np.unique(thrown, return_counts=True)))
    chance_ginis = np.array([one.gini for one in simulated])

    return Concentration(
        counts=counts,
        places=places,
        incidents=incidents,
        gini=_as_estimate(gini),
        needed_share=_around(observed.needed_share, [one.needed_share for one in resampled]),
        curve=observed.curve,
        chance_gini=_as_estimate(_middle(chance_ginis)),
        chance_needed_share=np.mean([one.needed_share for one in simulated], axis=0),
        chance_curve=_middle([one.curve for one in simulated]),
        p=float(simulated_p(observed.gini, chance_ginis)),
        simulations=simulations,
    )


def _middle(draws: Any) -> Band:
    """The mean of some draws, and their middle 95%."""
    lower, upper = np.quantile(draws, [0.025, 0.975], axis=0)
    return Band(np.mean(draws, axis=0), lower, upper)


def _around(observed: Any, resampled: Any) -> Band:
    """The percentile interval, stretched to hold what was observed."""
    middle = _middle(resampled)
    return Band(observed, np.minimum(middle.lower, observed), np.maximum(middle.upper, observed))


def _as_estimate(band: Band) -> Estimate:
    return Estimate(float(band.value), float(band.lower), float(band.upper))


def _lorenz(values: np.ndarray, frequencies: np.ndarray) -> Lorenz:
    """From the distinct counts in rising order, and how many places have each."""
    present = frequencies > 0
    values = values[present][::-1]
    frequencies = frequencies[present][::-1]
    # The curve's corners: so many of the busiest places hold so many incidents.
    places = np.append(0.0, np.cumsum(frequencies))
    held = np.append(0.0, np.cumsum(values * frequencies))
    all_places = places[-1]
    all_incidents = held[-1]

    area_under_curve = frequencies @ (held[1:] + held[:-1]) / 2 / (all_places * all_incidents)
    rising = slice(0, np.count_nonzero(values) + 1)  # the curve is flat over the places with none
    needed = np.interp(SHARES * all_incidents, held[rising], places[rising])
    whole_places = np.maximum(np.ceil(needed - 1e-9), 1)
    return Lorenz(
        gini=2 * area_under_curve - 1,
        needed_share=whole_places / all_places,
        curve=np.interp(CURVE * all_places, places, held) / all_incidents,
    )


def _throws(places: int, incidents: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Each place's count, when every incident falls on any place with equal chance."""
    while True:
        if incidents > _DRAWS_FOR_A_PLACE * places:
            yield rng.multinomial(incidents, np.full(places, 1 / places))
        else:
            yield np.bincount(rng.integers(places, size=incidents), minlength=places)


def _throws_hitting_all(
    places: int, incidents: int, rng: np.random.Generator, progress: Progress
) -> Iterator[np.ndarray]:
    """Throws that leave no place empty, by Gibbs sampling: random pairs of places share out their incidents anew."""
    counts = incidents // places + (np.arange(places) < incidents % places)  # as even as can be
    half = places // 2
    for sweep in itertools.count(-_BURN_IN):
        check_cancel(progress)
        rng.shuffle(counts)
        firsts, seconds = counts[:half], counts[half : 2 * half]
        pair_totals = firsts + seconds
        to_draw = np.flatnonzero(pair_totals > 2)  # two incidents can only be shared one each
        while len(to_draw):
            firsts[to_draw] = rng.binomial(pair_totals[to_draw], 0.5)
            leaves_one_empty = (firsts[to_draw] == 0) | (firsts[to_draw] == pair_totals[to_draw])
            to_draw = to_draw[leaves_one_empty]
        seconds[:] = pair_totals - firsts
        if sweep >= 0 and sweep % _SWEEPS == 0:
            yield counts
