"""How much an area's share of the city varies when nothing has happened, learnt from earlier windows."""

from dataclasses import dataclass

import numpy as np

from ...stats.significance import ratio

# The weight, in pairs, that the group's fit gets in each series' own dispersion. It was chosen on robbery, burglary
# and theft in Chicago's community areas, 2015 to 2017.
_BORROWED_PAIRS = 30
_REWEIGHTINGS = 3  # a fixed number: the first round is consistent already, and the others only sharpen it
_TINY = 1e-9


@dataclass(frozen=True, kw_only=True)
class ShareHistory:
    """Earlier pairs of a past and a later window. Both arrays are pairs x series."""

    past: np.ndarray
    later: np.ndarray
    holds_the_change: bool = False  # the pairs are pieces of the two periods that are being compared


@dataclass(frozen=True, kw_only=True)
class ShareDispersion:
    """For each series: dispersion = bursts + drift x binomial variance. So drift weighs more in a busy area."""

    bursts: np.ndarray
    drift: np.ndarray
    dof: np.ndarray

    def at(self, binomial_variance: np.ndarray) -> np.ndarray:
        """The dispersion of each series, where its later count has this variance by chance alone."""
        return self.bursts + self.drift * binomial_variance


@dataclass(frozen=True, kw_only=True)
class _Residuals:
    """An entry for each pair and series that could have varied."""

    series: np.ndarray
    squared_pearson: np.ndarray
    variance: np.ndarray


def fit_share_dispersion(history: ShareHistory, group: np.ndarray) -> ShareDispersion:
    """Fit a line to the squared Pearson residuals of each group, and scale it by how each series' own ran."""
    residuals = _residuals(history, group)
    group_of_residual = group[residuals.series]
    groups = int(group.max()) + 1
    intercept, slope = _fit_lines(residuals, group_of_residual, groups)

    fitted = np.maximum(intercept[group_of_residual] + slope[group_of_residual] * residuals.variance, 1)
    own_sum = np.bincount(residuals.series, residuals.squared_pearson / fitted, len(group))
    own_pairs = np.bincount(residuals.series, minlength=len(group))
    own_factor = (own_sum + _BORROWED_PAIRS) / (own_pairs + _BORROWED_PAIRS)

    # Each pair spends one degree of freedom on its group's growth.
    dof = np.bincount(group_of_residual, minlength=groups) - len(history.past)
    return ShareDispersion(bursts=own_factor * intercept[group], drift=own_factor * slope[group], dof=dof[group])


def _residuals(history: ShareHistory, group: np.ndarray) -> _Residuals:
    """Were shares steady, a series' incidents would fall in the later window as often as its whole group's do."""
    both_windows = history.past + history.later
    pair, series = np.nonzero(both_windows)
    size = both_windows[pair, series]
    later = history.later[pair, series]

    pair_and_group = pair * (int(group.max()) + 1) + group[series]
    group_size = np.bincount(pair_and_group, size)[pair_and_group]
    later_chance = np.bincount(pair_and_group, later)[pair_and_group] / group_size
    residual = later - size * later_chance
    variance = size * later_chance * (1 - later_chance) * (1 - size / group_size)  # hypergeometric

    varies = variance > _TINY
    series, residual, variance = series[varies], residual[varies], variance[varies]
    leverage = np.zeros(len(series))
    if history.holds_the_change:
        # Each series' own change is fitted and taken out, or the change under test would pass for noise.
        leverage = variance / np.bincount(series, variance)[series]
        residual = residual - leverage * np.bincount(series, residual)[series]

    free = 1 - leverage > _TINY
    squared_pearson = residual[free] ** 2 / (variance * (1 - leverage))[free]
    return _Residuals(series=series[free], squared_pearson=squared_pearson, variance=variance[free])


def _fit_lines(residuals: _Residuals, group: np.ndarray, groups: int) -> tuple[np.ndarray, np.ndarray]:
    """Each group's intercept and slope of squared residual on variance, by least squares weighted by 1 / fitted^2."""
    weights = np.ones(len(group))

    def mean(values: np.ndarray) -> np.ndarray:
        return np.nan_to_num(ratio(np.bincount(group, weights * values, groups), np.bincount(group, weights, groups)))

    for _ in range(_REWEIGHTINGS):
        mean_variance = mean(residuals.variance)
        mean_square = mean(residuals.squared_pearson)
        centred = residuals.variance - mean_variance[group]
        slope = np.nan_to_num(ratio(mean(centred * residuals.squared_pearson), mean(centred**2)))
        # Where sizes hardly differ the slope is unknown, so it is kept to what leaves the intercept at 1 or more.
        steepest = np.nan_to_num(ratio(np.maximum(mean_square - 1, 0), mean_variance))
        slope = np.clip(slope, 0, steepest)
        intercept = mean_square - slope * mean_variance
        fitted = np.maximum(intercept[group] + slope[group] * residuals.variance, 1)
        weights = 1 / fitted**2
    return intercept, slope
