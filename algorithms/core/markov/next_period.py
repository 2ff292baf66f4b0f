"""Each area's chance of an incident next period: a logistic blend of its history, the season and its neighbours.

The first term is the log odds that a Poisson count would give, at the area's long-run share of the city's
incidents times the city's seasonal forecast. The others are its neighbours' level, its own log odds so far, and
how far the area, its neighbours and its wider surroundings have lately run above their own long run.
"""

import numpy as np
from scipy import sparse

from ..glm import fit_glm, mean_of
from ..neighbours import degrees
from ..periods import CYCLE, Periods
from ..progress import Progress, silent

_HALF_LIVES = np.array([96, 0.7, 3, 12])  # in periods: the long run, then three meanings of "lately"
_SHRINKAGE = np.array([1.0, 2.0, 5.0])  # incidents added to both sides of each recent ratio
_TRAINING_PERIODS, _TRAINING_ROWS = 24, (20_000, 300_000)
_PRIOR_WEIGHTS = np.array([0.3, 0, 0.7, *[0] * 10])  # before any data, the area's own long run alone
_PRIOR_STRENGTH = 40.0


def chance_next(counts: np.ndarray, periods: Periods, neighbours: sparse.csr_matrix) -> np.ndarray:
    """For the period after the last of `counts` (areas x periods)."""
    return chances_from(counts, periods, neighbours, len(periods))[:, 0]


def chances_from(
    counts: np.ndarray, periods: Periods, neighbours: sparse.csr_matrix, first: int, progress: Progress = silent
) -> np.ndarray:
    """Areas x the periods from position `first` to the one after the last, each forecast one period ahead.

    The blend is fitted on periods before `first`, and each forecast sees only the periods before its own.
    """
    targets = periods.steps[periods.steps + 1 < first] + 1
    rows = int(np.clip(_TRAINING_PERIODS * len(counts), *_TRAINING_ROWS))
    training = targets[-max(1, rows // len(counts)) :].tolist()
    ahead = list(range(first, len(periods) + 1))
    terms = _terms(counts, periods, neighbours, {*training, *ahead}, progress)
    weights = _PRIOR_WEIGHTS
    if training:
        design, outcome = np.concatenate([terms[t] for t in training]), (counts[:, training].T > 0).ravel()
        weights = fit_glm(design, outcome.astype(float), "logistic", ridge=_PRIOR_STRENGTH, start=weights).coefficients
    return np.column_stack([mean_of(terms[t] @ weights, "logistic") for t in ahead])


def _terms(
    counts: np.ndarray, periods: Periods, neighbours: sparse.csr_matrix, wanted: set[int], progress: Progress
) -> dict[int, np.ndarray]:
    """For each wanted position, areas x terms, from earlier periods alone."""
    areas, degree = len(counts), degrees(neighbours)[:, None]
    timeline = Periods(periods.unit, np.append(periods.numbers, periods.numbers[-1] + 1))
    city = _city_forecasts(counts.sum(axis=0), timeline)
    memory, found = np.zeros((areas, len(_HALF_LIVES))), {}

    tally = np.zeros((areas, 2))  # of active and of quiet periods, over the long run

    def around(values: np.ndarray) -> np.ndarray:
        # An island stands in for its own neighbours, so that it is never taken to have quiet ones.
        return np.where(degree > 0, neighbours @ values / np.maximum(degree, 1), values)

    for t in range(1, len(timeline)):
        progress(t / len(timeline))
        # A burst says less about the chance of any incident than its size suggests.
        latest = np.minimum(counts[:, t - 1], 1.2 + 0.4 * counts[:, t - 1])
        memory = (memory + latest[:, None]) * 0.5 ** ((timeline.numbers[t] - timeline.numbers[t - 1] - 1) / _HALF_LIVES)
        tally = tally * 0.5 ** (1 / _HALF_LIVES[0]) + np.column_stack([latest > 0, latest == 0])
        if t in wanted:
            share = (memory[:, :1] + 0.3) / (memory[:, 0].sum() + 0.3 * areas)
            level = [
                np.log(np.expm1(np.clip(city[t] * share, 1e-6, 8))),
                np.log(np.clip(city[t] * around(share), 1e-6, 8)),
            ]
            own = np.hstack([memory[:, 1:], share * memory[:, 1:].sum(axis=0)])  # recent incidents, and those due
            near = around(own)
            lately = [
                np.log((seen + prior) / (due + prior))
                for both, prior in (
                    (own, _SHRINKAGE),
                    (near, _SHRINKAGE / 8),
                    (around(around(around(near))), _SHRINKAGE / 8),
                )
                for seen, due in [np.hsplit(both, 2)]
            ]
            found[t] = np.hstack(
                [*level, np.log((tally[:, :1] + 0.3) / (tally[:, 1:] + 0.3)), *lately, np.ones((areas, 1))]
            )
        memory *= 0.5 ** (1 / _HALF_LIVES)
    return found


def _city_forecasts(totals: np.ndarray, timeline: Periods) -> np.ndarray:
    """The city's total in each period as forecast from earlier ones: a smoothed level times a season and length."""
    cycle, seasons, days = CYCLE[timeline.unit], timeline.seasons, timeline.days
    pace = totals / days[:-1]
    seen, due = np.zeros(cycle), np.zeros(cycle)
    forecasts, level = np.zeros(len(timeline)), pace[0]
    for t in range(1, len(timeline)):
        if t >= cycle > 1:
            # The season of the period half a cycle back can now be set against a cycle centred on it.
            middle = t - 1 - cycle // 2
            seen[seasons[middle]] += totals[middle]
            due[seasons[middle]] += pace[t - cycle : t].mean() * days[middle]
        prior = 10 + 0.5 * due.mean() / max(1, t // cycle)
        season = (seen + prior) / (due + prior)
        level += max(1 / t, 0.4 if level * days[t] > 100 else 0.15) * (pace[t - 1] / season[seasons[t - 1]] - level)
        forecasts[t] = level * season[seasons[t]] * days[t]
    return forecasts
