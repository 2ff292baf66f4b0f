"""What the cases of a series have in common, in their hours and their traits, against other incidents of the kind."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from ...records.values import Labels, plain_key
from ...stats.significance import LEVEL
from ...stats.tails import binomial_at_least
from ..hotspots.time_windows import TimeWindows, spread_over_week

# The priors were set by eye, and not tuned on the trials.
_HOUR_SPREADS = (1.0, 1.5, 2.5, 4.0)  # the standard deviations that a habit may have, in hours
_HABIT_PRIOR = 0.7  # that a series keeps to hours of its own
_STRAY_SHARE = 0.05  # of a habit's cases, which fall at any usual hour
_CITY_WEIGHT = 1.0  # the others' mix of a trait counts for as much as this many cases
_CLEAR_ODDS = 10.0  # the Bayes factor from which hours are called the series' own
_FEWEST_NEARBY = 10  # other incidents, for their share to mean anything
_MOST = 0.75  # of the cases, in the hours that are named


def by_weekday_and_hour(windows: TimeWindows) -> np.ndarray:
    """Incidents x weekdays x hours: each one's weight of 1, spread evenly over its window."""
    return spread_over_week(windows, np.arange(len(windows)), len(windows)).reshape(-1, 7, 24)


@dataclass(frozen=True, kw_only=True)
class Hours:
    """The hours of the cases, and those that a further one would likely have."""

    first: int  # of the shortest run of hours that holds most of the cases
    length: int
    cases_within: float
    usual_share: float  # of the other incidents, in those hours
    stand_out: bool  # whether they are clearly the series' own
    ratios: np.ndarray  # by hour: the predictive chance for the series, over the others' share

    @classmethod
    def of(cls, cases: TimeWindows, others: TimeWindows) -> Hours:
        """The series either keeps the others' hours, or has a habit: a bell round some hour, of some width.

        Each of those models is weighed by Bayes' rule, and the predictive chances are their weighted mean.
        """
        weights = by_weekday_and_hour(cases).sum(axis=1)
        usual = spread_over_week(others, np.zeros(len(others), int), 1).reshape(7, 24).sum(axis=0) + 1
        usual = usual / usual.sum()
        habits = (1 - _STRAY_SHARE) * _bells() + _STRAY_SHARE * usual
        models = np.vstack([usual, habits])
        log_likelihoods = np.log(weights @ models.T).sum(axis=0)
        log_posterior = log_likelihoods + np.log([1 - _HABIT_PRIOR, *[_HABIT_PRIOR / len(habits)] * len(habits)])
        posterior = np.exp(log_posterior - logsumexp(log_posterior))
        log_bayes_factor = logsumexp(log_likelihoods[1:]) - np.log(len(habits)) - log_likelihoods[0]

        run = _shortest_run(weights.sum(axis=0))
        return cls(
            first=int(run[0]),
            length=len(run),
            cases_within=float(weights[:, run].sum()),
            usual_share=float(usual[run].sum()),
            stand_out=bool(log_bayes_factor >= np.log(_CLEAR_ODDS)),
            ratios=posterior @ models / usual,
        )

    def log_ratio(self, windows: TimeWindows) -> np.ndarray:
        """How much likelier each one's hours are for the series than for the others."""
        return np.log(by_weekday_and_hour(windows).sum(axis=1) @ self.ratios)


def _bells() -> np.ndarray:
    """Habits x hours: a normal curve round each half hour, wrapped round the clock, in each width."""
    apart = (np.arange(24) - np.arange(0, 24, 0.5)[:, None] + 12) % 24 - 12
    bells = np.vstack([np.exp(-0.5 * (apart / spread) ** 2) for spread in _HOUR_SPREADS])
    return bells / bells.sum(axis=1, keepdims=True)


def _shortest_run(by_hour: np.ndarray) -> np.ndarray:
    for length in range(1, 24):
        runs = (np.arange(24)[:, None] + np.arange(length)) % 24
        held = by_hour[runs].sum(axis=1).round(9)
        if held.max() >= round(_MOST * by_hour.sum(), 9):
            return runs[held.argmax()]
    return np.arange(24)


@dataclass(frozen=True, kw_only=True)
class Trait:
    """One field, such as the premises or the way in, with its commonest value among the cases."""

    field: str
    value: str  # empty if no case has one
    cases_with: np.ndarray  # which cases have that value
    known: int  # cases that have any
    usual_share: float  # of the others that have a value; NaN if none has
    nearby_share: float  # of those of them that lie near the series; NaN if they are few
    p: float  # that so many cases share a value as rare by chance, here or in the whole city
    log_ratios: np.ndarray  # for each of the others: how much likelier its value is for the series than for them

    @classmethod
    def of(cls, field: str, cases: Labels, others: Labels, nearby: np.ndarray) -> Trait:
        """The series' chance of a value is (its cases with it + the others' share) / (its cases + 1).

        `nearby` marks the others that lie near the series. Cases in one shopping centre share their premises for
        that reason alone.
        """
        by_value = np.bincount(cases.codes[cases.codes >= 0], minlength=max(len(cases.names), 1))
        known, commonest = int(by_value.sum()), int(by_value.argmax())
        value = cases.names[commonest] if known else ""
        keys = [plain_key(name) for name in others.names]
        of_cases = {plain_key(name): size for name, size in zip(cases.names, by_value.tolist())}
        in_series = np.array([of_cases.get(key, 0) for key in keys])
        in_others = np.bincount(others.codes[others.codes >= 0], minlength=len(keys))
        total = int(in_others.sum())

        shares = np.maximum(in_others, 1) / max(total, 1)
        ratios = (in_series + _CITY_WEIGHT * shares) / (known + _CITY_WEIGHT) / shares
        is_alike = np.array([*(key == plain_key(value) for key in keys), False])[others.codes]
        alike = int(is_alike.sum())
        nearby = nearby & (others.codes >= 0)
        nearby_share = float(is_alike[nearby].mean()) if nearby.sum() >= _FEWEST_NEARBY else np.nan
        chance = float(np.fmax((alike + 1) / (total + 1), nearby_share))
        return cls(
            field=field,
            value=value,
            cases_with=cases.codes == commonest,
            known=known,
            usual_share=alike / total if total else np.nan,
            nearby_share=nearby_share,
            p=_chance_of_sharing(int(by_value[commonest]), known, chance),
            log_ratios=np.append(np.log(ratios), 0)[others.codes],  # a blank is no evidence
        )

    @property
    def shared(self) -> bool:
        """Whether two or more cases have the value, and at least half of those with any."""
        return bool(self.cases_with.sum() >= max(2, self.known / 2))

    @property
    def unusual(self) -> bool:
        """Whether chance would seldom give so many cases one value as rare."""
        return self.shared and self.p <= LEVEL


def _chance_of_sharing(alike: int, cases: int, share: float) -> float:
    """A binomial tail, times 1 / share: the value was picked afterwards, from as many as could be that rare."""
    return min(float(binomial_at_least(alike, cases, share)) / share, 1.0)
