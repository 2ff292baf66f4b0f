"""Whether an area's share of the city changed. What moves the whole city, such as the season, drops out."""

from dataclasses import dataclass, replace

import numpy as np

from ...stats.dispersion import widened
from ...stats.significance import q_values, ratio
from ...time.periods import PER_YEAR, Periods
from .change import Change, rate_test
from .share_dispersion import ShareDispersion, ShareHistory, fit_share_dispersion

# These three were chosen on robbery, burglary and theft in Chicago's community areas, 2015 to 2017.
_HALF_LIFE_YEARS = 0.4  # of an incident's weight in its area's past
_FULL_WEIGHT = 30  # expected incidents from which an area has its full weight among the tests
_RISES_SHARE = 0.8  # of the false discovery rate; falls have the rest


@dataclass(frozen=True, kw_only=True)
class Past:
    """What each series' share is set against."""

    counts: np.ndarray  # NaN for a series that takes no part
    length_ratio: float  # the length of the later window over that of the past
    group: np.ndarray  # series share a total with the others of their group, such as one offence in every area
    history: ShareHistory


def fading(past: Periods) -> np.ndarray:
    """Each period's weight, scaled so that a weighted Poisson count still has a variance equal to its mean."""
    age_in_years = (past.numbers[-1] - past.numbers) / PER_YEAR[past.unit]
    weights = 0.5 ** (age_in_years / _HALF_LIFE_YEARS)
    return weights * weights.sum() / (weights @ weights)


def share_test(rates: Change, past: Past, *, rate_bar: float = 1.0) -> Change:
    """Test whether each series grew more or less than the others of its group.

    It is `rate_test` of a series' past count against its later one, with the growth of the rest as the exposure:

        exposure = (later count of the rest) / (past count of the rest)

    Parameters
    ----------
    rates : Change
        The test of each series' own rate. A series with no others in its group keeps it.
    past : Past
        The counts and the history that shares are set against.
    rate_bar : float
        A finding's own rate must have moved the same way as its share, with at most this p.

    Returns
    -------
    Change
        `rates`, with the p and q of the shares, and their whole test as `share`.
    """
    model = fit_share_dispersion(past.history, past.group)
    takes_part = np.isfinite(past.counts)
    share = _controlled(_against_the_rest(rates, past, model, takes_part), rates, rate_bar)

    # A large area that changes would make the others seem to move the opposite way, so it leaves "the rest".
    with np.errstate(divide="ignore", invalid="ignore"):
        own_step = np.abs(np.log(rates.after / past.counts / past.length_ratio))
        step_of_the_rest = np.abs(np.log(share.exposure / past.length_ratio))
    moved_itself = (share.direction != 0) & (own_step > step_of_the_rest)
    if moved_itself.any():
        share = _controlled(_against_the_rest(rates, past, model, takes_part & ~moved_itself), rates, rate_bar)
    return replace(rates, p=share.p, q=share.q, share=share)


def _against_the_rest(rates: Change, past: Past, model: ShareDispersion, in_the_rest: np.ndarray) -> Change:
    rest_past = _sum_of_others(np.where(in_the_rest, past.counts, 0), past.group)
    rest_later = _sum_of_others(np.where(in_the_rest, rates.after, 0), past.group)
    takes_part = np.isfinite(past.counts)
    exposure = np.where(takes_part, ratio(rest_later, rest_past), np.nan)

    binomial_variance = past.counts * exposure / (1 + exposure)
    dispersion = widened(model.at(binomial_variance), model.dof)
    dispersion *= 1 + ratio(past.counts, rest_past)  # the growth of the rest is uncertain too

    alone = takes_part & ((rest_past < 1e-6) | (rest_later == 0))
    return rate_test(
        before=np.where(alone, rates.before, np.nan_to_num(past.counts)),
        after=rates.after,
        exposure=np.where(alone, rates.exposure, exposure),
        dispersion=np.where(alone, rates.dispersion, dispersion),
    )


def _sum_of_others(counts: np.ndarray, group: np.ndarray) -> np.ndarray:
    return np.bincount(group, counts)[group] - counts


def _controlled(share: Change, rates: Change, rate_bar: float) -> Change:
    """The weighted false discovery control of Genovese, Roeder and Wasserman (2006): q comes from p / weight.

    The weights average 1. Rises weigh more than falls, and areas too quiet to show anything weigh little.
    """
    tested = np.isfinite(share.p) & np.isfinite(rates.p)
    rate_agrees = (np.sign(share.ratio - 1) == np.sign(rates.ratio - 1)) & (rates.p <= rate_bar)
    p = np.where(rate_agrees, share.p, 1.0)
    p[~tested] = np.nan

    size_weight = 1 + np.minimum(share.expected, _FULL_WEIGHT)
    if tested.any():
        size_weight /= size_weight[tested].mean()
    rise_weight = 2 * _RISES_SHARE * size_weight
    fall_weight = 2 * (1 - _RISES_SHARE) * size_weight
    q = q_values(p / np.where(share.ratio > 1, rise_weight, fall_weight))
    return replace(share, p=p, q=np.maximum(q, p), weight=rise_weight)
