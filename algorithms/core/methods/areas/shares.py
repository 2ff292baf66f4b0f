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
_RECENT_PRIOR, _SEASON_PRIOR = 20, 200  # incidents added to both sides of a ratio, to shrink it where counts are small
_BUSY, _VERY_BUSY = 30, 300  # incidents a period at which an area is halfway to each
_LONG_RUN_YEARS, _SEASON_YEARS = 3, 6  # half-lives
_TRAINING_AREAS, _TRAINING_PERIODS = 1_500, 96
_TRAINING_HALF_LIFE = 36  # periods
_SHORT_HISTORY, _REFIT_EVERY = 24, 6  # periods: after so many the coefficients barely move, and are refitted seldom
_RIDGE = 60.0
_CHUNK = 2_000  # areas at a time, to bound the memory

_OWN_RATIOS = ("latest period", "last few periods", "last several periods", "season", "same period of the year")
# Each term, with the prior mean of its coefficient: where it stays while the history is too short to move it.
_PRIOR_OF = {
    **dict(zip(_OWN_RATIOS, (0.2, 0.2, 0.4, 0.6, 0))),
    **{f"{name}, if busy": prior for name, prior in zip(_OWN_RATIOS, (0.1, 0.1, 0, 0.1, 0))},
    **{f"{name}, if very busy": 0 for name in _OWN_RATIOS},
    "neighbours' latest period": 0,
    "neighbours' last few periods": 0.25,
    "neighbours' last several periods": 0,
    "neighbours' season": 0.3,
    "neighbours' level": 0.3,
    "little history": 0,
    "busy": 0,
}
_PRIOR = np.array(list(_PRIOR_OF.values()))


def pooled(panel: Panel, origins: np.ndarray, horizon: int, progress: Progress = silent) -> np.ndarray:
    """The forecasts, as steps ahead x areas x origins."""
    areas = len(panel.counts)
    totals = panel.counts.sum(axis=0).astype(float)
    city = forecast_city(totals, panel.periods, origins, horizon, part(progress, 0, 0.2))

    weights = _Weights.of(panel.periods)
    # A few thousand areas settle the coefficients. They are chosen by position, so no count has a say.
    sample = np.unique(np.linspace(0, areas - 1, min(areas, _TRAINING_AREAS)).astype(int))
    coefficients = _fit(_Block.of(panel, sample, totals, weights), origins, horizon, part(progress, 0.2, 0.6))

    shares = np.empty((horizon, areas, len(origins)))
    for start in range(0, areas, _CHUNK):
        rows = np.arange(start, min(start + _CHUNK, areas))
        block = _Block.of(panel, rows, totals, weights)
        for step in range(horizon):
            progress(0.6 + 0.4 * (start + len(rows) * step / horizon) / areas)
            effect = np.einsum("oak,ok->oa", block.terms(origins, step + 1), coefficients[step])
            shares[step, rows] = np.exp(block.log_share(origins) + effect).T
    shares *= (city / shares.sum(axis=1))[:, None]
    return shares


@dataclass(frozen=True)
class _Weights:
    """Periods x periods. Row t weighs the periods that a sum at t draws on."""

    periods: Periods
    long_run: np.ndarray
    recent: list[np.ndarray]  # at three speeds
    cycle: np.ndarray  # one whole cycle, centred on t

    @classmethod
    def of(cls, periods: Periods) -> "_Weights":
        age = periods.numbers[:, None] - periods.numbers
        long_half_life = max(_LONG_RUN_YEARS * PER_YEAR[periods.unit], 8)
        recent_half_lives = (0.3, long_half_life**0.2, long_half_life**0.58)  # for months: 0.3, 2 and 8
        return cls(
            periods=periods,
            long_run=fading(age, long_half_life),
            recent=[fading(age, half_life) for half_life in recent_half_lives],
            cycle=np.clip(CYCLE[periods.unit] / 2 + 0.5 - np.abs(age), 0, 1),
        )

    def near_season(self, last_known: np.ndarray, step: int) -> np.ndarray:
        """The earlier periods near the target's place in the cycle. `last_known` holds period numbers."""
        twelfths_apart = 12 * self._out_of_season(last_known, step) / self._cycle_length
        return self._earlier_cycles(last_known) * 0.5 ** (twelfths_apart**2)

    def same_season(self, last_known: np.ndarray, step: int) -> np.ndarray:
        """The earlier periods at that very place."""
        return self._earlier_cycles(last_known) * (self._out_of_season(last_known, step) <= 0.5)

    @property
    def _cycle_length(self) -> float:
        return 7 if self.periods.unit == "day" else PER_YEAR[self.periods.unit]

    def _earlier_cycles(self, last_known: np.ndarray) -> np.ndarray:
        """A period counts once the whole cycle around it is known."""
        unit = self.periods.unit
        age = last_known[:, None] - self.periods.numbers
        return (age >= CYCLE[unit] // 2) * fading(age, _SEASON_YEARS * PER_YEAR[unit]) * (unit != "year")

    def _out_of_season(self, last_known: np.ndarray, step: int) -> np.ndarray:
        """How many periods each lies from the target's place in the cycle."""
        length = self._cycle_length
        before_target = last_known[:, None] - self.periods.numbers + step
        return np.abs((before_target + length / 2) % length - length / 2)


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
        counts = counts.T.astype(float)
        period_within_cycle = totals / np.maximum(weights.cycle @ totals, 1e-9)
        unseasonal = weights.cycle @ counts * period_within_cycle[:, None]
        near = weights.near_season(weights.periods.numbers - 1, 1)
        exposure = totals[:, None] * (near @ counts + _SEASON_PRIOR) / (near @ unseasonal + _SEASON_PRIOR)
        evidence = weights.long_run @ counts
        share = (evidence + 0.5) / (weights.long_run @ exposure + 0.5 * areas)
        return cls(counts, unseasonal, exposure, share, evidence)

    def recent(self, weights: np.ndarray, origins: np.ndarray) -> np.ndarray:
        """The log ratio of the latest counts to the long-run share."""
        expected = self.share[origins] * (weights[origins] @ self.exposure)
        return log_ratio(weights[origins] @ self.counts, expected, _RECENT_PRIOR)

    def season(self, weights: np.ndarray) -> np.ndarray:
        """The log ratio of the counts at one time of year to what the city's seasons alone would give."""
        return log_ratio(weights @ self.counts, weights @ self.unseasonal, _SEASON_PRIOR)


@dataclass(frozen=True)
class _Block:
    """Some of the areas, with their neighbours."""

    own: _Sums
    around: _Sums
    degree: np.ndarray
    weights: _Weights

    @classmethod
    def of(cls, panel: Panel, rows: np.ndarray, totals: np.ndarray, weights: _Weights) -> "_Block":
        links = panel.neighbours[rows]
        linked = np.unique(links.indices)
        neighbours_counts = links[:, linked] @ panel.counts[linked]
        return cls(
            own=_Sums.of(panel.counts[rows], totals, weights, len(panel.counts)),
            around=_Sums.of(neighbours_counts, totals, weights, len(panel.counts)),
            degree=degrees(links),
            weights=weights,
        )

    def log_share(self, origins: np.ndarray) -> np.ndarray:
        """The regression's offset, as origins x areas."""
        return np.log(self.own.share[origins])

    def terms(self, origins: np.ndarray, step: int) -> np.ndarray:
        """Origins x areas x terms, in the order of `_PRIOR_OF`."""
        own, around, weights = self.own, self.around, self.weights
        near_season = weights.near_season(weights.periods.numbers[origins], step)
        same_season = weights.same_season(weights.periods.numbers[origins], step)
        evidence = own.evidence[origins]
        level = evidence / weights.long_run[origins].sum(axis=1, keepdims=True)
        busy = level / (level + _BUSY)
        very_busy = level / (level + _VERY_BUSY)

        own_ratios = [own.recent(recent, origins) for recent in weights.recent]
        own_ratios += [own.season(near_season), own.season(same_season)]
        # An area with little history of its own borrows its neighbours' level.
        neighbourhood_over_own = (around.share[origins] / own.share[origins] + 1) / (self.degree + 1)
        neighbours_ratios = [around.recent(recent, origins) for recent in weights.recent]
        neighbours_ratios += [around.season(near_season), np.log(neighbourhood_over_own) / (1 + evidence / 3)]
        terms = [
            *own_ratios,
            *(ratio * busy for ratio in own_ratios),
            *(ratio * very_busy for ratio in own_ratios),
            *(ratio * (self.degree > 0) for ratio in neighbours_ratios),
            1 / (1 + evidence),
            busy,
        ]
        return np.stack(terms, axis=-1)


def _fit(block: _Block, origins: np.ndarray, horizon: int, progress: Progress) -> np.ndarray:
    """The coefficients, as steps ahead x origins x terms. Each is fitted on outcomes no later than its origin.

    A fit that does not converge is not used: those origins keep the prior's coefficients.
    """
    numbers = block.weights.periods.numbers
    fitted_at = np.where(origins < _SHORT_HISTORY, origins, origins - origins % _REFIT_EVERY)
    coefficients = np.tile(_PRIOR, (horizon, len(origins), 1))
    for step in range(1, horizon + 1):
        targets = np.flatnonzero(np.isin(numbers - step, numbers) & block.own.counts.any(axis=1))
        targets = targets[targets > fitted_at.min() - _TRAINING_PERIODS]
        their_origins = np.searchsorted(numbers, numbers[targets] - step)
        terms = block.terms(their_origins, step)
        counts = block.own.counts[targets]

        # Shares are rescaled to a total, so only differences between areas within a period may move the fit.
        prior_shares = np.exp(block.log_share(their_origins) + terms @ _PRIOR)
        prior_shares /= prior_shares.sum(axis=1, keepdims=True)
        terms -= prior_shares[:, None] @ terms
        offset = np.log(prior_shares * counts.sum(axis=1, keepdims=True)) - terms @ _PRIOR

        for last in np.unique(fitted_at):
            used = (targets <= last) & (targets > last - _TRAINING_PERIODS)
            if not used.any():
                continue
            fit = fit_glm(
                terms[used].reshape(-1, len(_PRIOR)),
                counts[used].ravel(),
                "poisson",
                offset=offset[used].ravel(),
                weights=np.repeat(fading(last - targets[used], _TRAINING_HALF_LIFE), counts.shape[1]),
                ridge=_RIDGE,
                start=_PRIOR,
                progress=part(progress, (step - 1) / horizon, step / horizon),
            )
            if fit.converged:
                coefficients[step - 1, fitted_at == last] = fit.coefficients
    return coefficients
