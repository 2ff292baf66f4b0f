"""Whether an area's share of the city changed. What moves the whole city, such as the season, drops out."""

from dataclasses import replace

import numpy as np

from ...stats.dispersion import widened
from ...stats.significance import q_values, ratio
from ...time.periods import PER_YEAR, Periods
from .change import Change, rate_test

# These four were chosen on robbery, burglary and theft in Chicago's community areas, 2015 to 2017.
_HALF_LIFE_YEARS = 0.4  # of an incident's weight in its area's past
_BORROWED_PAIRS = 30  # the weight that areas of like size get in each one's dispersion
_FULL_WEIGHT = 30  # expected incidents from which an area has its full weight among the tests
_RISES_SHARE = 0.8  # of the false discovery rate; falls have the rest


def fading(past: Periods) -> np.ndarray:
    """Each period's weight, scaled so that a weighted Poisson count still has a variance equal to its mean."""
    weights = 0.5 ** ((past.numbers[-1] - past.numbers) / PER_YEAR[past.unit] / _HALF_LIFE_YEARS)
    return weights * weights.sum() / (weights @ weights)


def share_test(
    rates: Change,
    past: np.ndarray,
    length_ratio: float,
    history: np.ndarray,
    group: np.ndarray,
    inside: bool,
    rate_bar: float,
) -> Change:
    """`rates`, with the p and q of each series' share among the series of its `group`.

    `past` is NaN for a series that takes no part, and `length_ratio` is the later window over the past.
    `history` holds earlier pairs x (past, later) x series. Where they are pieces from `inside` the two windows, they
    hold the change that is tested, which is taken out. A series with no others keeps the test of its rate.
    A finding's rate must have moved the same way as its share, with a p of `rate_bar` or less.
    """
    later, known = rates.after, np.isfinite(past)
    model = _dispersion_model(history, group, inside)

    def against(reference: np.ndarray) -> Change:
        rest_past, rest_later = (
            np.bincount(group, own)[group] - own for own in (np.where(reference, past, 0), reference * later)
        )
        alone = known & ((rest_past < 1e-6) | (rest_later == 0))
        exposure = np.where(known, ratio(rest_later, rest_past), np.nan)
        dispersion = model[0] + model[1] * past * exposure / (1 + exposure)
        dispersion = widened(dispersion, model[2]) * (1 + ratio(past, rest_past))  # the rest is uncertain too
        own, theirs = (rates.before, rates.exposure, rates.dispersion), (np.nan_to_num(past), exposure, dispersion)
        before, exposure, dispersion = np.where(alone, own, theirs)
        return _with_q(rate_test(before, later, exposure, dispersion), rates, rate_bar)

    # A large area that changes must not make the others seem to move the opposite way.
    first = against(known)
    with np.errstate(divide="ignore", invalid="ignore"):
        own, rest = np.abs(np.log(np.array([later / past, first.exposure]) / length_ratio))
    movers = (first.direction != 0) & (own > rest)
    share = against(known & ~movers) if movers.any() else first
    return replace(rates, p=share.p, q=share.q, share=share)


def _with_q(share: Change, rates: Change, rate_bar: float) -> Change:
    """The weighted false discovery control of Genovese, Roeder and Wasserman (2006).

    Areas too quiet to show anything take little of the rate.
    """
    tested = np.isfinite(share.p) & np.isfinite(rates.p)
    agrees = (np.sign(share.ratio - 1) == np.sign(rates.ratio - 1)) & (rates.p <= rate_bar)
    p = np.where(tested, np.where(agrees, share.p, 1), np.nan)
    size = 1 + np.minimum(share.expected, _FULL_WEIGHT)
    size = size / size[tested].mean() if tested.any() else size
    rise, fall = 2 * _RISES_SHARE * size, 2 * (1 - _RISES_SHARE) * size
    return replace(share, p=p, q=np.maximum(q_values(p / np.where(share.ratio > 1, rise, fall)), p), weight=rise)


def _dispersion_model(
    history: np.ndarray, group: np.ndarray, inside: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each series: a, b and the degrees of freedom, where the dispersion is a + b times the binomial variance.

    a stands for bursts, and b for drift, which weighs more in a busy area. Both are fitted to the squared Pearson
    residuals of the whole group by reweighted least squares, then scaled by how the series' own residuals ran.
    """
    groups, size = int(group.max()) + 1, len(group)
    both = history.sum(axis=1)
    pair, series = np.nonzero(both)
    both, later, cell = both[pair, series], history[pair, 1, series], pair * groups + group[series]
    total = np.bincount(cell, both)[cell]
    chance = np.bincount(cell, later)[cell] / total
    variance = both * chance * (1 - chance) * (1 - both / total)
    used = variance > 1e-9
    residuals, variance, series = (later - both * chance)[used], variance[used], series[used]
    left = np.ones(len(series))  # of a residual's variance
    if inside:
        leverage = variance / np.bincount(series, variance)[series]
        residuals, left = residuals - leverage * np.bincount(series, residuals)[series], 1 - leverage
    used = left > 1e-9
    squares, variance, series = residuals[used] ** 2 / (variance * left)[used], variance[used], series[used]
    member, fitted = group[series], np.ones(len(series))

    def mean(values: np.ndarray) -> np.ndarray:
        sums = np.bincount(member, values / fitted**2, groups), np.bincount(member, 1 / fitted**2, groups)
        return np.nan_to_num(ratio(*sums))

    for _ in range(3):
        centre, level = mean(variance), mean(squares)
        offset = variance - centre[member]
        slope = np.nan_to_num(ratio(mean(offset * squares), mean(offset**2)))
        # Where sizes hardly differ the slope is unknown, so it is kept to what leaves a at 1 or more.
        slope = np.clip(slope, 0, np.nan_to_num(ratio(np.maximum(level - 1, 0), centre)))
        intercept = level - slope * centre
        fitted = np.maximum(intercept[member] + slope[member] * variance, 1)
    own = (np.bincount(series, squares / fitted, size) + _BORROWED_PAIRS) / (
        np.bincount(series, minlength=size) + _BORROWED_PAIRS
    )
    return own * intercept[group], own * slope[group], np.bincount(member, minlength=groups)[group] - len(history)
