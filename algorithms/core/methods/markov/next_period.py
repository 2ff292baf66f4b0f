"""Each area's chance of an incident next period: a logistic blend of its history, the season and its neighbours.

The first term is the log odds that a Poisson count would give, at the area's long-run share of the city's
incidents times the city's seasonal forecast. The others are its neighbours' level, its own log odds so far, and
how far the area, its neighbours and its wider surroundings have lately run above their own long run.
"""

import numpy as np
from scipy import sparse

from ...errors import UserError
from ...progress import Progress, silent
from ...stats.glm import fit_glm, mean_of
from ...time.faded import faded_counts, fading, log_ratio, smoother
from ...time.periods import CYCLE, Periods

# All these were chosen by Brier score on Chicago, London and Nottingham.
_HALF_LIVES = np.array([96, 0.7, 3, 12])  # in periods: the long run, then three meanings of "lately"
_SHRINKAGE = np.array([1.0, 2.0, 5.0])  # incidents added to both sides of each recent ratio
_SHRINKAGE_AROUND = _SHRINKAGE / 8  # the same for a mean over the neighbours
_LONG_RUN_PRIOR = 0.3  # incidents added to each area's long run
_TRAINING_PERIODS = 24
_TRAINING_ROWS = (20_000, 300_000)  # the fewest and the most
_PRIOR_WEIGHTS = np.array([0.3, 0, 0.7, *[0] * 10])  # before any data, the area's own long run alone
_PRIOR_STRENGTH = 40.0
_SEASON_PRIOR = 10  # incidents added to both sides of each season's ratio
_BUSY_CITY = 100  # incidents a period, above which the city's level follows each new total more closely
_SMOOTHING_IF_BUSY = 0.4
_SMOOTHING_IF_QUIET = 0.15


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
        design = np.concatenate([terms[position] for position in training])
        active = (counts[:, training].T > 0).ravel().astype(float)
        fit = fit_glm(design, active, "logistic", ridge=_PRIOR_STRENGTH, start=_PRIOR_WEIGHTS)
        if not fit.converged:
            raise UserError("The model of the next period's chances did not converge. Try other areas or periods.")
        weights = fit.coefficients
    return np.column_stack([mean_of(terms[position] @ weights, "logistic") for position in ahead])


def _terms(
    counts: np.ndarray, periods: Periods, neighbours: sparse.csr_matrix, wanted: set[int], progress: Progress
) -> dict[int, np.ndarray]:
    """For each wanted position, areas x terms, from earlier periods alone."""
    around = smoother(neighbours, with_self=False)
    timeline = Periods(periods.unit, np.append(periods.numbers, periods.numbers[-1] + 1))
    city_totals = _city_forecasts(counts.sum(axis=0), timeline)
    gaps = np.diff(timeline.numbers) - 1

    # A burst says less about the chance of any incident than its size suggests.
    damped = (np.minimum(column, 1.2 + 0.4 * column) for column in counts.T)
    memories = faded_counts(damped, periods.numbers, _HALF_LIVES)
    active_then_quiet = (np.append(column > 0, column == 0) for column in counts.T)
    tallies = faded_counts(active_then_quiet, np.arange(len(periods)), _HALF_LIVES[:1])

    found = {}
    for position, (memory, tally, gap) in enumerate(zip(memories, tallies, gaps), 1):
        progress(position / len(timeline))
        if position in wanted:
            found[position] = _terms_from(memory * fading(gap, _HALF_LIVES), tally, city_totals[position], around)
    return found


def _terms_from(memory: np.ndarray, tally: np.ndarray, city_total: float, around: sparse.csr_matrix) -> np.ndarray:
    """`memory` is areas x half-lives of faded counts; `tally` the faded numbers of active, then of quiet, periods."""
    long_run, lately = memory[:, :1], memory[:, 1:]
    share = (long_run + _LONG_RUN_PRIOR) / (long_run.sum() + _LONG_RUN_PRIOR * len(memory))
    own_mean = np.clip(city_total * share, 1e-6, 8)
    neighbours_mean = np.clip(city_total * (around @ share), 1e-6, 8)
    active_periods, quiet_periods = np.split(tally, 2)

    own = np.hstack([lately, share * lately.sum(axis=0)])  # recent incidents, and those due
    near = around @ own
    wider = around @ (around @ (around @ near))

    def above_long_run(recent_and_due: np.ndarray, prior: np.ndarray) -> np.ndarray:
        recent, due = np.hsplit(recent_and_due, 2)
        return log_ratio(recent, due, prior)

    return np.hstack(
        [
            np.log(np.expm1(own_mean)),  # the log odds that a Poisson count is above zero
            np.log(neighbours_mean),
            log_ratio(active_periods, quiet_periods, _LONG_RUN_PRIOR),
            above_long_run(own, _SHRINKAGE),
            above_long_run(near, _SHRINKAGE_AROUND),
            above_long_run(wider, _SHRINKAGE_AROUND),
            np.ones((len(memory), 1)),
        ]
    )


def _city_forecasts(totals: np.ndarray, timeline: Periods) -> np.ndarray:
    """The city's total in each period as forecast from earlier ones: a smoothed level times a season and length."""
    cycle, seasons, days = CYCLE[timeline.unit], timeline.seasons, timeline.days
    per_day = totals / days[:-1]
    seen, due = np.zeros((2, cycle))
    forecasts = np.zeros(len(timeline))
    level = per_day[0]
    for t in range(1, len(timeline)):
        if t >= cycle > 1:
            # The season of the period half a cycle back can now be set against a cycle centred on it.
            middle = t - 1 - cycle // 2
            seen[seasons[middle]] += totals[middle]
            due[seasons[middle]] += per_day[t - cycle : t].mean() * days[middle]
        prior = _SEASON_PRIOR + 0.5 * due.mean() / max(1, t // cycle)
        season = (seen + prior) / (due + prior)

        smoothing = _SMOOTHING_IF_BUSY if level * days[t] > _BUSY_CITY else _SMOOTHING_IF_QUIET
        latest_level = per_day[t - 1] / season[seasons[t - 1]]
        level += max(1 / t, smoothing) * (latest_level - level)
        forecasts[t] = level * season[seasons[t]] * days[t]
    return forecasts
