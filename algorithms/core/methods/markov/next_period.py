"""Each area's chance of an incident next period: a logistic blend of its history, the season and its neighbours.

The first term is the log odds that a Poisson count would give, at the area's long-run share of the city's
incidents times the city's seasonal forecast. The others are its neighbours' level, its own log odds so far, and
how far the area, its neighbours and its wider surroundings have lately run above their own long run.
"""

import numpy as np
from scipy import sparse

from ...progress import Progress, silent
from ...stats.glm import fit_glm, mean_of
from ...time.faded import faded_counts, fading, log_ratio, smoother
from ...time.periods import CYCLE, Periods

# These, and the priors of 0.3 incidents below, were chosen by Brier score on Chicago, London and Nottingham.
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
    areas, around = len(counts), smoother(neighbours, with_self=False)
    timeline = Periods(periods.unit, np.append(periods.numbers, periods.numbers[-1] + 1))
    city = _city_forecasts(counts.sum(axis=0), timeline)
    # A burst says less about the chance of any incident than its size suggests.
    damped = (np.minimum(column, 1.2 + 0.4 * column) for column in counts.T)
    states = (np.append(column > 0, column == 0) for column in counts.T)
    memories = faded_counts(damped, periods.numbers, _HALF_LIVES)
    tallies = faded_counts(states, np.arange(len(periods)), _HALF_LIVES[:1])
    found = {}
    for t, (memory, tally, gap) in enumerate(zip(memories, tallies, np.diff(timeline.numbers) - 1), 1):
        progress(t / len(timeline))
        if t not in wanted:
            continue
        memory = memory * fading(gap, _HALF_LIVES)
        share = (memory[:, :1] + 0.3) / (memory[:, 0].sum() + 0.3 * areas)
        own = np.hstack([memory[:, 1:], share * memory[:, 1:].sum(axis=0)])  # recent incidents, and those due
        near = around @ own
        scales = (own, _SHRINKAGE), (near, _SHRINKAGE / 8), (around @ (around @ (around @ near)), _SHRINKAGE / 8)
        found[t] = np.hstack(
            [
                np.log(np.expm1(np.clip(city[t] * share, 1e-6, 8))),
                np.log(np.clip(city[t] * (around @ share), 1e-6, 8)),
                log_ratio(tally[:areas], tally[areas:], 0.3),
                *(log_ratio(recent[:, :3], recent[:, 3:], prior) for recent, prior in scales),
                np.ones((areas, 1)),
            ]
        )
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
