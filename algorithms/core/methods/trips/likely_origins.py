"""The likely home zone of a series of offences, and how well that is found for held-out offenders."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ...errors import UserError
from ...progress import Progress, cancel_only, part, silent
from ...stats.significance import Estimate, share_of, t_quantile
from .flows import Trips
from .ladder import Specification, fit_ladder, folds_fitted, refits
from .model import GravityModel, smoothed
from .ranking import CREDIBLE, TOP, Ranking, log_posterior

_DEPENDENCES = np.array([0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1])  # those that are tried
_MOST_SERIES = 2000  # held out; more would add time and little precision
_FEWEST_SERIES = 10  # by judgement: fewer show nothing


@dataclass(frozen=True)
class Profiler:
    """What a fitted model says of homes, and of where their offenders go."""

    log_prior: np.ndarray  # -inf for a zone that is no origin in the model
    log_choice: np.ndarray  # destinations x origins: log P(destination | origin)

    @classmethod
    def of(cls, model: GravityModel, known_homes: bool, progress: Progress = silent) -> "Profiler":
        """The prior is the fitted departures. `known_homes` blends them with the number of offenders in each zone."""
        mean = model.forecast(progress)
        departures = mean.sum(axis=1)
        prior = departures / departures.sum()
        if known_homes and model.trips.has_offenders:
            # Departures that are constrained already are the known trips, which a prolific offender swamps.
            expected = prior if model.constraint in ("none", "destination") else 1.0 * (prior > 1e-30) + 1e-60
            prior = smoothed(model.trips.offenders_by_home, expected)
        log_prior = np.log(np.maximum(prior, 1e-300))
        if (left_out := model.design.left_out) is not None:
            log_prior[left_out.all(axis=1)] = -np.inf
        return cls(log_prior, np.log(np.maximum(mean.T / departures, 1e-300), order="C"))


@dataclass(frozen=True, kw_only=True)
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
        """Whether enough series have several offences."""
        return int((self.offences > 1).sum()) >= _FEWEST_SERIES

    @cached_property
    def scores(self) -> dict[str, Estimate]:
        """Means and shares over the series, with their intervals."""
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
        """Whether the model searches less ground than distance alone does."""
        gain = self.scores["gain"]
        return "better" if gain.lower > 0 else "worse" if gain.upper < 0 else "unclear"

    def found_by(self, shares: np.ndarray, *, by_distance: bool = False) -> np.ndarray:
        """The share of the homes that is found on searching these shares of the area."""
        searched = np.sort(self.searched_by_distance if by_distance else self.searched)
        return np.searchsorted(searched, shares, side="right") / len(searched)


@dataclass(frozen=True, kw_only=True)
class Origins(Ranking):
    """The ranking by a model of solved trips, and its test."""

    too_sure: bool  # the series has several offences, and nothing shows how far they depend on each other
    known_homes: bool
    model: GravityModel
    validation: Validation | None  # None with too few trips to hold out


@dataclass(frozen=True, kw_only=True)
class _HeldOutSeries:
    """Series in rows, zones in columns."""

    home: np.ndarray
    offences: np.ndarray
    log_prior: np.ndarray
    log_likelihood: np.ndarray
    closeness: np.ndarray  # the log likelihood by distance alone


def likely_origins(
    trips: Trips,
    specification: Specification,
    series: np.ndarray,
    km2: np.ndarray | None = None,
    *,
    known_homes: bool = True,
    dependence: float | None = None,
    seed: int = 1,
    progress: Progress = silent,
) -> Origins:
    """Give each zone its chance of being the home of a series, from a model of solved trips.

        chance of zone i  is proportional to  prior[i] * (product over offences of P(j | i)) ^ (1 / (1 + (m - 1) r))

    P(j | i) is the fitted share of the trips from i that go to the offence's zone j. Offenders return to places, so m
    offences tell less than m independent ones would: r, from 0 to 1, is that dependence.

    Source: the next step that "Investigating Factors Related to Criminal Trips of Residential Burglars Using Spatial
    Interaction Modeling" suggests. With no solved trips, use `rough_origins`.

    Parameters
    ----------
    trips : Trips
        The solved trips.
    specification : Specification
        The model's terms, as from `Specification.of`.
    series : sequence of int
        The zone of each linked offence, as a position.
    km2 : numpy.ndarray, optional
        Each zone's size, for the share of ground searched. Without it, all zones are alike.
    known_homes : bool
        Whether zones where known offenders live start as likelier.
    dependence : float, optional
        Without it, the value that best finds the homes of held-out offenders.
    seed : int
        Of the choice of held-out offenders.

    Returns
    -------
    Origins
        `probability` has each zone's chance, and `validation` the test on held-out offenders.
    """
    series = np.asarray(series)
    if not len(series) or series.dtype.kind not in "iu" or series.min() < 0 or series.max() >= trips.zones:
        raise UserError(f"The series must be the zones of one or more offences, from 0 to {trips.zones - 1}.")
    offences = np.bincount(series, minlength=trips.zones)
    area = np.ones(trips.zones) if km2 is None else np.asarray(km2, float)
    model = list(fit_ladder(trips, specification, part(progress, 0, 0.3), ends_only=True).values())[-1]

    rng = np.random.default_rng(seed)
    held_out = _held_out_series(trips, specification, known_homes, rng, part(progress, 0.3, 0.9))
    used_dependence = dependence or 0.0
    validation = None
    if held_out is not None:
        for_each_series = np.full(len(held_out.home), used_dependence)
        if dependence is None:
            used_dependence, for_each_series = _best_dependence(held_out, part(progress, 0.9, 1))
        validation = _validate(held_out, for_each_series, area)

    profiler = Profiler.of(model, known_homes, cancel_only(progress))
    log_chance = log_posterior(profiler.log_prior, offences @ profiler.log_choice, len(series), used_dependence)
    dependence_is_known = dependence is not None or (validation is not None and validation.shows_dependence)
    return Origins(
        offences=offences,
        area=area,
        probability=np.where(np.isinf(profiler.log_prior), np.nan, np.exp(log_chance)),
        dependence=used_dependence,
        too_sure=len(series) > 1 and not dependence_is_known,
        known_homes=known_homes and trips.has_offenders,
        model=model,
        validation=validation,
    )


def _held_out_series(
    trips: Trips, specification: Specification, known_homes: bool, rng: np.random.Generator, progress: Progress
) -> _HeldOutSeries | None:
    """Each is scored by a model that never saw it. None if there are too few."""
    homes, offences, log_priors, log_likelihoods, closeness = [], [], [], [], []
    distance = specification.distance
    for refit in refits(trips, specification, rng, progress, ends_only=True):
        profiler = Profiler.of(list(refit.models.values())[-1], known_homes, cancel_only(progress))
        decay = refit.models["0"].by_name[distance.name]
        for rows, counts in _series_of(refit.held_out, _MOST_SERIES // folds_fitted(trips.zones), rng):
            destinations = refit.held_out.destination[rows]
            homes.append(refit.held_out.origin[rows[0]])
            offences.append(counts.sum())
            log_priors.append(profiler.log_prior)
            log_likelihoods.append(counts @ profiler.log_choice[destinations])
            closeness.append(decay * (distance.values[:, destinations] @ counts))
    if len(homes) < _FEWEST_SERIES:
        return None
    return _HeldOutSeries(
        home=np.array(homes),
        offences=np.array(offences),
        log_prior=np.array(log_priors),
        log_likelihood=np.array(log_likelihoods),
        closeness=np.array(closeness),
    )


def _series_of(trips: Trips, most: int, rng: np.random.Generator) -> list[tuple[np.ndarray, np.ndarray]]:
    """Up to `most` series, as rows and counts: an offender's trips from one home zone, or one anonymous trip."""
    named_rows = np.flatnonzero(trips.offender >= 0)
    offender_and_home = trips.offender[named_rows] * trips.zones + trips.origin[named_rows]
    starts = np.flatnonzero(np.diff(offender_and_home, prepend=-1))
    limits = np.append(starts, len(named_rows))
    anonymous_rows = np.flatnonzero(trips.offender < 0)
    anonymous_so_far = np.cumsum(trips.count[anonymous_rows])
    available = len(starts) + int(anonymous_so_far[-1] if len(anonymous_rows) else 0)
    series = []
    for index in np.sort(rng.choice(available, min(available, most), replace=False)).tolist():
        if index < len(starts):
            rows = named_rows[limits[index] : limits[index + 1]]
            series.append((rows, trips.count[rows]))
        else:
            rows = anonymous_rows[np.searchsorted(anonymous_so_far, [index - len(starts)], side="right")]
            series.append((rows, np.ones(1, int)))
    return series


def _best_dependence(series: _HeldOutSeries, progress: Progress) -> tuple[float, np.ndarray]:
    """The value with the best log score; and for testing each half of the series, that of the other half."""
    log_scores = np.zeros((len(_DEPENDENCES), len(series.home)))
    several = np.flatnonzero(series.offences > 1)
    if len(several) >= _FEWEST_SERIES:
        log_prior, log_likelihood = series.log_prior[several], series.log_likelihood[several]
        for index, value in enumerate(_DEPENDENCES):
            progress(index / len(_DEPENDENCES))
            log_chance = log_posterior(log_prior, log_likelihood, series.offences[several], value)
            log_scores[index, several] = log_chance[np.arange(len(several)), series.home[several]]

    def best(scores: np.ndarray) -> float:
        return float(_DEPENDENCES[scores.sum(axis=1).argmax()])

    is_odd = np.arange(len(series.home)) % 2 == 1
    return best(log_scores), np.where(is_odd, best(log_scores[:, ~is_odd]), best(log_scores[:, is_odd]))


def _validate(series: _HeldOutSeries, dependence: np.ndarray, area: np.ndarray) -> Validation:
    log_chance = log_posterior(series.log_prior, series.log_likelihood, series.offences, dependence)
    closeness = np.where(np.isinf(series.log_prior), -np.inf, series.closeness)
    each_zone_once = np.ones(len(area))
    share_of_area = area / area.sum()
    likelier_than_home = log_chance > np.take_along_axis(log_chance, series.home[:, None], 1)
    return Validation(
        offences=series.offences,
        searched=before_home(log_chance - np.log(area), series.home, share_of_area),
        searched_by_distance=before_home(closeness, series.home, share_of_area),
        rank=before_home(log_chance, series.home, each_zone_once) + 0.5,
        rank_by_distance=before_home(closeness, series.home, each_zone_once) + 0.5,
        covered=(np.exp(log_chance) * likelier_than_home).sum(axis=1) < CREDIBLE,
    )


def before_home(scores: np.ndarray, home: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each row of scores: the size of the zones above the home, and half that of the home and its ties."""
    own = np.take_along_axis(scores, home[:, None], 1)
    return ((scores > own + 1e-9) @ sizes + (scores >= own - 1e-9) @ sizes) / 2


def _mean(values: np.ndarray, least: float = -np.inf, most: float = np.inf) -> Estimate:
    """The mean with its t interval, kept within the possible range."""
    mean = float(values.mean())
    margin = float(t_quantile(len(values) - 1) * values.std(ddof=1) / np.sqrt(len(values)))
    return Estimate(mean, max(mean - margin, least), min(mean + margin, most))


def _share(hits: np.ndarray) -> Estimate:
    return share_of(hits.sum(), len(hits))
