"""The pooled model behind the default forecast: the city's total, shared out by a Poisson regression.

    count[i, t + h] ~ Poisson(total[t + h] * long-run share[i, t] * exp(x[i, t] b[h]))

x holds log ratios of observed to expected counts, each shrunk towards 0: the area's recent periods at three speeds,
its own season, and the same for its neighbours. The area's own ratios count for more where it has more crime. Every
term at origin t is a weighted sum of periods up to t, so the terms of all origins come from a few matrix products.
"""

from dataclasses import dataclass

import numpy as np

from ...progress import Progress, part, silent
from ...records.panel import Panel
from ...space.neighbours import degrees
from ...stats.glm import fit_glm
from ...time.faded import fading, log_ratio
from ...time.periods import CYCLE, PER_YEAR, Periods
from .city import forecast_city

# The constants here were chosen on Chicago's areas up to 2017, and on the sample city.
# Incidents added to both sides of a ratio, which shrink it where counts are small.
_RECENT_PRIOR, _SEASON_PRIOR = 20, 200
_BUSY, _VERY_BUSY = 30, 300  # incidents a period at which an area is halfway to each
_TRAINING_AREAS, _TRAINING_PERIODS, _REFIT_EVERY = 1_500, 96, 6
_TRAINING_HALF_LIFE = 36  # periods
_CHUNK = 2_000
# Where the coefficients start, and stay while the history is too short to move them; in the order of `_Block.terms`.
_USUAL = np.array([0.2, 0.2, 0.4, 0.6, 0, 0.1, 0.1, 0, 0.1, 0, 0, 0, 0, 0, 0, 0, 0.25, 0, 0.3, 0.3, 0, 0])
_RIDGE = 60.0


def pooled(panel: Panel, origins: np.ndarray, horizon: int, progress: Progress = silent) -> np.ndarray:
    """Steps ahead x areas x origins."""
    counts, periods = panel.counts, panel.periods
    totals = counts.sum(axis=0).astype(float)
    city = forecast_city(totals, periods, origins, horizon, part(progress, 0, 0.2))
    weights, areas = _Weights.of(periods), len(counts)
    # A few thousand areas settle the coefficients. They are chosen by position, so no count has a say.
    sample = np.unique(np.linspace(0, areas - 1, min(areas, _TRAINING_AREAS)).astype(int))
    coefficients = _fit(_Block.of(panel, sample, totals, weights), origins, horizon, part(progress, 0.2, 0.6))
    shares = np.empty((horizon, areas, len(origins)))
    for start in range(0, areas, _CHUNK):
        rows = np.arange(start, min(start + _CHUNK, areas))
        block = _Block.of(panel, rows, totals, weights)
        for step in range(horizon):
            progress(0.6 + 0.4 * (start + len(rows) * step / horizon) / areas)
            terms, offset = block.terms(origins, step + 1)
            shares[step, rows] = np.exp(offset + np.einsum("oak,ok->oa", terms, coefficients[step])).T
    shares *= (city / shares.sum(axis=1))[:, None]
    return shares


@dataclass(frozen=True)
class _Weights:
    """Periods x periods. Row t weighs the periods that a sum at t draws on."""

    periods: Periods
    long: np.ndarray
    recent: list[np.ndarray]
    cycle: np.ndarray  # one whole cycle, centred on t

    @classmethod
    def of(cls, periods: Periods) -> "_Weights":
        age = periods.numbers[:, None] - periods.numbers
        longest = max(3 * PER_YEAR[periods.unit], 8)
        long, *recent = (fading(age, half_life) for half_life in (longest, 0.3, longest**0.2, longest**0.58))
        return cls(periods, long, recent, np.clip(CYCLE[periods.unit] / 2 + 0.5 - np.abs(age), 0, 1))

    def seasonal(self, last_known: np.ndarray, step: int) -> tuple[np.ndarray, np.ndarray]:
        """The periods near the target's place in the cycle, and those at it. `last_known` holds period numbers."""
        unit, age = self.periods.unit, last_known[:, None] - self.periods.numbers
        length = 7 if unit == "day" else PER_YEAR[unit]
        # A period counts once the whole cycle around it is known.
        faded = (age >= CYCLE[unit] // 2) * fading(age, 6 * PER_YEAR[unit]) * (unit != "year")
        apart = np.abs((age + step + length / 2) % length - length / 2)
        return faded * 0.5 ** ((12 * apart / length) ** 2), faded * (apart <= 0.5)


@dataclass(frozen=True)
class _Sums:
    """The counts of some areas, or of their neighbours, beside what was expected. Arrays are periods x areas."""

    counts: np.ndarray
    unseasonal: np.ndarray  # the city's total times the area's share of it over the cycle around the period
    exposure: np.ndarray  # the city's total times the area's own season, as known before the period
    share: np.ndarray  # of the exposure, in the long run
    evidence: np.ndarray  # the weighted count behind that share

    @classmethod
    def of(cls, counts: np.ndarray, totals: np.ndarray, weights: _Weights, areas: int) -> "_Sums":
        unseasonal = weights.cycle @ counts * (totals / np.maximum(weights.cycle @ totals, 1e-9))[:, None]
        near = weights.seasonal(weights.periods.numbers - 1, 1)[0]
        exposure = totals[:, None] * (near @ counts + _SEASON_PRIOR) / (near @ unseasonal + _SEASON_PRIOR)
        evidence = weights.long @ counts
        return cls(counts, unseasonal, exposure, (evidence + 0.5) / (weights.long @ exposure + 0.5 * areas), evidence)

    def recent(self, weights: np.ndarray, origins: np.ndarray) -> np.ndarray:
        expected = self.share[origins] * (weights[origins] @ self.exposure)
        return log_ratio(weights[origins] @ self.counts, expected, _RECENT_PRIOR)

    def season(self, weights: np.ndarray) -> np.ndarray:
        return log_ratio(weights @ self.counts, weights @ self.unseasonal, _SEASON_PRIOR)


@dataclass(frozen=True)
class _Block:
    own: _Sums
    around: _Sums
    degree: np.ndarray
    weights: _Weights

    @classmethod
    def of(cls, panel: Panel, rows: np.ndarray, totals: np.ndarray, weights: _Weights) -> "_Block":
        links = panel.neighbours[rows]
        linked = np.unique(links.indices)
        own, around = (
            _Sums.of(counts.T.astype(float), totals, weights, len(panel.counts))
            for counts in (panel.counts[rows], links[:, linked] @ panel.counts[linked])
        )
        return cls(own, around, degrees(links), weights)

    def terms(self, origins: np.ndarray, step: int) -> tuple[np.ndarray, np.ndarray]:
        """Origins x areas x terms, and the log of the long-run share."""
        own, around, weights = self.own, self.around, self.weights
        near, same = weights.seasonal(weights.periods.numbers[origins], step)
        share, evidence = own.share[origins], own.evidence[origins]
        level = evidence / weights.long[origins].sum(axis=1, keepdims=True)
        size = level / (level + _BUSY)
        ratios = [*(own.recent(recent, origins) for recent in weights.recent), own.season(near), own.season(same)]
        nearby = [
            *(around.recent(recent, origins) for recent in weights.recent),
            around.season(near),
            # An area with little history of its own borrows its neighbours' level.
            np.log((around.share[origins] / share + 1) / (self.degree + 1)) / (1 + evidence / 3),
        ]
        terms = [
            *ratios,
            *(ratio * size for ratio in ratios),
            *(ratio * level / (level + _VERY_BUSY) for ratio in ratios),
            *(term * (self.degree > 0) for term in nearby),
            1 / (1 + evidence),
            size,
        ]
        return np.stack(terms, axis=-1), np.log(share)


def _fit(block: _Block, origins: np.ndarray, horizon: int, progress: Progress) -> np.ndarray:
    """Steps ahead x origins x terms, each fitted on outcomes no later than its origin."""
    numbers = block.weights.periods.numbers
    # With a long history the coefficients barely move, so they are refitted only now and then.
    known_to = np.where(origins < 24, origins, origins - origins % _REFIT_EVERY)
    coefficients = np.tile(_USUAL, (horizon, len(origins), 1))
    for step in range(1, horizon + 1):
        targets = np.flatnonzero(np.isin(numbers - step, numbers) & block.own.counts.any(axis=1))
        targets = targets[targets > known_to.min() - _TRAINING_PERIODS]
        terms, offset = block.terms(np.searchsorted(numbers, numbers[targets] - step), step)
        counts = block.own.counts[targets]
        # Shares are rescaled to a total, so only differences between areas within a period may move the fit.
        usual = np.exp(offset + terms @ _USUAL)
        usual /= usual.sum(axis=1, keepdims=True)
        terms -= usual[:, None] @ terms
        offset = np.log(usual * counts.sum(axis=1, keepdims=True)) - terms @ _USUAL
        for last in np.unique(known_to):
            used = (targets <= last) & (targets > last - _TRAINING_PERIODS)
            if used.any():
                coefficients[step - 1, known_to == last] = fit_glm(
                    terms[used].reshape(-1, len(_USUAL)),
                    counts[used].ravel(),
                    "poisson",
                    offset=offset[used].ravel(),
                    weights=np.repeat(fading(last - targets[used], _TRAINING_HALF_LIFE), counts.shape[1]),
                    ridge=_RIDGE,
                    start=_USUAL,
                    progress=part(progress, (step - 1) / horizon, step / horizon),
                ).coefficients
    return coefficients
