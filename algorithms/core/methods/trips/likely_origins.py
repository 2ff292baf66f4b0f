"""The likely home zone of a series of offences, and how well that is found for held-out offenders.

P(home i | offences j1..jm) is proportional to prior[i] x (product of P(j | i)) ^ (1 / (1 + (m - 1) r)), where
P(j | i) is the fitted model's share of the trips from i that go to j. Offenders return to places, so that m
offences tell less than m independent ones would: r, from 0 to 1, is that dependence.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import special

from ...progress import Progress, cancel_only, part, silent
from ...stats.ranking import highest, ranks_of
from ...stats.significance import Estimate, share_of, t_quantile
from .flows import Trips
from .ladder import Specification, fit_ladder, folds_fitted, refits
from .model import GravityModel, smoothed

CREDIBLE = 0.8
TOP = 5  # zones that an inquiry could take up at once
_DEPENDENCES = np.array([0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1])
_MOST_SERIES = 2000
_FEWEST_SERIES = 10


@dataclass(frozen=True)
class Profiler:
    log_prior: np.ndarray  # -inf for a zone that is no origin in the model
    log_choice: np.ndarray  # destinations x origins: log P(destination | origin)

    @classmethod
    def of(cls, model: GravityModel, known_homes: bool, progress: Progress = silent) -> "Profiler":
        """The prior is the fitted departures. `known_homes` blends them with the number of offenders in each zone."""
        mean, trips, left_out = model.forecast(progress), model.trips, model.design.left_out
        departures = mean.sum(axis=1)
        prior = departures / departures.sum()
        if known_homes and trips.has_offenders:
            homes = np.unique((trips.offender * trips.zones + trips.origin)[trips.offender >= 0]) % trips.zones
            # Departures that are constrained already are the known trips, which a prolific offender swamps.
            expected = prior if model.constraint in ("none", "destination") else 1.0 * (prior > 1e-30) + 1e-60
            prior = smoothed(np.bincount(homes, minlength=trips.zones), expected)
        log_prior = np.log(np.maximum(prior, 1e-300))
        if left_out is not None:
            log_prior[left_out.all(axis=1)] = -np.inf
        return cls(log_prior, np.log(np.maximum(mean.T / departures, 1e-300), order="C"))


@dataclass(frozen=True)
class Validation:
    """For each held-out series."""

    offences: np.ndarray
    searched: np.ndarray  # the share of the area that is searched before the home is reached
    searched_by_distance: np.ndarray
    rank: np.ndarray
    rank_by_distance: np.ndarray
    covered: np.ndarray  # whether the home is among the likeliest zones that hold CREDIBLE of the chance

    @property
    def shows_dependence(self) -> bool:
        return int((self.offences > 1).sum()) >= _FEWEST_SERIES

    @cached_property
    def scores(self) -> dict[str, Estimate]:
        return {
            "searched": _mean(self.searched, 0, 1),
            "searched_by_distance": _mean(self.searched_by_distance, 0, 1),
            "gain": _mean(self.searched_by_distance - self.searched),
            "first": _share(self.rank <= 1),
            "first_by_distance": _share(self.rank_by_distance <= 1),
            "top": _share(self.rank <= TOP),
            "top_by_distance": _share(self.rank_by_distance <= TOP),
            "covered": _share(self.covered),
        }

    @property
    def against_distance(self) -> Literal["better", "worse", "unclear"]:
        gain = self.scores["gain"]
        return "better" if gain.lower > 0 else "worse" if gain.upper < 0 else "unclear"

    def found_by(self, shares: np.ndarray) -> list[np.ndarray]:
        """The share of the homes found on searching these shares of the area: by the model, and by distance."""
        both = self.searched, self.searched_by_distance
        return [np.searchsorted(np.sort(searched), shares, side="right") / len(searched) for searched in both]


@dataclass(frozen=True)
class Origins:
    offences: np.ndarray  # of the series, in each zone
    area: np.ndarray
    probability: np.ndarray  # NaN for a zone that is no origin in the model
    dependence: float
    too_sure: bool  # the series has several offences, and nothing shows how far they depend on each other
    known_homes: bool
    model: GravityModel
    validation: Validation | None  # None with too few trips to hold out

    @cached_property
    def order(self) -> np.ndarray:
        """The zones that have a result, the likeliest first."""
        return highest(self.probability, len(self.probability))

    @property
    def running(self) -> tuple[np.ndarray, np.ndarray]:
        """Down `order`: the chance so far, and the share of the area."""
        chance = np.minimum(np.cumsum(self.probability[self.order]), 1)
        return chance, np.cumsum(self.area[self.order]) / self.area.sum()

    @property
    def credible_zones(self) -> int:
        """How many of the likeliest it takes to hold CREDIBLE of the chance."""
        return int(np.searchsorted(self.running[0], CREDIBLE)) + 1

    @property
    def independent_offences(self) -> float:
        return float(self.offences.sum() / (1 + (self.offences.sum() - 1) * self.dependence))

    def ranks(self, *, per_km2: bool = False) -> np.ndarray:
        scores = self.probability / (self.area if per_km2 else 1)
        return np.ma.masked_array(ranks_of(np.argsort(-scores, kind="stable")), np.isnan(scores))


@dataclass(frozen=True)
class _Series:
    """Held-out series in rows, zones in columns."""

    home: np.ndarray
    offences: np.ndarray
    log_prior: np.ndarray
    log_likelihood: np.ndarray
    closeness: np.ndarray


def log_posterior(
    log_prior: np.ndarray, log_likelihood: np.ndarray, offences: np.ndarray | int, dependence: np.ndarray | float
) -> np.ndarray:
    """Zones run along the last axis."""
    score = log_prior + log_likelihood / np.asarray(1 + (offences - 1) * dependence)[..., None]
    return score - special.logsumexp(score, axis=-1, keepdims=True)


def likely_origins(
    trips: Trips,
    specification: Specification,
    offences: np.ndarray,
    area: np.ndarray,
    rng: np.random.Generator,
    *,
    known_homes: bool = True,
    dependence: float | None = None,
    progress: Progress = silent,
) -> Origins:
    """`offences` counts the series in each zone. Without `dependence`, the value that best finds held-out homes."""
    model = list(fit_ladder(trips, specification, part(progress, 0, 0.3), ends_only=True).values())[-1]
    series = _held_out_series(trips, specification, known_homes, rng, part(progress, 0.3, 0.9))
    validation, learnt = None, dependence is None
    if series is not None:
        each = np.full(len(series.home), dependence or 0.0)
        if dependence is None:
            dependence, each = _best_dependence(series, part(progress, 0.9, 1))
        validation = _validate(series, each, area)
    profiler = Profiler.of(model, known_homes, cancel_only(progress))
    logs = log_posterior(profiler.log_prior, offences @ profiler.log_choice, int(offences.sum()), dependence or 0.0)
    probability = np.where(np.isinf(profiler.log_prior), np.nan, np.exp(logs))
    too_sure = bool(offences.sum() > 1 and learnt and not (validation and validation.shows_dependence))
    known_homes &= trips.has_offenders
    return Origins(offences, area, probability, dependence or 0.0, too_sure, known_homes, model, validation)


def _held_out_series(
    trips: Trips, specification: Specification, known_homes: bool, rng: np.random.Generator, progress: Progress
) -> _Series | None:
    found = []
    for models, test in refits(trips, specification, rng, progress, ends_only=True):
        profiler = Profiler.of(list(models.values())[-1], known_homes, cancel_only(progress))
        distance = specification.distance
        decay = models["0"].by_name[distance.name]
        for rows, counts in _series_of(test, _MOST_SERIES // folds_fitted(trips.zones), rng):
            places = test.destination[rows]
            closeness = decay * (distance.values[:, places] @ counts)
            likelihood = counts @ profiler.log_choice[places]
            found.append((test.origin[rows[0]], counts.sum(), profiler.log_prior, likelihood, closeness))
    return _Series(*map(np.array, zip(*found))) if len(found) >= _FEWEST_SERIES else None


def _series_of(test: Trips, most: int, rng: np.random.Generator) -> list[tuple[np.ndarray, np.ndarray]]:
    """Up to `most` series, as rows and counts: an offender's trips from one home zone, or one anonymous trip."""
    known, unknown = np.flatnonzero(test.offender >= 0), np.flatnonzero(test.offender < 0)
    first = np.flatnonzero(np.diff(test.offender[known] * test.zones + test.origin[known], prepend=-1))
    limits, singles = np.append(first, len(known)), np.cumsum(test.count[unknown])
    size = len(first) + int(singles[-1] if len(singles) else 0)
    series = []
    for index in np.sort(rng.choice(size, min(size, most), replace=False)).tolist():
        if index < len(first):
            rows = known[limits[index] : limits[index + 1]]
            series.append((rows, test.count[rows]))
        else:
            series.append((unknown[np.searchsorted(singles, [index - len(first)], side="right")], np.ones(1, int)))
    return series


def _best_dependence(series: _Series, progress: Progress) -> tuple[float, np.ndarray]:
    """The value with the best log score; and for scoring each half of the series, that of the other half."""
    rows = np.arange(len(series.home))
    scores = np.zeros((len(_DEPENDENCES), len(rows)))
    several = rows[series.offences > 1]
    if len(several) >= _FEWEST_SERIES:
        parts = series.log_prior[several], series.log_likelihood[several], series.offences[several]
        for index, value in enumerate(_DEPENDENCES):
            progress(index / len(_DEPENDENCES))
            scores[index, several] = log_posterior(*parts, value)[np.arange(len(several)), series.home[several]]
    whole, odd, even = (_DEPENDENCES[scores[:, which].sum(axis=1).argmax()] for which in (rows, rows[1::2], rows[::2]))
    return float(whole), np.where(rows % 2, even, odd)


def _validate(series: _Series, dependence: np.ndarray, area: np.ndarray) -> Validation:
    logs = log_posterior(series.log_prior, series.log_likelihood, series.offences, dependence)
    closeness = np.where(np.isinf(series.log_prior), -np.inf, series.closeness)
    ones, share = np.ones(len(area)), area / area.sum()
    likelier = logs > np.take_along_axis(logs, series.home[:, None], 1)
    return Validation(
        series.offences,
        _before_home(logs - np.log(area), series.home, share),
        _before_home(closeness, series.home, share),
        _before_home(logs, series.home, ones) + 0.5,
        _before_home(closeness, series.home, ones) + 0.5,
        (np.exp(logs) * likelier).sum(axis=1) < CREDIBLE,
    )


def _before_home(scores: np.ndarray, home: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The size of the zones that score above the home, and half that of the home and its ties: a half by chance."""
    own = np.take_along_axis(scores, home[:, None], 1)
    return ((scores > own + 1e-9) @ sizes + (scores >= own - 1e-9) @ sizes) / 2


def _mean(values: np.ndarray, least: float = -np.inf, most: float = np.inf) -> Estimate:
    """The mean with its t interval, kept within the possible range."""
    mean = float(values.mean())
    half = float(t_quantile(len(values) - 1) * values.std(ddof=1) / np.sqrt(len(values)))
    return Estimate(mean, max(mean - half, least), min(mean + half, most))


def _share(hits: np.ndarray) -> Estimate:
    return share_of(hits.sum(), len(hits))
