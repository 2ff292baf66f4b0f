"""Overdispersion: how many times as much real counts vary as Poisson or binomial chance would make them."""

import numpy as np

from .significance import Z95, ratio, t_quantile

# The least and most pairs that series of like size count for in each one's estimate. The least is about what a series
# has of its own, and at the most its own pairs no longer matter.
_LEAST_BORROWED, _MOST_BORROWED = 10, 200
_MANY_SERIES = 20  # a rule of thumb: fewer cannot show how much their dispersions differ
_LEAST_DOF = 3  # at 1, the widening alone would be 42-fold


def pearson_dispersion(
    residuals: np.ndarray, variances: np.ndarray | float, dof: np.ndarray | float, axis: int | None = None
) -> np.ndarray:
    """Pearson's chi-square over its degrees of freedom, and at least 1.

    `variances` are those of chance alone. A term that cannot vary adds nothing.
    """
    chi_square = np.nansum(ratio(residuals**2, variances), axis=axis)
    return np.maximum(chi_square / dof, 1.0)


def estimation_allowance(dof: np.ndarray | float) -> np.ndarray:
    """(t / z)^2: the factor by which a normal test must widen a dispersion that was estimated on `dof`."""
    return (t_quantile(np.maximum(dof, _LEAST_DOF)) / Z95) ** 2


def widened(dispersion: np.ndarray, dof: np.ndarray) -> np.ndarray:
    """A dispersion above 1 times its `estimation_allowance`. Any other becomes 1, which chance alone gives."""
    return np.where(dispersion > 1, dispersion * estimation_allowance(dof), 1.0)


def overdispersion(earlier: np.ndarray, later: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    """Each series' dispersion, at least 1, from pairs x series of counts.

    1. Each series has a chi-square X2 on d degrees of freedom, from how its pairs split between earlier and later.
    2. Series of like size are pooled, which gives a dispersion D0 to borrow, worth d0 degrees of freedom.
    3. The estimate (X2 + d0 D0) / (d + d0) is `widened`.

    `exposure` is each pair's later length over its earlier.
    """
    chi_square, dof = _split_chi_square(earlier, later, exposure)

    sizes = (earlier + later).sum(axis=0)
    pooled_dof = _sum_over_peers(dof, sizes)
    pooled = _sum_over_peers(chi_square, sizes) / np.maximum(pooled_dof, 1)
    borrowed_dof = np.minimum(pooled_dof, _prior_dof(chi_square, dof, pooled))

    estimate = (chi_square + borrowed_dof * pooled) / np.maximum(dof + borrowed_dof, 1)
    return widened(estimate, dof + borrowed_dof)


def _split_chi_square(earlier: np.ndarray, later: np.ndarray, exposure: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each series' Pearson chi-square and its degrees of freedom.

    Given a pair's total, its later count is binomial. The odds are the series' own average ratio of later to earlier,
    so that a steady trend is not taken for noise.
    """
    later_weight = exposure[:, None] * later.sum(axis=0)
    earlier_weight = exposure.mean() * earlier.sum(axis=0)
    later_chance = np.nan_to_num(ratio(later_weight, later_weight + earlier_weight))

    pair_totals = earlier + later
    residuals = later - pair_totals * later_chance
    variances = pair_totals * later_chance * (1 - later_chance)
    chi_square = np.nansum(ratio(residuals**2, variances), axis=0)
    # With N incidents and the margins fixed, the statistic's mean is N / (N - 1) times its degrees of freedom.
    chi_square *= 1 - 1 / np.maximum(pair_totals.sum(axis=0), 1)

    varies = earlier.any(axis=0) & later.any(axis=0)
    pairs_with_incidents = (pair_totals > 0).sum(axis=0)
    return chi_square, (pairs_with_incidents - 1) * varies


def _sum_over_peers(values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each series, the sum over the others within a tenth of all series above and below it in size."""
    order = np.argsort(sizes)
    ascending = sizes[order]
    reach = max(1, len(sizes) // 10)
    first = np.maximum(np.searchsorted(ascending, sizes) - reach, 0)
    stop = np.minimum(np.searchsorted(ascending, sizes, "right") + reach, len(sizes))
    # Widened to whole runs of equal size, so that the order of the series cannot matter.
    first = np.searchsorted(ascending, ascending[first])
    stop = np.searchsorted(ascending, ascending[stop - 1], "right")
    running = np.concatenate([[0], np.cumsum(values[order])])
    return running[stop] - running[first] - values


def _prior_dof(chi_square: np.ndarray, dof: np.ndarray, pooled: np.ndarray) -> float:
    """The degrees of freedom d0 that the pooled dispersion is worth, by the method of moments.

    A series' dispersion over its peers' has a variance of about 2 / d + 2 / d0: sampling error, and real differences.
    The smaller those differences, the more each may borrow, as in the moderated variances of Smyth (2004).
    """
    known = (dof > 0) & (pooled > 0)
    if known.sum() < _MANY_SERIES:
        return _LEAST_BORROWED
    relative = chi_square[known] / dof[known] / pooled[known]
    sampling_variance = 2 / dof[known]
    excess_variance = np.average((relative - 1) ** 2 - sampling_variance, weights=dof[known] ** 2)
    return float(np.clip(2 / max(excess_variance, 1e-9), _LEAST_BORROWED, _MOST_BORROWED))
